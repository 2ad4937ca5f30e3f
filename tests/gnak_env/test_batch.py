import copy
import multiprocessing
import pickle
import time

import numpy as np
import pytest

from gnak_env import GameBatch, IllegalAction, Rules
from gnak_env.engine import run_in_slices


def play(batch, steps):
    for _ in range(steps):
        batch.step(batch.random_actions())
    return batch.observations.tobytes() + batch.masks.tobytes()


def test_threads_change_nothing():
    assert len({play(GameBatch(2001, 5, Rules(max_rounds=2), threads), 200) for threads in (1, 2, 3)}) == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_survive_fork():
    batch, context = GameBatch(2048, threads=2), multiprocessing.get_context("fork")
    play(batch, 5)
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(play(batch, 20)), daemon=True)
    child.start()
    assert ours.poll(60)
    assert ours.recv() == play(batch, 20)


def test_threads_leave_torch_alone():
    import torch

    before = torch.get_num_threads()
    play(GameBatch(4096, threads=before + 1), 3)
    assert torch.get_num_threads() == before


def test_steps_are_in_place_and_the_state_is_small():
    batch = GameBatch(8)
    observations, before = batch.observations, batch.observations.copy()
    play(batch, 1)
    assert batch.observations is observations
    assert not np.array_equal(observations, before)
    assert batch.states.itemsize <= 256


def test_batches_of_neighbouring_seeds_share_no_game():
    assert len({int(seed) for index in range(4) for seed in GameBatch(500, seed=index).seeds}) == 2000


def test_finished_games_restart_and_are_reported():
    batch, wins, cut_off = GameBatch(200, rules=Rules(max_rounds=16)), np.zeros(2), 0
    for _ in range(1200):
        seeds, teams = batch.seeds, batch.to_move % 2
        result = batch.step(batch.random_actions())
        assert np.array_equal(batch.seeds != seeds, result.ended)
        assert np.array_equal(result.winners[result.terminated], teams[result.terminated])
        assert np.array_equal(result.rewards("rose"), (result.winners == 0) * 1.0 - (result.winners == 1))
        assert np.array_equal(result.rewards("rose"), -result.rewards("blanc"))
        assert (result.lengths[result.ended] > 100).all()
        wins += np.bincount(result.winners[result.terminated], minlength=2)
        cut_off += result.truncated.sum()
    assert wins.min() > 20
    assert cut_off > 20


def test_without_restart_a_finished_game_waits_for_reset():
    batch = GameBatch(1, rules=Rules(max_rounds=1), restart=False)
    while not batch.step(batch.random_actions()).ended[0]:
        pass
    assert batch.to_move.tolist() == [-1]
    assert not batch.masks.any()
    with pytest.raises(IllegalAction, match=r"game 0: .*over"):
        batch.step([0])
    batch.reset([0], seeds=[2**64 - 1])
    assert batch.game(0).seed == 2**64 - 1


def test_only_the_named_games_step():
    batch = GameBatch(5)
    batch.step([0, 1], games=[1, 4])
    assert [batch.game(index).phase for index in range(5)] == ["deal", "exchange", "deal", "deal", "exchange"]


def test_random_actions_are_uniform_and_fresh():
    batch = GameBatch(3000)
    play(batch, 150)
    draws = np.stack([batch.random_actions() for _ in range(60)])
    ranks = np.take_along_axis(batch.masks.cumsum(axis=1), draws.T, axis=1)[batch.masks.sum(axis=1) == 4]
    assert np.bincount(ranks.ravel())[1:] / ranks.size == pytest.approx([0.25] * 4, abs=0.015)
    assert (ranks.min(axis=1) < ranks.max(axis=1)).all()


def test_other_views_match_the_single_game():
    batch = GameBatch(6)
    play(batch, 103)
    games = [batch.game(index) for index in range(6)]
    assert np.array_equal(batch.observe([2] * 6), [game.observe("rose") for game in games])
    assert np.array_equal(batch.full_states(), [game.full_state(game.to_move) for game in games])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_keeps_the_games_in_progress(duplicate):
    batch = GameBatch(1024, threads=2)
    play(batch, 50)
    assert play(duplicate(batch), 50) == play(batch, 50)


def test_an_error_in_one_slice_is_raised_once_all_have_ended():
    ended = []

    def loop(first, last):
        if first == 1:
            raise KeyError(first)
        time.sleep(0.02)
        ended.append(first)

    with pytest.raises(KeyError):
        run_in_slices(loop, 3, 3)
    assert sorted(ended) == [0, 2]
    assert run_in_slices(range, 7, 3) == [range(2), range(2, 4), range(4, 7)]
