"""What a team gains by seeing its own two hands, which is more than any gift could tell it.

All the teams train and play under the rule `open_hands`, with no feature group that reads an opponent's cards. A team
that sees has more groups: the usual ones again, worked out on a view that holds the partner's hand.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

import agents
from agents.evaluation.comparison import margin
from agents.features.groups import GROUPS
from agents.features.lists import FeatureGroup
from agents.features.progress import shares_pawns
from agents.features.side_by_side import in_tiles
from agents.network.design import ALL_FEATURES
from agents.training.defaults import BUILT_IN_TD_DEFAULTS
from benchmarks.ingredients import trained
from gnak_env import Rules
from gnak_env.engine import STATE, Array, State, kernel
from gnak_env.engine.state import (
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
SIGHTS = {"always": True, "in-play": False}
"""Whether a team sees during the exchange too. No gift has arrived by then, so a signal could only help in play."""


@kernel
def _partners_view(afterstates: Array, sees_in_exchange: bool, views: Array) -> None:
    """Each game from the partner's seat, with its hand. The mover's cards count as seen, which sharpens the odds."""
    for row in range(len(afterstates)):
        game, view = afterstates[row], views[row]
        _turn_table(game, view)
        for card in range(NUM_RANKS):
            view.seen[card] += game.hands[0, card]
        if game.phase == EXCHANGING and not sees_in_exchange:
            view.hand_size[0] = 0
            continue
        for card in range(NUM_RANKS):
            view.hands[0, card] = game.hands[partner_of(0), card]
        if game.phase == EXCHANGING and view.hand_size[0] < LARGE_HAND:  # no group has room for a sixth card
            view.hands[0, game.gift[0]] += 1
            view.hand_size[0] += 1


@kernel
def _short_view(afterstates: Array, sees_in_exchange: bool, views: Array) -> None:
    """The same for the group `line`, which plays out four cards at most."""
    _partners_view(afterstates, sees_in_exchange, views)
    for row in range(len(views)):
        views[row].hand_size[0] = min(views[row].hand_size[0], SMALL_HAND)


@kernel
def _pooled_view(afterstates: Array, sees_in_exchange: bool, views: Array) -> None:
    """Both hands as one where both partners move the same pawns, and elsewhere no hand."""
    for row in range(len(afterstates)):
        game, view, size = afterstates[row], views[row], 0
        _turn_table(game, view)
        if shares_pawns(game, 0) and (sees_in_exchange or game.phase != EXCHANGING):
            for card in range(NUM_RANKS):
                is_on_its_way = game.phase == EXCHANGING and card == game.gift[0]
                view.hands[0, card] = game.hands[0, card] + game.hands[partner_of(0), card] + is_on_its_way
                size += view.hands[0, card]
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


def _on_view(usual: FeatureGroup, write: Callable[[Array, bool, Array], None], sees_in_exchange: bool) -> FeatureGroup:
    group = FeatureGroup(usual.most_active, usual.is_narrow)
    group.reserve(usual.size)

    @group.encodes
    def encode(afterstates: Array, first: int, lists: Array) -> None:
        write(afterstates, sees_in_exchange, views := np.zeros(len(afterstates), STATE))
        usual.encode(in_tiles(views) if usual.takes_tiles else views, first, lists)

    return group


def groups_of(sight: str) -> dict[str, FeatureGroup]:
    """Those that a team with this sight has beside the usual ones."""
    views = {
        "partner-hand": ("hand", _partners_view),
        "partner-plan": ("plan", _partners_view),
        "partner-risk": ("risk", _partners_view),
        "partner-line": ("line", _short_view),
        "pooled-plan": ("plan", _pooled_view),
    }
    return {f"{name}-{sight}": _on_view(GROUPS[usual], view, SIGHTS[sight]) for name, (usual, view) in views.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_500_000, help="of each run (default: %(default)s)")
    parser.add_argument("--seeds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=4000, help="of each match (default: %(default)s)")
    parser.add_argument("--out", type=Path, default=Path("runs/team-hands"), help="keeps the runs")
    arguments = parser.parse_args()

    def runs_with(name: str, *groups: str) -> list[str]:
        settings = BUILT_IN_TD_DEFAULTS | {"features": (*ALL_FEATURES, *groups), "rules": RULES, "threads": 1}
        return trained(arguments.out / name, arguments.seeds, steps=arguments.steps, **settings)

    def measure(question: str, firsts: list[str], seconds: list[str]) -> None:
        pairs = zip(firsts, seconds, strict=True)
        matches = [agents.play_match(*pair, arguments.games, MATCH_SEED, RULES) for pair in pairs]
        rates, half = [match.win_rate for match in matches], margin(np.array([match.by_deals for match in matches]))
        figures = {"win_rate": np.mean(rates), "interval": [np.mean(rates) - half, np.mean(rates) + half]}
        print(json.dumps({"question": question, **figures, "by_seed": rates}), flush=True)

    blind = runs_with("blind")
    for sight in SIGHTS:
        GROUPS.update(groups := groups_of(sight))
        measure(f"seeing the partner's hand ({sight}), against not", runs_with(sight, *groups), blind)
    measure("not seeing it, against heuristic", blind, ["heuristic"] * len(blind))


if __name__ == "__main__":
    main()
