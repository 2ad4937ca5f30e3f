"""From an observation back to a game: what the seat knows, and a guess at the rest.

Whatever is built here starts from an observation, so it cannot depend on a hidden card.
`count_unseen`, and the two functions that it rests on, must have no branch: see jit/vectors.py.
"""

from gnak_env.engine.board import plays_for, team_has_won
from gnak_env.engine.chance import HIDDEN_CARDS, NEXT_GAME, Seed, draw, draw_below, draw_game_seed
from gnak_env.engine.layout import (
    ALL_GIFTS,
    ALL_HANDS,
    DEALER,
    ENTRANTS,
    FIVES_LEFT,
    FOURS_LEFT,
    GATE_OFFSET,
    GIVEN,
    HAND,
    HAND_SIZES,
    IDLE_SWITCH_RULE,
    OPEN_SIZE,
    PAWNS,
    PHASE,
    PLAYED,
    RECEIVED,
    SEEN,
    SHARED,
    STEPS_LEFT,
    TO_MOVE,
    TRACK,
    TRACK_LENGTH,
)
from gnak_env.engine.legal import find_legal_actions
from gnak_env.engine.observation import block_row
from gnak_env.engine.state import (
    CARDS_PER_ROUND,
    EXCHANGING,
    LARGE_HAND,
    NO_CARD,
    NOBODY,
    NUM_PAWNS,
    NUM_RANKS,
    NUM_SEATS,
    NUM_SUITS,
    OVER,
    SMALL_HAND,
    Array,
    State,
    partner_of,
    seat_after,
    team_of,
)
from gnak_env.jit.compiler import inline_kernel, kernel
from gnak_env.jit.intrinsics import choose, clear_record, copy_bytes, scratch_copy, scratch_numbers
from gnak_env.rules import DEFAULT_RULES

_MAX_ROUNDS = DEFAULT_RULES.max_rounds
_PILE_SIZE = 1 + NUM_SUITS * NUM_RANKS


@kernel
def recall(observation: Array, seat: int, game: State) -> None:
    """Fill the `STATE` record `game` from a `[233]` observation, seen from `seat`. Hidden hands have only a size."""
    clear_record(game)
    game.track_length, game.gate_offset = observation[TRACK_LENGTH], observation[GATE_OFFSET]
    game.idle_switch, game.max_rounds = observation[IDLE_SWITCH_RULE], _MAX_ROUNDS
    game.winner = NOBODY
    for places in range(NUM_SEATS):
        other = seat_after(seat, places)
        copy_bytes(game.pawns, other * NUM_PAWNS, observation, PAWNS + places * NUM_PAWNS, NUM_PAWNS)
        copy_bytes(game.played, other * NUM_RANKS, observation, PLAYED + places * NUM_RANKS, NUM_RANKS)
        game.entrant[other] = observation[ENTRANTS + places]
        game.hand_size[other] = observation[HAND_SIZES + places]
        game.gift[other] = NO_CARD
    copy_bytes(game.hands, seat * NUM_RANKS, observation, HAND, NUM_RANKS)
    copy_bytes(game.seen, 0, observation, SEEN, NUM_RANKS)
    game.gift[seat] = _marked_card(observation, GIVEN)
    game.gift[partner_of(seat)] = _marked_card(observation, RECEIVED)
    if shows_open_hands(observation):
        _recall_open_hands(observation[TRACK + game.track_length :], seat, game)

    game.phase = observation[PHASE]
    game.to_move = seat_after(seat, observation[TO_MOVE])
    game.dealer = seat_after(seat, observation[DEALER])
    game.dealt = CARDS_PER_ROUND - observation[FOURS_LEFT] * SMALL_HAND - observation[FIVES_LEFT] * LARGE_HAND
    game.steps_left = observation[STEPS_LEFT]
    shares = 0
    for pawn in range(NUM_PAWNS):
        if observation[SHARED + pawn]:
            game.shared[shares] = game.pawns[plays_for(game, game.to_move), pawn]
            shares += 1
    if game.phase == OVER:
        game.to_move = NOBODY
        for other in range(2):
            game.winner = choose(team_has_won(game, other), team_of(other), game.winner)
    find_legal_actions(game)


@inline_kernel
def shows_open_hands(observation: Array) -> bool:
    return len(observation) == TRACK + observation[TRACK_LENGTH] + OPEN_SIZE


@kernel
def _recall_open_hands(shown: Array, seat: int, game: State) -> None:
    game.open_hands = 1
    for places in range(1, NUM_SEATS):
        other = seat_after(seat, places)
        copy_bytes(game.hands, other * NUM_RANKS, shown, block_row(ALL_HANDS, places), NUM_RANKS)
        game.gift[other] = _marked_card(shown, block_row(ALL_GIFTS, places))


@inline_kernel
def _marked_card(observation: Array, start: int) -> int:
    marked = NO_CARD
    for card in range(NUM_RANKS):
        marked = choose(observation[start + card] != 0, card, marked)
    return marked


@inline_kernel
def partner_holds_gift(game: State, seat: int) -> bool:
    """Whether the card that the seat gave is known to be in the partner's hand still."""
    partner, card = partner_of(seat), game.gift[seat]
    return (card != NO_CARD) & (game.phase != EXCHANGING) & (game.played[partner, card] == 0)


@inline_kernel
def knows_partners_card(game: State, seat: int) -> bool:
    """Whether the partner holds, or is about to get, the card that the seat gave."""
    return (game.gift[seat] != NO_CARD) & (game.phase == EXCHANGING) | partner_holds_gift(game, seat)


@inline_kernel
def count_unseen(game: State, seat: int, card: int) -> int:
    """How many cards of this rank the seat could not place if the other hands were hidden."""
    is_with_partner = (card == game.gift[seat]) & knows_partners_card(game, seat)
    return NUM_SUITS - game.seen[card] - game.hands[seat, card] - is_with_partner


@kernel
def guess_hidden_cards(game: State, seat: int, seed: Seed) -> None:
    """Deal at random all that a recalled game leaves open: hands, gifts, the deck and the later rounds."""
    guess_after_cut(game, seat, seed, 0)


@kernel
def guess_after_cut(game: State, seat: int, seed: Seed, cut: int) -> None:
    """The same, once the top `cut` cards of the shuffle have gone to its bottom."""
    game.seed = draw_game_seed(seed, NEXT_GAME)
    stream, pile = draw(seed, HIDDEN_CARDS), scratch_numbers(_PILE_SIZE)
    _shuffle_unseen(game, seat, stream, cut, pile)
    if game.open_hands:
        _guess_deck(game, pile)
        return

    for places in range(1, NUM_SEATS):
        other = seat_after(seat, places)
        to_draw = game.hand_size[other] + 0
        if other == partner_of(seat) and partner_holds_gift(game, seat):
            game.hands[other, game.gift[seat]] += 1
            to_draw -= 1
        for _ in range(to_draw):
            game.hands[other, _take_top(pile)] += 1
    _guess_deck(game, pile)

    for places in range(1, NUM_SEATS):
        giver = seat_after(seat, places)
        if game.phase == EXCHANGING:
            if _turns_after_dealer(game, giver) < _turns_after_dealer(game, game.to_move):
                game.gift[giver] = _take_top(pile)
        elif game.gift[seat] != NO_CARD and giver != partner_of(seat):
            # An opponent's gift is one of the cards that the other opponent holds or has played.
            received = scratch_copy(game).seen
            for card in range(NUM_RANKS):
                received[card] = game.hands[partner_of(giver), card] + game.played[partner_of(giver), card]
            game.gift[giver] = _take_card(received, draw(stream, -places))
    find_legal_actions(game)


@kernel
def _shuffle_unseen(game: State, seat: int, stream: Seed, cut: int, pile: Array) -> None:
    """The pile's first number is how many cards it holds. They follow, with the top one last."""
    unseen, total = scratch_copy(game).seen, 0
    for card in range(NUM_RANKS):
        unseen[card] = _count_undealt(game, card) if game.open_hands else count_unseen(game, seat, card)
        total += unseen[card]
    pile[0] = total
    for index in range(total):
        pile[total - (index - cut) % total] = _take_card(unseen, stream)


@inline_kernel
def _count_undealt(game: State, card: int) -> int:
    count = NUM_SUITS - game.seen[card]
    for seat in range(NUM_SEATS):
        count -= game.hands[seat, card] + (game.phase == EXCHANGING and game.gift[seat] == card)
    return count


@inline_kernel
def _take_top(pile: Array) -> int:
    if pile[0] <= 0:  # only an observation that no game gives runs out
        return NUM_RANKS - 1
    pile[0] -= 1
    return pile[pile[0] + 1]


@kernel
def _guess_deck(game: State, pile: Array) -> None:
    for seat in range(NUM_SEATS):
        for index in range(game.dealt, CARDS_PER_ROUND):
            game.deck[seat, index] = _take_top(pile)


@inline_kernel
def _turns_after_dealer(game: State, seat: int) -> int:
    return seat_after(seat, -game.dealer - 1)


@kernel
def _take_card(counts: Array, stream: Seed) -> int:
    """Remove a random card from cards counted by rank."""
    total = 0
    for card in range(NUM_RANKS):
        total += counts[card]
    index = draw_below(stream, total, total)
    card = 0
    while card < NUM_RANKS - 1 and index >= counts[card]:
        index -= counts[card]
        card += 1
    counts[card] -= 1
    return card
