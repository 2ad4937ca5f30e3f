"""`--algo ppo`: sb3-contrib's MaskablePPO on the native VecEnv.

Each block of games collects a rollout of its own, on a thread or a Ray worker. The learner trains on all of them.
"""

from typing import Any, NamedTuple

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents.cluster import Cluster
from agents.policies.base import Policy
from agents.policies.network.model import Weights
from agents.policies.network.policy import NetworkPolicy
from agents.policies.progress import leads
from agents.sb3 import TeamVecEnv
from agents.training.learner import Learner, Network
from agents.training.ppo_policy import ResultsPolicy
from agents.training.settings import Settings
from gnak_env.engine import NUM_ACTIONS, Array

_SQUARES_PER_REWARD = 64
_ROLLOUT_FIELDS = ("observations", "actions", "values", "log_probs", "advantages", "returns", "action_masks")


class Rollout(NamedTuple):
    fields: dict[str, Array]  # of SB3's buffer, by step and game
    env: TeamVecEnv  # with the games as they now stand


def collect_block(settings: Settings, weights: Weights, opponent: Policy | None, env: TeamVecEnv, seed: int) -> Rollout:
    """Play on in the block's games. With no opponent, the other team plays the same weights."""
    env.set_players(opponent or NetworkPolicy(weights, settings.rules))
    model = _make_model(settings, Network(weights), ShapedRewards(env, settings.shaping), "cpu", seed, threads=1)
    _, callback = model._setup_learn(settings.rollout_steps * env.num_envs)
    model.collect_rollouts(model.env, callback, model.rollout_buffer, settings.rollout_steps)  # type: ignore[arg-type]
    env.set_players(None)
    return Rollout({name: getattr(model.rollout_buffer, name) for name in _ROLLOUT_FIELDS}, env)


class PPOLearner(Learner):
    def __init__(
        self, settings: Settings, weights: Weights, opponent: Policy | None, cluster: Cluster | None = None
    ) -> None:
        super().__init__(settings, weights, opponent, cluster)
        self._envs: list[TeamVecEnv] = []
        spaces = TeamVecEnv(1, rules=settings.rules)
        self._model = _make_model(settings, self.network, spaces, settings.device, 0, settings.threads)
        self._model.policy.optimizer = self.optimizer
        self._model.lr_schedule = lambda _: self.optimizer.param_groups[0]["lr"]

    def _iterate(self) -> tuple[int, dict[str, float]]:
        settings, weights = self.settings, self.network.weights()
        generator = self.generator(self.counters["iterations"])
        env_seeds, action_seeds = generator.integers(2**63, size=(2, settings.blocks)).tolist()
        envs = self._envs or [
            TeamVecEnv(settings.games, settings.team, rules=settings.rules, seed=s) for s in env_seeds
        ]
        blocks = [
            self.workers.submit(collect_block, settings, weights, self.draw_opponent(generator), env, seed)
            for env, seed in zip(envs, action_seeds, strict=True)
        ]
        rollouts = [block.result() for block in blocks]
        self._envs = [rollout.env for rollout in rollouts]

        buffer = self._model.rollout_buffer
        for name in _ROLLOUT_FIELDS:
            setattr(buffer, name, np.concatenate([rollout.fields[name] for rollout in rollouts], axis=1))
        buffer.n_envs, buffer.full, buffer.generator_ready = settings.games * settings.blocks, True, False
        np.random.seed(generator.integers(2**32))  # SB3 shuffles with NumPy's global generator
        self._model.train()
        logged = self._model.logger.name_to_value
        figures = {name.removeprefix("train/"): float(value) for name, value in logged.items()}
        return buffer.n_envs * settings.rollout_steps, figures


def _make_model(settings: Settings, network: Network, env: VecEnv, device: str, seed: int, threads: int) -> MaskablePPO:
    model = MaskablePPO(
        ResultsPolicy,
        env,
        n_steps=settings.rollout_steps,
        batch_size=settings.batch_size,
        n_epochs=settings.epochs,
        gamma=1.0,
        gae_lambda=settings.trace_decay,
        clip_range=settings.clip_range,
        ent_coef=settings.entropy_bonus,
        rollout_buffer_class=CompactBuffer,
        policy_kwargs={"network": network, "seed": seed, "threads": threads},
        device=device,
    )
    model.set_logger(Logger(None, []))
    return model


class ShapedRewards(VecEnvWrapper):
    """Adds the change in the team's lead. As a difference of potentials, it leaves the best policy unchanged."""

    def __init__(self, venv: TeamVecEnv, weight: float) -> None:
        super().__init__(venv)
        self._weight = np.float32(weight / _SQUARES_PER_REWARD)

    def reset(self) -> Any:
        """Go on with the games as they stand, since a rollout starts where the last one stopped."""
        observations = self.venv.batch.observations.copy()  # type: ignore[attr-defined]
        self._potentials = self._weight * leads(observations)
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        before, self._potentials = self._potentials, self._weight * leads(observations)
        for index in np.flatnonzero(dones):
            infos[index]["TimeLimit.truncated"] = False  # a game that is cut off is a draw, with no value left
        return observations, rewards + self._potentials * ~dones - before, dones, infos


class CompactBuffer(MaskableRolloutBuffer):
    """Holds masks as booleans, a quarter of the size of the floats that SB3 uses."""

    def reset(self) -> None:
        super(MaskableRolloutBuffer, self).reset()
        self.mask_dims = NUM_ACTIONS
        self.action_masks: Array = np.empty((self.buffer_size, self.n_envs, NUM_ACTIONS), np.bool_)
