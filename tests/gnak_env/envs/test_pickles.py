"""Pickled environments. `python -m tests.gnak_env.envs.test_pickles` writes a sample of the present version."""

import copy
import json
import pickle

import numpy as np
import pytest

from gnak_env import Record, Rules, TeamEnv, env
from gnak_env.migrations import STATE_KEY, STATE_VERSION
from tests.gnak_env.stored_players import Counting, Remembering
from tests.support import DATA, python

DUPLICATES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


def from_read_only_buffers(value):
    data = pickle.dumps(value, protocol=5, buffer_callback=(buffers := []).append)
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


def play(table, steps=15):
    for _ in range(steps):
        table.step(table.game.legal_actions()[-1])
    return table.game.to_position()


def play_two_episodes(table):
    first = play(table)
    table.reset()
    return [first, play(table)]


def under_way():
    options = {"rules": Rules(48), "dtype": "float32", "events": True, "render_mode": "ansi"}
    starts = [Record(1, [0]), {"phase": "deal", "to_move": "rose", "pawns": {"prune": [10, 30]}}]
    tables = {
        "aec": env(max_cycles=50, on_illegal="forfeit", **options),
        "alone": TeamEnv("gris", dtype="int8"),
        "players": TeamEnv("blanc", Counting(), partner=[Remembering(), Remembering()], **options),
        "memories": TeamEnv(opponent=Remembering()),
        "aec from starts": env(starts=starts, tally=True),
        "from starts": TeamEnv(starts=starts, tally=True, state=True, dtype="int8"),
    }
    for table in tables.values():
        table.reset(seed=3)
        table.note = "mine"
        play(table)
    return tables


@pytest.mark.parametrize("duplicate", [*DUPLICATES, from_read_only_buffers])
def test_a_copy_plays_on_with_each_seats_own_player_and_memory(duplicate):
    for table in under_way().values():
        twin = duplicate(duplicate(table))
        assert twin.note == "mine"
        assert play_two_episodes(twin) == play_two_episodes(table)


@pytest.mark.parametrize("sample", ["environments-v1", "environments-v2", "environments-v3", "environments-v4"])
def test_stored_environments_play_on_as_they_did(sample):
    tables, expected = pickle.loads((DATA / f"{sample}.pickle").read_bytes())
    for name, table in tables.items():
        assert table.note == "mine"
        assert json.dumps(play(pickle.loads(pickle.dumps(table)))) == json.dumps(play(table)) == expected[name]


def test_stored_environments_keep_their_starts_and_what_they_were_asked_for():
    stored, new = pickle.loads((DATA / "environments-v3.pickle").read_bytes())[0], under_way()
    for name in ("aec from starts", "from starts"):
        assert stored[name].starts.sha256 == new[name].starts.sha256
        for _ in range(6):
            np.testing.assert_equal(stored[name].reset(), new[name].reset())
            assert play(stored[name]) == play(new[name])
    np.testing.assert_equal(stored["aec from starts"].last(), new["aec from starts"].last())


@pytest.mark.parametrize("name", ["release/team-env", "99a58c6/team-env-new"])
def test_an_old_pickle_keeps_its_int8(name):
    table = pickle.loads((DATA / f"{name}.pickle").read_bytes())
    assert table.reset(seed=0)[0].dtype == table.observation_space.dtype == np.int8


def test_an_old_pickle_opens_in_a_process_that_has_imported_nothing():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).game.seed)"
    run = python("-c", code, DATA / "release/aec-env.pickle")
    assert (run.stdout, run.stderr) == ("5\n", "")


def test_a_pickle_names_no_private_part():
    data = pickle.dumps(under_way())
    assert not [name for name in (b"gnak_env.play", b"Seating", b"Renderer", b"_seating", b"_runner") if name in data]


class WithHandle(TeamEnv):
    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "handle"}


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_subclass_may_pickle_its_own_attributes(duplicate):
    table = WithHandle(opponent=Remembering())
    table.handle, table._count = lambda: None, 7
    table.reset(seed=0)
    twin = duplicate(table)
    assert twin._count == 7
    assert play(twin) == play(table)


class Host:
    """It holds the environment that it plays in, so it is still empty while that is unpickled."""

    def __init__(self):
        self.seats = [Remembering() for _ in range(4)]
        self.table = TeamEnv(opponent=self)

    def copy_for_seat(self, seat):
        return self.seats[seat]

    def act(self, game):
        raise AssertionError("only its copies play")


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_player_may_hold_its_own_environment(duplicate):
    host = Host()
    host.table.reset(seed=0)
    play(host.table)
    twin = duplicate(host)
    assert twin.table.opponent is twin
    assert play(twin.table) == play(host.table)


@pytest.mark.parametrize("duplicate", DUPLICATES)
def test_a_copy_keeps_the_last_picture(duplicate):
    table = env("rgb_array")
    table.reset(seed=0)
    while table.game.preview(table.game.legal_actions()[-1]).kind != "enter":
        play(table, 1)
    table.render()
    play(table, 1)
    np.testing.assert_array_equal(duplicate(table).render(), table.render())


def test_a_later_version_is_refused():
    state = TeamEnv().__getstate__()
    state[STATE_KEY]["version"] += 1
    with pytest.raises(ValueError, match=f"up to version {STATE_VERSION}, not {STATE_VERSION + 1}"):
        TeamEnv().__setstate__(state)


if __name__ == "__main__":
    played = {name: json.dumps(play(table)) for name, table in under_way().items()}
    with open(DATA / f"environments-v{STATE_VERSION}.pickle", "xb") as file:
        pickle.dump((under_way(), played), file)
