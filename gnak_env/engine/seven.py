"""The 7: seven steps shared among pawns, eating all that they pass.

A share is offered only if the rest can be played after it. A run of shares can be cut short anywhere, so that is when
the most steps that the waiting pawns can use, their *room*, is at least the rest. The room is a plain sum:

- A track pawn has the squares up to the next entrant. Pawns take no room from each other, since the front one goes
  first, and may then be eaten.
- The owner's entrant is no obstacle. Either it is the pawn that has just left, or it can take any rest itself.
- Entries are 12 squares apart or more, so a pawn that can get to its gate has room for any rest, in the lane or on an
  extra lap. No later share that enters the lane, or finishes the seat, is ever needed.
- Lane pawns close up, the front one first, against the lane's end or a pawn that has had its share.
"""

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
    same_square,
    steps_to_entrant,
)
from gnak_env.engine.state import LANE_LENGTH, NUM_PAWNS, STORE, State, partner_of
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, compare_bytes

SEVEN_STEPS = 7


@inline_kernel
def has_had_share(game: State, progress: int) -> bool:
    return (compare_bytes(game.shared, 0, NUM_PAWNS, progress) != 0) & (progress != STORE)


@inline_kernel
def _awaits_share(game: State, progress: int) -> bool:
    return (progress != STORE) & (not has_had_share(game, progress))


@inline_kernel
def _track_squares_covered(game: State, source: int, target: int, steps: int) -> int:
    """It is negative for a move inside the lane."""
    return choose(in_lane(game, target), game.track_length - source, steps)


@kernel
def play_share(game: State, progress: int, steps: int) -> None:
    """Give `steps` of the steps left to the pawn at `progress`."""
    owner = plays_for(game, game.to_move)
    target = landing(game, owner, progress, steps)
    for step in range(1, _track_squares_covered(game, progress, target, steps) + 1):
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
def playable_shares(game: State, progress: int, steps_left: int) -> int:
    """A bit for each share of 1 to 7 steps that the pawn can take and that leaves the rest playable."""
    if not _awaits_share(game, progress):
        return 0
    owner = plays_for(game, game.to_move)
    longest = min(reach(game, owner, progress), steps_left)
    if _another_pawn_can_take_any_rest(game, owner, progress, steps_left):
        return (1 << longest) - 1
    is_last_out = on_track(game, progress) & in_lane(game, game.pawns[owner, NUM_PAWNS - 2])
    shares = 0
    for steps in range(1, longest + 1):
        target = landing(game, owner, progress, steps)
        covered = _track_squares_covered(game, progress, target, steps)
        if is_last_out & in_lane(game, target):
            room = _partners_room(game, owner, progress, covered)
        else:
            room = _own_room(game, owner, progress, target, covered)
        shares |= (steps + room >= steps_left) << (steps - 1)
    return shares


@inline_kernel
def _another_pawn_can_take_any_rest(game: State, owner: int, progress: int, steps_left: int) -> bool:
    """The common case, which needs no sum: a second pawn has a clear track and is out of this one's way."""
    for pawn in range(NUM_PAWNS):
        other = game.pawns[owner, pawn]
        if other != progress and on_track(game, other) and _awaits_share(game, other):
            is_safe = in_lane(game, progress) or around(game, other - progress) > steps_left
            if is_safe and steps_to_entrant(game, owner, other, 1) >= steps_left:
                return True
    return False


@inline_kernel
def _own_room(game: State, owner: int, source: int, target: int, covered: int) -> int:
    """The room of the owner's waiting pawns, once the one at `source` has gone to `target`."""
    room, ceiling = 0, game.track_length + LANE_LENGTH
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[owner, pawn]
        if progress == source:
            ceiling = target - 1
        elif not _awaits_share(game, progress):
            ceiling = progress - 1
        elif in_lane(game, progress):
            room, ceiling = room + ceiling - progress, ceiling - 1
        elif around(game, progress - source) > covered:
            room += _room_on_track(game, owner, progress)
    return room


@inline_kernel
def _partners_room(game: State, owner: int, source: int, covered: int) -> int:
    """The room of the partner's pawns, once the owner's last pawn has gone home from `source`."""
    partner, room = partner_of(owner), 0
    for pawn in range(NUM_PAWNS):
        progress = game.pawns[partner, pawn]
        if in_lane(game, progress):
            room += game.track_length + LANE_LENGTH - pawn - progress
        elif progress != STORE and around(game, same_square(game, partner, progress, owner) - source) > covered:
            room += _room_on_track(game, partner, progress)
    return room


@inline_kernel
def _room_on_track(game: State, seat: int, progress: int) -> int:
    steps = steps_to_entrant(game, seat, progress, 1)
    return choose(around(game, progress + steps) == game.gate_offset, SEVEN_STEPS, steps - 1)


@inline_kernel
def could_have_gone_first(game: State, progress: int, source: int, steps: int) -> bool:
    """Whether a share for this pawn, which is further on, gives the same board before the last share as after it.

    That one took a pawn so many steps from `source`. The two cannot meet, and only this one can reach the lane.
    """
    is_clear = in_lane(game, progress) | (around(game, source - progress) > SEVEN_STEPS)
    return on_track(game, source + steps) & (progress > source + steps) & is_clear
