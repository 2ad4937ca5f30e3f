"""Gnak Gnak, a team card game with hidden information, as a reinforcement-learning environment."""

from gnak_env.batch import GameBatch, StepResult
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.game import Game, IllegalAction
from gnak_env.rules import CARDS, ENV_VERSION, SEATS, Rules
