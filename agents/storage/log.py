"""What unfinished work has done so far, kept beside its outputs so that it can go on after any stop."""

import glob
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from agents.storage.locks import locked
from agents.storage.writing import GrowingFile, append_together, write_whole

LOG_VERSION = 1


def marker_of(output: Path) -> Path:
    return Path(f"{output.resolve() if output.is_symlink() else output}.incomplete")


class Log(ExitStack):
    """Each output gets a marker file, whose first line is the plan of the work. The first also holds the entries."""

    def __init__(self, plan: Mapping[str, Any]) -> None:
        super().__init__()
        self._plan, self._outputs = plan, list[Path]()

    def _header(self, outputs: Sequence[Path]) -> dict[str, Any]:
        names = [os.path.relpath(each.absolute(), outputs[0].absolute().parent) for each in outputs]
        return dict(json.loads(json.dumps({"version": LOG_VERSION, "outputs": names, **self._plan})))

    def exists_for(self, outputs: Sequence[Path], may_resume: bool) -> bool:
        """Raises ValueError if an output is incomplete, unless it is from this work and that may be resumed."""
        marked = [each for each in outputs if marker_of(each).is_file() and marker_of(each).stat().st_size]
        for output in marked:
            advice = f"To start over, delete {' and '.join(str(marker_of(each)) for each in marked)}"
            if not may_resume:
                raise ValueError(f"{output} is incomplete: go on with --resume, or resume=True in Python. {advice}")
            header = next(_lines_of(marker_of(output)), {})
            if key := next((key for key, value in self._header(outputs).items() if header.get(key) != value), None):
                old = _what_differs(header.get(key), self._plan.get(key))
                raise ValueError(f"cannot resume {output} with other {key}: it began with {old}. {advice}")
            if marked[0] != outputs[0]:
                raise ValueError(
                    f"cannot resume {output}: {marker_of(outputs[0])}, which held its games, is gone. {advice}"
                )
        return bool(marked)

    def open(self, outputs: Sequence[Path], may_resume: bool) -> Iterator[dict[str, Any]]:
        """Take the outputs for this process. Returns the earlier entries, which must be read before any is added."""
        self.exists_for(outputs, may_resume)  # again, since another process may have begun meanwhile
        self.enter_context(locked(path := marker_of(outputs[0]), f"another process is writing {outputs[0]}"))
        with open(path, "rb") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))  # a kill may have cut the last one
        os.truncate(path, whole)
        self._file, self._outputs = self.enter_context(GrowingFile(path)), [*outputs]
        if not whole:
            self.add(self._header(outputs))
        for output in outputs[1:]:
            write_whole(marker_of(output), json.dumps(self._header(outputs)) + "\n")
        return itertools.islice(_lines_of(path), 1, None)

    def add(self, entry: Mapping[str, Any]) -> None:
        append_together({self._file: json.dumps(entry, separators=(",", ":")) + "\n"})

    def remove(self) -> None:
        """With whatever a kill has left half written."""
        self.close()
        for output in reversed(self._outputs):
            target = output.resolve()
            for path in (*target.parent.glob(f".{glob.escape(target.name[:100])}.*.partial"), marker_of(output)):
                path.unlink(missing_ok=True)


def _what_differs(old: Any, new: Any) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        key = next(key for key in old | new if old.get(key) != new.get(key))
        return f"{key} = {old.get(key, 'its default')}"
    return json.dumps(old, ensure_ascii=False)


def _lines_of(path: Path) -> Iterator[dict[str, Any]]:
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = {**json.loads(line)}
            except (ValueError, TypeError):
                raise ValueError(f"{path} is damaged at line {number}: delete from there to its end") from None
            yield entry
