"""No finished game is lost, and a resumed evaluation ends as if it had never stopped."""

import gzip
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
import zlib
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import pytest

import agents
from gnak_env import read_examples, read_records
from tests.support import DATA, ROOT

SMALL = {"rules": "pawns=1,track_length=48", "games": 12, "threads": 1}
FILES = {"record": "g.jsonl", "csv": "g.csv", "out": "r.json"}
FLAGS = [word for flag, name in FILES.items() for word in (f"--{flag}", name)]
RULES = ["--rules", SMALL["rules"]]


class Fuse:
    """Counts the decisions of all the policies here, and fails once it has allowed so many."""

    lock, count, limit = threading.Lock(), 0, None

    @classmethod
    def burn(cls, decisions=1):
        with cls.lock:
            cls.count += decisions
            if cls.limit is not None and cls.count > cls.limit:
                raise ConnectionError("429")


def batch_policy(observations, masks):
    Fuse.burn(len(masks))
    return masks.argmax(axis=1)


batch_policy.is_stateless = True


class Counter:
    """Its moves depend on how many it has made in the game."""

    name, moves = "counter", 0

    def act(self, game):
        Fuse.burn()
        self.moves += 1
        return game.legal_actions()[self.moves % len(game.legal_actions())]


def complete(prompt):
    Fuse.burn()
    return f"Answer: {zlib.crc32(prompt.encode()) % 4}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Fuse.count, Fuse.limit = 0, None


def figures(results):
    policies = [each | {"seconds_per_decision": 0} for each in results["policies"]]
    return json.loads(json.dumps(results | {"policies": policies}))


def files():
    def content(path):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return figures(json.loads(data)) if path.name == "r.json" else data

    return {path.name: content(path) for path in Path().iterdir() if path.is_file() and "failure" not in path.name}


def unbroken(run):
    """Its figures, its files and its decisions."""
    Path("unbroken").mkdir()
    with chdir("unbroken"):
        return figures(run()), files(), Fuse.count


def stopped(run, decisions):
    Fuse.count, Fuse.limit = 0, decisions
    with pytest.raises(ValueError, match="429") as stop:
        run()
    Fuse.count, Fuse.limit = 0, None
    return getattr(stop.value, "results", None)


@pytest.mark.parametrize(
    ("policies", "options"),
    [
        ([batch_policy, "random"], {"games": 40}),
        ([batch_policy, "random"], {"games": 60, "batch_size": 6, "threads": 3, "distinct_deals": True}),
        ([batch_policy, "greedy"], {"games": 400, "batch_size": 8, "sequential": True}),
        ([batch_policy, "random", "greedy"], {"record": "g.jsonl.gz"}),
        ([Counter(), "random"], {}),
        ([Counter(), "random"], {"concurrency": 3}),
        ([agents.TextAgent(complete), "greedy"], {"games": 6}),
        ([(agents.TextAgent(complete), "random"), "greedy"], {"games": 8, "concurrency": 2}),
    ],
)
def test_a_resumed_evaluation_ends_as_an_unbroken_one(policies, options):
    def run():
        return agents.evaluate(*policies, **SMALL | FILES | options, resume=True)

    results, expected, decisions = unbroken(run)
    for share in (0.6, 0.1):
        stopped(run, share * decisions)
    assert json.loads(Path("r.json").read_text())["incomplete"]
    assert figures(run()) == results
    assert Fuse.count < 0.95 * decisions
    assert files() == expected
    Fuse.limit = 0
    assert figures(run()) == results  # and a finished one is not played again


def test_the_figures_of_a_stopped_match_are_those_of_its_first_deals():
    def run(**options):
        return agents.evaluate(Counter(), "greedy", **SMALL | {"games": 20} | options)

    _, whole, decisions = unbroken(lambda: run(**FILES))
    results = stopped(lambda: run(**FILES), decisions - 1)
    assert (results["incomplete"], results["missing"]) == (True, [["counter", "greedy"]])
    assert 0 < results["games"] < results["games"] + results["uncounted"] == 19
    assert figures(results)["policies"] == figures(shorter := run(games=results["games"]))["policies"]
    assert results["interval"] == shorter["interval"]
    kept = files()
    assert kept["r.json"] == figures(results)
    assert kept["g.csv"].splitlines() == whole["g.csv"].splitlines()[: results["games"] + 1]
    assert len({*kept["g.jsonl"].splitlines()} & {*whole["g.jsonl"].splitlines()}) == 19


def test_every_reply_is_kept_and_counted(gnak):
    Path("mine.py").write_text("import agents\nmute = agents.TextAgent(lambda prompt: 'Hm', retries=1)")
    command = "evaluate", "mine.py:mute", "greedy", "--games", 2, *RULES, "--concurrency", 2, *FLAGS
    assert "moves given up" in gnak(*command)[1]
    mute, greedy = json.loads(Path("r.json").read_text())["policies"]
    lines = [json.loads(line) for line in Path("g.replies.jsonl").read_text().splitlines()]
    assert mute["replies"] == mute["invalid_replies"] == 2 * mute["moves_given_up"] == len(lines) > 0
    assert "replies" not in greedy
    records = list(read_records("g.jsonl"))
    for line in lines:
        game = records[line["game"] - 1].game_after(line["move"] - 1)
        assert (game.to_move, line["player"], line["reply"]) == (line["seat"], "mine.py:mute", "Hm")
    gnak("evaluate", "random", "greedy", "--games", 2, *FLAGS)
    assert not Path("g.replies.jsonl").exists()


STOPPING = """
import os
calls = []
def act(observations, masks):
    calls.append(1)
    if len(calls) > 100 and os.path.exists("stop"): raise KeyError
    return masks.argmax(axis=1)
"""


def test_incomplete_outputs_take_only_their_own_evaluation(gnak, refusal):
    Path("mine.py").write_text(STOPPING)
    Path("stop").touch()
    job = "evaluate", "mine.py:act", "greedy", "--games", 12, "--batch-size", 2, *RULES
    code, out, error = gnak(*job, *FLAGS)
    assert (code, out[:10], "add --resume" in error) == (2, "Incomplete", True)
    before = files()
    for flags in (FLAGS, FLAGS[:2], FLAGS[2:4], FLAGS[4:]):
        assert "is incomplete: go on with --resume" in refusal(*job, *flags)
    for other, cause in [
        (["--seed", 1], "seed"),
        (["--rules", "pawns=2"], "rules"),
        (["--games", 14], "games"),
        (["--sequential"], "sequential"),
        (["--csv", "other.csv"], "outputs"),
    ]:
        assert f"with other {cause}" in refusal(*job, *FLAGS, "--resume", *other)
    assert "other policies" in refusal(*job[:2], "random", *job[3:], *FLAGS, "--resume")
    Path("mine.py").write_text(STOPPING.replace("argmax", "argmin"))
    assert "other hashes: it began with mine.py:act = " in refusal(*job, *FLAGS, "--resume")
    Path("mine.py").write_text(STOPPING)
    assert files() == before

    Path("stop").unlink()
    with open("g.jsonl.incomplete", "a") as log:
        log.write('{"match":1,"num')  # as after a kill
    assert gnak(*job, *FLAGS, "--resume", "--batch-size", 6)[0] == 0
    assert "leave out --resume" in refusal(*job, *FLAGS, "--resume", "--seed", 1)
    assert "needs a file" in refusal(*job, "--resume")


class Plain(agents.Policy):
    def act(self, game):
        return Counter().act(game)


class Value:
    def __call__(self, observations):
        Fuse.burn()
        return np.full(len(observations), 0.5)


@pytest.mark.parametrize(
    ("make", "wrap"),
    [
        (lambda: lambda *batch: batch_policy(*batch), lambda own: own),
        (lambda: lambda *batch: batch_policy(*batch), lambda own: agents.Mixture([own, "random"], [9, 1])),
        (lambda: agents.TextAgent(lambda prompt: complete(prompt)), lambda own: own),
        (Plain, lambda own: own),
        (Value, agents.AfterstatePolicy),
    ],
)
def test_a_passed_policy_resumes_only_under_a_name_of_its_own(make, wrap):
    def run():
        return agents.evaluate(wrap(own), "greedy", **SMALL, batch_size=2, out="r.json", resume=True)

    own = make()
    with pytest.warns(UserWarning, match="needs a `name`"):
        stopped(run, unbroken(run)[2] // 2)
    with pytest.raises(ValueError, match="needs a `name`") as refusal:
        run()
    own.name = str(refusal.value).split("'")[-2]
    assert run()["games"] == 12


@pytest.mark.parametrize("outputs", [{}, {"report": "page", "record": "g.jsonl"}])
def test_a_suite_finds_its_own_file_again(outputs):
    def run():
        return agents.evaluate(batch_policy, suite="v1", games=2, resume=True, **outputs)

    results, _, decisions = unbroken(run)
    Path("suite-v1.json").write_text("{}")
    assert 0 < len(stopped(run, decisions // 2)["missing"]) < 7
    stopped(lambda: agents.evaluate(Counter(), suite="v1", games=2), decisions // 2)
    assert figures(run()) == results
    Fuse.limit = 0
    assert figures(run()) == results
    assert set(files()) - {"g.jsonl"} == {
        f"suite-v1{end}" for end in (".json", "-2.json", "-3.json", "-3.json.incomplete")
    }


def test_a_record_is_not_begun_again_when_its_log_is_gone():
    def run():
        return agents.evaluate(batch_policy, "greedy", **SMALL | FILES, batch_size=2, resume=True)

    stopped(run, 200)
    Path("g.jsonl.incomplete").unlink()
    before = files()
    with pytest.raises(ValueError, match="which held its games, is gone"):
        run()
    assert files() == before


def test_replies_are_replaced_only_with_their_record():
    agents.evaluate(agents.TextAgent(complete), "greedy", **SMALL | {"games": 2}, record="g.jsonl")
    Path("g.jsonl").rename("dear.jsonl")
    before = files()
    with pytest.raises(ValueError, match="without its record"):
        agents.evaluate("random", "greedy", **SMALL, record="g.jsonl")
    assert files() == before


@pytest.mark.parametrize("moment", ["chunks.count_replies", "schedules.ratings.bradley_terry"])
def test_a_stop_while_games_are_counted_changes_nothing(monkeypatch, moment):
    def run():
        return agents.evaluate(
            agents.TextAgent(complete), "random", "greedy", **SMALL | FILES | {"games": 2}, resume=True
        )

    def cancel_on(*arguments):
        patch.undo()
        raise KeyboardInterrupt

    results, expected, _ = unbroken(run)
    with monkeypatch.context() as patch:
        patch.setattr(f"agents.evaluation.{moment}", cancel_on)
        with pytest.raises(KeyboardInterrupt) as stop:
            run()
    assert files()["r.json"] == figures(stop.value.results)
    assert (figures(run()), files()) == (results, expected)


def test_a_text_agent_in_a_mixture_has_all_its_calls_under_way():
    barrier = threading.Barrier(4, timeout=10)
    waits = [barrier.wait] * 4

    def together(prompt):
        with suppress(IndexError):
            waits.pop()()
        return complete(prompt)

    mixture = agents.Mixture([agents.TextAgent(together)])
    assert agents.evaluate(mixture, "greedy", **SMALL | {"games": 4}, concurrency=4)["games"] == 4


def test_a_comparison_keeps_the_points_of_its_curves(gnak, refusal):
    Path("mine.py").write_text(
        "import os\ndef load(path):\n    def act(views, masks):\n"
        "        assert not os.path.exists(path + '.stop')\n        return masks.argmax(1)\n    return act"
    )
    for steps in (1, 2, 3):
        Path(f"{steps}.pt").write_text(str(steps))
    job = "compare", "m=mine.py:load@{steps}.pt", "--against", "random", "--games", 8, *RULES, "--json"
    results = json.loads(gnak(*job)[1])
    Path("3.pt.stop").touch()
    points = json.loads(gnak(*job, "--report", "paper")[1])["points"]
    curve = results["groups"][0]["curve"]
    assert [(each["steps"], each["win_rate"]) for each in points] == [(at["steps"], at["mean"]) for at in curve[:2]]
    assert "Checkpoints so far" in Path("paper/index.html").read_text()

    Path("1.pt").write_text("other")
    assert "other checkpoints" in refusal(*job, "--report", "paper", "--resume")
    Path("1.pt").write_text("1")
    Path("3.pt.stop").rename("1.pt.stop")
    assert figures(json.loads(gnak(*job, "--report", "paper", "--resume")[1])) == figures(results)
    assert len(os.listdir("paper")) == 6


def test_an_attack_goes_on_after_its_training(gnak, refusal, monkeypatch):
    job = "exploit", "greedy", "--steps", 1, "--games", 8, "--rules", "pawns=1,max_rounds=2", "--out", "run", "--json"
    with monkeypatch.context() as patch:
        patch.setattr(
            "agents.evaluation.schedules.attacks._search_around", lambda *_: signal.raise_signal(signal.SIGTERM)
        )
        code, out, _ = gnak(*job)
    kept = json.loads(Path("run/exploit.json").read_text())
    assert (code, kept, kept["incomplete"], len(kept["attacks"])) == (143, json.loads(out), True, 3)
    assert "other steps" in refusal(*job, "--resume", "--steps", 2)
    results = json.loads(gnak(*job, "--resume")[1])
    assert (results["attacks"][:3], "bound" in results, [*Path("run").glob("*.incomplete")]) == (
        kept["attacks"],
        True,
        [],
    )


LONG = ["evaluate", "greedy", "random", "--games", "3000", "--batch-size", "8", "--threads", "2", *RULES, *FLAGS]
GNAK = [sys.executable, ROOT / "evaluate.py", *LONG[1:]]


@pytest.mark.parametrize(
    "stop",
    [
        "SIGKILL",
        "a full disk",
        *(pytest.param(each, marks=pytest.mark.slow) for each in ("SIGTERM", "SIGINT")),
        "a closed terminal",
    ],
)
def test_a_process_that_is_stopped_loses_nothing(gnak, stop):
    def prepare():
        if stop == "a full disk":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        os.login_tty(terminal)

    results, expected, _ = unbroken(lambda: json.loads(gnak(*LONG, "--batch-size", 3000, "--json")[1]))
    window, terminal = pty.openpty()
    job = subprocess.Popen(GNAK, preexec_fn=prepare)
    os.close(terminal)
    while job.poll() is None and not (os.path.exists("g.csv") and os.path.getsize("g.csv")):
        time.sleep(0.01)
    if stop == "a closed terminal":
        os.close(window)
    elif stop.startswith("SIG"):
        job.send_signal(getattr(signal, stop))
    assert job.wait(60)
    kept = json.loads(Path("r.json").read_text())
    assert kept["incomplete"]
    if stop != "SIGKILL":
        assert 0 < kept["games"] == len(Path("g.csv").read_text().splitlines()) - 1 <= len([*read_records("g.jsonl")])
    assert figures(json.loads(gnak(*LONG, "--batch-size", 3000, "--json", "--resume")[1])) == results
    assert files() == expected


def test_a_stored_log_of_version_1_resumes():
    options = SMALL | {"record": "g.jsonl"}
    results, expected, decisions = unbroken(lambda: agents.evaluate(Counter(), "greedy", **options))
    shutil.copy(DATA / "log-v1.jsonl", "g.jsonl.incomplete")
    Fuse.count = 0
    assert figures(agents.evaluate(Counter(), "greedy", **options, resume=True)) == results
    assert (files(), Fuse.count < decisions / 2) == (expected, True)


def test_a_packed_record_reads_back_and_a_damaged_one_says_so():
    for name in ("g.jsonl", "g.jsonl.gz"):
        agents.evaluate("greedy", "random", **SMALL | {"games": 80}, record=name)
    assert list(read_records("g.jsonl.gz")) == list(read_records("g.jsonl"))
    assert np.array_equal(next(read_examples("g.jsonl.gz")).actions, next(read_examples("g.jsonl")).actions)
    size = os.path.getsize("g.jsonl.gz")
    assert size < os.path.getsize("g.jsonl") / 2
    os.truncate("g.jsonl.gz", size - 20)
    with pytest.raises(ValueError, match="gzip data is damaged"):
        list(read_records("g.jsonl.gz"))


@pytest.mark.parametrize(
    "output",
    ["record=g.parquet", "record=g.NPZ", "record=g.csv.gz", "record=g.jsonl.zst", "csv=g.xlsx", "out=r.json.gz"],
)
def test_a_name_that_promises_another_format_is_refused(refusal, output):
    assert "writes no" in refusal("evaluate", "greedy", "random", f"--{output}")
    assert "writes no .mp4 file" in refusal("replay", DATA / "records-v1.jsonl", "--gif", "game.mp4")
    assert not os.listdir()


def test_a_run_that_stopped_early_is_marked_and_not_pooled(gnak, make_run):
    for seed, share in enumerate([1, 0.95, 0.95, 0.5]):
        stored = json.loads((path := make_run(f"m{seed}", seed) / "settings.json").read_text())
        stored["settings"] |= {"steps": 1000, "minutes": None}
        path.write_text(json.dumps(stored | {"spent": {"steps": int(1000 * share), "seconds": 1}}))
    short = "--games", 2, "--rules", "max_rounds=1", "--json"
    policies = json.loads(gnak("evaluate", "m0", "m3", *short)[1])["policies"]
    assert [each.get("unfinished") for each in policies] == [None, {"budget_spent": 0.5}]
    assert "m1 has spent 95% of its budget, and m0 all" in gnak("compare", "m=m0,m1", *short)[2]
    assert "m3 ends at 500 steps, and m1 at 950" in gnak("compare", "m=m1,m3", *short)[2]
    assert "greedy+m1 has spent 95%" in gnak("compare", "m=greedy+m0,greedy+m1", *short)[2]
    assert gnak("compare", "a=m0", "b=m1,m2", *short)[0] == 0
