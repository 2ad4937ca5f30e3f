"""Finds the words that take a marked answer back. They only ever turn a reading into a refusal."""

import re

from gnak_env.text.reply_marks import Mark

_CHOOSING = "play|pick|choose|take|prefer|go with"
_DOUBT = re.compile(
    rf"\b(?:wait|actually|but|however|instead|rather|thought?|wrong|correction|mistake|{_CHOOSING})\b|"
    r"\b(?:no|not \w+)[,.!] ",
    re.I,
)
_SECOND_THOUGHT = re.compile(
    r"\b(?:(?:wait|no|sorry)[,.!\n]|(?:actually|oops|hmm*|correction|second thoughts?|scratch that)\b)|"
    rf"(?:^|[.!] |\b(?:so|but|instead),? )i(?:'ll| will)? (?:{_CHOOSING}) (?=(?:move |option )?\d)",
    re.I | re.M,
)
_STRUCK_OUT = re.compile(r"[\u274c\u2717]|[^\w\s] ?(?:no|wrong|incorrect|illegal|invalid|rejected)(?:[.!)]|$)", re.I)
_ONLY_DISCUSSED = re.compile(r"[^.!]*[,)] (?:is|was|would|looks|seems)\b(?![^(]*\))")
_LISTED = re.compile(r"[.;] (?:move|option) (\d{1,3}):", re.I)
_LIST_ITEM = re.compile(r"^(\d+)[.)] ", re.M)

# A number is put forward unless the words beside it make it a card, a square, an amount, or a move that is discussed.
_NUMBER = re.compile(
    r"(?P<is_aside>\b(?:the|my|an?|on|at|of|from|(?<!switch )(?<!go )to|by|and|square|card|pawn|forward|back(?:ward)?|"
    r"(?:give|deal|keep|save|gain|reach|avoid|beat)\w{0,3}|not|than|over|unlike) )?(?:(?:move|option) )?"
    r"(?<![\w+/.-])(?P<number>\d{1,3})\b"
    r"(?:(?=[,;!?)]|\.(?!\d)|$| (?:[-\u2014(]|(?:instead|and|or|then|because|since|as|in)\b))|"
    r" (?:is|was|seems|looks|would be) (?:\w+ )?(?<!not )(?:better|best|safer|right|correct|equally)\b)",
    re.I | re.M,
)


def is_doubted(text: str, mark: Mark, fitting: set[int], moves: int) -> bool:
    """Whether what follows a weak mark casts any doubt on it."""
    return bool(_DOUBT.search(text, mark.end)) or _offers_another(text[mark.end :], fitting, moves)


def is_withdrawn(text: str, mark: Mark, fitting: set[int], moves: int) -> bool:
    """Whether the text after a mark has second thoughts, and then puts another move forward."""
    turn = _SECOND_THOUGHT.search(text, mark.end)
    return turn is not None and _offers_another(text[turn.end() :], fitting, moves)


def is_undecided(answer: str, fitting: set[int], moves: int) -> bool:
    """Whether an answer's own comment rejects it, or puts another move forward."""
    if _STRUCK_OUT.search(answer) or _ONLY_DISCUSSED.match(answer):
        return True
    return not fitting.issuperset(map(int, _LISTED.findall(answer))) or _offers_another(answer, fitting, moves)


def begins_a_list(text: str, mark: Mark) -> bool:
    following = _LIST_ITEM.search(text, mark.end) if mark.answer.startswith(("1. ", "1) ")) else None
    return following is not None and following[1] == "2"


def _offers_another(text: str, fitting: set[int], moves: int) -> bool:
    offered = {int(each["number"]) for each in _NUMBER.finditer(_LIST_ITEM.sub("", text)) if not each["is_aside"]}
    return any(1 <= number <= moves for number in offered - fitting)
