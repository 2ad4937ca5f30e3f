"""What happens in a game, as rows of small integers. docs/your-agent.md says what each field means.

A *log* holds every event of a game, hidden ones included, with absolute seats. It is a ring, whose length is a power
of two, and `count` says how many events were ever written in it.
"""

from gnak_env.engine.actions import (
    ACTION_CARD,
    ACTION_STEPS,
    DISCARD,
    ENTER,
    GIVE,
    IDLE_SWITCH,
    MOVE,
    SHARE,
    SWITCH,
    switch_target,
)
from gnak_env.engine.loops import is_random_seat_to_move, random_action
from gnak_env.engine.state import (
    DEALING,
    EXCHANGING,
    NO_CARD,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    PLAYING,
    STORE,
    Array,
    State,
    partner_of,
    seat_after,
)
from gnak_env.engine.turn import start, step, trace
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import scratch_copy

EVENT_KINDS = (
    "nothing", "deal", "dealt", "give", "received", "discard", "move", "enter", "share", "switch", "idle_switch",
)  # fmt: skip
NOTHING, DEALS, IS_DEALT, GIVES, RECEIVES, DISCARDS, MOVES, ENTERS, SHARES, SWITCHES, IDLES = range(len(EVENT_KINDS))

KIND, SEAT, CARD, STEPS, OWNER, SOURCE, TARGET, SWITCHED, EATEN = range(9)  # EATEN has an entry for each seat
NUM_FIELDS = EATEN + NUM_SEATS
# A log has further fields: 1 + the action, on the first event of each step, and whether every seat saw the event.
ACTION, _IS_OPEN, LOG_FIELDS = range(NUM_FIELDS, NUM_FIELDS + 3)

MOST_IN_A_STEP = 26  # five cards are discarded, and a deal of five cards each follows
MOST_UNSEEN = 96
"""More than a seat sees from one decision to its next: 5 cards discarded, 15 played with four 7s among them, an open
deal, and three more turns."""


@kernel
def step_and_log(game: State, action: int, log: Array, count: int) -> int:
    """`step`, with its events added to the log. Returns the new count."""
    before, first, seat = scratch_copy(game), count, game.to_move + 0
    step(game, action)
    if action >= MOVE:
        count = _log_card(before, action, game, log, count)
    elif action == DISCARD:
        count = _log_hand(log, count, DISCARDS, before, seat)
    elif action >= GIVE:
        count = _add(log, count, GIVES, seat, ACTION_CARD[action] + 0)

    if before.phase == EXCHANGING and game.phase == PLAYING:
        for other in range(NUM_SEATS):
            count = _add(log, count, RECEIVES, other, game.gift[partner_of(other)] + 0)
    elif game.dealt != before.dealt and game.phase != DEALING:
        count = _add(log, count, DEALS, game.dealer + 0, NO_CARD)
        log[_slot(log, count - 1)][STEPS] = game.hand_size[0]
        for other in range(NUM_SEATS):
            count = _log_hand(log, count, IS_DEALT, game, other)
    log[_slot(log, first)][ACTION] = 1 + action
    for index in range(first, count):
        log[_slot(log, index)][_IS_OPEN] = game.open_hands
    return count


@inline_kernel
def _slot(log: Array, index: int) -> int:
    return index & (len(log) - 1)


@inline_kernel
def _add(log: Array, count: int, kind: int, seat: int, card: int) -> int:
    event = log[_slot(log, count)]
    for field in range(LOG_FIELDS):
        event[field] = 0
    event[KIND], event[SEAT], event[CARD] = kind, seat, card + 1
    return count + 1


@inline_kernel
def _log_hand(log: Array, count: int, kind: int, game: State, seat: int) -> int:
    """An event for each card, in the order of the ranks, which tells nothing of the deck's."""
    for card in range(NUM_RANKS):
        for _ in range(game.hands[seat, card]):
            count = _add(log, count, kind, seat, card)
    return count


@inline_kernel
def _log_card(before: State, action: int, after: State, log: Array, count: int) -> int:
    kind = MOVES + (action >= ENTER) + (action >= SHARE) + (action >= SWITCH) + (action >= IDLE_SWITCH)
    _add(log, count, kind, before.to_move + 0, ACTION_CARD[action] + 0)
    event = log[_slot(log, count)]
    if kind != IDLES:
        event[STEPS] = ACTION_STEPS[action]
        event[OWNER], event[SOURCE], event[TARGET] = trace(before, action)
        for seat in range(NUM_SEATS):
            event[EATEN + seat] = pawns_eaten(before, after, seat, kind == ENTERS and seat == event[OWNER])
    if kind == SWITCHES:
        event[SWITCHED] = switch_target(before.to_move, action)[0]
    return count + 1


@inline_kernel
def pawns_eaten(before: State, after: State, seat: int, has_entered: bool) -> int:
    """How many of the seat's pawns an action sent back to their store."""
    eaten = int(has_entered)
    for pawn in range(NUM_PAWNS):
        eaten += int(after.pawns[seat, pawn] == STORE) - int(before.pawns[seat, pawn] == STORE)
    return eaten


@inline_kernel
def _copy_as_seen(event: Array, seat: int, out: Array) -> bool:
    """Copy what the seat sees of an event, if it sees it at all. This is where cards are hidden."""
    is_hidden = event[SEAT] != seat and not event[_IS_OPEN]
    if is_hidden and (event[KIND] == IS_DEALT or event[KIND] == RECEIVES):
        return False
    for field in range(len(out)):
        out[field] = event[field]
    if is_hidden and event[KIND] == GIVES:
        out[CARD] = 0
        if len(out) > ACTION:
            out[ACTION] = 1 + GIVE  # any card would do, and the true one must not show
    return True


@kernel
def keep_seen(log: Array, count: int, seat: int, out: Array) -> int:
    """Write the log as it would be if only this seat had kept it. Returns the number of its events."""
    kept = 0
    for index in range(count):
        kept += _copy_as_seen(log[index], seat, out[kept])
    return kept


@kernel
def write_unseen(games: Array, seats: Array, logs: Array, counts: Array, out: Array) -> None:
    for row in range(len(games)):
        _write_unseen(logs[games[row]], counts[games[row]], seats[row], out[row])


@kernel
def write_unseen_one(seats: Array, log: Array, count: int, out: Array) -> None:
    for row in range(len(seats)):
        _write_unseen(log, count, seats[row], out[row])


@kernel
def _write_unseen(log: Array, count: int, seat: int, out: Array) -> None:
    """What the seat has seen from its last decision on, with seats counted from it. `out` starts as zeros."""
    first = count
    while first > max(count - len(log), 0):
        first -= 1
        if log[_slot(log, first)][ACTION] and log[_slot(log, first)][SEAT] == seat:
            break
    written = 0
    for index in range(first, count):
        if written < MOST_UNSEEN and _copy_as_seen(log[_slot(log, index)], seat, out[written]):
            _count_seats_from(seat, log[_slot(log, index)], out[written])
            written += 1


@inline_kernel
def _count_seats_from(seat: int, event: Array, out: Array) -> None:
    out[SEAT] = seat_after(event[SEAT], -seat)
    if MOVES <= event[KIND] <= SWITCHES:
        out[OWNER] = seat_after(event[OWNER], -seat)
        for places in range(NUM_SEATS):
            out[EATEN + places] = event[EATEN + seat_after(seat, places)]
    if event[KIND] == SWITCHES:
        out[SWITCHED] = seat_after(event[SWITCHED], -seat)


@kernel
def log_actions(states: Array, actions: Array, log: Array, count: int) -> tuple[int, int]:
    """Play one game on until the log may be full. Returns the number of actions played, and the new count."""
    played = 0
    while played < len(actions) and count + MOST_IN_A_STEP <= len(log):
        count = step_and_log(states[0], actions[played] + 0, log, count)
        played += 1
    return played, count


# A batch logs on a copy of each game, so that its own loops cost nothing more for those who keep no history.


@kernel
def log_steps(games: Array, actions: Array, random_seats: int, states: Array, logs: Array, counts: Array) -> None:
    """Log the steps that `step_games` is about to take."""
    for row in range(len(games)):
        index = games[row]
        game = scratch_copy(states[index])
        count = step_and_log(game, actions[row], logs[index], counts[index])
        counts[index] = _log_random_seats(game, random_seats, logs[index], count)


@kernel
def log_starts(games: Array, random_seats: int, states: Array, logs: Array, counts: Array) -> None:
    """Begin the logs of games that have just been started."""
    for index in games:
        game, counts[index] = scratch_copy(states[index]), 0
        start(game, game.seed)
        counts[index] = _log_random_seats(game, random_seats, logs[index], counts[index])


@kernel
def _log_random_seats(game: State, random_seats: int, log: Array, count: int) -> int:
    while is_random_seat_to_move(game, random_seats):
        count = step_and_log(game, random_action(game), log, count)
    return count
