"""The small, closed grammar in which a reply can name a move. A text with one word from outside it is not read.

Each phrase states a fact about the move, and a text fits the legal moves of which all its facts are true.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from gnak_env.history.moves import Move
from gnak_env.rules import SEATS

LONGEST = 600
"""Characters. No pattern here meets a longer text, so none can be slow."""

Fitting: TypeAlias = set[int] | None
"""The numbers of the moves that a text fits, or None if it is not in the grammar or states no fact."""

_COUNTS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_SPELLINGS = {
    **{word: str(number) for number, word in enumerate(_COUNTS, 1)},
    **{word: f"{number}th" for number, word in enumerate(_ORDINALS, 1)},
    **dict.fromkeys(("step", "squares", "space", "spaces"), "steps"),
    **dict.fromkeys(("eat", "eats", "capture", "captures", "capturing"), "eating"),
    **{"king": "k", "queen": "q", "jack": "j", "back": "backward", "backwards": "backward", "forwards": "forward"},
    **dict.fromkeys(("advance", "advances", "advancing", "moves", "moving"), "move"),
    **{"swap": "switch", "gift": "give", "#": "number"},
}
_WORD = re.compile(r"\d+(?:[-./]\d+)+|-?\w+(?:'\w+)?|[^\s'\"$\\]")
_CLAUSE_END = re.compile(r"(?<!\S)[-,;:.!()\[\]{}<>\n\u2013\u2014](?: |$)")

_NOUN = r"(?:move|option|action|choice|number)"
# Words that may stand before and after a choice, and say nothing of their own.
_BEFORE = (
    r"ok|okay|well|so|sure|alright|please|thanks|i think|i|i'll|i'd|i'm|it's|will|would|like to|want to|let's|let me|"
    r"choose|pick|select|play|take|go with|go for|going with|boxed|"
    r"(?:my |the )?(?:final |best )?(?:answer|choice|move) is|(?:my |final )?(?:answer|choice|move$|move (?=$))"
)
_AFTER = r"please|it is|is (?:the )?best(?: move| choice| option)?|is my (?:final )?(?:move|choice|answer|pick)"
_FRAME = re.compile(rf"(?:(?:{_BEFORE}) |(?:my |final )?{_NOUN} $)*(.*?)(?:(?:{_AFTER}) )?")

_NUMBER = re.compile(
    rf"(?:(?P<named>(?:{_NOUN} )+)?(?P<number>\d+)|(?:the )?(?P<ordinal>\d+th|last)(?: (?:1|{_NOUN}))?) "
    r"(?=$|(?:enter|switch|give|deal|discard|move) )"
)

_SEAT = rf"(?:{'|'.join(SEATS)})"
_PLACE = r"(?:square )?(\d+|home[1-4]|entrant)"
_WHOSE = rf"(?:the |my |({_SEAT})'s )?"
_PAWN = rf"{_WHOSE}(?:pawn (?:on|at|from) |(?=entrant)){_PLACE}"
_PAWN_OR_PLACE = rf"{_WHOSE}(?:pawn (?:on|at) )?{_PLACE}"


def _is_pawn(seat: str | None, place: str, pawn: tuple[str | None, object]) -> bool:
    return seat in (None, pawn[0]) and place == str(pawn[1])


def _has_card(move: Move, word: str) -> bool:
    return move.card == {"ace": "A", "4": "-4"}.get(word, word.upper())


def _goes(move: Move, steps: str) -> bool:
    return move.kind in ("move", "share") and abs(move.steps) == int(steps)


_PHRASES: list[tuple[re.Pattern[str], Callable[..., bool] | None]] = [
    (re.compile(f"(?:{pattern}) "), fact)
    for pattern, fact in (
        (r"(?:deal (?:a hand of )?([45])(?: cards)?|([45]) cards)(?: each)?", lambda move, *sizes: (
            move.kind == "deal" and str(move.steps) in sizes
        )),
        (r"give ([6-9]|10)", lambda move, card: move.kind == "give" and move.card == card),  # no gift has these numbers
        (r"give (?:my |the )?partner|give|to (?:my |the )?partner", lambda move: move.kind == "give"),
        (r"discard(?: (?:the |my )?(?:whole )?hand)?", lambda move: move.kind == "discard"),
        (r"(?:it )?to no effect", lambda move: move.kind == "idle_switch"),
        (rf"enter(?: a(?: new)? pawn)?(?: for ({_SEAT}))?", lambda move, seat: (
            move.kind == "enter" and seat in (None, move.owner)
        )),
        (rf"switch {_PAWN_OR_PLACE} (?:with|and) {_PAWN_OR_PLACE}", lambda move, seat, place, rival, other: (
            move.kind == "switch"
            and _is_pawn(seat, place, (move.owner, move.source))
            and _is_pawn(rival, other, (move.switched, move.target))
        )),
        (rf"(?:eating|and(?= {_SEAT}'s)) {_PAWN}", lambda move, seat, place: (
            any(_is_pawn(seat, place, pawn) for pawn in move.eaten)
        )),
        (r"switch", lambda move: move.kind == "switch"),
        (r"move(?! the \d)(?: a pawn)?", lambda move: move.kind in ("move", "share")),
        (_PAWN, lambda move, seat, place: _is_pawn(seat, place, (move.owner, move.source))),
        (rf"from {_PLACE}", lambda move, place: place == str(move.source)),
        (rf"to {_PLACE}", lambda move, place: place == str(move.target)),
        (r"forward (?:by )?(\d+)(?: steps)?", lambda move, steps: _goes(move, steps) and move.steps > 0),
        (r"backward (?:by )?(\d+)(?: steps)?", lambda move, steps: _goes(move, steps) and move.steps < 0),
        (r"(?:by (?=\d)|(?=\d+ steps))(\d+)(?: steps)?", _goes),
        (r"forward", lambda move: move.steps > 0 and move.kind != "deal"),
        (r"backward", lambda move: move.steps < 0),
        (r"for an extra lap", lambda move: move.extra_lap),
        (r"(?:the |my |an? )?(?:card )?(ace|k|q|j|-4)(?: card)?", _has_card),
        (r"(?:the card |the |my |an? |(?=\d+ card))(\d+)(?: card)?", _has_card),
        (r"(?:the )?card(?= $)", lambda move: False),  # as in "5 (the card)": the number before it is no move's
        (r"with|use|using|play|and(?= (?:enter|move|eating) )|to(?= (?:enter|move|switch|eating) )", None),
    )
]  # fmt: skip


def numbers_that_fit(text: str, moves: Sequence[Move]) -> Fitting:
    """In "5: move the pawn", the 5 is a card or the move's number. Where both fit, the prompt's own wording decides."""
    if len(text) > LONGEST:
        return None
    words = _words(text)
    as_card = re.sub(rf"(?<![\w-])(\d+) : (?=from |move (?:the|my|{_SEAT}'s) )", r"the \1 : ", words)
    readings = [_fit_clauses(_CLAUSE_END.split(each), moves) for each in {words, as_card}]
    if all(reading is None for reading in readings):
        return None
    fitting = set[int]().union(*filter(None, readings))
    quoted = {number for number in fitting if f" {_words(str(moves[number - 1]).partition(' to ')[0])}" in f" {words}"}
    return quoted if as_card != words and quoted else fitting


def _fit_clauses(clauses: Iterable[str], moves: Sequence[Move]) -> Fitting:
    facts: list[set[int]] = []
    has_described = is_complete = False
    for clause in filter(None, clauses):
        words = _FRAME.fullmatch(clause)[1]  # type: ignore[index]
        numbered = _NUMBER.match(words)
        if numbered and has_described and numbered["number"] and not numbered["named"]:
            numbered = None  # as in "give: 2"
        described = _fit_phrases(words[numbered.end() :] if numbered else words, moves)
        if described is None:
            return None
        if numbered:
            number = numbered["number"] or numbered["ordinal"].removesuffix("th")
            facts.append({len(moves) if number == "last" else int(number)} & {*range(1, len(moves) + 1)})
        facts += described
        has_described |= bool(described)
        is_complete = bool(words or re.fullmatch(f"(?:{_AFTER}) ", clause))  # unlike "4. Well, I'd choose"
    return set.intersection(*facts) if facts and is_complete else None


def _fit_phrases(words: str, moves: Sequence[Move]) -> list[set[int]] | None:
    facts, start = [], 0
    while start < len(words):
        for pattern, fact in _PHRASES:
            if phrase := pattern.match(words, start):
                if fact:
                    facts.append({number for number, move in enumerate(moves, 1) if fact(move, *phrase.groups())})
                start = phrase.end()
                break
        else:
            return None
    return facts if facts or not words else None


def _words(text: str) -> str:
    """In one spelling, each with a space after it. The letter a is the ace only where it cannot be the article."""
    text = text.lower().replace("\n", ";").replace("\u2019", "'")
    text = re.sub(r"(?<!\w)(?:[\u2212\u2013]|minus )(?=4|four)", "-", text).replace("-four", "-4")
    text = re.sub(r"\b(\d+)(?:st|nd|rd)\b", r"\1th", re.sub(r"^\s*#+ |[\u2018\u201c\u201d]", " ", text))
    text = re.sub(r"^\W*(?:first|1th),", "firstly,", text)
    words = "".join(f"{_SPELLINGS.get(word, word)} " for word in _WORD.findall(text))
    words = re.sub(r"\b(the|my|an|card) a\b|\ba(?= (?:[^\w-]|$))", r"\1 ace", words)
    return re.sub(r"\bhome (?=[1-4] )", "home", re.sub(" +", " ", words).lstrip())
