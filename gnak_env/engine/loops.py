"""The kernels that Python calls: loops over the games of a batch, and their one-game forms.

A loop takes `first, last` to work on that slice of `games`, so that threads can share one call.
"""

import numpy as np

from gnak_env.engine.actions import count_legal, is_legal, nth_legal, write_mask
from gnak_env.engine.cards import shuffle
from gnak_env.engine.chance import BATCH_GAMES, DECISION, NEXT_GAME, RANDOM_ACTIONS, draw, draw_below, draw_game_seed
from gnak_env.engine.knowledge import guess_hidden_cards, recall
from gnak_env.engine.legal import find_legal_actions
from gnak_env.engine.observation import observe, observe_all
from gnak_env.engine.state import NOBODY, OVER, Array, State
from gnak_env.engine.turn import apply_action, start, step, trace
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import prefetch

ILLEGAL = -1
_AHEAD = 64  # games. A loop that reads a few bytes of each would otherwise wait for the memory


@inline_kernel
def _decision_seed(game: State) -> np.uint64:
    """Depends on the game alone, whatever batch it is in. Cut to 32 bits, it does not give the deal away."""
    return draw(draw(game.seed, DECISION), game.decisions) >> np.uint64(32)


@inline_kernel
def is_random_seat_to_move(game: State, random_seats: int) -> bool:
    return game.phase != OVER and (random_seats >> game.to_move) & 1 == 1


@inline_kernel
def random_action(game: State) -> int:
    return nth_legal(game, draw_below(_decision_seed(game), 0, count_legal(game)))


@inline_kernel
def _play_random_seats(game: State, random_seats: int) -> None:
    """Let the seats whose bits are set play at random until another seat is to move."""
    while is_random_seat_to_move(game, random_seats):
        step(game, random_action(game))


@kernel
def are_rising_rows(games: Array, size: int) -> bool:
    previous = -1
    for index in games:
        if not previous < index < size:
            return False
        previous = index
    return True


@kernel
def find_illegal(first: int, last: int, games: Array, actions: Array, states: Array) -> int:
    """The first row whose action is illegal, or -1."""
    for row in range(first, last):
        prefetch(states, games[row] + _AHEAD)
        if not is_legal(states[games[row]], actions[row]):
            return row
    return -1


@kernel
def step_games(
    first: int, last: int, games: Array, actions: Array, seeds: Array, random_seats: int, restart: bool,
    states: Array, observations: Array, masks: Array, winners: Array, ended: Array, lengths: Array,
) -> None:  # fmt: skip
    """Take an action in each game or, if there are seeds, start each. One kernel compiles in half the time of two."""
    for row in range(first, last):
        index = games[row]
        game = states[index]
        mover = game.to_move
        if len(seeds):
            start(game, seeds[row])
        else:
            step(game, actions[row])
        _play_random_seats(game, random_seats)
        winners[row], ended[row], lengths[row] = game.winner, game.phase == OVER, game.decisions
        if game.phase == OVER and restart:
            start(game, draw_game_seed(game.seed, NEXT_GAME))
            _play_random_seats(game, random_seats)
        observe(game, mover if game.phase == OVER else game.to_move, observations[index])
        write_mask(game, masks[index])


@kernel
def draw_actions(first: int, last: int, seed: Array, call: int, states: Array, actions: Array) -> None:
    stream = draw(draw(seed[0], RANDOM_ACTIONS), call)
    for index in range(first, last):
        prefetch(states, index + _AHEAD)
        game = states[index]
        count = count_legal(game)
        actions[index] = nth_legal(game, draw_below(stream, index, count)) if count else 0


@kernel
def draw_first_seeds(seed: Array, seeds: Array) -> None:
    for index in range(len(seeds)):
        seeds[index] = draw_game_seed(draw(seed[0], BATCH_GAMES), index)


@kernel
def draw_next_seeds(games: Array, states: Array, seeds: Array) -> None:
    for row in range(len(games)):
        seeds[row] = draw_game_seed(states[games[row]].seed, NEXT_GAME)


@kernel
def draw_decision_seeds(games: Array, states: Array, seeds: Array) -> None:
    for row in range(len(games)):
        seeds[row] = _decision_seed(states[games[row]])


@kernel
def find_askers(games: Array, states: Array, lineup_of: Array, asker_at: Array, waiting: Array, askers: Array) -> int:
    """List the games whose seat to move has a player in their row of `asker_at`, and return their number."""
    count = 0
    for index in games:
        seat = states[index].to_move
        if seat != NOBODY and asker_at[lineup_of[index], seat] != NOBODY:
            waiting[count], askers[count] = index, asker_at[lineup_of[index], seat]
            count += 1
    return count


@kernel
def observe_games(games: Array, seats: Array, states: Array, out: Array, everything: bool) -> None:
    for row in range(len(games)):
        if everything:
            observe_all(states[games[row]], seats[row], out[row])
        else:
            observe(states[games[row]], seats[row], out[row])


# One game is an array of one state. A call from Python costs more than a move, so each call that changes the
# game also writes all that is then asked of it.


@kernel
def present_one(states: Array, legal: Array, mask: Array, observation: Array) -> int:
    """Write the legal actions, the mask and the mover's observation. Returns the number of legal actions."""
    game = states[0]
    for index in range(count_legal(game)):
        legal[index] = nth_legal(game, index)
    write_mask(game, mask)
    observe(game, max(game.to_move, 0), observation)
    return count_legal(game)


@kernel
def step_one(states: Array, legal: Array, mask: Array, observation: Array, action: int) -> int:
    """Returns ILLEGAL, and changes nothing, if the action is not legal."""
    if not is_legal(states[0], action):
        return ILLEGAL
    step(states[0], action)
    return present_one(states, legal, mask, observation)


@kernel
def play_random_seats_one(
    states: Array, legal: Array, mask: Array, observation: Array, random_seats: int, played: Array
) -> tuple[int, int]:
    """Returns the number of legal actions, and of the actions that it wrote in `played`."""
    game, count = states[0], 0
    while is_random_seat_to_move(game, random_seats):
        played[count] = action = random_action(game)
        step(game, action)
        count += 1
    return present_one(states, legal, mask, observation), count


@kernel
def start_one(states: Array, seed: Array) -> None:
    start(states[0], seed[0])


@kernel
def next_seed_one(seed: Array) -> np.uint64:
    return draw_game_seed(seed[0], NEXT_GAME)


@kernel
def observe_one(states: Array, seat: int, out: Array) -> None:
    observe(states[0], seat, out)


@kernel
def apply_one(states: Array, action: int) -> None:
    apply_action(states[0], action)


@kernel
def trace_one(states: Array, action: int) -> tuple[int, int, int]:
    return trace(states[0], action)


@kernel
def shuffle_one(states: Array) -> None:
    shuffle(states[0])


@kernel
def refresh_one(states: Array) -> None:
    find_legal_actions(states[0])


@kernel
def resample_one(observation: Array, seat: int, seed: Array, states: Array) -> None:
    recall(observation, seat, states[0])
    guess_hidden_cards(states[0], seat, seed[0])
