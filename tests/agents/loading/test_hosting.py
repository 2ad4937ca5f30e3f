"""A named policy is loaded once, in a process of its own, and its hash says what it came from."""

import gc
import gzip
import multiprocessing
import os
import pickle
import py_compile
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from agents import Search, load_policy, play_match
from agents.evaluation.failure import PolicyFailure
from agents.hosting import remote
from agents.loading.user_code import NamedCode
from gnak_env import Game, GameBatch, Rules, afterstates
from tests.agents.loading.test_entering import FIRST, LAST, write
from tests.support import DATA, ROOT, running_games

SHORT = Rules(max_rounds=1)
ACT = "def act(observations, masks):\n    return {}\n"
FROM_THE_REPOSITORY = "import sys, pathlib\nsys.path.insert(0, str(pathlib.Path(__file__).parents[1]))\n"
NOTES_ITS_PROCESS = "import os\nprint(os.getpid(), file=open('pids', 'a'))\n"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def choice(policy):
    """0 for the first legal action of a new game, and 1 for the last."""
    return policy.act(Game())


def noted_processes():
    return [int(pid) for pid in Path("pids").read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(is_so):
    deadline = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    "code",
    [
        "from model import act",
        "def act(*views):\n    from model import act\n    return act(*views)",
        "import importlib\nact = importlib.import_module('mod' + 'el').act",
    ],
)
def test_two_repositories_each_play_their_own_model_under_their_own_hash(code):
    for name, move in (("v1", FIRST), ("v2", LAST)):
        write({f"{name}/scripts/enter.py": FROM_THE_REPOSITORY + code, f"{name}/model.py": ACT.format(move)})
    shutil.copytree("v1", "moved")
    path, policies = sys.path.copy(), [load_policy(f"{name}/scripts/enter.py:act") for name in ("v1", "v2", "moved")]
    hashes = [policy.sha256 for policy in policies]
    assert [choice(policy) for policy in policies] == [0, 1, 0]
    assert [policy.sha256 for policy in policies] == hashes
    assert hashes[2] == hashes[0] != hashes[1]
    assert Path("v2/model.py").absolute() in policies[1].files
    assert (sys.path, "model" in sys.modules) == (path, False)


def test_the_hash_follows_the_name_the_argument_and_the_data():
    code = f"DATA = open('data.txt').read()\n{ACT.format(FIRST)}other = act\ndef load(argument):\n    return act"
    write({"mine.py": code, "data.txt": "1", "a/deep/x": "1", "b/deep/x": "2", "c/deep/y": "1", "d/deep/x": "1"})
    names = ["act", "other", "load@1", "load@2", "load@a", "load@b", "load@c"]
    hashes = [load_policy(f"mine.py:{name}").sha256 for name in names]
    assert (policy := load_policy("mine.py:load@d")).sha256 == hashes[4]
    assert policy.argument_sha256
    write({"data.txt": "2"})
    assert len({*hashes, load_policy("mine.py:act").sha256}) == len(names) + 1


def test_an_edit_in_the_same_second_plays_but_never_reaches_a_loaded_policy():
    late = "def late(*views):\n    import helper\n    return helper.act(*views)"
    write({"early.py": "from helper import act", "late.py": late, "helper.py": ACT.format(FIRST.ljust(len(LAST)))})
    stamp, cached = os.stat("helper.py"), py_compile.compile("helper.py")
    early, late = load_policy("early.py:act"), load_policy("late.py:late")
    write({"helper.py": ACT.format(LAST)})
    os.utime("helper.py", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert Path(cached).exists()
    assert [choice(early), choice(load_policy("early.py:act"))] == [0, 1]
    with pytest.raises(ValueError, match=r"helper\.py has changed since the policy was loaded"):
        choice(late)


def test_every_seat_plays_the_checkpoint_that_was_newest_at_loading():
    code = "import glob\nMOVE = open(max(glob.glob('*.move'))).read()\nact = lambda _, masks: eval(MOVE)"
    write({"mine.py": code, "1.move": FIRST})
    policy = load_policy("mine.py:act")
    write({"2.move": LAST})
    assert choice(policy) == 0


@pytest.mark.parametrize("folder", ["my-packages", ".hidden", "DLLs", "torchinductor_runs", "x.egg-info/mine"])
def test_the_hash_does_not_depend_on_the_folders_name(folder, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    code = "import pathlib\nfrom helper import act\npathlib.Path(__file__).with_name('data').read_text()"
    for each in (folder, "plain"):
        write({f"{each}/mine.py": code, f"{each}/helper.py": ACT.format(FIRST), f"{each}/data": "1"})
    policy = load_policy(f"{folder}/mine.py:act")
    assert policy.sha256 == load_policy("plain/mine.py:act").sha256
    assert {path.name for path in policy.files} == {"mine.py", "helper.py", "data"}


def test_the_hash_leaves_out_our_own_code():
    write({"mine.py": "import agents, gnak_cli.flags\n" + ACT.format(FIRST)})
    assert [path.name for path in load_policy("mine.py:act").files] == ["mine.py"]


LOADED_ONCE = """
import os, numpy as np
from safetensors.numpy import load_file
log = open("log", "w")
log.write(f"loaded {os.getpid()}\\n")

class Mine:
    def __init__(self):
        self.weights = os.environ["STYLE"], load_file("w.safetensors")["w"].item(), np.random.random()

    def __call__(self, observations, masks):
        log.write(f"{os.getpid()} {id(self)} {self.weights}\\n")
        return masks.argmax(axis=1)

one = Mine()
"""


@pytest.mark.parametrize(("name", "instances"), [("one", 1), ("Mine", 4)])
def test_what_was_loaded_is_what_plays_at_every_seat(name, instances, monkeypatch):
    def set_up(style):
        monkeypatch.setenv("STYLE", str(style))
        save_file({"w": np.array([style])}, "w.safetensors")

    write({"mine.py": LOADED_ONCE})
    set_up(1)
    policy = load_policy(f"mine.py:{name}")
    set_up(2)
    for _ in range(2):
        play_match(policy, "random", 2, rules=SHORT)
    del policy
    loaded, *calls = Path("log").read_text().splitlines()
    pids, selves, weights = (set(column) for column in zip(*(call.split(" ", 2) for call in calls), strict=True))
    assert (len(selves), len(weights), pids) == (instances, 1, {loaded.split()[1]})
    assert weights.pop().startswith("('1', 1, ")
    assert not is_running(pids.pop())


def test_a_policy_that_cannot_be_pickled_is_loaded_again_only_from_the_same_files():
    code = f"import threading, helper\nLOCK = threading.Lock()\n{ACT.format(f'LOCK and {LAST}')}"
    write({"mine.py": code, "helper.py": ""})
    pickled = pickle.dumps(policy := load_policy("mine.py:act"))
    write({"helper.py": "EDITED = True"})
    assert choice(policy) == 1
    with pytest.raises(ValueError, match=r"mine\.py:act has to be loaded again, and .*helper\.py has changed"):
        choice(pickle.loads(pickled))


@pytest.mark.parametrize("file", ["mine.py", "random.py", "agents.py", "my.policy.py"])
def test_a_spawn_pool_works_whatever_the_file_is_called(file):
    code = """
import multiprocessing
def work(mask):
    return int(mask.nonzero()[0][-1])
class Pooled:
    def act(self, game):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            return pool.apply_async(work, [game.action_mask()]).get(100)
"""
    write({f"own/{file}": code})
    assert choice(load_policy(f"own/{file}:Pooled")) == 1


@pytest.mark.parametrize("name", ["act", "Agent"])
def test_a_call_that_hangs_does_not_block_the_next_game(name):
    code = """
import os, time
def act(observations, masks):
    while os.path.exists("hang") and not os.path.exists("hanging"):
        open("hanging", "w").close()
        while os.path.exists("hang"):
            time.sleep(0.01)
    return masks.argmax(axis=1)
class Agent:
    def act(self, game):
        return act(None, game.action_mask()[None])[0]
"""
    write({"mine.py": code, "hang": ""})
    policy = load_policy(f"mine.py:{name}")
    with ThreadPoolExecutor(2) as pool:
        try:
            hung = pool.submit(choice, policy)
            wait_until(Path("hanging").exists)
            assert pool.submit(play_match, policy, "random", 2, rules=SHORT).result(120).games == 2
            assert not hung.done()
        finally:
            Path("hang").unlink()


def test_many_threads_take_turns_in_a_batch_policy_and_connect_one_at_a_time(monkeypatch):
    code = f"""
import threading, time
inside = threading.Lock()
def act(observations, masks):
    assert inside.acquire(blocking=False)
    time.sleep(0.001)
    inside.release()
    return {LAST}
class Stateless:
    is_stateless, together = True, threading.Barrier(24)
    def __call__(self, observations, masks):
        self.together.wait(120)
        return {LAST}
"""
    connect, queue = remote.Client, threading.Lock()

    def as_on_macos(*arguments):
        if not queue.acquire(blocking=False):
            raise ConnectionRefusedError
        connection = connect(*arguments)
        queue.release()
        return connection

    write({"mine.py": code})
    monkeypatch.setattr(remote, "Client", as_on_macos)
    with ThreadPoolExecutor(24) as pool:
        for name in ("act", "Stateless"):
            policy = load_policy(f"mine.py:{name}")
            assert list(pool.map(choice, [policy, policy.for_new_match()] * 12)) == [1] * 24


def test_a_plain_function_loads_no_engine_and_jax_would_take_no_memory_in_advance():
    checks = "'numba' not in sys.modules and os.environ['XLA_PYTHON_CLIENT_PREALLOCATE'] == 'false'"
    write({"mine.py": "import os, sys\n" + ACT.format(f"{checks} and {FIRST}")})
    assert play_match("mine.py:act", "random", 2, rules=SHORT).games == 2


def test_a_policy_calls_another_from_a_thread_pool():
    outer = """
from concurrent.futures import ThreadPoolExecutor
from agents import load_policy
inner, pool = load_policy("inner.py:act"), ThreadPoolExecutor(2)
def act(*views):
    return pool.submit(inner, *views).result()
"""
    write({"outer.py": outer, "inner.py": ACT.format(LAST)})
    policy, batch = load_policy("outer.py:act"), GameBatch(2)
    assert policy(batch.observations, batch.masks).tolist() == [1, 1]
    assert Path("inner.py").absolute() in policy.files


@pytest.mark.parametrize(("harm", "cause"), [("os._exit(3)", "exit code 3"), ("os.kill(os.getpid(), 9)", "signal 9")])
def test_a_crash_names_the_policy_and_its_position(harm, cause):
    write(
        {
            "mine.py": "import os\n" + ACT.format(f"{harm} if masks[:, 15].any() else {FIRST}"),
            "bad.py": f"import os\n{harm}",
        }
    )
    with pytest.raises(PolicyFailure, match=rf"the policy mine\.py:act .*{cause}") as failure:
        play_match("mine.py:act", "random", 4, rules=SHORT)
    assert 15 in Game.from_position(failure.value.position).legal_actions()
    with pytest.raises(ValueError, match=rf"cannot load bad\.py:act: .*{cause}"):
        load_policy("bad.py:act")


def test_prints_input_warnings_and_errors_reach_the_program(capsys, monkeypatch):
    code = """
import sys, warnings
class Odd(KeyError):
    def __init__(self, one, two):
        super().__init__(one + two)
class Mine:
    def act(self, game):
        print("é", file=sys.stderr)
        warnings.warn("careful", RuntimeWarning)
        return int(input("move? "))
    def rate(self, game):
        raise Odd(1, 2)
    def check_rules(self, rules):
        raise ValueError("too short")
"""
    write({"mine.py": code})
    policy = load_policy("mine.py:Mine")
    monkeypatch.setattr("builtins.input", lambda: "1")
    with pytest.warns(RuntimeWarning, match="careful"):
        assert choice(policy) == 1
    assert capsys.readouterr() == ("move? ", "é\n")
    with pytest.raises(KeyError, match=r'(?s)^3\n.*mine\.py", line 12, in rate') as error:
        policy.rate(Game())
    assert type(error.value).__name__ == "Odd"
    with pytest.raises(ValueError, match=r"^the policy mine\.py:Mine refuses these rules: too short"):
        play_match(("greedy", policy), "random")


def test_each_generator_is_seeded_from_the_programs_however_torch_is_reached():
    import torch

    draws = "import numpy, random\nfrom model import draw\n"
    draws += "print(random.random(), numpy.random.random(), draw(), file=open('draws', 'a'))\n"
    write({"mine.py": draws + ACT.format(FIRST), "model.py": "draw = lambda: __import__('to' + 'rch').rand(1).item()"})
    for seeds in ((1, 1, 1), (1, 2, 1), (2, 1, 2)):
        for seed, each in zip((random.seed, np.random.seed, torch.manual_seed), seeds, strict=True):
            seed(each)
        load_policy("mine.py:act")
    first, *others = np.loadtxt("draws")
    assert (others == first).tolist() == [[True, False, True], [False, True, False]]


def test_a_files_own_seed_decides_the_weights_of_its_class():
    code = "import numpy as np\nnp.random.seed(7)\nclass Mine:\n    def __init__(self):\n"
    code += "        print(np.random.random(), file=open('draws', 'a'))\n    def __call__(self, views, masks): ..."
    write({"mine.py": code})
    load_policy("mine.py:Mine")
    assert np.loadtxt("draws").tolist() == [np.random.RandomState(7).random()] * 4


def test_a_pickle_and_a_fork_play_what_was_loaded_and_keep_its_log():
    code = """
import numpy as np, config
WEIGHT, log = np.random.default_rng().random(), open("log", "w", buffering=1)
def load(level):
    config.LEVEL = level
    def act(observations, masks):
        from config import LEVEL
        print(WEIGHT, LEVEL, file=log)
        return masks.argmax(axis=1)
    return act
"""
    write({"mine.py": code, "config.py": "LEVEL = 0"})
    choice(policy := load_policy("mine.py:load@3"))
    fork = multiprocessing.get_context("fork").Process(target=choice, args=[policy])
    fork.start()
    fork.join()
    choice(pickle.loads(pickle.dumps(policy)))
    lines = Path("log").read_text().splitlines()
    assert (len(lines), len(set(lines)), lines[0][-2:]) == (3, 1, " 3")


def test_a_process_that_has_died_between_calls_is_reported_and_a_compressed_log_ends_whole():
    log = "import gzip\nlog = gzip.open('log.gz', 'wt')\nlog.write('x')\n"
    write({"mine.py": NOTES_ITS_PROCESS + log + ACT.format(FIRST)})
    policy = load_policy("mine.py:act")
    os.kill(*noted_processes(), signal.SIGKILL)
    with pytest.raises(ValueError, match="signal 9"):
        choice(policy)
    assert choice(policy) == 0
    del policy
    gc.collect()
    assert gzip.decompress(Path("log.gz").read_bytes()) == b"x"


def test_a_named_value_rates_and_searches_as_it_does_in_the_program():
    code = "import agents\npolicy = agents.AfterstatePolicy(lambda views: views[:, :4].sum(axis=1) / 400)"
    write({"mine.py": code})
    exec(code, here := {})
    named, local, game = load_policy("mine.py:policy"), here["policy"], running_games(1, SHORT)[30]
    views = game.observe(game.to_move)[None]
    np.testing.assert_equal(named.rate_batch(views), local.rate_batch(views))
    assert named.value(after := afterstates(views).observations).tolist() == local.value(after).tolist()
    searches = Search(named, 2), load_policy("search:2@mine.py:policy")
    assert searches[0].sha256 == searches[1].sha256 != named.sha256
    ratings = Search(local, 2).rate_batch(views, [5])
    for search in (*searches, pickle.loads(pickle.dumps(searches[0]))):
        np.testing.assert_equal(search.rate_batch(views, [5]), ratings)


def test_a_stored_environment_with_a_named_opponent_plays_on():
    """Its opponent, whose file is gone, takes the legal action that its count of its own decisions points to."""
    env = pickle.loads((DATA / "release/named-env.pickle").read_bytes())
    for _ in range(30):
        env.step(env.game.legal_actions()[0])
    game, counts = Game(env.game.seed), Counter()
    for action in env.game._actions:
        counts[game.to_move] += game.to_move in ("blanc", "gris")
        assert action == game.legal_actions()[counts[game.to_move] % len(game.legal_actions())]
        game.step(action)
    assert choice(pickle.loads(pickle.dumps(env.opponent.for_new_match()))) == 1


# It has no guard for __main__. A fork of it plays. Then its policy hangs twice, the second time holding the GIL.
PROGRAM = """
import os, signal, agents, gnak_env
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell starts a background job with it ignored
policy = agents.load_policy("mine.py:Mine")
if not (fork := os.fork()):
    os._exit(10 + policy.act(gnak_env.Game()))
print(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]), flush=True)
for seed in range(2):
    try:
        policy.rate(gnak_env.Game(seed))
    except KeyboardInterrupt:
        print(policy.act(gnak_env.Game()), flush=True)
"""
HANGING = """
import subprocess, time
class Mine:
    def act(self, game):
        return 1
    def rate(self, game):
        print(subprocess.Popen(["sleep", "600"]).pid, file=open("pids", "a"))
        print("hanging")
        sum(range(10**15)) if game.seed else time.sleep(600)
"""


def test_a_program_forks_goes_on_after_ctrl_c_and_leaves_no_process_when_it_is_killed():
    write({"program.py": PROGRAM, "mine.py": NOTES_ITS_PROCESS + HANGING})
    options = {"env": {**os.environ, "PYTHONPATH": str(ROOT)}, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "program.py"], **options) as program:
        try:
            assert [program.stdout.readline() for _ in range(2)] == ["11\n", "hanging\n"]
            program.send_signal(signal.SIGINT)
            assert [program.stdout.readline() for _ in range(2)] == ["1\n", "hanging\n"]
            assert len(noted_processes()) == 3  # it was loaded once, and has started two others
        finally:
            program.kill()
    wait_until(lambda: not any(map(is_running, noted_processes())))


def test_training_imports_each_folders_own_modules_again_or_refuses(monkeypatch):
    def imported(folder):
        return NamedCode.parse(f"{folder}/scripts/net.py:WIDTH").import_here()

    for folder, width in (("a", 1), ("b", 2)):
        code = f"{FROM_THE_REPOSITORY}from own_widths import WIDTH"
        write({f"{folder}/scripts/net.py": code, f"{folder}/own_widths.py": f"WIDTH = {width}"})
    width, files = imported("a")
    assert (width, [path.name for path in files]) == (1, ["net.py", "own_widths.py"])
    write({"a/own_widths.py": "WIDTH = 3"})
    assert [imported(folder)[0] for folder in "ab"] == [3, 2]

    del sys.modules["own_widths"]
    monkeypatch.syspath_prepend("a")
    programs = __import__("own_widths")
    assert imported("a")[0] == 3
    with pytest.raises(ValueError, match=r"imports own_widths from .*b.own_widths\.py, but this program"):
        imported("b")
    assert sys.modules.pop("own_widths") is programs
