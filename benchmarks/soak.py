"""Plays random games across the allowed rules, with the invariants checked and memory watched."""

import argparse
import sys

import numpy as np
from tqdm import tqdm

from benchmarks.speed import resident_megabytes
from gnak_env import Game, GameBatch, Rules
from gnak_env.engine import Array, State, count_legal, kernel
from gnak_env.engine.board import on_track, same_square
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    EXCHANGING,
    LANE_LENGTH,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    NUM_SUITS,
    STORE,
)

GAMES = 128
ALLOWED_GROWTH_MEGABYTES = 20
FAULTS = ("pawns are off the board or share a square", "an entrant is away", "cards are lost", "no action is legal")


def all_rules() -> list[Rules]:
    """Every board, with round limits that cut off many of its games, a few, or none."""
    boards = [(length, offset, idle) for length in range(48, 97, 4) for offset in range(1, 9) for idle in (False, True)]
    return [Rules(*board, max_rounds=(1, 20, 10_000)[index % 3]) for index, board in enumerate(boards)]


def soak(rules: Rules, steps: int, seed: int) -> None:
    batch, counts = GameBatch(GAMES, seed, rules), np.empty(rules.track_length + 1, np.int64)
    for _ in range(steps):
        batch.step(batch.random_actions())
        index, fault = find_fault(batch.states, counts)
        if index >= 0:
            raise AssertionError(f"{FAULTS[fault]}: {batch.game(index).to_position()}")
    for index in range(0, GAMES, 16):
        game = Game.from_position(batch.game(index).to_position())
        if not np.array_equal(game.observe(str(game.to_move)), batch.observations[index]):
            raise AssertionError(f"a position does not read back: {game.to_position()}")


@kernel
def find_fault(states: Array, counts: Array) -> tuple[int, int]:
    """The first game that breaks an invariant and the index of its fault, or -1."""
    for index in range(len(states)):
        game = states[index]
        checks = (_pawns_fit(game, counts), _entrants_stand(game), _cards_add_up(game, counts), count_legal(game) > 0)
        for fault in range(len(checks)):
            if not checks[fault]:
                return index, fault
    return -1, -1


@kernel
def _pawns_fit(game: State, counts: Array) -> bool:
    counts.fill(0)
    for seat in range(NUM_SEATS):
        ahead = game.track_length + LANE_LENGTH + 1
        for pawn in range(NUM_PAWNS):
            progress = game.pawns[seat, pawn]
            if progress != STORE and not STORE < progress < ahead:
                return False
            ahead = progress
            if on_track(game, progress):
                square = same_square(game, seat, progress, 0)
                if counts[square]:
                    return False
                counts[square] = 1
    return True


@kernel
def _entrants_stand(game: State) -> bool:
    for seat in range(NUM_SEATS):
        on_entry = 0
        for pawn in range(NUM_PAWNS):
            on_entry += game.pawns[seat, pawn] == game.gate_offset
        if game.entrant[seat] > on_entry:
            return False
    return True


@kernel
def _cards_add_up(game: State, counts: Array) -> bool:
    for card in range(NUM_RANKS):
        counts[card] = game.seen[card]
    add_up = True
    for seat in range(NUM_SEATS):
        held = 0
        for card in range(NUM_RANKS):
            held += abs(game.hands[seat, card])
            counts[card] += game.hands[seat, card] + (game.phase == EXCHANGING and game.gift[seat] == card)
        for undealt in range(game.dealt, CARDS_PER_ROUND):
            counts[game.deck[seat, undealt]] += 1
        add_up &= held == game.hand_size[seat]
    for card in range(NUM_RANKS):
        add_up &= counts[card] == NUM_SUITS
    return add_up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    boards, memory = all_rules(), []
    steps = -(-arguments.steps // (len(boards) * GAMES))
    for index, rules in enumerate(tqdm(boards, unit=" boards", mininterval=5)):
        soak(rules, steps, arguments.seed + index)
        memory.append(resident_megabytes())
    print(f"{steps * GAMES * len(boards):,} steps on {len(boards)} boards, with no fault")
    print(f"Memory: {memory[0]} MB after the first board, at most {max(memory)} MB afterwards")
    if max(memory) - memory[0] > ALLOWED_GROWTH_MEGABYTES:
        sys.exit("memory grew")


if __name__ == "__main__":
    main()
