"""A run is the job that it says it is: what resumes it, what `init` carries over, and how players are given."""

import json
import shutil
import signal
import tomllib
from collections import UserDict, UserList
from pathlib import Path

import numpy as np
import pytest
from torch import nn

import agents
from agents.storage.runs import fact_of
from agents.training.settings import Settings
from gnak_env import GameBatch, Rules, afterstates
from tests.support import DATA, ROOT

RULES = Rules(pawns=1, track_length=48, max_rounds=4)
QUICK = {"games": 4, "curve_games": 2, "curve_steps": 10**6, "steps": 1}
JOB = {**QUICK, "rules": RULES, "hidden": [4], "features": ["board"], "resume": "auto"}
DENSE = {**QUICK, "rules": RULES, "architecture": "dense", "network_args": {"width": 8, "blocks": 1}, "resume": "auto"}


@pytest.fixture(autouse=True)
def quick_and_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agents.training.monitor.draw_run", lambda curve: b"")


def setting(run, name):
    return fact_of(Path(run), "settings", name)


def weights_of(run):
    return Path(run, "weights.safetensors").read_bytes()


def first_legal(observations, masks):
    return masks.argmax(1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["greedy", "runs/a"], ["random", "runs/a"]),
        (["greedy", "runs/a"], ["runs/a", "greedy"]),
        ("runs/a", "random+runs/a"),
        ("runs/a", "search:2@runs/a"),
        ("runs/a", "others/a"),
        ("runs/a", None),
        (("greedy", first_legal), ("random", first_legal)),
    ],
)
def test_other_players_are_refused_however_alike_their_names(old, new):
    for seed, run in enumerate(["runs/a", "others/a"]):
        agents.train(**JOB, seed=seed, out=run)
    before = (agents.train(**JOB, opponent=old, out="run") / "settings.json").read_text()
    with pytest.raises(ValueError, match="was started with opponent"):
        agents.train(**JOB, opponent=new, out="run")
    assert Path("run/settings.json").read_text() == before


def test_players_and_init_may_move_and_a_bare_resume_needs_no_init():
    agents.train(**JOB, out="a")
    agents.train(**JOB, init="a", opponent="a", out="run")
    Path("a").rename("b")
    agents.train(**JOB | {"steps": 500}, init="b/weights.safetensors", opponent="b", out="run")
    assert setting("run", "opponent") == "b"

    agents.train(**JOB, init="b", out="alone")
    shutil.rmtree("b")
    with pytest.raises(ValueError, match="--init takes a trained network"):
        agents.train(**JOB, init="b", out="alone")
    assert fact_of(agents.train(resume=True, steps=500, out="alone"), "spent", "steps") >= 500


def test_a_finished_stage_does_not_pass_for_one_from_newer_weights():
    agents.train(**JOB, out="first")
    for _ in range(2):
        agents.train(**JOB, init="first", out="second")
    agents.train(**JOB | {"steps": 500}, out="first")
    with pytest.raises(ValueError, match="the init first has changed"):
        agents.train(**JOB, init="first", out="second")


def test_a_finished_run_passes_neither_for_other_sizes_nor_for_the_default_budget():
    agents.train(**DENSE, out="run")
    with pytest.raises(ValueError, match="started with games = 4"):
        agents.train(**DENSE | {"games": 5}, out="run")
    with pytest.raises(ValueError, match="has a budget of 1 steps"):
        agents.train(**{name: value for name, value in DENSE.items() if name != "steps"}, out="run")
    assert setting(agents.train(**DENSE | {"games": 5, "steps": 900}, out="run"), "games") == 5


@pytest.mark.parametrize("role", ["starts", "opponent"])
def test_a_copied_job_means_the_files_of_its_own_folder(role, tmp_path, monkeypatch):
    def write(folder, number):
        start = {"phase": "deal", "to_move": "prune", "pawns": {"prune": [5 + number]}}
        (tmp_path / folder / "starts.json").write_text(json.dumps([start]))
        (tmp_path / folder / "mine.py").write_text(f"def act(views, masks):\n    return masks.argmax(1)  # {number}")

    job = {**JOB, role: {"starts": "starts.json", "opponent": "mine.py:act"}[role], "out": "run"}
    Path("one").mkdir()
    write("one", 0)
    monkeypatch.chdir("one")
    agents.train(**job)
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "two"))
    write("two", 1)
    with pytest.raises(ValueError, match="changed since the run began"):
        agents.train(**job)
    agents.train(resume=True, out="run")  # which names no file, and so takes the first folder's

    write("one", 1)
    write("two", 0)
    agents.train(**job)
    agents.train(resume=True, out="run")


def test_a_released_run_resumes_with_its_own_players_and_no_others():
    shutil.copytree(DATA / "92e6ea4", ".", dirs_exist_ok=True)
    for other in ({"opponent": ["random", "runs/first"]}, {"opponent": "search:2@runs/first"}, {"init": "champion"}):
        with pytest.raises(ValueError, match="was started with"):
            agents.train(out="runs/second", resume=True, **other)
    spent = fact_of(Path("runs/second"), "spent", "steps")
    moved = ["greedy", str(Path("runs/first").absolute())]
    run = agents.train(out="runs/second", resume=True, steps=spent + 1, opponent=moved, init="runs/first")
    assert fact_of(run, "spent", "steps") > spent
    assert setting(run, "learning_rate") == 0.003


def test_a_requeued_job_takes_the_cores_of_its_new_node_unless_it_sets_threads(monkeypatch):
    for cores, steps in ((3, 1), (1, 500)):
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", str(cores))
        monkeypatch.setattr("os.sched_getaffinity", lambda process: set(range(8)))
        monkeypatch.setattr("os.cpu_count", lambda: 8)
        assert setting(agents.train(**JOB | {"steps": steps}, out="run"), "threads") == cores
    agents.train(**JOB, threads=3, out="set")
    assert setting(agents.train(resume=True, steps=500, out="set"), "threads") == 3


class Net(nn.Module):
    def __init__(self, activation="ReLU", dropout=0.0):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(16, 4), getattr(nn, activation)(), nn.Dropout(dropout), nn.Linear(4, 1))

    def forward(self, observations):
        return self.layers(observations[:, :16] / 48)


class Renamed(Net):
    pass


class Fixed(Net):
    def __init__(self):
        super().__init__("Tanh")


@pytest.mark.parametrize(
    ("network", "given", "expected"),
    [
        (Net, {"dropout": 0.1}, {"activation": "Tanh", "dropout": 0.1}),
        (Renamed, {}, {"activation": "Tanh"}),
        (Fixed, {}, {}),
    ],
)
def test_init_carries_over_the_rules_and_each_argument_that_is_not_given_again(network, given, expected):
    agents.train(**QUICK, network=Net, network_args={"activation": "Tanh"}, rules=RULES, out="a")
    for _ in range(2):
        agents.train(**QUICK | {"steps": 0}, network=network, network_args=given, init="a", out="b", resume="auto")
    assert setting("b", "network_args") == expected
    batch = GameBatch(8, rules=RULES)
    for _ in range(40):
        batch.step(batch.random_actions())
    old, new = (agents.load_policy(run, network=each) for run, each in (("a", Net), ("b", network)))
    assert new.rules == RULES
    np.testing.assert_equal(*(each.value(afterstates(batch.observations).observations) for each in (old, new)))


def test_a_weights_file_alone_carries_over_its_algorithm_and_its_hidden_groups():
    first = {"algo": "ppo", "rollout_steps": 8, "features": ["board", "hand"], "hide_features": ["hand"]}
    alone = shutil.copy(agents.train(**JOB | first, out="a") / "weights.safetensors", "alone.safetensors")
    policy = agents.load_policy(agents.train(**QUICK, init=alone, rules=None, out="b"))
    assert (policy.algo, policy.rules) == ("ppo", RULES)
    assert not policy.weights["sparse"][policy.design.features_of("hand")].any()
    other = agents.load_policy(agents.train(**QUICK, init=alone, algo="td", hide_features=[], rules="pawns=2", out="c"))
    assert (other.algo, other.rules) == ("td", Rules(pawns=2))


@pytest.mark.parametrize("champion", ["champion-2", "champion-3"])
def test_what_was_distilled_from_search_goes_on_learning_from_it_in_self_play(champion):
    recipe = Settings.from_dict(tomllib.loads((ROOT / f"settings/{champion}.toml").read_text()))
    job = QUICK | {"steps": 0}
    alone = shutil.copy(agents.train(**job, init=champion, out="a") / "weights.safetensors", "alone.safetensors")
    agents.train(**job, init=alone, out="b")
    for name in (
        "lookahead",
        "horizon",
        "gap_weight",
        "temperature",
        "trace_decay",
        "noise_weighting",
        "between_hands",
    ):
        assert setting("b", name) == getattr(recipe, name)
    for plain in ({"opponent": "greedy"}, {"lookahead": 0}):
        run = agents.train(**job, **plain, init=alone)
        assert (setting(run, "lookahead"), setting(run, "temperature")) == (0, 0.02)


def test_init_and_an_opponent_of_different_games_need_the_rules_said():
    agents.train(**JOB, out="a")
    agents.train(**JOB | {"rules": "pawns=2,track_length=48,max_rounds=4"}, out="b")
    with pytest.raises(ValueError, match="a was trained with pawns=1, and a run among the players with pawns=2"):
        agents.train(**QUICK, init="a", opponent="b")


def test_a_named_opponent_is_loaded_once_though_it_is_also_asked_for_its_rules():
    Path("mine.py").write_text("open('loads', 'a').write('x')\ndef act(views, masks):\n    return masks.argmax(1)")
    agents.train(**QUICK, hidden=[4], features=["board"], seed=3, opponent="mine.py:act")
    assert Path("loads").read_text() == "x"


def test_a_tuple_is_a_team_and_a_list_a_draw():
    players = {"team": ("greedy", "random"), "text": "greedy+random", "draw": ["greedy", "random"]}
    for run, opponent in players.items():
        agents.train(**JOB | {"steps": 300}, opponent=opponent, out=run)
    assert [setting(run, "opponent") for run in players] == ["greedy+random", "greedy+random", ["greedy", "random"]]
    assert weights_of("team") == weights_of("text") != weights_of("draw")


def test_a_list_may_hold_teams_of_paths_and_objects():
    seats = set()

    class Spy:
        def act(self, game):
            seats.add(game.to_move)
            return game.legal_actions()[0]

    job = {**JOB, "opponent": [(agents.train(**JOB, out="a"), Spy()), "random"], "curve_opponents": ("a", first_legal)}
    agents.train(**job, out="run", callback=lambda now: seats.clear())
    assert (setting("run", "opponent"), setting("run", "curve_opponents")) == (
        ["a+<Spy>", "random"],
        ["a+<first_legal>"],
    )
    agents.train(**job | {"steps": 1000}, out="run")
    assert "gris" in seats
    with pytest.raises(ValueError, match="the opponent <Spy> is an object"):
        agents.train(resume=True, out="run")


@pytest.mark.parametrize(
    ("opponent", "cause"),
    [
        (("greedy",) * 3, "a tuple for opponent is a team of two"),
        ((), "a tuple for opponent is a team of two"),
        ((["greedy"], "random"), "a tuple for opponent is a team of two"),
        ([["greedy", "random"]], "opponent must be a policy's name"),
    ],
)
def test_what_is_neither_a_team_nor_a_draw_is_refused(opponent, cause):
    with pytest.raises(ValueError, match=cause):
        agents.train(**JOB, opponent=opponent, out="run")


def test_the_containers_of_a_config_library_count_as_lists_and_dicts():
    lists = {"hidden": [4], "features": ["board", "hand"], "opponent": ["random", "greedy"]}
    agents.train(**JOB | lists, out="plain")
    config = {name: UserList(each) for name, each in lists.items()} | {"rules": UserDict(vars(RULES))}
    assert weights_of(agents.train(**JOB | config, out="config")) == weights_of("plain")

    class Sized(Net):
        def __init__(self, layers):
            super().__init__()

    run = agents.train(**QUICK, rules=RULES, network=Sized, network_args=UserDict(layers=UserDict(sizes=UserList([2]))))
    assert setting(run, "network_args") == {"layers": {"sizes": [2]}}


@pytest.mark.parametrize("through", ["python", "the command"])
def test_the_callers_handler_hears_of_sigterm_once_the_run_is_saved(through, gnak, monkeypatch):
    heard, job = [], {**JOB, "steps": 5000, "out": "run"}
    agents.train(**job, callback=lambda now: True)
    paused_at = fact_of(Path("run"), "spent", "steps")
    monkeypatch.setattr("agents.training.monitor.Monitor.update", lambda *_: signal.raise_signal(signal.SIGTERM))
    before = signal.signal(signal.SIGTERM, lambda number, frame: heard.append(fact_of(Path("run"), "spent", "steps")))
    try:
        if through == "python":
            with pytest.raises(KeyboardInterrupt):
                agents.train(**job)
        else:
            assert gnak("train", "--resume", "--out", "run")[0] == 143
    finally:
        signal.signal(signal.SIGTERM, before)
    assert heard == [fact_of(Path("run"), "spent", "steps")] != [paused_at]


def test_the_command_to_go_on_is_quoted_for_windows(monkeypatch):
    agents.train(**QUICK, rules=RULES, network=Net, out="my run")
    with monkeypatch.context() as patch, pytest.raises(ValueError, match='--resume --out "my run" --network'):
        patch.setattr("agents.console.shell.sys", type("Windows", (), {"platform": "win32"}))
        agents.train(resume=True, out="my run")
