import json
import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.cli import main
from gnak_env import SEATS, Game, Record, Rules, read_records
from gnak_env.records.files import MAX_LINE_LENGTH
from tests.support import DATA, any_rules, seeds

SAMPLE = DATA / "records-v1.jsonl"
LINES = SAMPLE.read_text(encoding="utf-8").splitlines()


def play_out(game, most=10**6):
    generator, actions = random.Random(0), []
    while game.to_move and len(actions) < most:
        actions.append(generator.choice(game.legal_actions()))
        game.step(actions[-1])
    return actions


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "parties d'été.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_records(path))

    return read


def changed(line=0, **changes):
    return json.dumps({key: value for key, value in (json.loads(LINES[line]) | changes).items() if value is not None})


def test_the_version_1_sample_replays_and_is_written_back_the_same():
    records = list(read_records(SAMPLE))
    assert [record.result for record in records] == ["prune", "cut off", "unfinished"]
    assert [record.to_json() for record in records] == LINES
    assert records[2].players == {"prune": "Zoé"}
    assert records[2].game_after(3).to_position()["pawns"]["prune"] == [21, 3, "store", "store"]


@settings(max_examples=10)
@given(seeds, any_rules, st.integers(0, 40))
def test_a_game_replays_exactly_from_its_seed_or_any_position(tmp_path_factory, seed, rules, skipped):
    game, path = Game(seed, rules), tmp_path_factory.mktemp("records") / "games.jsonl"
    actions = play_out(game)
    whole = Record(seed, actions, rules)
    skipped = min(skipped, len(actions))
    rest = Record(0, actions[skipped:], position=whole.game_after(skipped).to_position())
    path.write_text(f"{whole.to_json()}\n{rest.to_json()}\n")
    assert list(read_records(path)) == [whole, rest]
    for record in read_records(path):
        assert record.game_after(len(record.actions)).to_position() == game.to_position()
        assert record.result == (game.winner or "cut off")


def test_examples_hold_what_each_seat_saw_and_chose():
    record = next(read_records(SAMPLE))
    game, examples = record.game_after(0), record.examples()
    for observation, mask, action, seat, outcome in zip(*examples, strict=True):
        assert SEATS[seat] == game.to_move
        assert np.array_equal(observation, game.observe(game.to_move))
        assert np.array_equal(mask, game.action_mask())
        assert outcome == (1 if game.to_move in ("prune", "rose") else -1)
        game.step(action)
    assert game.winner == "prune"
    assert not Record(0, [0]).examples().outcomes.any()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n \n" + text.replace("\n", " \t\n\n  "),
        lambda text: text.replace("\n", "\n\ufeff") + "\x1a",
        lambda text: text.replace('"prune"', '" Prune"').replace('"seed"', '"SEED "').replace('"7"', "7"),
        lambda text: text.replace("\\u00e9", "é"),
    ],
)
def test_files_read_the_same_however_they_were_saved(read, save):
    assert read(save("\n".join(LINES))) == list(read_records(SAMPLE))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (changed(actions=[0, 0]), "move 2: action 0 .* is illegal"),
        (changed(actions=[0, "x"]), "move 2: an action must be an integer"),
        (changed(actions=[*json.loads(LINES[0])["actions"], 0]), r"move \d+: .*the game is over"),
        (changed(actions=[0]), "move 1: the result is 'unfinished', but the record says 'prune'"),
        (changed(actions="0"), "actions must be a list"),
        (changed(actions=None), "has no actions"),
        (changed(seed=None), "neither a seed nor a position"),
        (changed(seed=-1), "seed must be"),
        (changed(version=2, novelty=1), "records of version 1, not 2"),
        (changed(environment_version=99), "environment version 99"),
        (changed(sed=1), "'sed': did you mean 'seed'"),
        (changed(Seed=1), "'seed' is repeated"),
        ('{"seed": 1, "seed": 2}', "'seed' is repeated"),
        (changed(players={"prun": "x"}), "did you mean 'prune'"),
        (changed(players={"prune": 3}), "must be a name"),
        (changed(2, rules={"track_length": 64}), "but its position has"),
        (LINES[0][:-9], "not valid JSON"),
        ("{", "must be on one line"),
        ("[1]", "must map names to values"),
        ("[" * 10_000, "nested deeper"),
        (" " * (MAX_LINE_LENGTH + 1), "longer than the limit"),
        ('{"players": {"prune": "Zoé"}}'.encode("cp1252"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_record_names_its_line_and_the_cause(read, line, cause):
    with pytest.raises(ValueError, match=f"line 3: .*{cause}"):
        read(f"{LINES[1]}\n\n".encode() + (line if isinstance(line, bytes) else line.encode()))


def test_any_damage_gives_a_legal_game_or_a_clear_error(read):
    generator, refusals = random.Random(0), []
    for _ in range(300):
        data = bytearray(generator.choice(LINES[1:]).encode(generator.choice(["utf-8", "utf-16"])))
        at = generator.randrange(len(data))
        data[at : at + generator.randrange(3)] = generator.choice([b"", b"9", b"-", b"[", b"\xd8", b"null", b"1e9"])
        try:
            read(bytes(data))
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 200
    assert all("parties d'été.jsonl" in refusal for refusal in refusals)


def test_memory_does_not_grow_with_the_file(tmp_path):
    peaks, path = [], tmp_path / "games.jsonl"
    for count in (20, 200):
        path.write_text((LINES[1] + " " * 10_000 + "\n") * count)
        tracemalloc.start()
        assert sum(1 for _ in read_records(path)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 300_000


def test_evaluate_records_the_games_that_it_scores(tmp_path, capsys):
    path = tmp_path / "games.jsonl"
    options = ["--games", "12", "--batch-size", "4", "--rules", "track_length=48", "--json", "--record", str(path)]
    main(["evaluate", "greedy+random", "random", *options])
    records = list(read_records(path))
    assert [record.players["prune"] for record in records] == ["greedy", "random"] * 6
    assert [record.players["blanc"] for record in records] == ["random", "greedy"] * 6
    assert all(record.rules == Rules(track_length=48) for record in records)
    wins = sum(record.players[record.result] == "greedy" for record in records)
    assert json.loads(capsys.readouterr().out)["win_rate"] == pytest.approx(wins / 12, abs=1e-4)
