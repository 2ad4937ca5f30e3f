"""Entering a user's policy by name, and the commands as functions."""

import hashlib
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import agents
from agents import load_policy, play_match
from gnak_env import Game, GameBatch, Rules, read_records
from tests.support import DATA, ROOT, python

SHORT = ["--games", 4, "--rules", "max_rounds=1"]
FIRST, LAST = "masks.argmax(axis=1)", "126 - masks[:, ::-1].argmax(axis=1)"


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("helper", "code"),
    [
        ("model.py", "from model import act"),
        ("nets/model.py", "from nets.model import act"),
        ("model.py", "def act(*views):\n    import model\n    return model.act(*views)"),
        ("model.py", "import importlib\nact = importlib.import_module('model').act"),
    ],
)
def test_each_policy_gets_the_modules_beside_it(gnak, helper, code):
    for folder, choice in (("a", FIRST), ("b", LAST)):
        write({f"{folder}/mine.py": code, f"{folder}/{helper}": f"def act(observations, masks):\n    return {choice}"})
    assert gnak("evaluate", "a/mine.py:act", "b/mine.py:act", *SHORT, "--record", "games.jsonl")[0] == 0
    record = next(read_records("games.jsonl"))
    for move, action in enumerate(record.actions):
        game = record.game_after(move)
        assert action == game.legal_actions()[0 if record.players[game.to_move][0] == "a" else -1]
    assert not {"model", "nets"} & set(sys.modules)


def test_an_argument_goes_to_the_function_and_its_hash_to_the_results(gnak):
    code = f"def load(path):\n    assert open(path).read() == 'weights'\n    return lambda observations, masks: {FIRST}"
    write({"mine.py": code, "a+b/mo:del@1.pt": "weights"})
    _, out, error = gnak(
        "evaluate", "mine.py:load@a+b/mo:del@1.pt+greedy", "random", *SHORT, "--json", "--csv", "g.csv"
    )
    hashes = [load_policy("mine.py:load@a+b/mo:del@1.pt").sha256, hashlib.sha256(b"weights").hexdigest()]
    assert [json.loads(out)["policies"][0][key] for key in ("sha256", "argument_sha256")] == hashes, error
    assert " ".join(hashes) in Path("g.csv").read_text()


def test_every_seat_plays_the_file_as_it_was_loaded(gnak):
    write(
        {"mine.py": "def load(path):\n    code = open(path).read()\n    return lambda _, masks: eval(code)", "m": FIRST}
    )
    policy = load_policy("mine.py:load@m")
    write({"m": LAST})
    assert policy.act(Game()) == Game().legal_actions()[0]


@pytest.mark.parametrize("state", ["", "import threading\nLOCK = threading.Lock()"], ids=["by value", "loaded again"])
def test_a_loaded_policy_unpickles_in_a_fresh_process(gnak, state):
    act = f"def act(observations, masks):\n    {'LOCK' if state else ''}\n    return model.act(masks)"
    write({"a/mine.py": f"import model\n{state}\n{act}", "a/model.py": f"def act(masks):\n    return {LAST}"})
    policy = load_policy("a/mine.py:act")
    policy.act(Game())
    check = "import pickle, sys, gnak_env; print(pickle.load(sys.stdin.buffer).act(gnak_env.Game()))"
    run = subprocess.run([sys.executable, "-c", check], input=pickle.dumps(policy), capture_output=True, cwd=ROOT)
    assert run.stdout == b"1\n", run.stderr


def test_a_copy_of_greedy_stays_stateless_and_plays_as_greedy(gnak):
    shutil.copy(ROOT / "agents/policies/greedy.py", "mine.py")
    policy = load_policy("mine.py:GreedyPolicy")
    assert policy.is_stateless
    assert play_match(policy, "greedy", 40, threads=2).variance_removed == 1


def test_an_object_with_only_act_batch_is_a_policy(gnak):
    write({"mine.py": f"class Mine:\n    def act_batch(self, observations, masks, seeds):\n        return {FIRST}"})
    batch = GameBatch(2)
    assert gnak("evaluate", "mine.py:Mine", "random", *SHORT)[0] == 0
    assert load_policy("mine.py:Mine")(batch.observations, batch.masks).tolist() == [0, 0]


def test_a_model_file_is_told_how_to_enter(refusal):
    Path("model.pt").write_bytes(b"PK")
    assert "mine.py:load@model.pt" in refusal("evaluate", "model.pt", "greedy")


def test_an_error_in_check_rules_is_one_line(refusal):
    write({"mine.py": "class Mine:\n    def act(self, game): ...\n    def check_rules(self, rules): {}[1]"})
    for command in (
        ["evaluate", "mine.py:Mine", "greedy"],
        ["train", "--opponent", "mine.py:Mine"],
        ["play", "--partner", "mine.py:Mine"],
    ):
        assert "check_rules of the policy mine.py:Mine raised KeyError" in refusal(*command)


def test_a_kernel_follows_an_edit_of_the_file_beside_it(gnak):
    helper = "from gnak_env.engine import kernel\n@kernel\ndef number():\n    return {}"
    write({"mine.py": "from helper import kernel, number\n@kernel\ndef f():\n    return number()\nprint(f())"})
    outputs = []
    for number in (1, 22):
        write({"helper.py": helper.format(number)})
        outputs.append(python("mine.py").stdout)
    assert outputs == ["1\n", "22\n"]


def test_the_functions_do_what_the_commands_do(gnak):
    run = agents.train(steps=500, out="runs/a", hidden=[8], games=8, rules=Rules(pawns=2))
    gnak("train", "--steps", 500, "--out", "runs/b", "--set", "hidden=[8]", "--set", "games=8", "--rules", "pawns=2")
    assert run == Path("runs/a")
    assert load_policy(run).sha256 == load_policy("runs/b").sha256
    returned = agents.evaluate("runs/a", "greedy", games=20, rules={"pawns": 2})
    printed = json.loads(gnak("evaluate", "runs/a", "greedy", "--games", 20, "--rules", "pawns=2", "--json")[1])
    for policy in (*returned["policies"], *printed["policies"]):
        del policy["seconds_per_decision"]
    assert returned == printed
    with pytest.raises(ValueError, match="did you mean 'steps'"):
        agents.train(step=1)


def test_a_record_of_a_policy_against_itself_warns_and_can_have_distinct_deals(gnak):
    command = "evaluate", "greedy", "greedy", *SHORT, "--record", "games.jsonl"
    assert "every game twice" in gnak(*command)[2]
    assert "twice" not in gnak(*command, "--distinct-deals", "--batch-size", 2)[2]
    assert len({record.seed for record in read_records("games.jsonl")}) == 4


NETWORK = """
import torch
open("ran", "a").close()

class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.layers = nn.Sequential(nn.LazyLinear(4), nn.BatchNorm1d(4), nn.Dropout(0.1), nn.Linear(4, 1))

    def forward(self, observations):
        return self.layers(observations / 72)
"""
TRAIN_OWN = ["train", "--network", "a/mine.py:Net", "--set", "games=6", "--rules", "max_rounds=2"]


def test_a_users_network_trains_and_resumes_exactly_but_runs_only_when_it_is_named(gnak, refusal, monkeypatch):
    write({"a/mine.py": NETWORK})
    for run, steps in (("whole", 3000), ("run", 1)):
        assert gnak(*TRAIN_OWN, "--steps", steps, "--out", run)[0] == 0
    assert Path("run/curve.png").exists()

    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    commands = ["train", "--resume", "--out", "../run", "--steps", 3000], ["evaluate", "../run", "greedy"]
    resume, evaluate = (refusal(*command).partition("gnak ")[2].split() for command in commands)
    assert "user's own" in refusal("evaluate", "search@../run", "greedy")
    assert not Path("ran").exists()
    assert gnak(*resume, "--steps", 3000)[0] == 0
    resumed, whole = (load_file(f"{run}/weights.safetensors") for run in ("../run", "../whole"))
    np.testing.assert_equal(resumed, whole)
    assert gnak(*evaluate, f"search:2@{evaluate[1]}", *SHORT)[0] == 0


def test_a_stored_run_of_a_users_network_plays_and_starts_another(gnak):
    example, run = ROOT / "examples/own_network.py", DATA / "run-module"
    policy = load_policy(f"{example}:Net@{run}")
    assert play_match(policy, "random", 20).win_rate == 1
    assert policy.rate_batch(GameBatch(2).observations).shape == (2, 127)
    assert gnak("train", "--network", f"{example}:Net", "--init", run, "--steps", 1, "--set", "games=2")[0] == 0


@pytest.mark.parametrize(
    ("code", "arguments", "cause"),
    [
        ("def Net(): ...", [], "subclass of torch.nn.Module"),
        (NETWORK.replace("(4, 1)", "(4, 2)"), [], "one logit for each"),
        (NETWORK.replace("LazyLinear(4)", "Linear(9, 4)"), [], "raised RuntimeError"),
        (NETWORK, ["--algo", "ppo"], "trained by td"),
        (NETWORK, ["--init", "champion"], "none of the weights"),
    ],
)
def test_a_network_that_cannot_be_trained_is_named(refusal, code, arguments, cause):
    write({"a/mine.py": code})
    assert cause in refusal(*TRAIN_OWN, *arguments)
    assert not Path("runs").exists()


def test_a_policy_tells_the_rules_of_the_users_runs_that_it_plays_with():
    run, net = DATA / "release/run-td", f"{ROOT}/examples/own_network.py:Net@{DATA}/run-module"
    counts = {"champion+search": 0, "partner-wary": 0, f"search:2@{run}+{run}": 2, f"search@{net}+greedy": 1}
    for name, count in counts.items():
        assert len(load_policy(name).trained_rules) == count
    assert load_policy(run).trained_rules == (Rules(idle_switch=True),)
