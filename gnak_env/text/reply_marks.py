"""Finds the marked answer with which a reply ends, outside its thoughts.

Each pattern passes over the reply once, or looks only at its tail. So the time is linear.
"""

import json
import re

from gnak_env.text.reply_grammar import LONGEST

_THOUGHT_TAG = re.compile(
    r"[<\[\u25c1]\|?(?:(/|end_of_)|begin_of_)?(?:\w{1,10}:)?"
    r"(?:think|thinking|thoughts?|reasoning|analysis|reflection|scratchpad)\|?[>\]\u25b7]|"
    # Channels, also as they look once a server has dropped their special tokens.
    r"<\|channel\|>analysis|<\|channel>thought|\A(?-i:analysis(?=[A-Z]))|"
    r"(<\|channel\|>final|<channel\|>|assistantfinal)",
    re.I,
)
_STYLE = re.compile(r"```[a-z]*(?=\n)|[*`_$]|</?(?:b|i|em|strong|code|p)>|\\(?:text|math)[a-z]{0,2}\b|\\[ ,\\\[\]()]")
_END_OF_TURN = re.compile(r"<\|[^<>|]{1,30}\|>|</s>|<br ?/?>|\r")

_NAME = r"(?:(?:final|best|chosen|selected|my) ?)?(?:answer|move|action|choice|option|decision)(?: ?number)?"
_TAG = re.compile(rf"<(?P<name>{_NAME})>(?P<answer>[^<]*+)</(?P=name)>\Z", re.I)
_BOX = re.compile(r"\bboxed ?\{(?P<answer>(?:[^{}]|\{[^{}]*+\})*+)\}\Z")
_LABEL = re.compile(r"(?:\A|\n|[.!?\u3002][)\"\u201d]?)[ #>{\u2022-]*+(?:final )?answer\}? ?[:\uff1a]", re.I)
_BRACE_OR_REVERSED_STRING = re.compile(r'[{}]|"(?:[^"]|"(?=\\))*+"?')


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
    if is_thinking and tag[0].startswith("["):  # it may be only a heading, under which the answer is taken back
        return "", True
    text = "\n".join(parts if is_thinking else [*parts, reply[start:]])
    lines = _STYLE.sub(" ", _END_OF_TURN.sub("\n", text)).split("\n")
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines))), is_thinking


def final_answer(text: str) -> str | None:
    """What the tag, box or JSON object at the very end holds, or else all that follows the last "Answer:"."""
    text = text.rstrip(" \n.!\u3002")
    tail = max(len(text) - 2 * LONGEST, 0)  # a longer answer could not fit the grammar
    if enclosed := _TAG.search(text, tail) or _BOX.search(text, tail):
        return enclosed["answer"]
    if values := [value for key, value in _final_object(text) if re.fullmatch(_NAME, key, re.I)]:
        return "; ".join(map(_in_words, values))
    labels = [*_LABEL.finditer(text, tail)]
    return text[labels[-1].end() :] if labels else None


def _final_object(text: str) -> tuple[tuple[str, object], ...]:
    """The keys and values of the JSON object with which the text ends, unless a larger one was cut off after it."""
    depth, start = 0, len(text)
    for token in _BRACE_OR_REVERSED_STRING.finditer(text[::-1] if text.endswith("}") else ""):
        depth, start = depth + (token[0] == "}") - (token[0] == "{"), len(text) - token.end()
        if depth == 0:
            break
    try:
        is_inner = text[:start].rstrip().endswith(("[", "},", '":'))
        return () if is_inner else json.loads(text[start:], strict=False, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return ()


def _in_words(value: object) -> str:
    if not isinstance(value, str | int):
        return "?"
    return f"number {value}" if str(value).isdigit() else str(value)
