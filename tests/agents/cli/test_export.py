"""`gnak export`."""

import json
import sys
import tracemalloc

import pytest

from agents import evaluate
from agents.cli import main
from gnak_env import SEATS, Record, Rules, read_records
from tests.support import DATA

pq = pytest.importorskip("pyarrow.parquet")


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    evaluate("greedy", "random", games=40, record=(path := tmp_path_factory.mktemp("records") / "games.jsonl"))
    return path.read_text().splitlines()


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(lines, *more, out="games.parquet"):
        (tmp_path / "games.jsonl").write_text("\r\n\r\n".join(lines), "utf-8-sig")
        main(["export", "games.jsonl", "--out", out, *more])

    return run


def rows_of(number, record):
    game, rows = record.game_after(0), []
    for step, action in enumerate(record.actions):
        seat = SEATS.index(game.to_move)
        result = 0 if record.result not in SEATS else 1 if SEATS[seat % 2] == record.result else -1
        rows.append(
            {"game": number, "step": step, "seat": seat, "player": record.players.get(game.to_move)}
            | {"observation": game.observe(game.to_move).tolist(), "mask": game.action_mask().tolist()}
            | {"action": action, "reward": 0, "result": result, "terminated": False, "truncated": False}
            | {"rules": record.rules, "state": game.full_state(game.to_move).tolist()}
        )
        game.step(action)
    for last in {row["seat"]: row for row in rows}.values():
        last.update(reward=last["result"], terminated=bool(game.winner), truncated=not game.winner)
    return rows


def test_each_row_is_what_the_game_showed(export, lines, monkeypatch, capsys):
    monkeypatch.setattr("gnak_env.records.examples.BATCH_ROWS", 1000)
    others = (DATA / "records-v1.jsonl").read_text().splitlines()
    empty, short = Record(3, [], Rules(pawns=2)), Record(3, [0], Rules(open_hands=True), {"rose": "=Zoé"})
    export([*lines[:4], empty.to_json(), short.to_json(), *others, *lines[4:6]], "--state")
    records, rows = list(read_records("games.jsonl")), pq.read_table("games.parquet").to_pylist()
    assert {record.result for record in records} == {"prune", "blanc", "cut off", "unfinished"}
    assert any(record.position for record in records)
    expected = [row for number, record in enumerate(records, 1) for row in rows_of(number, record)]
    assert len(rows) == len(expected)
    for row, wanted in zip(rows, expected, strict=True):
        assert row | {"rules": Rules.from_dict(json.loads(row["rules"]))} == wanted
    assert capsys.readouterr().out == f"wrote {len(rows):,} rows to games.parquet\n"


def test_it_still_writes_the_stored_sample_with_no_hidden_card(export):
    export([Record(7, [1], players={"prune": "greedy"}).to_json()])
    table = pq.read_table("games.parquet")
    assert table.equals(pq.read_table(DATA / "decisions-v1.parquet"), check_metadata=True)
    assert "state" not in table.column_names


@pytest.mark.parametrize(
    ("last_line", "out", "message"),
    [
        ('{"seed":1,"actions":[0,0]}', "games.parquet", "games.jsonl, line 161: move 2"),
        ('{"seed":1,"act', "new.parquet", "games.jsonl, line 161"),
        (None, "games.parquet", "holds no decisions"),
        ("", "games.jsonl", "which this command reads"),
        ("", "games.csv", "takes a .parquet file"),
        ("", "no/games.parquet", "No such file"),
    ],
)
def test_a_mistake_changes_nothing(export, lines, tmp_path, capsys, last_line, out, message):
    (tmp_path / "games.parquet").write_text("old")
    with pytest.raises(SystemExit, match="2"):
        export([] if last_line is None else [*lines, *lines, last_line], out=out)
    assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["games.jsonl", "games.parquet"]
    assert (tmp_path / "games.parquet").read_text() == "old"


def test_a_stop_leaves_no_file(export, lines, tmp_path, monkeypatch):
    def stop(bar, rows):
        raise KeyboardInterrupt

    monkeypatch.setattr("tqdm.tqdm.update", stop)
    with pytest.raises(SystemExit, match="130"):
        export(lines)
    assert [path.name for path in tmp_path.iterdir()] == ["games.jsonl"]


def test_memory_stays_flat(export, lines, monkeypatch):
    def peak(copies):
        tracemalloc.start()
        export(lines[:4] * copies)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    monkeypatch.setattr("gnak_env.records.examples.BATCH_ROWS", 4000)
    assert peak(10) * 1.3 > peak(40)


def test_without_its_extra_it_gives_the_install_command(export, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(SystemExit, match="2"):
        export([])
    assert 'pip install ".[export]"' in capsys.readouterr().err
