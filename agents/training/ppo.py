"""`--algo ppo`: sb3-contrib's MaskablePPO, with a policy that scores what each legal move leads to."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from agents.policies.base import Policy
from agents.policies.network.model import SCORE, VALUE, Weights
from agents.policies.network.options import list_options
from agents.policies.network.policy import NetworkPolicy
from agents.policies.progress import leads
from agents.training.learner import Learner, Network
from agents.training.settings import Settings
from agents.training.vec_env import TeamVecEnv
from gnak_env.engine import NUM_ACTIONS, Array
from gnak_env.results import check_observations

SHARPNESS = 10.0  # logits are scores times this, so that scores keep the scale that they have in `td`
_SQUARES_PER_REWARD = 64


class ResultsPolicy(MaskableActorCriticPolicy):
    """An action's logit comes from the turns that it begins, and a position's value is the mean over its turns.

    The features are worked out from the observations whenever they are needed, so the buffer never holds them.
    The softmax runs over the few legal turns, not over all the actions.
    """

    def __init__(self, *args: Any, network: Network, optimizer: torch.optim.Optimizer, threads: int) -> None:
        self._parts = network, optimizer
        self._threads = threads
        super().__init__(*args)

    def _build(self, lr_schedule: Any) -> None:
        self.network, self.optimizer = self._parts

    def _weigh_turns(self, obs: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each turn's row, first action and log-probability, and each row's value."""
        options = list_options(check_observations(obs.cpu().numpy()), self._threads)
        outputs = self.network(options.features)
        rows, actions = (torch.as_tensor(array, device=outputs.device) for array in (options.rows, options.actions))
        logits, per_row = outputs[:, SCORE] * SHARPNESS, outputs.new_zeros(len(obs))
        logits = logits - per_row.scatter_reduce(0, rows, logits.detach(), "amax", include_self=False)[rows]
        log_chances = logits - per_row.index_add(0, rows, logits.exp()).log()[rows]
        values = per_row.index_add(0, rows, log_chances.detach().exp() * outputs[:, VALUE])
        return rows, actions, log_chances, values[:, None]

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        rows, actions, log_chances, values = self._weigh_turns(obs)
        noisy = log_chances if deterministic else log_chances - torch.empty_like(log_chances).exponential_().log()
        is_best = noisy == noisy.new_zeros(len(obs)).scatter_reduce(0, rows, noisy, "amax", include_self=False)[rows]
        chosen = actions.new_zeros(len(obs)).scatter_reduce(0, rows, actions * is_best, "amax")
        return chosen, values, _log_chance_of(chosen, rows, actions, log_chances)

    def evaluate_actions(self, obs: Any, actions: torch.Tensor, action_masks: Any = None) -> Any:
        rows, first_actions, log_chances, values = self._weigh_turns(obs)
        entropy = -values.new_zeros(len(obs)).index_add(0, rows, log_chances.exp() * log_chances)
        return values, _log_chance_of(actions, rows, first_actions, log_chances), entropy

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._weigh_turns(obs)[-1]

    def _predict(self, observation: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        return self.forward(observation, deterministic)[0]


def _log_chance_of(
    chosen: torch.Tensor, rows: torch.Tensor, actions: torch.Tensor, log_chances: torch.Tensor
) -> torch.Tensor:
    """An action's chance is that of all the turns that it begins."""
    chances = log_chances.new_zeros(len(chosen)).index_add(0, rows, log_chances.exp() * (actions == chosen[rows]))
    return chances.clamp(min=1e-30).log()


class ShapedRewards(VecEnvWrapper):
    """Adds the change in the team's lead. As a difference of potentials, it leaves the best policy unchanged."""

    def __init__(self, venv: TeamVecEnv, weight: float) -> None:
        super().__init__(venv)
        self._weight = np.float32(weight / _SQUARES_PER_REWARD)

    def reset(self) -> Any:
        observations: Any = self.venv.reset()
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


class PPOLearner(Learner):
    def __init__(self, settings: Settings, weights: Weights, opponent: Policy | None) -> None:
        super().__init__(settings, weights, opponent)
        self._env = TeamVecEnv(settings.games, settings.team, rules=settings.rules)
        self._model = MaskablePPO(
            ResultsPolicy,
            ShapedRewards(self._env, settings.shaping),
            learning_rate=lambda _: self.optimizer.param_groups[0]["lr"],
            n_steps=settings.rollout_steps,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=1.0,
            gae_lambda=settings.trace_decay,
            clip_range=settings.clip_range,
            ent_coef=settings.entropy_bonus,
            rollout_buffer_class=CompactBuffer,
            policy_kwargs={"network": self.network, "optimizer": self.optimizer, "threads": settings.threads},
            device=settings.device,
        )
        self._model.set_logger(Logger(None, []))
        self._has_started = False

    def _iterate(self) -> tuple[int, dict[str, float]]:
        generator = self.generator(self.counters["iterations"])
        present = NetworkPolicy(self.network.weights(), self.settings.rules, threads=self.settings.threads)
        self._env.set_players(self.draw_opponent(generator) or present)
        if not self._has_started:
            self._model.set_random_seed(int(generator.integers(2**32)))
            self._has_started = True
        steps = self.settings.games * self.settings.rollout_steps
        self._model.learn(steps, reset_num_timesteps=False, log_interval=None)  # type: ignore[arg-type]
        logged = self._model.logger.name_to_value
        return steps, {name.removeprefix("train/"): float(value) for name, value in logged.items()}
