"""Plays one block of games with frozen weights. The host lists the turns, and the device scores and picks them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.network.device import Device, if_out_of_memory, torch_threads
from agents.network.inputs import compact_rows
from agents.network.module_design import ModuleDesign
from agents.training.learner import Players
from agents.training.rollouts.games import NOTE, Games
from agents.training.rollouts.targets import Experience, experience_of
from agents.training.rollouts.turns import ACTION, EXTRA_COLUMNS, IS_FIRST, NOISE, NOISE_UNIT, TurnLister
from agents.training.settings import Settings
from gnak_env import Starts
from gnak_env.engine import Array, run_in_slices
from gnak_env.play.stopping import stop_if_cancelled

_LEAST_GAMES_PER_THREAD = 128
_BATCHES_SCORED_AT_ONCE = 4  # with no gradients to keep, that takes about the memory of one update


class Orders(NamedTuple):
    """All that a roll-out depends on, beside the games as they stand."""

    weights: Mapping[str, torch.Tensor]
    seed: int
    share_of_others: float  # of the games that begin, those that are not self-play
    past_version: Any  # the opponent, in a run with a pool


class _Workbench(NamedTuple):
    """Made once, where the actor works."""

    network: torch.nn.Module
    forward: Any  # the network, or its compiled form
    lister: TurnLister
    notes: Array  # NOTE [steps, games]
    chosen: torch.Tensor  # [steps * games, row]: the turn of each choice, on the device
    best_logits: torch.Tensor  # float32 [steps * games], on the device


class Actor:
    def __init__(
        self,
        settings: Settings,
        design: ModuleDesign,
        device: Device,
        seed: int,
        opponent: Players,
        partner: Players,
        starts: Starts | None = None,
    ) -> None:
        self._settings, self._design, self._device = settings, design, device
        self._threads = max(min(settings.threads // settings.blocks, settings.games // _LEAST_GAMES_PER_THREAD), 1)
        self._advice = f"lower games (now {settings.games:,}), rollout_steps or batch_size"
        with if_out_of_memory(self._advice):
            self.games = Games(settings, seed, self._threads, opponent, partner, starts)

    def __getstate__(self) -> dict[str, Any]:
        """On Ray, only the games travel."""
        return {name: value for name, value in vars(self).items() if name != "_bench"}

    @cached_property
    def _bench(self) -> _Workbench:
        settings, where, layout = self._settings, self._device.where, self._design.layout
        kind = torch.int16 if layout.slots else torch.int8
        with self._device.turn():
            network, most = self._design.module().to(where), settings.rollout_steps * settings.games
            return _Workbench(
                network,
                torch.compile(network, dynamic=True) if settings.compile else network,
                TurnLister(self.games, self._threads, self._device),
                np.zeros((settings.rollout_steps, settings.games), NOTE),
                torch.zeros((most, layout.width + EXTRA_COLUMNS), dtype=kind, device=where),
                torch.zeros(most, device=where),
            )

    def rehearse(self, observations: torch.Tensor) -> None:
        """Take the memory and do the compiling that a roll-out needs. Torch cannot compile beside other threads."""
        with if_out_of_memory(self._advice), torch_threads(1), self._device.turn(seed=0), torch.no_grad():
            self._logits(observations.repeat(_BATCHES_SCORED_AT_ONCE, 1))

    def roll_out(self, orders: Orders) -> tuple["Actor", Experience]:
        """It returns itself too, since on Ray a copy does the work."""
        settings, device, games = self._settings, self._device, self.games
        torch.set_num_threads(1)  # for this thread. The sums of several would depend on their number
        with if_out_of_memory(self._advice), torch.no_grad():
            bench, count, actions = self._bench, 0, np.zeros(settings.games, np.int64)
            with device.turn():
                bench.network.load_state_dict(orders.weights)
            games.prepare(orders.seed, orders.share_of_others, orders.past_version, settings.rollout_steps)
            for step, notes in enumerate(bench.notes):
                stop_if_cancelled()
                parts, choosing = bench.lister.list(actions, notes), notes["has_choice"].nonzero()[0]
                if len(choosing):
                    if self._design.layout.slots:
                        parts = run_in_slices(self._with_features, len(parts), len(parts), parts)
                    with device.turn(orders.seed + step if self._design.draws_in_play else None):
                        actions[choosing] = self._choose(parts, slice(count, count + len(choosing)))
                count += len(choosing)
                games.step(actions, notes)
            with device.turn():
                observations, chances = bench.chosen[:count, :-EXTRA_COLUMNS], bench.best_logits[:count].sigmoid()
                return self, experience_of(bench.notes, observations, chances, settings.trace_decay, device)

    def _with_features(self, part: int, _: int, parts: list[torch.Tensor]) -> torch.Tensor:
        """The turns of one thread, with their features after their observations."""
        observations, extras = np.split(parts[part].numpy(), [-EXTRA_COLUMNS], axis=1)
        return torch.from_numpy(np.hstack([compact_rows(self._design.layout, observations), extras]))

    def _choose(self, parts: list[torch.Tensor], choices: slice) -> Array:
        """Keep each decision's turn and its best logit on the device, and bring back only the action."""
        parts = [part.to(self._device.where, non_blocking=self._device.has_pinned_memory) for part in parts]
        turns = torch.cat(parts) if len(parts) > 1 else parts[0]
        decisions = turns[:, IS_FIRST].cumsum(0) - 1
        logits = self._logits(turns[:, :-EXTRA_COLUMNS])
        best = self._bench.best_logits[choices].scatter_reduce_(0, decisions, logits, "amax", include_self=False)

        # A network that has diverged must still choose a legal turn. Its NaN then shows in the loss.
        noisy = logits.add(turns[:, NOISE], alpha=self._settings.temperature * NOISE_UNIT).nan_to_num_()
        is_behind = noisy < best.scatter_reduce(0, decisions, noisy, "amax", include_self=False)[decisions]
        numbers = torch.arange(noisy.shape[0], dtype=noisy.dtype, device=noisy.device).masked_fill_(
            is_behind, torch.inf
        )
        first_best = best.scatter_reduce(0, decisions, numbers, "amin", include_self=False).long()
        return torch.index_select(turns, 0, first_best, out=self._bench.chosen[choices])[:, ACTION].cpu().numpy()

    def _logits(self, observations: torch.Tensor) -> torch.Tensor:
        parts = -(-observations.shape[0] // (_BATCHES_SCORED_AT_ONCE * self._settings.batch_size))
        with self._device.mixed_precision():
            if parts == 1:
                return self._design.run(self._bench.forward, observations)[0]
            return torch.cat(
                [self._design.run(self._bench.forward, part)[0] for part in observations.tensor_split(parts)]
            )
