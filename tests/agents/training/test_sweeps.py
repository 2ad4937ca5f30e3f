"""Callbacks, snapshots, jobs that are queued again, players that are objects, and curves at fixed steps."""

import csv
import itertools
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agents
from agents.training import run_folder
from agents.training.monitor import curve_marks
from agents.training.settings import Settings
from gnak_env import Rules
from tests.support import DATA, ROOT, random_play

SMALL = {"rules": Rules(pawns=1, track_length=48, max_rounds=4), "games": 4, "curve_games": 2, "threads": 1}
TD = {**SMALL, "hidden": [4], "features": ["board"], "steps": 1500}
LEARNERS = {
    "td": TD,
    "ppo": {**TD, "algo": "ppo", "rollout_steps": 16, "steps": 500, "team": "blanc"},
    "rollouts": {**SMALL, "architecture": "dense", "network_args": {"width": 8, "blocks": 1}, "steps": 700},
}


@pytest.fixture(autouse=True)
def quick_and_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agents.training.monitor.draw_run", lambda curve: b"")


def first_legal(observations, masks):
    return masks.argmax(1)


class Counting:
    """Its choice depends on how many it has made in the game."""

    def __init__(self, stride=1):
        self.stride = stride

    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def act_with_memory(self, observations, masks, events, memory):
        places = memory % masks.sum(1)
        return (masks.cumsum(1) > places[:, None]).argmax(1), memory + self.stride


def log_of(run, *columns):
    rows = csv.DictReader(Path(run, "log.csv").read_text().splitlines())
    return [tuple(float(row[column]) for column in columns) for row in rows]


def outcome(run):
    files = [Path(run, "weights.safetensors"), *Path(run).glob("snapshots/*")]
    return {path.name: path.read_bytes() for path in files}, log_of(run, "steps", "learned_steps", "win_rate")


def contents(run):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path(run).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("learner", "players"),
    [
        ("td", {}),
        ("ppo", {"pool_share": 0.5}),
        ("ppo", {"opponent": [Counting(), "greedy"], "partner": first_legal}),
        ("rollouts", {"opponent": Counting(), "partner": agents.load_policy("random")}),
    ],
)
def test_a_run_that_pauses_after_every_iteration_ends_as_one_that_never_did(learner, players):
    job, seen = {**LEARNERS[learner], **players, "snapshots": 200, "resume": "auto"}, []
    whole = agents.train(out="whole", **job)
    while not seen or seen[-1].share < 1:
        agents.train(out="paused", callback=lambda now: seen.append(now) or np.True_, **job)
        assert json.loads(Path("paused/settings.json").read_text())["spent"]["steps"] == seen[-1].steps
    assert len(seen) >= 3
    assert outcome("paused") == outcome(whole)
    ends = [0, *(now.steps for now in seen)]
    due = {*(now for before, now in itertools.pairwise(ends) if now // 200 > before // 200), ends[-1]}
    assert {int(path.stem) for path in Path("paused/snapshots").iterdir()} == due
    points = [(point["steps"], point["win_rate"]) for now in seen for point in now.points]
    assert points == log_of(whole, "steps", "win_rate")[1:]
    assert seen[-1].win_rate == points[-1][1]
    np.testing.assert_equal(seen[-1].policy.weights, agents.load_policy(whole).weights)


def test_only_true_pauses_and_an_exception_leaves_the_run_saved():
    def drop(now):
        if now.share > 0.3:
            raise KeyError(now.steps)
        return 12

    with pytest.raises(KeyError) as caught:
        agents.train(out="run", callback=drop, **TD)
    assert run_folder.load(Path("run")).counters["steps"] == caught.value.args[0]


def test_a_job_that_is_killed_before_any_of_its_writes_ends_as_one_that_was_not(monkeypatch):
    """Each folder is a copy of what a kill at that moment would leave."""
    job, moments, replace = {**TD, "steps": 600, "snapshots": 300, "resume": "auto"}, [], Path.replace

    def copy_and_replace(partial, target):
        moments.append(shutil.copytree("whole", f"killed-{len(moments)}"))
        return replace(partial, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_and_replace)
        agents.train(out="whole", **job)
    assert len(moments) > 12
    assert len(outcome("whole")[0]) == 3
    for killed in moments:
        assert outcome(agents.train(out=killed, **job)) == outcome("whole")
        assert not list(Path(killed).rglob("*.partial"))


def test_a_signal_in_the_last_match_loses_neither_its_point_nor_the_snapshot(monkeypatch):
    job, matches = {**TD, "steps": 1, "snapshots": 1, "resume": "auto"}, [agents.play_match]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def only_once(*arguments, **options):
            if not matches:
                raise KeyboardInterrupt
            return matches.pop()(*arguments, **options)

        patch.setattr("agents.training.monitor.play_match", only_once)
        agents.train(out="run", **job)
    assert outcome(agents.train(out="run", **job)) == outcome(agents.train(out="whole", **job))


def test_a_finished_job_is_left_alone_and_another_job_is_refused(gnak, refusal):
    job = ["train", "--resume", "auto", "--out", "run", "--set", "hidden=[4]", "--rules", "max_rounds=1"]
    job += ["--curve-games", 2, "--steps", 50]
    assert gnak(*job, "--seed", 3, "--algo", "td")[:2] == (0, "run\n")
    before = contents("run")
    assert gnak(*job, "--seed", 3, "--threads", 1) == (0, "run\n", "run has spent its budget already.\n")
    assert "started with seed = 3, and cannot resume with 4" in refusal(*job, "--seed", 4)
    assert "seed = 3, which this job leaves out" in refusal(*job)
    assert "can only raise" in refusal(*job, "--seed", 3, "--steps", 40)
    assert "needs --out" in refusal("train", "--resume", "auto")
    assert "goes after --out" in refusal("train", "--resume", "run")
    assert contents("run") == before
    assert gnak(*job, "--seed", 3, "--steps", 500, "--snapshots", 250)[0] == 0
    assert gnak("evaluate", min(Path("run/snapshots").iterdir()), "run", "--games", 2)[0] == 0

    Path("notes").mkdir()
    Path("notes/mine.txt").touch()
    assert "never overwritten" in refusal("train", "--resume", "auto", "--out", "notes")


def test_an_old_run_goes_on_with_snapshots_of_only_what_is_new():
    spent = run_folder.load(shutil.copytree(DATA / "run-v1", Path("run"))).counters["steps"]
    agents.train(out="run", resume="auto", steps=spent + 1, snapshots=1, curve_games=2)
    assert [int(path.stem) for path in Path("run/snapshots").iterdir()] == [log_of("run", "learned_steps")[-1][0]]


def test_an_object_must_be_passed_again_and_play_as_it_did():
    def greedy(observations, masks):
        return masks.argmax(1)

    agents.train(out="run", opponent=greedy, partner=Counting(), callback=lambda now: True, **TD)
    before = contents("run")
    for players, cause in [
        ({}, "the opponent <greedy> is an object"),
        ({"opponent": "greedy", "partner": Counting()}, "started with opponent = <greedy>"),
        ({"opponent": greedy, "partner": Counting(2)}, "the partner <Counting> has changed"),
        ({"opponent": Counting}, "opponent must be a function"),
    ]:
        with pytest.raises(ValueError, match=cause):
            agents.train(out="run", resume=True, **players)
    assert contents("run") == before


class Straying:
    """Takes the first legal action, except at these of its decisions."""

    def __init__(self, *decisions):
        self.decisions = decisions

    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def act_with_memory(self, observations, masks, events, memory):
        last = masks.shape[1] - 1 - masks[:, ::-1].argmax(1)
        return np.where(np.isin(memory, self.decisions), last, masks.argmax(1)), memory + 1


def test_a_small_change_to_an_object_is_refused_but_not_its_random_draws():
    def noisy(observations, masks):
        return (masks * (1 + np.random.default_rng().random(masks.shape))).argmax(1)

    job = {**TD, "steps": 1, "out": "run", "resume": "auto", "partner": noisy}
    agents.train(opponent=Straying(), **job)
    agents.train(opponent=Straying(), **job)
    with pytest.raises(ValueError, match="<Straying> has changed"):
        agents.train(opponent=Straying(0), **job)


def test_two_objects_of_one_name_have_a_curve_each():
    run = agents.train(curve_opponents=[Counting(1), Counting(2)], **TD | {"steps": 1})
    curve = run_folder.load(run).curve
    assert [point["opponent"] for point in curve] == ["<Counting>", "<Counting (2)>"] * 2


def test_an_object_trains_as_its_name_does_and_no_copy_of_it_holds_two_seats():
    seats = {}

    class Spy:
        def act(self, game):
            seats.setdefault(self, set()).add(game.to_move)
            return game.legal_actions()[0]

    spy = Spy()
    runs = [
        agents.train(out=f"run-{number}", opponent=opponent, **TD | {"steps": 100})
        for number, opponent in enumerate(["greedy", agents.load_policy("greedy"), spy])
    ]
    assert outcome(runs[0]) == outcome(runs[1]) != outcome(runs[2])
    assert spy not in seats
    assert {len(each) for each in seats.values()} == {1}


def late_positions(seed):
    return [game.to_position() for game in random_play(seed, SMALL["rules"]) if game.to_move][-30:]


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_game_begins_at_a_start_and_resumes_only_from_the_same_starts(learner, monkeypatch):
    positions, rounds = late_positions(0), []
    (file := Path("starts.json").absolute()).write_text(json.dumps(positions))

    class Watching:
        is_stateless = True

        def act(self, game):
            rounds.append(game.to_position()["round"])
            return game.legal_actions()[0]

    job = LEARNERS[learner] | {"opponent": Watching(), "steps": 250, "resume": "auto"}
    job |= {"rollout_steps": 8}
    whole = agents.train(
        out="whole", starts=positions, callback=lambda now: rounds.clear() if now.share < 0.3 else None, **job
    )
    assert min(rounds) >= positions[0]["round"] > 1
    paused = agents.train(out="paused", starts="starts.json", callback=lambda now: now.share > 0.4, **job).absolute()
    expected = outcome(whole)
    assert outcome(paused) != expected

    monkeypatch.chdir("whole")
    file.write_text(json.dumps(positions[1:]))
    with pytest.raises(ValueError, match=r"starts\.json have changed"):
        agents.train(out=paused, starts="starts.json", **job)
    file.write_text(json.dumps(positions, indent=1))
    assert outcome(agents.train(out=paused, resume=True, opponent=Watching())) == expected
    with pytest.raises(ValueError, match=r"pass them to agents\.train again"):
        agents.train(out=".", resume=True, opponent=Watching())


def test_starts_that_leave_no_choice_are_refused_and_do_not_hang():
    with pytest.raises(ValueError, match="before the network has any choice"):
        agents.train(starts=late_positions(0)[-1:], **TD)
    with pytest.raises(ValueError, match=r"starts\[0\]"):
        agents.train(starts=[{"to_move": "vert"}], out="run", **TD)
    assert not Path("run").exists()


def test_the_curve_has_the_same_steps_for_every_seed_and_does_not_change_the_weights():
    plain, other = (agents.train(seed=seed, **TD) for seed in (0, 1))
    assert log_of(plain, "steps") == log_of(other, "steps") == [(steps,) for steps in range(0, 1501, 150)]
    assert log_of(plain, "learned_steps") != log_of(other, "learned_steps")
    spaced = agents.train(**TD | {"curve_steps": 700, "curve_games": 6})
    assert log_of(spaced, "steps", "games") == [(0, 6), (700, 6), (1400, 6), (1500, 6)]
    assert outcome(spaced)[0] == outcome(plain)[0]


def test_a_comparison_credits_a_run_with_no_result_before_it_was_reached(monkeypatch):
    rates = iter([0.0, 1.0])
    with monkeypatch.context() as patch:
        patch.setattr("agents.evaluation.match.MatchResult.win_rate", property(lambda match: next(rates)))
        run = agents.train(**TD | {"steps": 10})  # one iteration passes every mark
    (learned,) = log_of(run, "learned_steps")[-1]
    curve = agents.compare({"run": run}, "random", games=2)["groups"][0]["curve"]
    assert [point["mean"] for point in curve] == pytest.approx(np.arange(11) / learned)


@given(st.integers(1, 5000), st.integers(3, 900), st.lists(st.integers(0, 2000), max_size=20))
def test_the_marks_do_not_depend_on_where_iterations_end(budget, spacing, sizes):
    settings, ends = Settings.from_dict({"steps": budget, "curve_steps": spacing}), np.cumsum([0, *sizes, budget])
    marks = [mark for number in range(1, len(ends)) for mark in curve_marks(settings, *ends[number - 1 : number + 1])]
    assert marks == [*range(spacing, budget, spacing), budget]


def test_the_optuna_example_prunes():
    import optuna

    objective = runpy.run_path(str(ROOT / "examples/optuna_sweep.py"))["objective"]
    objective.__globals__["STEPS"] = 10_000
    study = optuna.create_study(direction="maximize", pruner=optuna.pruners.ThresholdPruner(lower=1))
    study.optimize(objective, n_trials=1)
    (trial,) = study.trials
    assert (trial.state.name, min(trial.intermediate_values)) == ("PRUNED", 1000)


def test_a_stored_pause_goes_on_in_its_games_with_its_object_and_its_starts():
    run = shutil.copytree(DATA / "run-paused", Path("run"))
    before = run_folder.load(run)
    agents.train(out=run, opponent=Counting(), starts=late_positions(0), resume=True, callback=lambda now: True)
    after = run_folder.load(run)
    assert after.counters["steps"] == 2 * before.counters["steps"]
    assert {*after.state["games0/seeds"]} & {*before.state["games0/seeds"]}
    assert after.origin["opponent_0_choices"] == before.origin["opponent_0_choices"] != []
