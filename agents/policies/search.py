"""The `search` policy: it deals the hidden cards many times, and lets a network play each hand out."""

import numpy as np

from agents.policies.base import ScoringPolicy
from agents.policies.network.model import win_chance
from agents.policies.network.policy import NetworkPolicy
from gnak_env import Rules
from gnak_env.checks import check_integer
from gnak_env.engine import STATE, Array, draw, guess_hidden_cards, kernel, layout, observe, recall, step
from gnak_env.engine.state import DEALING, NOBODY, OVER, team_of

DEFAULT_WORLDS = 32
MAX_WORLDS = 2**14
MAX_CANDIDATES = 4
MARGIN = 0.2  # a move that the network scores this much below its best, in logits, is not searched
PRIOR_WORLDS = 12  # the network's own rating counts as this many worlds
MOST_ROUNDS, FEWEST_IN_A_ROUND = 4, 8  # the worlds come in rounds, and a move that falls clearly behind is dropped
CLEARLY = 1.0  # standard errors
_A_HAIR = 1e-6
_WORLDS_AT_ONCE = 2048  # over all the decisions that are searched together; it bounds the memory


class SearchPolicy(ScoringPolicy):
    """Tries the network's best moves in `worlds` resampled games, the same for each move.

    In each world all four seats play the network, each from its own view, to the end of the hand. The network
    then values the position. Its scores must be logits of the chance of winning, as `--algo td` makes them.
    """

    name = "search"
    games_at_once = 64

    def __init__(self, network: NetworkPolicy, worlds: int = DEFAULT_WORLDS, seed: int = 0) -> None:
        super().__init__(seed)
        self._network, self.sha256 = network, network.sha256
        self._worlds = check_integer("the number of worlds to search", worlds, 1, MAX_WORLDS)

    def check_rules(self, rules: Rules) -> None:
        self._network.check_rules(rules)

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        ratings = self._network.scores(observations, seeds)
        scores[:] = np.where(np.isfinite(ratings), win_chance(ratings), -np.inf)
        moves = np.argsort(-ratings, axis=1, kind="stable")[:, :MAX_CANDIDATES]
        best_ratings = np.take_along_axis(ratings, moves, axis=1)
        is_close = best_ratings > best_ratings[:, :1] - MARGIN
        searched = np.flatnonzero(is_close[:, 1] & (observations[:, layout.PHASE] != DEALING))

        at_once = max(_WORLDS_AT_ONCE // self._worlds, 1)
        for first in range(0, len(searched), at_once):
            rows = searched[first : first + at_once]
            prior = win_chance(best_ratings[rows])
            behind = self._search(observations[rows], seeds[rows], moves[rows], prior, is_close[rows])
            # The best move keeps the network's level, and no move that was left out ranks above a searched one.
            chances = prior[:, :1] - behind
            lowest = np.where(is_close[rows], chances, np.inf).min(axis=1, keepdims=True)
            scores[rows] = np.minimum(scores[rows], lowest - _A_HAIR)
            row, place = np.nonzero(is_close[rows])
            scores[rows[row], moves[rows[row], place]] = chances[row, place]

    def _search(self, observations: Array, seeds: Array, moves: Array, prior: Array, is_open: Array) -> Array:
        """How far each open move is behind the best of its decision, in chance of winning."""
        outcomes, behind = np.zeros((*moves.shape, self._worlds)), np.zeros(moves.shape)
        rounds = min(max(self._worlds // FEWEST_IN_A_ROUND, 1), MOST_ROUNDS)
        for worlds in np.array_split(np.arange(self._worlds), rounds):
            row, place = np.nonzero(is_open)
            outcomes[row[:, None], place[:, None], worlds] = self._play_out(
                observations[row], seeds[row], moves[row, place], prior[row, place], worlds
            )
            gaps, errors = _gaps_to_leader(outcomes[:, :, : worlds[-1] + 1], prior, is_open)
            behind[is_open] = gaps[is_open]
            is_open = is_open & (gaps <= CLEARLY * errors)
            is_open &= is_open.sum(axis=1, keepdims=True) > 1
        return behind

    def _play_out(self, observations: Array, seeds: Array, moves: Array, prior: Array, worlds: Array) -> Array:
        """The searcher's chance of winning at the end of the hand, by move and world."""
        states = np.empty(len(moves) * len(worlds), STATE)
        _resample(observations, seeds, worlds, states.reshape(len(moves), len(worlds)))
        actions, chances = moves.repeat(len(worlds)), prior.repeat(len(worlds))
        playing, views = np.arange(len(states)), np.empty((len(states), observations.shape[1]), np.int8)
        while len(playing := playing[: _step_within_hand(states, playing, actions, chances, views)]):
            ratings = self._network.scores(views[: len(playing)], seeds[:1])
            actions, for_mover = ratings.argmax(axis=1), win_chance(ratings.max(axis=1))
            chances[playing] = np.where(states["to_move"][playing] % 2 == team_of(0), for_mover, 1 - for_mover)
        return chances.reshape(len(moves), len(worlds))


def _gaps_to_leader(outcomes: Array, prior: Array, is_open: Array) -> tuple[Array, Array]:
    """How far each move's mean is behind that of the best open move, and the standard error of that gap."""
    weight = outcomes.shape[2] + PRIOR_WORLDS
    means = (outcomes.sum(axis=2) + PRIOR_WORLDS * prior) / weight
    leaders = np.arange(len(means)), np.where(is_open, means, -np.inf).argmax(axis=1)
    gaps = means[leaders][:, None] - means + _A_HAIR  # a move dropped on a tie must not outrank a later leader
    gaps[leaders] = 0
    return gaps, (outcomes - outcomes[leaders][:, None]).std(axis=2) / weight**0.5


@kernel
def _resample(observations: Array, seeds: Array, worlds: Array, states: Array) -> None:
    """Deal the hidden cards for each row and world as `Game.resample` does, with the searcher at seat 0."""
    for row in range(len(observations)):
        for world in range(len(worlds)):
            recall(observations[row], 0, states[row, world])
            guess_hidden_cards(states[row, world], 0, draw(seeds[row], worlds[world]))


@kernel
def _step_within_hand(states: Array, playing: Array, actions: Array, chances: Array, views: Array) -> int:
    """Step the games. Moves those whose hand goes on to the front of `playing`, and returns their number.

    A game whose hand ends keeps the chance that its last mover gave it, which is free of the next deal's luck.
    """
    kept = 0
    for row in range(len(playing)):
        index = playing[row]
        game = states[index]
        dealt = game.dealt
        step(game, actions[row])
        if game.phase == OVER:
            chances[index] = 0.5 if game.winner == NOBODY else game.winner == team_of(0)
        elif game.phase != DEALING and game.dealt == dealt:
            observe(game, game.to_move, views[kept])
            playing[kept] = index
            kept += 1
    return kept
