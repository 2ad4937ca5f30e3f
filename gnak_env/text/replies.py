"""Reads a reply to a prompt. It plays the move that the reply means, or none: prose is never searched for a move."""

import re
from collections.abc import Sequence

from gnak_env.checks import shown
from gnak_env.game import Game
from gnak_env.history.moves import Move
from gnak_env.play.players import seat_to_move
from gnak_env.text.prompts import ask_for_answer
from gnak_env.text.reply_doubts import begins_a_list, is_doubted, is_undecided, is_withdrawn
from gnak_env.text.reply_grammar import LONGEST, Fitting, fit_opening, fit_whole
from gnak_env.text.reply_marks import Mark, find_marks, spoken_part

_MOST_MARKS = 20  # that are weighed against the last firm one

_UNITS = r"(?i:steps?|squares?|spaces?|cards?|forwards?|back(?:wards?)?|to|from|with|is)\b"
_SENTENCE_END = re.compile(rf"[.!](?!\w)|[\n\u2026\u3002]|(?<=\d) (?!{_UNITS})(?=[A-Z][a-z' :])")
_REASON = re.compile(r"\b(?:because|since|as|which|to (?:keep|save|avoid|gain|get|protect|stay))\b.*", re.I)
_ORNAMENT = re.compile(r"[\u2190-\u2211\u2300-\u2bff\ufe0f\U0001f000-\U0001faff|]|->|</\w+>")
_HEDGE = re.compile(
    r"(?:^|(?<=[,;(\u2014-]))(?: ?\b(?:or|and|no|wait|actually|maybe|perhaps|possibly|else|sorry|i mean)\b)+", re.I
)
_ARROW = re.compile(r"(?<=[ (])(?:from )?(\d+) ?(?:\u2192|->) ?(?=\d|home)")


class _Unclear(Exception):
    pass


def read_reply(game: Game, reply: str) -> int:
    seat_to_move(game)
    if not isinstance(reply, str):
        raise ValueError(f"a reply must be text, not {shown(reply)}")
    moves = [game.preview(action) for action in game.legal_actions()]
    try:
        return moves[_only(_fit_reply(reply, moves)) - 1].action
    except _Unclear as unclear:
        raise ValueError(f"{unclear} {ask_for_answer(len(moves))}") from None


def _only(fitting: Fitting) -> int:
    if fitting is None:
        raise _Unclear("It is not clear which move you choose.")
    if not fitting:
        raise _Unclear("No legal move fits all that your answer says.")
    if len(fitting) > 1:
        raise _Unclear(f"Your answer fits several moves: {', '.join(map(str, sorted(fitting)))}.")
    return min(fitting)


def _fit_reply(reply: str, moves: Sequence[Move]) -> Fitting:
    text, broke_off = spoken_part(reply)
    marks = find_marks(text)
    firm = [mark for mark in marks if mark.is_firm]
    if firm:
        return _fit_last(text, firm[-1], [mark for mark in marks if mark is not firm[-1]][-_MOST_MARKS:], moves)
    if broke_off:
        raise _Unclear("Your reply ends inside a thought.")
    readings = [(mark, fit) for mark in marks[-_MOST_MARKS:] if (fit := _fit_mark(text, mark, moves)) is not None]
    if not readings:
        return fit_whole(text, moves)
    fitting = set.intersection(*(fit for _, fit in readings))
    return None if len(marks) > _MOST_MARKS or is_doubted(text, readings[-1][0], fitting, len(moves)) else fitting


def _fit_last(text: str, last: Mark, others: list[Mark], moves: Sequence[Move]) -> Fitting:
    """The last firm mark replaces the answers of earlier sentences, and must agree with any other."""
    fitting = _fit_mark(text, last, moves)
    for other in others:
        is_replaced = last.replaces and re.search(r"[.!?\n]", text[other.start : last.start])
        if fitting and not is_replaced and (fit := _fit_mark(text, other, moves)):
            fitting &= fit
    return fitting


def _fit_mark(text: str, mark: Mark, moves: Sequence[Move]) -> Fitting:
    """An answer begins with its move. What follows is a comment, unless it too names a move and nothing else."""
    answer = re.sub(r"^(?:No\.|N ?=) ?", "", _ARROW.sub(r"from \1 to ", mark.answer.strip()))
    if len(answer) > LONGEST:
        answer = answer[: LONGEST - 1] + "?"  # so that the clause that is cut short is not read
    if begins_a_list(text, mark):
        return None
    first, *later = (_REASON.sub("", each) for each in _SENTENCE_END.split(_ORNAMENT.sub(";", answer)))
    fit_first = fit_opening if mark.may_have_comment else fit_whole
    fitting = fit_first(first[:1] + _HEDGE.sub("", first[1:]), moves)
    for sentence in later:
        if fitting and (fit := fit_whole(_HEDGE.sub("", sentence), moves)) is not None:
            fitting &= fit
    if fitting and fit_whole(answer, moves) is None and is_undecided(answer, fitting, len(moves)):
        return None
    return None if fitting and is_withdrawn(text, mark, fitting, len(moves)) else fitting
