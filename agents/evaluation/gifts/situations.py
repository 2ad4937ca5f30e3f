"""Every gift of some games, with the hand that it came from and the situation on the board."""

import numpy as np

from agents.encoding.card_reach import ranks_that_get_home
from agents.encoding.progress import needs_entry, shares_pawns
from agents.evaluation.chunks import Games
from gnak_env import GameBatch, Rules
from gnak_env.engine import Array, State, inline_kernel, kernel
from gnak_env.engine.actions import ACTION_CARD
from gnak_env.engine.state import EXCHANGING, NUM_PAWNS, NUM_RANKS, partner_of
from gnak_env.history.actions import saved_steps

SITUATIONS = (
    "one seat has finished",
    "both must enter",
    "partner must enter",
    "giver must enter",
    "partner is near home",
    "both are under way",
)
"""The first that holds counts. All are public, so the partner knows which it is."""
FINISHED, BOTH_ENTER, PARTNER_ENTERS, GIVER_ENTERS, NEAR_HOME, UNDER_WAY = range(len(SITUATIONS))

GIFT = np.dtype(
    [
        ("game", np.int32),  # its number in the match
        ("seat", np.int8),
        ("situation", np.int8),
        ("card", np.int8),
        ("hand", np.int8, NUM_RANKS),  # as it was dealt, counted by rank
    ]
)


def gifts_of(played: Games, rules: Rules) -> Array:
    """Game by game. It plays the actions again, so the kind of policy does not matter."""
    batch = GameBatch(len(played), rules=rules, restart=False)
    batch.reset(seeds=played["seed"])
    lengths = np.array([len(each) // 2 for each in played["actions"]])
    actions = np.frombuffer(bytes.fromhex("".join(played["actions"])), np.uint8).astype(np.int64)
    parts = []
    for games, taken in saved_steps({"lengths": lengths, "actions": actions}, len(played)):
        is_giving = batch.states["phase"][games] == EXCHANGING
        giving = games[is_giving]
        parts.append(gifts := np.empty(len(giving), GIFT))
        gifts["game"], gifts["card"] = played["number"][giving], ACTION_CARD[taken[is_giving]]
        _describe(batch.states, giving, gifts)
        batch.step(taken, games)
    gifts = np.concatenate(parts)
    return gifts[np.argsort(gifts["game"], kind="stable")]


@kernel
def _describe(states: Array, games: Array, gifts: Array) -> None:
    for row in range(len(games)):
        game, gift = states[games[row]], gifts[row]
        gift.seat, gift.situation = game.to_move, _situation(game, game.to_move)
        for card in range(NUM_RANKS):
            gift.hand[card] = game.hands[game.to_move, card]


@inline_kernel
def _situation(game: State, giver: int) -> int:
    partner = partner_of(giver)
    if shares_pawns(game, giver):
        return FINISHED
    if needs_entry(game, partner):
        return BOTH_ENTER if needs_entry(game, giver) else PARTNER_ENTERS
    if needs_entry(game, giver):
        return GIVER_ENTERS
    for pawn in range(NUM_PAWNS):
        if ranks_that_get_home(game, partner, game.pawns[partner, pawn]):
            return NEAR_HOME
    return UNDER_WAY
