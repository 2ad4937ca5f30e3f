"""What was released goes on working. A file of tests/data/release is written once, and never made again."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from agents import load_policy
from agents.cli import main
from agents.loading.names import BUILT_IN
from agents.policies.partners import STYLES
from agents.training import run_folder
from gnak_env import TeamEnv, env, read_records
from tests.pin import PINS, decisions, totals
from tests.support import DATA

ROUNDING = 1e-5


def pinned(name):
    return json.loads((PINS / f"{name.replace(':', '-')}.json").read_text())


def assert_plays_as_pinned(policy, choices):
    played = dict(decisions(policy))
    assert list(played) == list(choices)
    for line, (observations, masks, seeds) in played.items():
        actions, expected = policy.act_batch(observations, masks, seeds), np.array(choices[line])
        for row in np.flatnonzero(actions != expected):
            assert policy.files, f"game {line}, decision {row}: only a network rounds"
            ratings = policy.rate_batch(observations[row : row + 1], seeds[row : row + 1])[0]
            assert ratings[actions[row]] == pytest.approx(ratings[expected[row]], abs=ROUNDING)
        assert np.mean(actions != expected) < 0.01


@pytest.mark.parametrize("name", [*BUILT_IN, *STYLES, "search:4"])
def test_a_built_in_name_never_changes_how_it_plays(name):
    on_other_boards = pinned("partners-on-other-boards").get(name, {})
    assert_plays_as_pinned(load_policy(name, seed=3), pinned(name)["choices"] | on_other_boards)
    if "totals" in pinned(name):
        assert totals(name) == pinned(name)["totals"]


@pytest.mark.parametrize("run", ["run-td", "run-ppo"])
def test_a_released_run_plays_as_it_did_and_resumes(run, tmp_path):
    assert_plays_as_pinned(load_policy(PINS / run), pinned(run)["choices"])
    shutil.copytree(PINS / run, tmp_path / run)
    main(["train", "--resume", "--out", str(tmp_path / run), "--steps", "15000"])
    assert json.loads(Path(tmp_path, run, "settings.json").read_text())["spent"]["steps"] >= 15_000
    before, after = (load_policy(folder / run).weights["sparse"] for folder in (PINS, tmp_path))
    assert 0 < np.abs(after - before).max() < 0.1


def test_a_released_pickle_of_a_game_plays_on_to_the_same_end():
    game, record = pickle.loads((PINS / "game.pickle").read_bytes()), next(read_records(PINS / "games.jsonl"))
    assert game.to_position() == record.game_after(150).to_position()
    for action in record.actions[150:]:
        game.step(action)
    assert game.winner == record.result


@pytest.mark.parametrize(
    ("name", "make"), [("team-env", lambda: TeamEnv(opponent=load_policy("greedy"))), ("aec-env", env)]
)
def test_a_released_pickle_of_an_environment_plays_on(name, make):
    def play(table, steps):
        for _ in range(steps):
            table.step(table.game.legal_actions()[0])
        return table.game.to_position()

    stored, fresh = pickle.loads((PINS / f"{name}.pickle").read_bytes()), make()
    fresh.reset(seed=5)
    assert play(stored, 20) == play(fresh, 50)


SECOND = DATA / "99a58c6"


@pytest.mark.parametrize("name", ["game", "aec-env", "team-env", "team-env-alone", "team-env-new"])
@pytest.mark.parametrize("is_pickled_again", [False, True])
def test_a_pickle_plays_on_as_it_did_in_the_release_that_made_it(name, is_pickled_again):
    stored = pickle.loads((SECOND / f"{name}.pickle").read_bytes())
    stored = pickle.loads(pickle.dumps(stored)) if is_pickled_again else stored
    for episode, expected in enumerate(json.loads((SECOND / "played-on.json").read_text())[name]):
        if episode or name == "team-env-new":
            stored.reset(seed=None if episode else 5)
        game = stored if name == "game" else stored.game
        for _ in range(20):
            stored.step(game.legal_actions()[-1])
        assert {
            "seed": game.seed,
            "pawns": game.to_position()["pawns"],
            "events": len(game.history("rose")),
        } == expected


@pytest.mark.parametrize("run", ["run-td", "run-ppo", "run-td-with-players"])
def test_each_kind_of_run_resumes(run, tmp_path):
    shutil.copytree(SECOND / run, tmp_path / run)
    main(["train", "--resume", "--out", str(tmp_path / run), "--steps", "5000"])
    before, after = (run_folder.load(folder / run) for folder in (SECOND, tmp_path))
    assert after.curve[: len(before.curve)] == before.curve
    assert after.state["optimizer/sparse/step"] > before.state["optimizer/sparse/step"]
    assert 0.5 < np.corrcoef(before.weights["sparse"].ravel(), after.weights["sparse"].ravel())[0, 1] < 1
