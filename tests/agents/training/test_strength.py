"""Training gains strength. The small game shows it in seconds."""

import pytest

import agents
from gnak_env import Rules

SMALL = {"rules": Rules(pawns=1, track_length=48), "threads": 1, "curve_games": 2, "curve_steps": 10**6}
LEARNERS = {
    "gated": {"steps": 30_000},
    "dense": {
        "steps": 60_000,
        "architecture": "dense",
        "network_args": {"width": 32, "blocks": 1},
        "games": 32,
        "batch_size": 256,
    },
    "mappo": {"steps": 40_000, "algo": "mappo", "critic": "state"},
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_short_run_beats_the_network_that_it_began_as(learner, tmp_path):
    job = SMALL | LEARNERS[learner]
    untrained = agents.train(**job | {"steps": 1, "learning_rate": 1e-9}, out=tmp_path / "untrained")
    run = agents.train(**job, out=tmp_path / "run")
    assert agents.play_match(run, untrained, 2000).interval[0] > 0.55


def test_fine_tuning_the_strongest_champion_with_the_defaults_does_no_harm(tmp_path):
    run = agents.train(init="champion-3", steps=30_000, games=64, curve_games=2, curve_steps=10**6, out=tmp_path)
    assert agents.play_match(run, "champion-3", 600).win_rate > 0.46  # at the full rate it wins 41%
