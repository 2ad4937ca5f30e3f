"""A report's folder holds one report, and every result names the code that made it."""

import csv
import errno
import json
import shutil
from pathlib import Path

import pytest

from agents.evaluation.reports.terminal import format_results
from agents.storage.code_hash import code_sha256
from agents.storage.writing import NamingFile
from tests.support import DATA, ROOT, python

SHORT = ["--games", 2, "--rules", "max_rounds=1", "--report", "report"]
EVALUATE = ["evaluate", "greedy", "random", *SHORT]
COMPARE = ["compare", "a=greedy", *SHORT]
PAGE, TABLES, CURVES = {"index.html", "results.json"}, {"results.csv", "results.tex"}, {"curves.pdf", "curves.png"}
LOG = "results.json.incomplete"


def contents():
    return {path.name: path.read_bytes() for path in Path("report").iterdir()}


@pytest.fixture(params=["of the release", "new"])
def comparison(request, gnak):
    if request.param == "new":
        gnak("compare", f"td={DATA / 'run-v1'}", *SHORT)
    else:
        shutil.copytree(DATA / "report-v1", "report")
    assert set(contents()) == PAGE | TABLES | CURVES
    Path("report/notes.txt").write_text("mine")
    Path("mine.py").write_text("def fails(observations, masks):\n    raise KeyError")
    return contents()


@pytest.mark.parametrize(
    ("command", "code", "files"),
    [
        (EVALUATE, 0, PAGE),
        (COMPARE, 0, PAGE | TABLES),
        (["compare", "a=greedy,mine.py:fails", *SHORT], 2, PAGE | {LOG}),
    ],
)
def test_nothing_of_the_last_report_is_left(gnak, comparison, command, code, files):
    assert gnak(*command)[0] == code
    assert set(contents()) == files | {"notes.txt"}
    assert [name for name, data in contents().items() if data == comparison.get(name)] == ["notes.txt"]


def test_the_last_report_stays_whole_if_no_new_one_can_be_written(gnak, comparison, monkeypatch):
    def fill_the_disk(file, data):
        if b"tabular" in bytes(data):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data)

    assert gnak("compare", "a=mine.py:fails", *SHORT)[0] == 2
    write = NamingFile.write
    monkeypatch.setattr(NamingFile, "write", fill_the_disk)
    code, out, _ = gnak(*COMPARE, "--json")
    assert (code, json.loads(out)["groups"][0]["name"]) == (2, "a")
    assert contents() == comparison | {LOG: contents()[LOG]}


def test_a_users_file_is_kept_whatever_its_name(gnak, refusal):
    gnak(*COMPARE)
    shutil.copy(DATA / "report-v1/curves.png", "report")
    assert "curves.png, which is not from a report" in refusal(*COMPARE)
    for _ in range(2):
        assert gnak(*EVALUATE, "--csv", "report/results.csv")[0] == 0
        assert set(contents()) == PAGE | {"curves.png", "results.csv"}


def test_a_table_that_was_edited_is_neither_lost_nor_left_beside_another_page(gnak, refusal):
    gnak(*COMPARE)
    with open("report/results.tex", "a") as table:
        table.write("% my caption")
    for command in (COMPARE, EVALUATE):
        assert "results.tex was changed" in refusal(*command)


def test_every_result_names_our_code(gnak):
    texts = [gnak(*EVALUATE, "--csv", "games.csv", "--record", "games.jsonl")[1], Path("games.csv").read_text()]
    texts += [gnak(*command)[1] for command in (COMPARE, ["analyse", "games.jsonl"], ["--version"])]
    texts += [gnak("analyse", "games.jsonl", "--json")[1], *(data.decode() for data in contents().values())]
    assert [text for text in texts if code_sha256() not in text] == []


def test_the_hash_follows_code_and_weights_but_not_places_or_line_endings(tmp_path):
    def hash_after(name, change):
        (tmp_path / name).write_bytes(change((tmp_path / name).read_bytes()))
        return python(
            "-c", "import runpy; print(runpy.run_path('agents/storage/code_hash.py')['code_sha256']())", cwd=tmp_path
        )

    for package in ("agents", "gnak_cli", "gnak_env"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    assert hash_after("gnak_env/rules.py", lambda data: data.replace(b"\n", b"\r\n")).stdout == f"{code_sha256()}\n"
    names = "gnak_env/engine/turn.py", "agents/training/loop.py", "agents/policies/champion.safetensors"
    names += "gnak_cli/flags.py", "agents/evaluation/exam/v1.npz"
    assert len({code_sha256(), *(hash_after(name, lambda data: data + b" ").stdout.strip() for name in names)}) == 6


def test_what_the_release_stored_still_shows_and_keeps_its_keys_and_columns(gnak):
    def columns(path):
        return next(csv.reader(Path(path).read_text().splitlines()))

    stored = json.loads((DATA / "report-v1/results.json").read_text())
    assert "chance of improvement" in format_results(stored)
    gnak(*EVALUATE, "--csv", "games.csv", "--record", "games.jsonl")
    assert set(stored) <= set(json.loads(gnak(*COMPARE, "--json")[1]))
    assert columns("report/results.csv") == [*columns(DATA / "report-v1/results.csv"), "code_sha256"]
    assert columns("games.csv") == [*columns(DATA / "games-v1.csv")[:-1], "code_sha256", "game"]
    old, new = (
        json.loads((DATA / "analysis-v1.json").read_text()),
        json.loads(gnak("analyse", "games.jsonl", "--json")[1]),
    )
    assert set(old) <= set(new)
    assert set(old["players"][0]) <= set(new["players"][0])
