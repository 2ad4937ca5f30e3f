"""Finds what a reply marks as its answer, outside its thoughts.

A pattern that meets the whole reply starts on a fixed word, and looks at a bounded stretch or at one that no other
match can share. So the time is linear.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from gnak_env.text.reply_grammar import LONGEST

_THOUGHT_TAG = re.compile(
    r"[<\[\u25c1]\|?(?:(/|end_of_)|begin_of_)?(?:\w{1,10}:)?"
    r"(?:think|thinking|thoughts?|reasoning|analysis|reflection|scratchpad)\|?[>\]\u25b7]|"
    r"<\|channel\|>(?:analysis|(final))",
    re.I,
)
_STYLE = re.compile(r"```[a-z]*(?=\n)|[*`_]|</?(?:b|i|em|strong|code|p)>|\\(?:text|math)[a-z]{0,2}\b|\\[ ,]")
_END_OF_TURN = re.compile(r"<\|[^<>|]{1,30}\|>|</s>|<br ?/?>|\r")

_NAME = r"(?:(?:final|best|chosen|selected|my) ?)?(?:answer|move|action|choice|option|decision)(?: ?number)?"
_TAG = re.compile(rf"<({_NAME})>([^<]*+)(</\1>)?", re.I)
_BOX = re.compile(r"\\boxed ?\{((?:[^{}]|\{[^{}]*+\})*+)\}(?!\$? (?:squares|steps|spaces)\b)")
_JSON = re.compile(r'(?:\[\s?)?\{\s?"')
_LABEL = re.compile(
    r"\b(?P<final>final )?(?P<noun>answer|move|action|choice|decision)(?: number)?\}?"
    r" ?(?P<sign>(?:is ?)?[:\uff1a]|=>?|->|[-\u2013](?= )|[\u2014\u2192]|is\b|(?=\n))[ }]*+\n?",
    re.I,
)
# Only these may stand between the start of a sentence and its label: "my answer" is one, and "wrong answer" is not.
_OPENERS = (
    r"my|the|our|so|thus|therefore|hence|ok|okay|now|and|hmm?|wait|actually|no|sorry|here is|here's|"
    r"best|better|correct|corrected|revised|updated|new|chosen|selected"
)
_OPENING = re.compile(rf"\W*+(?:\d+\)\W*+)?(?:(?:{_OPENERS})\b\W*+)*+", re.I)
_JOINT = re.compile(r"(?:[^\w\s\"']|\b(?:so|is|with|give)) ?(?:my |the )?$")
_QUOTING = re.compile(r"(?:\b(?:example|like|such as)\W*|(?:not|n't) (?:my |the |say |write )?|['\"\u201c])$", re.I)
_SUPPOSING = re.compile(r"\b(?:if|unless|suppose|otherwise)\b", re.I)
_SENTENCE_END = re.compile(r"[.!?\n\u3002]")


class Mark(NamedTuple):
    start: int
    end: int
    answer: str
    is_firm: bool  # "Answer: 3" can be nothing but an answer. "Move: 3" and "..., so the answer is 3" can
    replaces: bool = True  # the marks before it. If not, it must agree with them
    may_have_comment: bool = True


def spoken_part(reply: str) -> tuple[str, bool]:
    """The reply without its thoughts and its styling, and whether it broke off in a thought."""
    parts: list[str] = []
    start, is_thinking = 0, False
    for tag in _THOUGHT_TAG.finditer(reply):
        closes = bool(tag[1] or tag[2])
        if not is_thinking:
            if closes:  # many chat templates open the thought for the model
                parts.clear()
            else:
                parts.append(reply[start : tag.start()])
        start, is_thinking = tag.end(), not closes
    text = "\n".join(parts if is_thinking else [*parts, reply[start:]])
    lines = _STYLE.sub(" ", _END_OF_TURN.sub("\n", text)).split("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines))), is_thinking


def find_marks(text: str) -> list[Mark]:
    """In the order in which they stand."""
    marks, start = [], 0
    for mark in _in_json(text):
        marks += [*_in_prose(text, start, mark.start), mark]
        start = mark.end
    return sorted([*marks, *_in_prose(text, start, len(text))])


def _in_json(text: str) -> Iterator[Mark]:
    """The outermost objects alone: a list or an inner object holds the moves that were weighed."""
    decoder, end = json.JSONDecoder(strict=False, object_pairs_hook=tuple), 0
    while opening := _JSON.search(text, end):
        try:
            pairs, end = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            return
        if answers := _answers_in(pairs):
            answers.sort(key=lambda answer: not answer.isdigit())
            yield Mark(opening.start(), end, "; ".join(answers), is_firm=True, replaces=False)


def _answers_in(pairs: object) -> list[str]:
    named = [value for key, value in pairs if re.fullmatch(_NAME, key, re.I)] if isinstance(pairs, tuple) else []
    return [str(value) if isinstance(value, str | int) else "?" for value in named]


def _in_prose(text: str, start: int, end: int) -> Iterator[Mark]:
    for tag in _TAG.finditer(text, start, end):
        yield Mark(*tag.span(), tag[2], is_firm=bool(tag[3]) and "answer" in tag[1].lower())
    for box in _BOX.finditer(text, start, end):
        yield Mark(*box.span(), box[1], is_firm=True)
    for label in _LABEL.finditer(text, start, end):
        if mark := _labelled(text, label):
            yield mark


def _labelled(text: str, label: re.Match[str]) -> Mark | None:
    before = _SENTENCE_END.split(text[max(label.start() - 100, 0) : label.start()])[-1]
    is_answer, has_colon = label["noun"].lower() == "answer", label["sign"].lower() != "is"
    if opens := _OPENING.fullmatch(before):
        is_firm = is_answer and (has_colon or bool(label["final"]))
    else:
        # A capital inside a sentence begins something new, but for a title such as "Wrong Answer".
        is_capital = label[0][0].isupper() and has_colon and not before.istitle()
        is_firm = is_capital or bool(label["final"])
        if not (is_answer and label["sign"] and (is_firm or _JOINT.search(before[-20:]))):
            return None
        if _QUOTING.search(before) or (_SUPPOSING.search(before) and not (is_firm and has_colon)):
            return None
    answer = text[label.end() : label.end() + LONGEST + 1].partition("\n")[0]
    end = label.end() + len(answer)
    heads_a_passage = label[0].endswith("\n") and end < len(text)
    return Mark(label.start(), end, answer, is_firm, bool(opens or label["final"]), is_firm and not heads_a_passage)
