"""Players' names, as short as a picture or a table needs them."""

import re
from collections.abc import Iterable
from itertools import count

_SNAPSHOT = re.compile(r"[/\\]snapshots[/\\](\d{1,14})\.safetensors")
_USUAL = re.compile(r"(?<![\w-])runs[/\\]|\.(safetensors|py)\b")
_FOLDER = re.compile(r"[^\s@(+/\\]*[/\\]")  # without the search@, mix( or A+ before it
_GAP = ".."


def short_names(names: Iterable[str], longest: int) -> dict[str, str]:
    """For each name a label of at most `longest` letters. Different names get different labels.

    Until it fits, a name loses what is usual in a path, then the folders that tell nothing, then its middle.
    """
    names = list(dict.fromkeys(names))
    labels = {name: name for name in names if len(name) <= longest}
    texts = {name: _USUAL.sub("", _SNAPSHOT.sub(_steps, name)) for name in names if name not in labels}
    texts = {name: text if len(text) <= longest else _thinned(text, texts.values()) for name, text in texts.items()}
    for name, text in texts.items():
        twins = [other for other in texts.values() if _cut(other, longest) == _cut(text, longest)]
        alike = next((at for at, letters in enumerate(zip(*twins, strict=False)) if len(set(letters)) > 1), 0)
        if (start := alike - longest // 3) > 0:
            text = _GAP + text[start:]  # from just before they differ
        numbered = (_cut(text + f" #{number}" * (number > 1), longest) for number in count(1))
        labels[name] = next(each for each in numbered if each not in labels.values())
    return labels


def _steps(snapshot: re.Match[str]) -> str:
    steps = int(snapshot[1])
    return f"@{steps / 1e6:.4g}M" if steps >= 1e6 else f"@{steps}"


def _thinned(path: str, paths: Iterable[str]) -> str:
    """A folder stays only if it is missing from a path that ends alike, but for its numbers."""
    alike = [_FOLDER.findall(other) for other in paths if _ending(other) == _ending(path)]
    return _FOLDER.sub(lambda folder: folder[0] * any(folder[0] not in other for other in alike), path)


def _ending(path: str) -> str:
    return re.sub(r"[\d.]", "", _FOLDER.sub("", path))


def _cut(text: str, longest: int) -> str:
    end = longest // 3
    return text if len(text) <= longest else text[: longest - end - len(_GAP)] + _GAP + text[-end:]
