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
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_short_run_beats_the_network_that_it_began_as(learner, tmp_path):
    job = SMALL | LEARNERS[learner]
    untrained = agents.train(**job | {"steps": 1, "learning_rate": 1e-9}, out=tmp_path / "untrained")
    run = agents.train(**job, out=tmp_path / "run")
    assert agents.play_match(run, untrained, 2000).interval[0] > 0.55
