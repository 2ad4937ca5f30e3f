"""TD(lambda) for a torch network: while the actors play one roll-out, the network learns from the one before."""

import math
from collections.abc import Mapping
from concurrent.futures import Future

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from agents.console.signals import result_of
from agents.network.device import Device, if_out_of_memory, torch_threads
from agents.network.fingerprints import probe_afterstates
from agents.network.inputs import compact_rows
from agents.network.module_design import ModuleDesign, to_host
from agents.policies.network import NetworkPolicy
from agents.training.learner import Learner, part, prefixed
from agents.training.rollouts.actor import Actor, Orders
from agents.training.rollouts.targets import Experience, auxiliary_targets
from agents.training.trainable import TrainableModule
from gnak_env.engine import Array
from gnak_env.engine.state import NUM_PAWNS, NUM_SEATS

Played = list[tuple[Actor, Experience]]

_FIRST_GAMES = 2**32  # the purpose of their seeds, beyond any iteration's


class RolloutLearner(Learner[Played]):
    design: ModuleDesign
    network: TrainableModule

    def _set_up(self) -> None:
        settings, module = self.settings, self.network.module
        self._actors_device = self.device if self.design.device == settings.device else Device()
        seeds = self.generator(_FIRST_GAMES).integers(2**63, size=settings.blocks).tolist()
        players = self.opponent, self.partner
        self._actors = [
            Actor(settings, self.design, self._actors_device, seed, *players, self.starts) for seed in seeds
        ]
        self._games = [actor.games.saved() for actor in self._actors]  # as they stood when the last roll-out ended
        self._acting = {name: tensor.clone() for name, tensor in module.state_dict().items()}
        self._under_way: list[Future[tuple[Actor, Experience]]] = []
        self._forward = torch.compile(module, dynamic=True) if settings.compile else module
        self._advice = f"lower batch_size (now {settings.batch_size:,})"
        self._rehearse()
        self.device.waiting_share()  # it counts from here

    def _rehearse(self) -> None:
        """So that a setting that is too large, or a network that cannot learn, is refused before a run begins."""
        with if_out_of_memory(self._advice), torch_threads(self.settings.learning_threads), self.device.turn(seed=0):
            some = compact_rows(self.design.layout, probe_afterstates(self.settings.rules))
            observations = self.device.upload(some.take(range(self.settings.batch_size), axis=0, mode="wrap"))
            evens = torch.full((len(observations),), 0.5, device=self.device.where)
            self._find_gradients(Experience(observations, evens, evens, observations[:, : NUM_SEATS * NUM_PAWNS]))
            with self.design.failing("when Adam updated it"):
                self.optimizer.step()
            self.optimizer.state.clear()
            self.network.module.load_state_dict(self._acting)  # as if none of this had happened
        for actor in self._actors if self._actors_device is self.device else ():
            actor.rehearse(observations)

    def play(self) -> Played:
        self._under_way = self._under_way or self._start_roll_outs(self.counters["iterations"])
        return [result_of(future) for future in self._under_way]

    def _start_roll_outs(self, iteration: int) -> list[Future[tuple[Actor, Experience]]]:
        weights = {name: tensor.to(self._actors_device.where) for name, tensor in self._acting.items()}
        futures = []
        for block, actor in enumerate(self._actors):
            generator = self.generator(iteration, block)
            seed = int(generator.integers(2**62))
            if self.opponent or self.partner:
                orders = Orders(weights, seed, 0 if self.is_warming_up(iteration, block) else 1, None)
            elif self.pool:
                past_version = self.policy(self.pool[generator.integers(len(self.pool))])
                orders = Orders(weights, seed, self.settings.pool_share, past_version)
            else:
                orders = Orders(weights, seed, 0, None)
            futures.append(self.workers.submit(actor.roll_out, orders))
        return futures

    def _learn(self, played: Played) -> tuple[int, dict[str, float]]:
        self._actors = [actor for actor, _ in played]
        self._games = [actor.games.saved() for actor in self._actors]
        self._acting = self._ema()
        steps = sum(len(experience.returns) for _, experience in played)
        is_last = self.counters["steps"] + steps >= (self.settings.steps or math.inf)
        self._under_way = [] if is_last else self._start_roll_outs(self.counters["iterations"] + 1)

        seed = int(self.generator(self.counters["iterations"], self.settings.blocks).integers(2**63))
        with if_out_of_memory(self._advice), self.device.turn(seed):
            fields = zip(*(experience for _, experience in played), strict=True)
            experience = Experience(*(torch.cat(field).to(self.device.where) for field in fields))
            played.clear()
            if steps < 2:  # one row cannot be normalised
                return 0, {"loss": 0}
            figures = self._fit(experience)
        return steps, figures | {"device_waiting_share": self.device.waiting_share()}

    def _fit(self, experience: Experience) -> dict[str, float]:
        settings, count, losses = self.settings, len(experience.returns), []
        for _ in range(settings.epochs):
            order = torch.randperm(count, device=self.device.where)
            for rows in order.tensor_split(min(-(-count // settings.batch_size), count // 2)):
                losses.append(self._find_gradients(experience.take(rows)))
                if settings.max_gradient_norm:
                    torch.nn.utils.clip_grad_norm_(self.optimizer.param_groups[0]["params"], settings.max_gradient_norm)
                self.optimizer.step()
        unexplained = (experience.returns - experience.chances).var() / experience.returns.var().clamp(min=1e-12)
        return {"loss": float(torch.stack(losses).mean()), "explained_variance": 1 - float(unexplained)}

    def _find_gradients(self, batch: Experience) -> torch.Tensor:
        """Returns the cross-entropy of the chances of winning."""
        with self.device.mixed_precision():
            logits, auxiliary = self.design.run(self._forward, batch.observations)
        loss = value_loss = binary_cross_entropy_with_logits(logits, batch.returns)
        if auxiliary is not None:
            targets = auxiliary_targets(batch.observations, batch.pawns_later, self.settings.rules.track_length)
            is_known = batch.pawns_later[:, :1] >= 0
            loss = loss + self.settings.auxiliary_weight * ((auxiliary - targets).square() * is_known).mean()
        self.optimizer.zero_grad()
        with self.design.failing("in its backward pass"):
            loss.backward()
        return value_loss.detach()

    def _ema(self) -> dict[str, torch.Tensor]:
        """The acting weights, moved towards those that have been learned since."""
        share = self.ema_rate()
        with self.device.turn():
            return {
                name: self._acting[name].lerp(new, share).where(new.isfinite(), new)
                if share < 1 and new.is_floating_point()
                else new.clone()
                for name, new in self.network.module.state_dict().items()
            }

    def result(self) -> NetworkPolicy:
        with self.device.turn():
            return self.policy(to_host(self._ema()))

    def state(self) -> dict[str, Array]:
        # The roll-outs under way are not saved: these weights play them again from these games, move for move.
        with self.device.turn():
            state = super().state() | prefixed("acting", to_host(self._acting))
        for block, games in enumerate(self._games):
            state |= prefixed(f"games{block}", games)
        return state

    def restore(self, state: Mapping[str, Array], counters: Mapping[str, int]) -> None:
        super().restore(state, counters)
        for name, weight in part("acting", state).items():
            self._acting[name].copy_(torch.tensor(weight))
        for block, actor in enumerate(self._actors):
            if games := part(f"games{block}", state):
                actor.games.restore(games)
        self._games = [actor.games.saved() for actor in self._actors]
