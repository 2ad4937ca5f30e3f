"""What sets `search-2` apart from `search`."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings

from agents import AfterstatePolicy, Search, load_policy
from agents.loading.names import is_built_in
from agents.policies.determinization import _resample
from agents.policies.play_outs import END_OF_HAND, NEXT_CHOICE, Shortcuts, play_out
from gnak_env import Game, GameBatch
from gnak_env.engine import STATE, layout, observe
from gnak_env.engine.state import EXCHANGING, PLAYING
from tests.support import DATA, any_rules, seeds


def after(steps, *arguments):
    batch = GameBatch(*arguments)
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch


def even_worlds(view, count):
    states = np.empty((1, count), STATE)
    _resample(view[None], np.array([5], np.uint64), np.arange(count), states, True)
    return states[0]


@pytest.mark.parametrize(
    ("name", "policy", "worlds"),
    [
        ("search-2", "champion-3", 32),
        ("Search-2:4", "champion-3", 4),
        ("search-2@champion", "champion", 32),
        (f"search-2:1@{DATA / 'run-v1'}", DATA / "run-v1", 1),
    ],
)
def test_the_name_says_the_guesses_and_the_policy(name, policy, worlds):
    named, second, first = load_policy(name), Search(policy, worlds, version=2), Search(policy, worlds)
    assert named.name == name.replace("Search", "search")
    assert second.name == f"search-2@{policy}"
    assert named.sha256 == second.sha256 != first.sha256
    assert is_built_in(name) == isinstance(policy, str)


def test_a_users_file_is_searched_by_the_version_that_is_named(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "import agents\npolicy = agents.AfterstatePolicy(agents.load_policy('champion').value)"
    )
    named, views = load_policy(f"search-2:4@{file}:policy"), after(100, 8).observations
    local = [Search(AfterstatePolicy(load_policy("champion").value), 4, version=version) for version in (1, 2)]
    first, second = (pickle.loads(pickle.dumps(each)).rate_batch(views, np.arange(8)) for each in local)
    assert np.array_equal(named.rate_batch(views, np.arange(8)), second)
    assert not np.array_equal(first, second)


@pytest.mark.parametrize("version", [0, 3, "2", 2.5, True, None])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(ValueError, match="version of search"):
        Search("champion", version=version)


def test_half_the_guesses_ask_the_policy_less_than_half_as_much():
    champion, batch, asked = load_policy("champion-3"), after(100, 48), []

    def value(afterstates):
        asked[-1] += len(afterstates)
        return champion.value(afterstates)

    for worlds, version in ((32, 1), (16, 2)):
        asked.append(0)
        Search(AfterstatePolicy(value), worlds, version=version)(batch.observations, batch.masks)
    assert asked[1] < asked[0] / 2


def test_every_unseen_card_visits_every_seat_equally_often():
    game = Game(seed=1)
    while game.phase == "deal":
        game.step(0)  # four cards each, which leaves 48 unseen
    worlds = even_worlds(view := game.observe(game.to_move), 12)
    assert (worlds["hands"][:, 1:].sum(axis=0) == 4 - view[layout.HAND : layout.HAND + 13]).all()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seeds, any_rules)
def test_an_even_guess_keeps_the_view_and_holds_each_card_once(seed, rules):
    for view in after(20 + seed % 100, 8, seed, rules).observations:
        for world in even_worlds(view, 14):
            observe(world, 0, seen := np.empty_like(view))
            assert np.array_equal(seen, view)
            gifts = world["gift"][(world["gift"] >= 0) & (world["phase"] == EXCHANGING)]
            face_down = np.bincount(np.r_[world["deck"][:, world["dealt"] :].ravel(), gifts], minlength=13)
            assert (world["seen"] + world["hands"].sum(axis=0) + face_down == 4).all()


def test_a_short_play_out_mixes_the_movers_next_value_with_the_last():
    champion, batch = load_policy("champion"), after(100, 200)
    states, actions = batch.states, batch.random_actions()
    rows = np.flatnonzero(states["phase"] == PLAYING)

    def play(until, shortcuts=None):
        ends, chances = states.take(rows), np.full(len(rows), 0.5)
        play_out(champion, ends, actions[rows], chances, until, shortcuts=shortcuts)
        return ends, chances

    (ends, at_next_choice), (_, at_the_end) = play(NEXT_CHOICE), play(END_OF_HAND)
    chose_again = (ends["dealt"] == states["dealt"][rows]) & (ends["phase"] == PLAYING)
    chose_again &= play(END_OF_HAND, Shortcuts(1, turns_per_card=999))[0]["decisions"] == ends["decisions"]
    assert chose_again.sum() > 30
    _, only_the_first = play(END_OF_HAND, Shortcuts(99, decay=0.0, turns_per_card=999))
    assert only_the_first[chose_again] == pytest.approx(at_next_choice[chose_again])
    assert play(END_OF_HAND, Shortcuts(99, decay=1.0, turns_per_card=999))[1] == pytest.approx(at_the_end)
    # The shortlist seldom loses the best turn.
    assert 0.8 < np.mean(np.isclose(play(END_OF_HAND, Shortcuts(99, decay=1.0))[1], at_the_end)) < 1
