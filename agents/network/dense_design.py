"""Plays the weights of dense.py without torch. A test holds the two equal, and neither changes once it is released."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from agents.encoding.progress import seat_worth, team_lead
from agents.network.design import Design, Weights, check_shapes
from agents.network.row_sums import sum_rows, table_of
from gnak_env import Rules
from gnak_env.engine import Array, State, inline_kernel, kernel, layout, recall
from gnak_env.engine.board import on_track, plays_for, quarter
from gnak_env.engine.state import ACE, LANE_LENGTH, NUM_PAWNS, NUM_RANKS, NUM_SEATS, NUM_SUITS, STATE
from gnak_env.results import views_of

DENSE = "dense"

_STEPS = np.array([1, 2, 3, -4, 5, 6, 7, 8, 9, 10, 0, 12, 13])
_GAPS, _REACH = 15, 40
_PLACES_OFF_TRACK = 1 + LANE_LENGTH
_THERMOMETERS = 3 * NUM_RANKS + 4 * NUM_RANKS + 5 * NUM_SEATS + 3 * 4 + 16 * NUM_SEATS
_AS_THEY_ARE = NUM_SEATS + (2 + NUM_SEATS) * NUM_RANKS
_OF_GAPS, _OF_REACH = NUM_SEATS**2 * (2 * _GAPS + 1), _REACH + LANE_LENGTH + 2 * NUM_SEATS
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class DenseDesign(Design):
    rules: Rules
    width: int
    blocks: int

    @classmethod
    def of(cls, weights: Weights, rules: Rules) -> "DenseDesign":
        """Raises ValueError if they are not the weights of such a network."""
        width = len(weights.get("norm.weight", ()))
        design = cls(rules, width, sum(name.endswith(".up.weight") for name in weights))
        check_shapes(weights, design.initial_weights(0), f"the architecture {DENSE}")
        return design

    def header(self, weights: Weights) -> dict[str, Any]:
        arguments = {"width": self.width, "blocks": self.blocks}
        return {"architecture": DENSE, "features": ["observation"], "arguments": arguments}

    @cached_property
    def _inputs(self) -> int:
        plain = NUM_SEATS * (self.rules.track_length + _PLACES_OFF_TRACK) + _THERMOMETERS + _AS_THEY_ARE
        return plain + layout.OPEN_SIZE * self.rules.open_hands + _OF_GAPS + 2 * _OF_REACH

    def initial_weights(self, seed: int) -> Weights:
        """Only their shapes, since training takes them from dense.py."""
        width = self.width
        block = {"norm.weight": (width,), "up.weight": (4 * width, width), "down.weight": (width, 2 * width)}
        shapes = {f"blocks.{number}.{name}": block[name] for number in range(self.blocks) for name in block}
        shapes |= {"first.weight": (width, self._inputs), "first.bias": (width,), "norm.weight": (width,)}
        shapes |= {"head.weight": (9, width), "head.bias": (9,)}
        return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}

    def encode(self, afterstates: Array) -> Array:
        return views_of(afterstates, layout.observation_size(self.rules))

    def lengths(self, inputs: Array) -> Array:
        return np.full(len(inputs), inputs.shape[1])

    def scorer(self, weights: Weights) -> Callable[[Array, Array], Array]:
        tables = {name.removesuffix(".weight"): table_of(each.T) for name, each in weights.items() if each.ndim == 2}

        def score(observations: Array, rows: Array) -> Array:
            parts = np.split(observations, range(_ROWS_AT_ONCE, len(observations), _ROWS_AT_ONCE))
            return np.concatenate([self._forward(weights, tables, part) for part in parts])

        return score

    def _forward(self, weights: Weights, tables: Mapping[str, Array], observations: Array) -> Array:
        def linear(name: str, inputs: Array) -> Array:
            out = np.zeros((len(inputs), tables[name].shape[1]), np.float32)
            _multiply(inputs, tables[name], np.empty(inputs.shape[1], np.int32), np.empty_like(tables[name][:, 0]), out)
            return out[:, : len(weights[f"{name}.weight"])] + weights.get(f"{name}.bias", 0)

        def norm(name: str, hidden: Array) -> Array:
            return hidden / np.sqrt(np.square(hidden).mean(axis=1, keepdims=True) + 1e-6) * weights[f"{name}.weight"]

        inputs, leads = np.zeros((len(observations), self._inputs), np.float32), np.empty(len(observations), np.float32)
        _encode(observations, np.empty(1, STATE), np.empty(NUM_RANKS), inputs, leads)
        hidden = linear("first", inputs)
        for block in (f"blocks.{number}" for number in range(self.blocks)):
            gates, units = np.split(linear(f"{block}.up", norm(f"{block}.norm", hidden)), 2, axis=1)
            hidden = hidden + linear(f"{block}.down", gates * (0.5 + 0.5 * np.tanh(gates / 2)) * units)
        return 0.1 * linear("head", norm("norm", hidden))[:, 0] + leads / 128


@kernel
def _multiply(inputs: Array, table: Array, listed: Array, values: Array, out: Array) -> None:
    """Each row by itself, so that a choice never depends on the batch around it. Zeros cost nothing."""
    for row in range(len(inputs)):
        count = 0
        for unit in range(inputs.shape[1]):
            listed[count], values[count] = unit, inputs[row, unit]
            count += inputs[row, unit] != 0
        sum_rows(out[row], out[row], table, listed, values, 0, count)


@kernel
def _encode(observations: Array, games: Array, scratch: Array, inputs: Array, leads: Array) -> None:
    game = games[0]
    for row in range(len(observations)):
        recall(observations[row], 0, game)
        leads[row] = team_lead(game, 0)
        rest = inputs[row, _plain(game, observations[row], scratch, inputs[row]) :]
        _gaps(game, rest)
        one_card, together = _distances(game)
        _reach(game, observations[row], one_card, rest[_OF_GAPS:])
        _reach(game, observations[row], together, rest[_OF_GAPS + _OF_REACH :])


@inline_kernel
def _unseen(game: State, rank: int) -> int:
    return NUM_SUITS - game.seen[rank] - game.hands[0, rank]


@inline_kernel
def _gap(game: State, seat: int, progress: int, other: int, other_progress: int) -> int:
    """How far the other pawn is ahead, if both are on the track, and else 0."""
    ahead = (other_progress - progress + (other - seat) * quarter(game)) % game.track_length
    return ahead * (on_track(game, progress) & on_track(game, other_progress))


@kernel
def _plain(game: State, observation: Array, scratch: Array, out: Array) -> int:
    """Like the others, it writes what the method of its name in dense.py gives. It returns where that ends."""
    at = 0
    for seat in range(NUM_SEATS):
        for progress in game.pawns[seat]:
            out[at + progress] += 1
        at += game.track_length + _PLACES_OFF_TRACK
    at = _thermometer(game.hands[0], 3, out, at)
    for rank in range(NUM_RANKS):
        scratch[rank] = _unseen(game, rank)
    at = _thermometer(scratch[:NUM_RANKS], 4, out, at)
    at = _thermometer(game.hand_size, 5, out, at)
    for column, entry in enumerate((layout.PHASE, layout.DEALER, layout.FOURS_LEFT, layout.FIVES_LEFT)):
        scratch[column] = observation[entry]
    at = _thermometer(scratch[:4], 3, out, at)
    for seat in range(NUM_SEATS):
        scratch[seat] = 4 * seat_worth(game, seat) / (game.track_length + 48)
    at = _thermometer(scratch[:NUM_SEATS], 16, out, at)
    at = _copy(observation[layout.ENTRANTS : layout.STORES], out, at)
    at = _copy(observation[layout.GIVEN : layout.SEEN], out, at)
    at = _copy(observation[layout.PLAYED : layout.PHASE], out, at)
    return _copy(observation[layout.TRACK + game.track_length :], out, at)


@inline_kernel
def _thermometer(counts: Array, levels: int, out: Array, at: int) -> int:
    for level in range(levels):
        for column in range(len(counts)):
            out[at + level * len(counts) + column] = counts[column] > level
    return at + levels * len(counts)


@inline_kernel
def _copy(entries: Array, out: Array, at: int) -> int:
    for index in range(len(entries)):
        out[at + index] = entries[index]
    return at + len(entries)


@kernel
def _gaps(game: State, out: Array) -> None:
    counted, by_progress, threats = out, out[NUM_SEATS**2 * _GAPS :], out[2 * NUM_SEATS**2 * _GAPS :]
    unseen = 0
    for rank in range(NUM_RANKS):
        unseen += _unseen(game, rank)
    for pair in range(NUM_SEATS**2):
        seat, other = divmod(pair, NUM_SEATS)
        for pawns in range(NUM_PAWNS**2):
            progress = game.pawns[other, pawns % NUM_PAWNS]
            gap = _gap(game, seat, game.pawns[seat, pawns // NUM_PAWNS], other, progress)
            is_behind = gap == game.track_length - 4
            if is_behind or 0 < gap < _GAPS:
                place, rank = (0, 3) if is_behind else (gap, (gap - 1) % NUM_RANKS)
                counted[pair * _GAPS + place] += 1
                by_progress[pair * _GAPS + place] += progress / game.track_length
                odds = _unseen(game, rank) / max(unseen, 1)
                threats[pair] += progress / game.track_length * odds * game.hand_size[seat]


@kernel
def _distances(game: State) -> tuple[int, int]:
    """As bits: those that one card in hand moves, and those that some of them add up to."""
    one_card = together = 0
    for ace in (1, 14):
        sums = 1 << 16  # room for four cards backward
        for rank in range(NUM_RANKS):
            steps = ace if rank == ACE else _STEPS[rank]
            for _ in range(game.hands[0, rank]):
                sums |= sums << steps if steps >= 0 else sums >> -steps
                one_card |= 1 << max(steps, 0)
        together |= sums >> 16
    within_reach = (1 << _REACH + 1) - 2
    return one_card & within_reach, together & within_reach


@kernel
def _reach(game: State, observation: Array, distances: int, out: Array) -> None:
    owner, lane_squares, eaten = plays_for(game, 0), out[_REACH:], out[_REACH + LANE_LENGTH :]
    for distance in range(_REACH):
        out[distance] = distances >> distance + 1 & 1
    for square in range(LANE_LENGTH):
        if observation[layout.LANES + owner * LANE_LENGTH + square]:
            break
        for own in game.pawns[owner]:
            if on_track(game, own) and distances >> min(game.track_length + 1 + square - own, _REACH + 1) & 1:
                lane_squares[square] = 1
    for other in range(NUM_SEATS):
        for progress in game.pawns[other]:
            is_reached = 0
            for own in game.pawns[owner]:
                is_reached |= distances >> min(_gap(game, owner, own, other, progress), _REACH + 1) & 1
            eaten[other] += is_reached
            eaten[NUM_SEATS + other] += is_reached * progress / game.track_length
