"""Which counts of each seat's doings a match reports, to show why a policy wins."""

from gnak_env.history import tally
from gnak_env.play.transcripts import count_replies

KIND_OF = {
    "decisions": tally.DECIDED,
    "pawns_eaten": tally.ATE,
    "pawns_lost": tally.LOST_TO_OPPONENTS,
    "own_pawns_eaten": tally.ATE_OWN,
    "forced_discards": tally.DISCARDED,
    "extra_laps": tally.LAPPED,
}
EVENTS = tuple(KIND_OF)
DECISIONS = EVENTS.index("decisions")
REPLIES = tuple(count_replies([]))
