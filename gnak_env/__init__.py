"""Gnak Gnak, a team card game with hidden information, as a reinforcement-learning environment."""

import gymnasium
import pettingzoo

from gnak_env.batch import GameBatch, StepResult
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.events import EVENT_KINDS
from gnak_env.engine.layout import observation_layout
from gnak_env.envs.aec import env, raw_env
from gnak_env.envs.parallel import parallel_env
from gnak_env.envs.team import TeamEnv
from gnak_env.envs.team_vector import TeamVectorEnv
from gnak_env.formats.starts import Starts
from gnak_env.game import Game, Hooks, IllegalAction, set_hooks
from gnak_env.history.moves import ACTION_KINDS, Move
from gnak_env.history.past import Event
from gnak_env.history.tally import Tally
from gnak_env.migrations import OLD_NAMES, resolve_old_names
from gnak_env.play.players import PolicyError
from gnak_env.records.examples import read_examples
from gnak_env.records.files import read_records
from gnak_env.records.record import Record
from gnak_env.records.starts import read_starts
from gnak_env.render import render_svg, render_text
from gnak_env.results import MoveResults, afterstates, move_results
from gnak_env.rules import CARDS, ENV_VERSION, SEATS, Rules
from gnak_env.text.prompts import describe_rules, write_prompt
from gnak_env.text.replies import read_reply
from gnak_env.warm_up import compile_engine_once

__version__ = "0.3.0"

__all__ = [
    "ACTION_KINDS",
    "CARDS",
    "ENV_VERSION",
    "EVENT_KINDS",
    "NUM_ACTIONS",
    "SEATS",
    "Event",
    "Game",
    "GameBatch",
    "IllegalAction",
    "Move",
    "MoveResults",
    "PolicyError",
    "Record",
    "Rules",
    "Starts",
    "StepResult",
    "Tally",
    "TeamEnv",
    "TeamVectorEnv",
    "afterstates",
    "describe_rules",
    "env",
    "move_results",
    "observation_layout",
    "parallel_env",
    "raw_env",
    "read_examples",
    "read_records",
    "read_starts",
]

set_hooks(Hooks(write_prompt, read_reply, render_text, render_svg, compile_engine_once, read_starts))
resolve_old_names(OLD_NAMES)
gymnasium.register(
    f"GnakGnak-v{ENV_VERSION}", entry_point="gnak_env:TeamEnv", vector_entry_point="gnak_env:TeamVectorEnv"
)
if hasattr(pettingzoo, "register"):  # older versions have no registry
    pettingzoo.register("aec", f"gnak_gnak-v{ENV_VERSION}", entry_point="gnak_env:env")
    pettingzoo.register("parallel", f"gnak_gnak-v{ENV_VERSION}", entry_point="gnak_env:parallel_env")
