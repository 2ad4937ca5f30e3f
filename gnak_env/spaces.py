"""The Gymnasium spaces that all the environments use."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import full_state_high, observation_high
from gnak_env.rules import Rules


def action_space() -> "Discrete[np.int64]":
    return Discrete(NUM_ACTIONS)


def mask_space() -> Box:
    return Box(0, 1, (NUM_ACTIONS,), np.int8)


def observation_space(rules: Rules) -> Box:
    return Box(0, observation_high(rules), dtype=np.int8)


def state_space(rules: Rules) -> Box:
    return Box(0, full_state_high(rules), dtype=np.int8)
