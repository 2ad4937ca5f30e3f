"""The 7: seven steps shared among pawns, eating all that they pass."""

from gnak_env.engine.board import (
    around,
    eat,
    has_finished,
    in_lane,
    landing,
    on_track,
    plays_for,
    reach,
    relocate,
    steps_to_entrant,
)
from gnak_env.engine.compiler import inline_kernel, kernel
from gnak_env.engine.intrinsics import compare_bytes, scratch_copy
from gnak_env.engine.state import NUM_PAWNS, STORE, State

SEVEN_STEPS = 7


@inline_kernel
def has_had_share(game: State, progress: int) -> bool:
    return (compare_bytes(game.shared, 0, NUM_PAWNS, progress) != 0) & (progress != STORE)


@inline_kernel
def _awaits_share(game: State, progress: int) -> bool:
    return (progress != STORE) & (not has_had_share(game, progress))


@kernel
def play_share(game: State, progress: int, steps: int) -> None:
    """Give `steps` of the steps left to the pawn at `progress`."""
    owner = plays_for(game, game.to_move)
    target = landing(game, owner, progress, steps)
    track_steps = game.track_length - progress if in_lane(game, target) else steps
    for step in range(1, track_steps + 1):
        eat(game, owner, around(game, progress + step))
    relocate(game, owner, progress, target)

    game.steps_left -= steps
    for share in range(NUM_PAWNS - 1, 0, -1):
        game.shared[share] = game.shared[share - 1]
    game.shared[0] = target
    # After the owner's last pawn is home the rest goes to the partner's, none of which has had a share.
    if game.steps_left == 0 or has_finished(game, owner):
        for share in range(NUM_PAWNS):
            game.shared[share] = STORE


@inline_kernel
def playable_shares(game: State, progress: int) -> int:
    """A bit for each share of 1 to 7 steps that the pawn can take and that leaves the rest playable."""
    if not _awaits_share(game, progress):
        return 0
    owner = plays_for(game, game.to_move)
    longest = min(reach(game, owner, progress), game.steps_left)
    if _another_pawn_can_take_any_rest(game, owner, progress):
        return (1 << longest) - 1
    shares = (longest == game.steps_left) << (game.steps_left - 1)  # taking all the steps leaves no rest
    for steps in range(_shortest_useful_share(game, owner, progress), min(longest + 1, game.steps_left)):
        trial = scratch_copy(game)
        play_share(trial, progress, steps)
        shares |= _can_finish(trial) << (steps - 1)
    return shares


@inline_kernel
def could_have_gone_first(game: State, progress: int, source: int, steps: int) -> bool:
    """Whether a share for this pawn, which is further on, gives the same board before the last share as after it.

    That one took a pawn so many steps from `source`. The two cannot meet, and only this one can reach the lane.
    """
    is_clear = in_lane(game, progress) | (around(game, source - progress) > SEVEN_STEPS)
    return on_track(game, source + steps) & (progress > source + steps) & is_clear


@kernel
def _can_finish(game: State) -> bool:
    """Whether some run of shares uses up the steps left."""
    if game.steps_left == 0:
        return True
    owner = plays_for(game, game.to_move)
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if _awaits_share(game, progress):
            longest = reach(game, owner, progress)
            if longest >= game.steps_left:
                return True
            for steps in range(longest, 0, -1):
                trial = scratch_copy(game)
                play_share(trial, progress, steps)
                if _can_finish(trial):
                    return True
    return False


@inline_kernel
def _another_pawn_can_take_any_rest(game: State, owner: int, progress: int) -> bool:
    """The common case, which needs no search: a second pawn has a clear track and is out of this one's way."""
    for pawn in range(NUM_PAWNS):
        other = game.pawns[owner, pawn]
        if other != progress and on_track(game, other) and _awaits_share(game, other):
            is_safe = in_lane(game, progress) or around(game, other - progress) > game.steps_left
            if is_safe and steps_to_entrant(game, owner, other, 1) >= game.steps_left:
                return True
    return False


@inline_kernel
def _shortest_useful_share(game: State, owner: int, progress: int) -> int:
    """Spares the search the shares that leave more steps than all the other pawns could use."""
    others_can_use = 0
    is_last_out = True
    for pawn in range(NUM_PAWNS):
        other = game.pawns[owner, pawn]
        if other != progress:
            is_last_out &= in_lane(game, other)
            if _awaits_share(game, other):
                free_squares_ahead = game.track_length + NUM_PAWNS - pawn - other
                others_can_use += free_squares_ahead if in_lane(game, other) else SEVEN_STEPS
    shortest = game.steps_left - others_can_use
    if is_last_out:
        shortest = min(shortest, game.track_length + 1 - progress)  # home, and the partner takes the rest
    return max(shortest, 1)
