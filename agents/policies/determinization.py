"""Search by determinization: it deals the hidden cards many times, and lets a policy play each hand out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.policies.afterstate import ALMOST_SURE, AfterstatePolicy, values_by_chance, win_chance
from agents.policies.base import ScoringPolicy, digest_of, in_parts
from agents.policies.custom import unwrapped
from agents.policies.play_outs import END_OF_HAND, Shortcuts, play_out
from agents.policies.whole_turn import best_by_action, turns_within
from gnak_env import Rules
from gnak_env.checks import check_integer
from gnak_env.engine import STATE, Array, count_unseen, draw, kernel, layout, recall
from gnak_env.engine.afterstates import BY_ACTION, WORTH_CHOOSING
from gnak_env.engine.knowledge import guess_after_cut
from gnak_env.engine.state import DEALING, NUM_RANKS, NUM_SEATS, OVER
from gnak_env.play.players import name_of
from gnak_env.results import Turns, list_turns, views_of

DEFAULT_WORLDS = 32
MAX_WORLDS = 2**14
MAX_CANDIDATES = 4
MARGIN = 0.2  # a move that the policy scores this much below its best, in logits, is not searched
_A_HAIR = 1e-6
_BATCHES_OF_WORLDS = 4  # of the policy's, over all the decisions that are searched together; it bounds the memory


class _FirstVersion:
    """The worlds come in up to four equal rounds, and a move that falls a standard error behind is dropped."""

    name, policy = "search", "champion"
    prior_worlds = 12  # the policy's own rating counts as this many worlds
    deals_evenly = False

    def rounds(self, worlds: int) -> list[Array]:
        return np.array_split(np.arange(worlds), min(max(worlds // 8, 1), 4))

    def shortcuts(self, worlds: int) -> Shortcuts | None:
        return None

    def goes_on(self, worlds: int, played: int, gaps: Array, errors: Array, prior: Array, cards: Array) -> Array:
        return gaps <= errors


class _SecondVersion(_FirstVersion):
    """Each round doubles the worlds, up to twice their number. A move goes on while the gain is worth the time."""

    name, policy = "search-2", "champion-3"
    prior_worlds = 6
    deals_evenly = True
    price = 7e-4  # of one card in one play-out, as a chance of winning, where `worlds` is 1

    def rounds(self, worlds: int) -> list[Array]:
        return np.split(np.arange(2 * worlds), 2 ** np.arange(2, (2 * worlds - 1).bit_length()))

    def shortcuts(self, worlds: int) -> Shortcuts:
        return Shortcuts(choices=max(worlds.bit_length() - 2, 1))  # with few worlds, noise outweighs bias

    def goes_on(self, worlds: int, played: int, gaps: Array, errors: Array, prior: Array, cards: Array) -> Array:
        # A few worlds may agree by luck, so one more is counted, with the usual spread at such a chance.
        weight, usual = played + self.prior_worlds, prior[:, :1] * (1 - prior[:, :1]) / 4 + _A_HAIR
        errors = np.sqrt((played * errors**2 + usual**2 / weight) / (played + 1))
        gains = errors * np.logaddexp(0, -1.7 * gaps / errors)  # in proportion to its expected lead, if it is ahead
        return (gaps == 0) | (gains > self.price / worlds**1.5 * weight * (cards + 1))


VERSIONS = {1: _FirstVersion(), 2: _SecondVersion()}
"""Like a built-in name, a version never changes how it plays."""


class DeterminizedSearch(ScoringPolicy):
    """Tries a policy's best moves in `worlds` determinizations, the same for each move."""

    games_at_once = 64
    rates_by_chance = True
    _opponents: Sequence[Any] = ()
    _version = 1

    def __init__(self, policy: Any, worlds: int = DEFAULT_WORLDS, seed: int = 0, version: int = 1) -> None:
        super().__init__(seed)
        self._version = check_integer("the version of search", version, 1, len(VERSIONS))
        self._worlds = check_integer("the number of worlds to search", worlds, 1, MAX_WORLDS)
        self._policy: AfterstatePolicy = unwrapped(policy)
        if not values_by_chance(self._policy):
            raise ValueError(
                f"search needs the chances of a TD run or an AfterstatePolicy, and {name_of(policy)} is neither"
            )
        self.name, self.is_stateless = f"{VERSIONS[self._version].name}@{policy.name}", self._policy.is_stateless
        self.argument_sha256, self.trained_rules = policy.argument_sha256, policy.trained_rules

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        """None for a user's subclass, whose code it does not know."""
        inner, is_ours = self._policy.sha256, type(self).__module__.startswith("agents.")
        return SearchWith(self._worlds, version=self._version).sha256_with(inner) if inner and is_ours else None

    @property
    def files(self) -> Mapping[Path, str]:  # type: ignore[override]
        return self._policy.files

    def check_rules(self, rules: Rules) -> None:
        self._policy.check_rules(rules)

    def _rate(self, observations: Array, seeds: Array) -> Array:
        """Search tries each afterstate under its lowest action. Another order of shares rates as that one does."""
        turns = list_turns(observations, BY_ACTION)
        views = views_of(turns.afterstates, observations.shape[1])
        _, first, same = np.unique(np.c_[turns.rows, views], axis=0, return_index=True, return_inverse=True)
        tried = turns._replace(actions=turns.actions[first[same.ravel()]])
        chances = win_chance(self._policy.logits(observations, turns).astype(np.float64))
        behind = (best_by_action(len(observations), tried, chances)[tried.rows, tried.actions]) - chances
        searched = self.scores(observations, seeds)[tried.rows, tried.actions] - behind
        # Beside a turn that wins, nothing is searched.
        ratings = np.where(np.isfinite(searched), searched, chances).clip(0, ALMOST_SURE)
        return best_by_action(len(observations), turns, np.where(turns.afterstates["phase"] == OVER, 1, ratings))

    def _score(self, observations: Array, seeds: Array, scores: Array) -> None:
        self._search_turns(observations, seeds, list_turns(observations, WORTH_CHOOSING), scores)

    def _scores_within(self, observations: Array, seeds: Array, allowed: Array) -> Array:
        scores = np.empty(allowed.shape, np.float32)
        self._search_turns(observations, seeds, turns_within(observations, allowed), scores)
        return scores

    def _search_turns(self, observations: Array, seeds: Array, turns: Turns, scores: Array) -> None:
        ratings = best_by_action(len(observations), turns, self._policy.logits(observations, turns))
        scores[:] = np.where(np.isfinite(ratings), win_chance(ratings), -np.inf)
        moves = np.argsort(-ratings, axis=1, kind="stable")[:, :MAX_CANDIDATES]
        best_ratings = np.take_along_axis(ratings, moves, axis=1)
        is_close = best_ratings > best_ratings[:, :1] - MARGIN
        searched = np.flatnonzero(is_close[:, 1] & (observations[:, layout.PHASE] != DEALING))

        at_once = max(_BATCHES_OF_WORLDS * self._policy.rows_at_once // self._worlds, 1)
        for rows in in_parts(searched, at_once):
            prior = win_chance(best_ratings[rows])
            behind = self._search(observations[rows], seeds[rows], moves[rows], prior, is_close[rows])
            # The best move keeps the policy's level, and no move that was left out ranks above a searched one.
            chances = prior[:, :1] - behind
            lowest = np.where(is_close[rows], chances, np.inf).min(axis=1, keepdims=True)
            scores[rows] = np.minimum(scores[rows], lowest - _A_HAIR)
            row, place = np.nonzero(is_close[rows])
            scores[rows[row], moves[rows[row], place]] = chances[row, place]

    def _search(self, observations: Array, seeds: Array, moves: Array, prior: Array, is_open: Array) -> Array:
        """How far each open move is behind the best of its decision, in chance of winning."""
        rounds = (version := VERSIONS[self._version]).rounds(self._worlds)
        outcomes, behind = np.zeros((*moves.shape, rounds[-1][-1] + 1)), np.zeros(moves.shape)
        cards = observations[:, layout.HAND_SIZES : layout.HAND_SIZES + NUM_SEATS].sum(axis=1, keepdims=True)
        for worlds in rounds:
            row, place = np.nonzero(is_open)
            outcomes[row[:, None], place[:, None], worlds] = self._play_out(
                observations[row], seeds[row], moves[row, place], prior[row, place], worlds
            )
            played = worlds[-1] + 1
            gaps, errors = _gaps_to_leader(outcomes[:, :, :played], prior, version.prior_worlds, is_open)
            behind[is_open] = gaps[is_open]
            is_open = is_open & version.goes_on(self._worlds, played, gaps, errors, prior, cards)
            is_open &= is_open.sum(axis=1, keepdims=True) > 1
        return behind

    def _play_out(self, observations: Array, seeds: Array, moves: Array, prior: Array, worlds: Array) -> Array:
        """The searcher's chance of winning, by move and world."""
        states, version = np.empty(len(moves) * len(worlds), STATE), VERSIONS[self._version]
        _resample(observations, seeds, worlds, states.reshape(len(moves), len(worlds)), version.deals_evenly)
        chances, shortcuts = prior.repeat(len(worlds)), version.shortcuts(self._worlds)
        play_out(self._policy, states, moves.repeat(len(worlds)), chances, END_OF_HAND, self._opponents, shortcuts)
        return chances.reshape(len(moves), len(worlds))


class SearchWith(NamedTuple):
    """A search that still lacks its policy."""

    worlds: int
    seed: int = 0
    version: int = 1

    def __call__(self, policy: Any) -> DeterminizedSearch:
        return DeterminizedSearch(policy, *self)

    def sha256_with(self, policy_sha256: str) -> str:
        return digest_of(VERSIONS[self.version].name, self.worlds, policy_sha256)


class InformedSearch(DeterminizedSearch):
    """`search-2` that knows the other team: in its play-outs, that team's own two batch policies hold their seats."""

    def __init__(self, policy: Any, opponents: Sequence[Any], worlds: int, seed: int) -> None:
        super().__init__(policy, worlds, seed, version=2)
        self.name, self._opponents = f"informed {self.name}", opponents
        self.is_stateless &= all(opponent.is_stateless for opponent in opponents)

    @property
    def sha256(self) -> str | None:  # type: ignore[override]
        hashes = [policy.sha256 for policy in (self._policy, *self._opponents)]
        return digest_of("informed search-2", self._worlds, hashes) if all(hashes) else None


def _gaps_to_leader(outcomes: Array, prior: Array, prior_worlds: int, is_open: Array) -> tuple[Array, Array]:
    """How far each move's mean is behind that of the best open move, and the standard error of that gap."""
    weight = outcomes.shape[2] + prior_worlds
    means = (outcomes.sum(axis=2) + prior_worlds * prior) / weight
    leaders = np.arange(len(means)), np.where(is_open, means, -np.inf).argmax(axis=1)
    gaps = means[leaders][:, None] - means + _A_HAIR  # a move dropped on a tie must not outrank a later leader
    gaps[leaders] = 0
    return gaps, (outcomes - outcomes[leaders][:, None]).std(axis=2) / weight**0.5


@kernel
def _resample(observations: Array, seeds: Array, worlds: Array, states: Array, evenly: bool = False) -> None:
    """Deal the hidden cards for each row and world as `Game.resample` does, with the searcher at seat 0.

    `evenly`, each world cuts the last one's shuffle by a hand, until every card has visited every seat.
    """
    for row in range(len(observations)):
        for world in range(len(worlds)):
            game, unseen = states[row, world], 0
            recall(observations[row], 0, game)
            for card in range(NUM_RANKS):
                unseen += count_unseen(game, 0, card)
            unseen, hand = max(unseen, 1), max(game.hand_size[1], game.hand_size[2], game.hand_size[3], 1)
            shuffle, cut = divmod(worlds[world] * (hand if evenly else unseen), unseen)
            guess_after_cut(game, 0, draw(seeds[row], shuffle), cut)
