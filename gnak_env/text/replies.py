"""Reads a reply to a prompt. It must end with its answer, or be nothing else: prose is never searched for a move."""

from collections.abc import Sequence

from gnak_env.checks import shown
from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.play.players import seat_to_move
from gnak_env.text.prompts import ask_for_answer
from gnak_env.text.reply_grammar import numbers_that_fit
from gnak_env.text.reply_marks import final_answer, spoken_part


def read_reply(game: Game, reply: str) -> int:
    seat_to_move(game)
    if not isinstance(reply, str):
        raise ValueError(f"a reply must be text, not {shown(reply)}")
    moves = [game.preview(action) for action in game.legal_actions()]
    try:
        return moves[_number_in(reply, moves) - 1].action
    except ValueError as cause:
        raise ValueError(f"{cause} {ask_for_answer(len(moves))}") from None


def _number_in(reply: str, moves: Sequence[Move]) -> int:
    text, broke_off = spoken_part(reply)
    answer = final_answer(text)
    if answer is None and broke_off:
        raise ValueError("Your reply ends inside a thought.")
    numbers = numbers_that_fit(text if answer is None else answer, moves)
    if numbers is None:
        raise ValueError("It is not clear which move you choose: your reply must end with your answer, and no comment.")
    if not numbers:
        raise ValueError("No legal move fits all that your answer says.")
    if len(numbers) > 1:
        raise ValueError(f"Your answer fits several moves: {', '.join(map(str, sorted(numbers)))}.")
    return min(numbers)
