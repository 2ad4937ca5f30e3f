"""`--algo ppo`: sb3-contrib's MaskablePPO on the native VecEnv.

Each block of games collects a rollout of its own, on a thread or a Ray worker. The learner trains on all of them.
"""

from collections.abc import Generator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents.console.signals import result_of
from agents.encoding.progress import leads
from agents.network.modules.device import Device
from agents.policies.network import NetworkPolicy
from agents.sb3 import TeamVecEnv
from agents.training.learner import Learner, Players
from agents.training.ppo.games import Games
from agents.training.ppo.policy import AfterstatesPolicy
from agents.training.settings import Settings
from agents.training.trainable import trainable
from gnak_env.engine import NUM_ACTIONS, Array

_SQUARES_PER_REWARD = 64
_ROLLOUT_FIELDS = ("observations", "actions", "values", "log_probs", "advantages", "returns", "action_masks")


class Rollout(NamedTuple):
    fields: dict[str, Array]  # of SB3's buffer, by step and game
    env: Games  # with the games as they now stand


def collect_block(settings: Settings, policy: NetworkPolicy, rival: Players, env: Games, seed: int) -> Rollout:
    """Play on in the block's games. A fixed opponent stays in them, with its memories. A `rival` plays once."""
    if rival:
        env.opponent = rival
    network = trainable(policy, replace(settings, hide_features=()), Device())
    model = _make_model(settings, network, ShapedRewards(env, settings.shaping), "cpu", seed, threads=1)
    _, callback = model._setup_learn(settings.rollout_steps * env.num_envs)
    model.collect_rollouts(model.env, callback, model.rollout_buffer, settings.rollout_steps)  # type: ignore[arg-type]
    if rival:
        env.opponent = None
    return Rollout({name: getattr(model.rollout_buffer, name) for name in _ROLLOUT_FIELDS}, env)


class PPOLearner(Learner[list[Rollout]]):
    def _set_up(self) -> None:
        settings = self.settings
        self._envs: list[Games] = []
        spaces = TeamVecEnv(1, rules=settings.rules, dtype="int8")
        self._model = _make_model(settings, self.network, spaces, settings.device, 0, settings.threads)
        self._model.policy.optimizer = self.optimizer  # type: ignore[assignment]
        self._model.lr_schedule = lambda _: self.optimizer.param_groups[0]["lr"]

    def play(self, progress: float) -> list[Rollout]:
        settings, policy = self.settings, self.policy()
        generator = self.generator(self.counters["iterations"])
        env_seeds, action_seeds = generator.integers(2**63, size=(2, settings.blocks)).tolist()
        envs = self._envs or [
            Games(settings, seed, self.opponent or policy, self.partner, self.starts) for seed in env_seeds
        ]
        for env, games in zip(envs, () if self._envs else self._games, strict=False):
            env.batch.restore(games)
        rivals = [None if self.opponent else self._past_version(generator) or policy for _ in envs]
        blocks = [
            self.workers.submit(collect_block, settings, policy, *block)
            for block in zip(rivals, envs, action_seeds, strict=True)
        ]
        return [result_of(block) for block in blocks]

    def _past_version(self, generator: np.random.Generator) -> NetworkPolicy | None:
        if self.partner is None and self.pool and generator.random() < self.settings.pool_share:
            return self.policy(self.pool[generator.integers(len(self.pool))])
        return None

    def _learn(self, played: list[Rollout]) -> tuple[int, dict[str, float]]:
        settings, self._envs = self.settings, [rollout.env for rollout in played]
        buffer: Any = self._model.rollout_buffer
        for name in _ROLLOUT_FIELDS:
            rows = np.concatenate([rollout.fields[name] for rollout in played], axis=1)
            setattr(buffer, name, buffer.swap_and_flatten(rows))
        buffer.generator = self.generator(self.counters["iterations"], settings.blocks)
        self._games = [env.batch.saved() for env in self._envs]
        self._model.train()
        logged = self._model.logger.name_to_value
        figures = {name.removeprefix("train/"): float(value) for name, value in logged.items()}
        return len(buffer.actions), figures


def _make_model(settings: Settings, network: Any, env: VecEnv, device: str, seed: int, threads: int) -> MaskablePPO:
    model = MaskablePPO(
        AfterstatesPolicy,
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
    """Holds masks as booleans, a quarter of the size of SB3's floats, and leaves NumPy's global generator alone."""

    generator: np.random.Generator

    def get(self, batch_size: int | None = None) -> Generator[Any, None, None]:
        """The learner has flattened the fields already."""
        order = self.generator.permutation(len(self.actions))
        count = -(-len(order) // (batch_size or len(order)))
        for rows in np.array_split(order, max(min(count, len(order) // 2), 1)):  # one row cannot be normalised
            yield self._get_samples(rows)

    def reset(self) -> None:
        super(MaskableRolloutBuffer, self).reset()
        self.mask_dims = NUM_ACTIONS
        self.action_masks: Array = np.empty((self.buffer_size, self.n_envs, NUM_ACTIONS), np.bool_)
