"""What a team gains by seeing its own two hands, which is more than any gift could tell it.

Both teams start from the champion, and train and play under the rule `open_hands`, with no feature group that reads an
opponent's cards. Both get the same new groups: the usual ones again, worked out from the partner's seat. For one team
that seat holds the partner's hand. For the other it holds only the card that was given to it, which is known anyway.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import agents
from agents.encoding.groups import GROUPS
from agents.encoding.lists import FeatureGroup
from agents.encoding.progress import shares_pawns
from agents.encoding.side_by_side import in_tiles
from agents.evaluation.comparison.means import margin
from agents.network.gated.design import FIRST_FEATURES
from benchmarks.ingredients import trained
from gnak_env import Rules
from gnak_env.engine import STATE, Array, State, kernel, layout
from gnak_env.engine.knowledge import knows_partners_card
from gnak_env.engine.state import (
    DEALING,
    EXCHANGING,
    LARGE_HAND,
    NO_CARD,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    SMALL_HAND,
    partner_of,
)

MATCH_SEED = 8_000_009
RULES = Rules(open_hands=True)
SETTINGS: dict[str, Any] = {
    "init": "champion",
    "rules": RULES,
    "hidden": (192, 32),
    "learning_rate": 5e-4,
    "dense_rate": 0.3,
    "weight_decay": 0.0,
    "batch_size": 1024,
    "games": 128,
    "blocks": 2,
    "epochs": 1,
    "trace_decay": 0.45,
    "temperature": 0.02,
    "lookahead": 0.0,
    "averaging": 0.1,
    "noise_weighting": 1.0,
    "threads": 1,
}
"""On top of plain TD, so that the figures do not follow the defaults."""
VIEWS = {
    "partner-hand": ("hand", False, LARGE_HAND),
    "partner-plan": ("plan", False, LARGE_HAND + 1),
    "partner-risk": ("risk", False, LARGE_HAND + 1),
    "partner-line": ("line", False, SMALL_HAND),
    "pooled-plan": ("plan", True, 2 * LARGE_HAND),
}
"""Each new group: the usual one, whether both hands are pooled in it, and how many cards it has room for."""


@kernel
def _write_views(afterstates: Array, sees: bool, is_pooled: bool, room: int, views: Array) -> None:
    """Each game from the partner's seat. Hands are pooled only where both partners move the same pawns."""
    for row in range(len(afterstates)):
        game, view, size = afterstates[row], views[row], 0
        _turn_table(game, view)
        if is_pooled and not shares_pawns(game, 0):
            view.hand_size[0] = 0
            continue
        if knows_partners_card(game, 0) and (game.phase == EXCHANGING or not sees):
            view.hands[0, game.gift[0]] = size = 1
        for card in range(NUM_RANKS):
            more = min(sees * game.hands[partner_of(0), card] + is_pooled * game.hands[0, card], room - size)
            view.hands[0, card] += more
            size += more
            view.seen[card] += (not is_pooled) * game.hands[0, card]  # which sharpens the odds of the opponents' cards
        view.hand_size[0] = min(size, LARGE_HAND)


@kernel
def _turn_table(game: State, view: State) -> None:
    """Copy into a blank view only what is public, with the partner at seat 0."""
    view.track_length, view.gate_offset, view.idle_switch = game.track_length, game.gate_offset, game.idle_switch
    view.phase, view.dealt = game.phase, game.dealt
    for card in range(NUM_RANKS):
        view.seen[card] = game.seen[card]
    for seat in range(NUM_SEATS):
        other = partner_of(seat)
        view.entrant[seat], view.hand_size[seat], view.gift[seat] = game.entrant[other], game.hand_size[other], NO_CARD
        for pawn in range(NUM_PAWNS):
            view.pawns[seat, pawn] = game.pawns[other, pawn]


def _on_view(sees: bool, name: str, is_pooled: bool, room: int) -> FeatureGroup:
    usual = GROUPS[name]
    group = FeatureGroup(usual.most_active, usual.is_narrow)
    group.reserve(usual.size)

    @group.encodes
    def encode(afterstates: Array, first: int, lists: Array) -> None:
        _write_views(afterstates, sees, is_pooled, room, views := np.zeros(len(afterstates), STATE))
        usual.encode(in_tiles(views) if usual.takes_tiles else views, first, lists)

    return group


def groups_of(team: str) -> dict[str, FeatureGroup]:
    """Those that the team `seeing` or `blind` has beside the champion's."""
    return {f"{team}-{name}": _on_view(team == "seeing", *view) for name, view in VIEWS.items()}


class SeesInPlay:
    """Deals and gives as the blind team, and plays as the seeing one. A gift says nothing before it has arrived."""

    is_stateless = True

    def __init__(self, blind: Any, seeing: Any) -> None:
        self._blind, self._seeing = blind, seeing

    def act_batch(self, observations: Array, masks: Array, seeds: Array) -> Array:
        is_early = np.isin(observations[:, layout.PHASE], (DEALING, EXCHANGING))
        actions = np.empty(len(masks), np.int64)
        for policy, rows in ((self._blind, is_early), (self._seeing, ~is_early)):
            if rows.any():
                actions[rows] = policy.act_batch(observations[rows], masks[rows], seeds[rows])
        return actions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3_000_000, help="of each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=8000, help="of the first match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/team-hands"), help="keeps the runs")
    arguments = parser.parse_args()

    def runs_of(team: str) -> list[Any]:
        GROUPS.update(groups := groups_of(team))
        settings = SETTINGS | {"features": (*FIRST_FEATURES, *groups), "steps": arguments.steps}
        return [*map(agents.load_policy, trained(arguments.out / team, arguments.seeds, **settings))]

    def measure(question: str, firsts: Sequence[Any], seconds: Sequence[Any], games: int) -> None:
        pairs = zip(firsts, seconds, strict=True)
        matches = [agents.play_match(*pair, games, MATCH_SEED, RULES, threads=1) for pair in pairs]
        rates, half = [match.win_rate for match in matches], margin(np.array([match.by_deals for match in matches]))
        figures = {"win_rate": np.mean(rates), "interval": [np.mean(rates) - half, np.mean(rates) + half]}
        print(json.dumps({"question": question, "games": games, **figures, "by_seed": rates}), flush=True)

    seeing, blind = runs_of("seeing"), runs_of("blind")
    measure("seeing in play, against blind", [*map(SeesInPlay, blind, seeing)], blind, arguments.games)
    measure("seeing in the exchange too, against blind", seeing, blind, arguments.games // 2)
    measure("blind, against the champion", blind, ["champion"] * len(blind), arguments.games // 4)


if __name__ == "__main__":
    main()
