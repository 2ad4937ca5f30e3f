"""Reads a reply to a prompt, as people and language models write one. It never guesses between two moves."""

import re
from itertools import pairwise

from gnak_env.checks import shown
from gnak_env.game import Game
from gnak_env.moves import Move
from gnak_env.players import seat_to_move

_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_SAME_WORDS = {
    **{word: str(number) for number, word in enumerate(_COUNTS, 1) if word != "one"},  # as in "this one"
    **{"king": "k", "queen": "q", "jack": "j", "back": "backward", "backwards": "backward", "forwards": "forward"},
    **{"swap": "switch", "eat": "eating", "eats": "eating", "capture": "eating", "gift": "give"},
}
_TELLING_WORDS = {
    "ace",
    "k",
    "q",
    "j",
    "entrant",
    "enter",
    "switch",
    "discard",
    "give",
    "deal",
    "forward",
    "backward",
    "eating",
}

_THOUGHTS = re.compile(r"<think(?:ing)?>.*?</think(?:ing)?>", re.DOTALL)
_ANSWER = re.compile(r"(?:answer|choice|decision|final move|my move)\W{0,3}(?:is\b|[:=>])|\\boxed")
_WORD = re.compile(r"(?<![\w-])-\d+|\d+(?:\.\d+)?|home\d|[a-z]+|#")
_NEGATION = re.compile(r"\b(?:not|never|avoid|except|instead|rather)\b|n['\u2019]t\b")
_LABEL = re.compile(
    r"(?:\b(?:move|option|number|action|choice|no) |# )(\d+)\b"
    r"(?! (?:forward|backward|steps?|squares?|spaces?|to|from)\b)"
)
_LEADING_NUMBER = re.compile(r"\W*(\d+)(?:[.)](?!\d)|\s*\n)")


def read_reply(game: Game, reply: str) -> int:
    seat_to_move(game)
    if not isinstance(reply, str):
        raise ValueError(f"a reply must be text, not {shown(reply)}")
    moves = [game.preview(action) for action in game.legal_actions()]
    text = _ANSWER.split(_THOUGHTS.sub(" ", reply.lower()))[-1].replace("\N{MINUS SIGN}", "-")
    try:
        return _named_move(text, moves).action
    except LookupError as unclear:
        numbers = "1" if len(moves) == 1 else f"from 1 to {len(moves)}"
        raise ValueError(f"{unclear.args[0]} Reply with only the number of one legal move: {numbers}.") from None


def _named_move(text: str, moves: list[Move]) -> Move:
    words = _words(text)
    spelled = [move for move in moves if f" {' '.join(_words(_core(move)))} " in f" {' '.join(words)} "]
    labels = _LABEL.findall(" ".join(words)) + (
        _LEADING_NUMBER.findall(text)[:1] if _LEADING_NUMBER.match(text) else []
    )
    labels += [
        str(_ORDINALS.index(word) + 1)
        for word, after in pairwise([*words, ""])
        if word in _ORDINALS and after in ("", "one", "move", "option")
    ]
    telling = {word for word in words if word in _TELLING_WORDS or word[-1].isdigit()}
    if not labels and len(telling) == 1 and (only := min(telling)).isdigit() and not _is_card(only, words):
        labels = [only]
    if words == ["one"]:
        labels = ["1"]
    if _NEGATION.search(text) and not _LEADING_NUMBER.match(text):
        raise LookupError("Your reply rules a move out, so it is unclear which one you choose.")
    if len(set(labels)) > 1 or (labels and re.search(r"\d (?:or|and) \d", " ".join(words))):
        raise LookupError("Your reply names several moves.")
    if labels:
        if len(labels[0]) > 3 or not 1 <= int(labels[0]) <= len(moves):
            raise LookupError(f"There is no move {labels[0][:9]}.")
        if spelled and moves[int(labels[0]) - 1] not in spelled:
            raise LookupError(f"Move {labels[0]} is not the move that your words describe.")
        return moves[int(labels[0]) - 1]
    return _described_move(spelled, moves, telling)


def _described_move(spelled: list[Move], moves: list[Move], telling: set[str]) -> Move:
    """The one whose words the reply quotes, or else the one that has every number, card and verb of the reply."""
    fitting = [move for move in spelled or moves if telling <= set(_words(str(move)))]
    if len(spelled) > 1 and not fitting:  # both cards that enter have the same words
        fitting = [move for move in spelled if _words(f"the {move.card}")[1] in telling]
    elif len(spelled) == 1 and not (telling & {"ace", "k"} and spelled[0].kind == "enter"):
        fitting = spelled
    if not telling or not fitting:
        raise LookupError("Your reply names no legal move.")
    if len(fitting) > 1:
        numbers = ", ".join(str(moves.index(move) + 1) for move in fitting)
        raise LookupError(f"Your reply fits several moves: {numbers}.")
    return fitting[0]


def _core(move: Move) -> str:
    """Its words without the card before them and the consequences after them."""
    return str(move).rpartition(": ")[2].partition(",")[0].removesuffix(" to the partner")


def _is_card(number: str, words: list[str]) -> bool:
    return any(before in ("the", "a", "an", "my", "card") and word == number for before, word in pairwise(words))


def _words(text: str) -> list[str]:
    """In one spelling. The letter a is the ace only where it cannot be the article."""
    text = re.sub(r"\b(the|my|an|card) a\b|\ba(?=\s*:|\W*$)", r"\1 ace", text.lower())
    text = re.sub(r"\bhome (?=[1-4]\b)", "home", re.sub(r"\bminus (?:four|4)\b", "-4", text))
    return [_SAME_WORDS.get(word, word) for word in _WORD.findall(text)]
