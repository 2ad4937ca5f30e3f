"""The course of a game: what an action does, and who decides next."""

from gnak_env.engine.actions import (
    ACTION_CARD,
    ACTION_PAWN,
    ACTION_STEPS,
    DEAL,
    DISCARD,
    ENTER,
    GIVE,
    IDLE_SWITCH,
    MOVE,
    SHARE,
    SWITCH,
    switch_target,
)
from gnak_env.engine.board import enter, landing, line_up, move, plays_for, same_square, switch, team_has_won
from gnak_env.engine.cards import (
    announce_hand,
    deal_cards,
    deliver_gifts,
    forced_discard,
    forget_hand,
    give,
    large_hands_left,
    lay_down,
    shuffle,
    small_hands_left,
)
from gnak_env.engine.chance import FIRST_DEALER, Seed, draw_below
from gnak_env.engine.legal import find_legal_actions
from gnak_env.engine.seven import SEVEN_STEPS, play_share
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    DEALING,
    EXCHANGING,
    LARGE_HAND,
    NOBODY,
    NUM_SEATS,
    OVER,
    PLAYING,
    SMALL_HAND,
    SPLITTING,
    State,
    mover,
    seat_after,
    team_of,
)
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, clear_record, scratch_copy


@kernel
def start(game: State, seed: Seed) -> None:
    """Begin a new game under the rules that `game` holds."""
    rules = scratch_copy(game)
    clear_record(game)
    game.track_length, game.gate_offset = rules.track_length, rules.gate_offset
    game.idle_switch, game.max_rounds = rules.idle_switch, rules.max_rounds
    game.pawns_home, game.no_exchange, game.open_hands = rules.pawns_home, rules.no_exchange, rules.open_hands
    line_up(game)
    game.seed = seed
    game.winner = NOBODY
    game.dealer = draw_below(seed, FIRST_DEALER, NUM_SEATS)
    shuffle(game)
    _begin_hand(game)
    find_legal_actions(game)


@kernel
def step(game: State, action: int) -> None:
    """Take a legal action, and go on to the next decision."""
    apply_action(game, action)
    _pass_turn(game)
    find_legal_actions(game)
    game.decisions += 1


@kernel
def apply_action(game: State, action: int) -> None:
    """The part of a step that the mover can foresee. The turn does not pass, and no card is revealed."""
    seat = mover(game)
    if action >= MOVE:
        _play_card(game, seat, action)
    elif action == DISCARD:
        forced_discard(game, seat)
    elif action >= GIVE:
        give(game, seat, ACTION_CARD[action])
    else:
        announce_hand(game, SMALL_HAND if action == DEAL else LARGE_HAND)


@inline_kernel
def _play_card(game: State, seat: int, action: int) -> None:
    owner = plays_for(game, seat)
    progress = game.pawns[owner, ACTION_PAWN[action]]
    is_new_card = game.phase == PLAYING
    if is_new_card:
        lay_down(game, seat, ACTION_CARD[action], 1)

    if action < ENTER:
        move(game, owner, progress, ACTION_STEPS[action])
    elif action < SHARE:
        enter(game, owner)
    elif action < SWITCH:
        if is_new_card:
            game.steps_left = SEVEN_STEPS
        play_share(game, progress, ACTION_STEPS[action])
        game.phase = SPLITTING if game.steps_left else PLAYING
    elif action < IDLE_SWITCH:
        opponent, pawn = switch_target(seat, action)
        switch(game, owner, progress, opponent, game.pawns[opponent, pawn])

    if team_has_won(game, seat):
        game.phase, game.winner = OVER, team_of(seat)


@kernel
def trace(game: State, action: int) -> tuple[int, int, int]:
    """The owner of the pawn that a legal action moves, and the pawn's progress before and after."""
    owner = plays_for(game, game.to_move)
    source = game.pawns[owner, ACTION_PAWN[action]]
    if ENTER <= action < SHARE:
        return owner, source, game.gate_offset
    if action >= SWITCH:
        opponent, pawn = switch_target(game.to_move, action)
        return owner, source, same_square(game, opponent, game.pawns[opponent, pawn], owner)
    return owner, source, landing(game, owner, source, ACTION_STEPS[action])


@inline_kernel
def _pass_turn(game: State) -> None:
    if game.phase == PLAYING:
        game.to_move = _next_with_cards(game)
        if game.to_move == NOBODY:
            _end_hand(game)
    elif game.phase == EXCHANGING:
        if game.to_move == game.dealer:  # the dealer gives last
            deliver_gifts(game)
            game.phase = PLAYING
        game.to_move = seat_after(game.to_move, 1)
    elif game.phase == DEALING:
        _begin_exchange(game)
    elif game.phase == OVER:
        game.to_move = NOBODY


@inline_kernel
def _next_with_cards(game: State) -> int:
    nearest = NOBODY
    for places in range(NUM_SEATS, 0, -1):
        seat = seat_after(game.to_move, places)
        nearest = choose(game.hand_size[seat] > 0, seat, nearest)
    return nearest


@kernel
def _end_hand(game: State) -> None:
    if game.dealt == CARDS_PER_ROUND:
        if game.round + 1 == game.max_rounds:
            game.phase = OVER  # cut off, with no winner
            return
        game.round += 1
        game.dealer = seat_after(game.dealer, -1)
        shuffle(game)
    _begin_hand(game)


@kernel
def _begin_hand(game: State) -> None:
    """The dealer has a choice only while both sizes of hand are left."""
    forget_hand(game)
    if large_hands_left(game) and small_hands_left(game):
        game.phase, game.to_move = DEALING, game.dealer
    else:
        announce_hand(game, LARGE_HAND if large_hands_left(game) else SMALL_HAND)
        _begin_exchange(game)


@inline_kernel
def _begin_exchange(game: State) -> None:
    deal_cards(game)
    game.phase, game.to_move = PLAYING if game.no_exchange else EXCHANGING, seat_after(game.dealer, 1)
