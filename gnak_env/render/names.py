"""Players' names, as short as a picture or a table needs them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

# A word has the signs that come before it. seed-1 is one, unless its name needs the finer cut, which splits off zeros.
_COARSE = re.compile(r"[\W_]*[^\W_]{1,12}(?:[-_=]\d[\de]{0,2}(?!\d))*|[\W_]+")
_FINE = re.compile(r"[\W_]*(?:[^\W\d_]{1,6}|\d{0,11}[1-9]|\d{1,12})|[\W_]+")
_SUFFIX = re.compile(r"\.(safetensors|py)\b")
_GAP = ".."


def short_names(names: Iterable[str], longest: int) -> dict[str, str]:
    """For each name a label of at most `longest` letters. A long name keeps the words that tell it from the others.

    Different names get different labels.
    """
    return dict(_labels(tuple(dict.fromkeys(names)), longest))


@lru_cache(16)  # each frame of an animation asks
def _labels(names: tuple[str, ...], longest: int) -> dict[str, str]:
    coarse, fine = ({name: word.findall(_SUFFIX.sub("", name)) for name in names} for word in (_COARSE, _FINE))
    labels = {name: name for name in names if len(name) <= longest}
    for name in names:
        if name not in labels:
            for words in (coarse, fine):
                text = _thinned(words[name], [words[other] for other in names if other != name], longest)
                if len(text) <= longest:
                    break
            numbered = (f"{text} #{number}" if number > 1 else text for number in range(1, len(names) + 1))
            cut = (each if len(each) <= longest else _GAP + each[len(_GAP) - longest :] for each in numbered)
            labels[name] = next(each for each in cut if each not in labels.values())
    return labels


def _thinned(words: Sequence[str], others: Sequence[Sequence[str]], longest: int) -> str:
    """The commonest words go first, and of those the farthest from a rare one. One that tells two names apart stays."""
    counts = Counter(word for other in others for word in set(other))
    rarest = min((counts[word] for word in words), default=0)
    rare = [place for place, word in enumerate(words) if counts[word] == rarest]
    kept = list(range(len(words)))

    def alike(places: Sequence[int]) -> int:
        """How many of the other names have these words, in this order."""
        return sum(all(words[place] in rest for place in places) for rest in map(iter, others))

    for place in sorted(kept, key=lambda at: (-counts[words[at]], -min(abs(at - each) for each in rare))):
        if len(_joined(words, kept)) <= longest:
            break
        if (fewer := [each for each in kept if each != place]) and alike(fewer) == alike(kept):
            kept = fewer
    return _joined(words, kept)


def _joined(words: Sequence[str], places: Sequence[int]) -> str:
    shown = (words[at] if at == 0 or at - 1 in places else _GAP + words[at].lstrip("/\\-_.:@") for at in places)
    return "".join(shown) + _GAP * (len(words) - 1 not in places)
