"""The one loop of `td` and `mappo`, for any network: while the collectors play a roll-out, it learns from the last."""

import math
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np
import torch

from agents.console.signals import as_they_end
from agents.network.design import Weights
from agents.network.modules.device import if_out_of_memory
from agents.policies.network import NetworkPolicy
from agents.training.algorithms.base import Algorithm
from agents.training.algorithms.mappo import MAPPO
from agents.training.algorithms.td import TD
from agents.training.auxiliary import auxiliary_loss
from agents.training.collector import Collector, Played, Task
from agents.training.experience import Batch, Experience
from agents.training.learner import POLICY, Learner, part, prefixed
from gnak_env.engine import Array

ALGORITHMS: dict[str, type[Algorithm]] = {"td": TD, "mappo": MAPPO}

# A new network loses every game to a strong opponent, which teaches nothing. So at first it also plays itself.
_WARM_UP_ITERATIONS, _WARM_UP_SHARE = 40, 0.2  # at most, and of the budget
_FIRST_GAMES = 2**32  # the purpose of their seeds, beyond any iteration's


class Plan(NamedTuple):
    """All that an iteration's roll-outs depend on, beside the games as they stand and the pool."""

    average: Weights  # the EMA, which is what the run has to show
    acting: Weights
    is_warming_up: bool


class Loop(Learner[list[Played]]):
    def _first_networks(self, start: NetworkPolicy) -> dict[str, NetworkPolicy]:
        self.algorithm = ALGORITHMS[self.settings.algo](self.settings)
        return self.algorithm.networks(start)

    def _set_up(self) -> None:
        settings, seeds = self.settings, self.generator(_FIRST_GAMES).integers(2**63, size=self.settings.blocks)
        self._advice = f"lower batch_size (now {settings.batch_size:,})"
        if self.algorithm.learns_as_it_plays:
            self.network.compute_as_in_play()
        self._dry_run()
        self._collectors = [
            Collector(settings, seed, self.opponent, self.partner, self.starts) for seed in seeds.tolist()
        ]
        self._games = [collector.games.saved() for collector in self._collectors]
        self._plan = self._next_plan = Plan(weights := self.all_weights(), weights, False)
        self._under_way: list[Future[Played]] = []
        self.device.waiting_share()  # it counts from here

    def play(self, progress: float) -> list[Played]:
        """A collector goes on to its next roll-out as soon as it has ended this one."""
        iteration, played = self.counters["iterations"], dict[int, Played]()
        ending = self._under_way
        if not ending:
            tasks = self._tasks(iteration, self._plan, self.pool)
            ending = [self.workers.submit(each.play, task) for each, task in zip(self._collectors, tasks, strict=True)]
        average = self._average()
        acting = self.algorithm.acting(average, self.all_weights)
        self._next_plan = Plan(average, acting, self._is_warming_up(progress))
        tasks, self._under_way = self._tasks(iteration + 1, self._next_plan, self.pool_at(progress)), [*ending]
        for block in as_they_end(ending):
            played[block] = ending[block].result()
            self._under_way[block] = self.workers.submit(played[block].collector.play, tasks[block])
        return [played[block] for block in sorted(played)]

    def _learn(self, played: list[Played]) -> tuple[int, dict[str, float]]:
        self._plan, self._games = self._next_plan, [each.games for each in played]
        experience = [each.experience for each in played if each.experience]
        played.clear()
        generator = self.generator(self.counters["iterations"], self.settings.blocks)
        batches = [
            (each, decisions)
            for each in experience
            for _ in range(self.settings.epochs)
            for decisions in each.shuffled(self.settings.batch_size, generator)
        ]
        losses = [
            self._update(each.take(decisions), seed=int(generator.integers(2**63)))
            for each, decisions in (batches[index] for index in generator.permutation(len(batches)))
        ]
        with self.device.turn():
            loss = float(torch.stack(losses).mean()) if losses else 0.0
        figures = {"loss": loss, "explained_variance": _explained_variance(experience)}
        return sum(map(len, experience)), figures | {"device_waiting_share": self.device.waiting_share()}

    def _update(self, batch: Batch, seed: int) -> torch.Tensor:
        with if_out_of_memory(self._advice), self.device.turn(seed if self.network.may_draw else None):
            outputs = self.network.outputs(batch.inputs)
            loss = self.algorithm.loss(outputs, batch, self.networks)
            self._step(loss + self.settings.auxiliary_weight * auxiliary_loss(outputs, batch))
            return loss.detach()

    def _step(self, loss: torch.Tensor) -> None:
        self.optimizer.zero_grad()
        with self.network.failing("in its backward pass"):
            loss.backward()
        for network in self.networks.values() if self.settings.max_gradient_norm else ():
            torch.nn.utils.clip_grad_norm_(network.trained().values(), self.settings.max_gradient_norm)
        with self.network.failing(f"when {self.settings.optimizer} updated it"):
            self.optimizer.step()

    def _dry_run(self) -> None:
        """So that a setting that is too large, or a network that cannot learn, is refused before a run begins."""
        weights = self.all_weights()
        with if_out_of_memory(self._advice), self.device.turn(seed=0):
            self._step(torch.stack([network.dry_run() for network in self.networks.values()]).sum())
            self.optimizer.forget()
            self.load_weights(weights)  # as if none of this had happened

    def _tasks(self, iteration: int, plan: Plan, pool: list[Weights]) -> list[Task]:
        tasks, has_players = list[Task](), bool(self.opponent or self.partner)
        for block, games in enumerate(self._games_by_block(iteration)):
            generator, past_version = self.generator(iteration, block), None
            share_of_others = (0.5 if plan.is_warming_up else 1.0) * has_players
            if pool and not has_players:
                weights, share_of_others = pool[generator.integers(len(pool))], self.settings.pool_share
                past_version = NetworkPolicy(weights, self.settings.rules, self.network.acting_design)
            seed = int(generator.integers(2**62))
            can_share = tasks and tasks[0].networks[POLICY].is_stateless  # a user's module may keep anything
            networks = tasks[0].networks if can_share else self._acting_networks(plan.acting)
            tasks.append(Task(self.algorithm, networks, games, seed, share_of_others, past_version))
        return tasks

    def _acting_networks(self, weights: Weights) -> dict[str, NetworkPolicy]:
        return {
            name: NetworkPolicy(self.weights_of(name, weights), network.rules, network.acting_design)
            for name, network in self.networks.items()
        }

    def _games_by_block(self, iteration: int) -> list[int]:
        """While they grow, they go into as few blocks as they fit in, since many small ones would wait for the GIL."""
        most, blocks = self.settings.games, self.settings.blocks
        games = blocks * min(most, self.settings.game_growth * (iteration + 1) or most)
        used = max(math.ceil(games / most), min(blocks, 2))
        return [games // used] * used + [0] * (blocks - used)

    def _is_warming_up(self, progress: float) -> bool:
        """Whether the warm-up has room for this iteration and the next. Before one has ended, that cannot be told."""
        done = self.counters["iterations"]
        has_room = 0 < done < _WARM_UP_ITERATIONS and progress * (done + 2) / done < _WARM_UP_SHARE
        return has_room and bool(self.opponent) and self.settings.init is None

    def _average(self) -> Weights:
        """The EMA, moved towards the weights that have been learned since. It spans the share `averaging` of the run.

        Buffers are taken as they are, since a mean would break those of `spectral_norm`, for one.
        """
        share, old = 1 / max(self.settings.averaging * self.counters["iterations"], 1), self._plan.average
        parameters = self.parameter_names() if share < 1 else ()
        return {
            name: np.asarray(share * new + (1 - share) * old[name]) if name in parameters else new
            for name, new in self.all_weights().items()
        }

    def result(self) -> NetworkPolicy:
        return self.policy(self.weights_of(POLICY, self._average()))

    def state(self) -> dict[str, Array]:
        # The roll-outs under way are not saved: this plan plays them again from these games, move for move.
        average, acting, is_warming_up = self._plan
        state = super().state() | prefixed("average", average) | {"is_warming_up": np.array(is_warming_up, np.int8)}
        return state | prefixed("acting", {name: each for name, each in acting.items() if each is not average[name]})

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        super().restore(state, counters)
        average = self.all_weights() | part("average", state)
        self._plan = Plan(average, average | part("acting", state), bool(state.get("is_warming_up")))
        for collector, games in zip(self._collectors, self._games, strict=False):  # an older run has none
            collector.games.restore(games)
        self._games = [collector.games.saved() for collector in self._collectors]

    def settle(self) -> None:
        if self.workers is self._threads:  # Ray's workers have players of their own
            list(as_they_end([future for future in self._under_way if not future.cancelled()]))


def _explained_variance(experience: list[Experience]) -> float:
    """The share of the returns' variance that the acting network foresaw."""
    if not experience:
        return 0.0
    returns, values = (np.concatenate([each.targets[name] for each in experience]) for name in ("returns", "values"))
    return 1 - float((returns - values).var() / max(returns.var(), 1e-12))
