"""The outputs of an evaluation, which stay marked as incomplete until it is finished."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from agents.storage.log import Log, marker_of
from agents.storage.outputs import check_folder, check_outputs
from agents.storage.report_folder import PAGE, RESULTS, check_report, replace_report
from agents.storage.writing import GrowingFile, append_together, is_stream, write_new, write_whole

CSV, RECORD, REPLIES, OUT, REPORT = "--csv", "--record", "the replies of --record", "--out", "--report"
_SPARE_BYTES = 2**18  # held back, so that the results still fit on a disk that the games have filled


class Outputs(ExitStack):
    """`given` are paths by flag. With `stem`, the JSON gets a new file of that name unless `out` is given.

    `paper` names the files that the report has beside its page and its JSON.
    """

    def __init__(self, resume: bool, stem: str | None = None, paper: tuple[str, ...] = (), **given: Any) -> None:
        super().__init__()
        self.paths = paths = {f"--{flag}": Path(path) for flag, path in given.items() if path}
        self.resume, self._stem, self._is_paper = bool(resume), OUT not in paths and stem, bool(paper)
        self.report, self._in_report = paths.pop(REPORT, None), (PAGE, RESULTS, *paper)
        self._files = {flag: path for flag, path in paths.items() if not is_stream(path)}
        self._files |= {REPORT: self.report / RESULTS} if self.report else {}
        self.has_log = bool(self._files or self._stem)
        if resume and not self.has_log:
            raise ValueError("--resume keeps the games beside an output, so it needs a file such as --out")
        if record := self._files.get(RECORD):
            packed = record.suffix * (record.suffix.lower() == ".gz")
            name = record.name.removesuffix(packed).removesuffix(".jsonl")
            paths[REPLIES] = record.with_name(f"{name}.replies.jsonl{packed}")
        self._open, self._spare = dict[str, GrowingFile](), self.enter_context(ExitStack())

    def find_own_file(self, plan_sha256: str) -> None:
        """To resume with a `stem`: that of this plan, or else one that is incomplete, which will then be refused."""
        there = sorted(Path().glob(f"{self._stem}*.json")) if self.resume and self._stem else []
        fits = {path: (_results_in(path).get("plan_sha256") == plan_sha256, marker_of(path).exists()) for path in there}
        if own := max((path for path in there if any(fits[path])), key=fits.__getitem__, default=None):
            self.paths[OUT], self._files[OUT], self._stem = own, own, None

    @property
    def _marked(self) -> list[Path]:
        """In one order, whether the JSON's file was given or is chosen later."""
        return [self._files[flag] for flag in sorted(self._files, key=REPORT.__eq__)]

    def check(self, inputs: Iterable[Path], plan: Mapping[str, Any]) -> bool:
        """Raise unless they can be written for this plan. Returns whether it has begun already."""
        self.check_not_inputs(inputs)
        if self.report:
            check_report(self.report, self._in_report)
        if self._stem:
            check_folder("--suite", Path.cwd())
        for flag in self.paths.keys() - {*self._files, REPLIES}:  # now, while standard output is still the user's
            self._open[flag] = self.enter_context(GrowingFile(self.paths[flag]))
        self.log = self.enter_context(Log({**plan, "record": RECORD in self.paths}))
        self._is_resumed, replies = self.log.exists_for(self._marked, self.resume), self.paths.get(REPLIES)
        if replies and replies.exists() and not (self._is_resumed or self.paths[RECORD].exists()):
            raise ValueError(f"{RECORD} would replace {replies}, which is there without its record: move or delete it")
        return self._is_resumed

    def check_not_inputs(self, inputs: Iterable[Path]) -> None:
        report = {f"{REPORT} ({name})": self.report / name for name in self._in_report} if self.report else {}
        check_outputs(self.paths | report, inputs, self.report)

    def finished(self, plan_sha256: str) -> dict[str, Any] | None:
        """The results, if the files are those of this plan. None if there are no files, and others are refused."""
        if not (there := [path for path in self._files.values() if path.exists() and path.stat().st_size]):
            return None
        results = _results_in(self._files.get(OUT) or self._files.get(REPORT))
        if len(there) == len(self._files) and results.get("plan_sha256") == plan_sha256 and "incomplete" not in results:
            return results
        raise ValueError(f"{there[0]} is finished, or from another evaluation: to replace it, leave out --resume")

    def begin(self, results: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Until now, the files that were there stay as they were. Returns the entries that the log has."""
        if not self.has_log:
            return iter(())
        if self.report:
            self.report.mkdir(parents=True, exist_ok=True)
        if self._stem:
            self._files[OUT] = write_new(lambda number: Path(f"{self._stem}{f'-{number}' * (number > 1)}.json"), "")
        entries = self.log.open(self._marked, self._is_resumed)
        for flag in self._files.keys() - {REPORT}:
            write_whole(self._files[flag], _as_json(results) if flag == OUT else "")
        if REPLIES in self.paths:
            self.paths[REPLIES].unlink(missing_ok=True)
        with suppress(OSError, KeyError):
            folder = (self._files.get(OUT) or self._files[REPORT]).parent
            spare = self._spare.enter_context(tempfile.TemporaryFile("wb", 0, dir=folder))  # noqa: SIM115
            spare.write(bytes(_SPARE_BYTES))
        return entries

    def append(self, texts: Mapping[str, str]) -> None:
        """By flag. All of them are written, or none."""
        for flag in (flag for flag, text in texts.items() if text and flag not in self._open):
            self._open[flag] = self.enter_context(GrowingFile(self.paths[flag]))
        append_together({self._open[flag]: text for flag, text in texts.items() if text})

    def finish(self, results: dict[str, Any], report: Mapping[str, bytes]) -> list[str]:
        """Returns lines that say where the results are."""
        self._spare.close()
        if out := self._files.get(OUT):
            write_whole(out, _as_json(results))
        elif OUT in self._open:
            self.append({OUT: _as_json(results)})
        if self.report:
            if self._is_paper:  # again, since a user may have edited a table meanwhile
                check_report(self.report, self._in_report)
            replace_report(self.report, report)
        self.close()
        if "incomplete" not in results:
            self.log.remove()
        return [f"Results: {out}"] * bool(out) + ([f"Report: {self.report / PAGE}"] if self.report else [])


def _results_in(path: Path | None) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return {**json.loads(path.read_bytes())} if path else {}
    return {}


def _as_json(results: dict[str, Any]) -> str:
    return json.dumps(results, indent=2) + "\n"
