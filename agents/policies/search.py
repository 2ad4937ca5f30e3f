"""The `search` policy: it deals the hidden cards many times, and lets a network play each hand out."""

import numpy as np

from agents.policies.base import ScoringPolicy
from agents.policies.network.model import win_chance
from agents.policies.network.policy import NetworkPolicy
from gnak_env import Rules
from gnak_env.checks import check_integer
from gnak_env.engine import STATE, Array, copy_record, draw, guess_hidden_cards, kernel, layout, observe, recall, step
from gnak_env.engine.state import DEALING, NOBODY, OVER, team_of

DEFAULT_WORLDS = 128
MAX_WORLDS = 2**14
MAX_CANDIDATES = 4
MARGIN = 0.04  # a move that the network rates this much below its best, in chance of winning, is not searched
PRIOR_WORLDS = 32  # the network's own rating counts as this many worlds
ROUNDS = 4  # the worlds come in rounds, and a move that falls clearly behind is dropped
CLEARLY = 1.5  # standard errors
_MOST_DECISIONS = 64  # more than any hand has


class SearchPolicy(ScoringPolicy):
    """Tries the network's best moves in `worlds` resampled games, the same for each move.

    In each world all four seats play the network, each from its own view, to the end of the hand. The network
    then values the position. Its scores must be logits of the chance of winning, as `--algo td` makes them.
    """

    name = "search"
    games_at_once = 8

    def __init__(self, network: NetworkPolicy, worlds: int = DEFAULT_WORLDS, seed: int = 0) -> None:
        super().__init__(seed)
        self._network, self.sha256 = network, network.sha256
        self._worlds = check_integer("the number of worlds to search", worlds, 1, MAX_WORLDS)

    def check_rules(self, rules: Rules) -> None:
        self._network.check_rules(rules)

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        ratings = self._network.scores(observations, seeds)
        scores[:] = np.where(np.isfinite(ratings), win_chance(ratings), -np.inf)
        for row, chances in enumerate(scores):
            best_first = np.argsort(-chances, kind="stable")[:MAX_CANDIDATES]
            candidates = best_first[chances[best_first] > chances[best_first[0]] - MARGIN]
            if len(candidates) > 1 and observations[row, layout.PHASE] != DEALING:
                self._search(observations[row], seeds[row : row + 1], candidates, chances)

    def _search(self, observation: Array, seed: Array, candidates: Array, chances: Array) -> None:
        """Improve the chances of the candidates, each relative to the best, which keeps the network's level."""
        level, prior = chances.max(), chances[candidates].astype(np.float64)
        outcomes = np.empty((0, len(candidates)))
        np.minimum(chances, level - MARGIN, out=chances)  # a move that is not searched ranks below those that are
        for worlds in np.array_split(np.arange(self._worlds), min(ROUNDS, self._worlds)):
            outcomes = np.vstack([outcomes, self._play_out(observation, seed, worlds, candidates)])
            weight = len(outcomes) + PRIOR_WORLDS
            means = (outcomes.sum(axis=0) + PRIOR_WORLDS * prior) / weight
            behind = means.max() - means
            chances[candidates] = level - behind
            error = (outcomes - outcomes[:, [means.argmax()]]).std(axis=0) / weight**0.5
            is_close = (behind < CLEARLY * error) | (np.arange(len(means)) == means.argmax())
            chances[candidates[~is_close]] -= 1e-6  # below the leader, even on a tie
            candidates, prior, outcomes = candidates[is_close], prior[is_close], outcomes[:, is_close]
            if len(candidates) == 1:
                break

    def _play_out(self, observation: Array, seed: Array, worlds: Array, candidates: Array) -> Array:
        """The searcher's chance of winning at the end of the hand, by world and candidate."""
        states = np.empty(len(worlds) * len(candidates), STATE)
        dealt = _begin_worlds(observation, seed, worlds, candidates, states)
        values, playing = np.full(len(states), 0.5), np.arange(len(states))
        views = np.empty((len(states), len(observation)), np.int8)
        for _ in range(_MOST_DECISIONS):
            playing = playing[: _observe_unfinished(states, playing, views, values)]
            if not len(playing):
                break
            ratings = self._network.scores(views[: len(playing)], seed)
            playing = playing[: _step_within_hand(states, playing, ratings, ratings.argmax(axis=1), dealt, values)]
        return values.reshape(len(worlds), len(candidates))


@kernel
def _begin_worlds(observation: Array, seed: Array, worlds: Array, candidates: Array, states: Array) -> int:
    """Resample the game for each world, as `Game.resample` does, with the searcher at seat 0; then try each move.

    Returns the cards dealt so far, which tell this hand from the next.
    """
    dealt = 0
    for world in range(len(worlds)):
        first = states[world * len(candidates)]
        recall(observation, 0, first)
        guess_hidden_cards(first, 0, draw(seed[0], worlds[world]))
        dealt = first.dealt
        for index in range(len(candidates) - 1, -1, -1):
            game = states[world * len(candidates) + index]
            copy_record(game, first)
            step(game, candidates[index])
    return dealt


@kernel
def _observe_unfinished(states: Array, playing: Array, views: Array, values: Array) -> int:
    """Score the games that are over. Moves the others to the front of `playing`, and returns their number."""
    kept = 0
    for index in playing:
        game = states[index]
        if game.phase != OVER:
            observe(game, game.to_move, views[kept])
            playing[kept] = index
            kept += 1
        elif game.winner != NOBODY:
            values[index] = game.winner == team_of(0)
    return kept


@kernel
def _step_within_hand(states: Array, playing: Array, ratings: Array, actions: Array, dealt: int, values: Array) -> int:
    """Value the games that have reached the next hand. Steps the others, and keeps them as above."""
    kept = 0
    for row in range(len(playing)):
        index = playing[row]
        game = states[index]
        if game.phase == DEALING or game.dealt != dealt:
            chance = 1 / (1 + np.exp(-ratings[row, actions[row]]))
            values[index] = chance if team_of(game.to_move) == team_of(0) else 1 - chance
        else:
            step(game, actions[row])
            playing[kept] = index
            kept += 1
    return kept
