"""Plays a block of games with frozen weights, and has the algorithm turn the choices into experience."""

from typing import Any, NamedTuple

import numpy as np
import torch

from agents.network.modules.device import if_out_of_memory
from agents.policies.network import NetworkPolicy
from agents.policies.whole_turn import best_turns
from agents.training.algorithms.base import Algorithm, Choices, Notes, Rollout
from agents.training.auxiliary import auxiliary_targets
from agents.training.experience import Experience, PackedRows, pack
from agents.training.games import NOTE, SELF_PLAY, Games, episodes_of
from agents.training.learner import POLICY, Players
from agents.training.listing import list_choices
from agents.training.settings import Settings
from gnak_env import Starts
from gnak_env.engine import Array
from gnak_env.engine.state import NUM_SEATS
from gnak_env.play.stopping import stop_if_cancelled

_LEAST_GAMES_PER_THREAD = 128


class Task(NamedTuple):
    """One roll-out of one collector."""

    algorithm: Algorithm
    networks: dict[str, NetworkPolicy]  # the algorithm's, with the weights that act
    games: int  # the first so many play, and the others wait
    seed: int
    share_of_others: float  # of the games that begin, those that are not self-play
    past_version: Any  # the opponent, in a run with a pool


class Played(NamedTuple):
    collector: "Collector"  # since on Ray a copy does the work
    games: dict[str, Array]  # as they now stand, for a checkpoint
    experience: Experience | None


class Collector:
    def __init__(
        self, settings: Settings, seed: int, opponent: Players, partner: Players, starts: Starts | None
    ) -> None:
        self._settings = settings
        self._threads = max(min(settings.threads // settings.blocks, settings.games // _LEAST_GAMES_PER_THREAD), 1)
        with if_out_of_memory(settings.advice_on_games):
            self.games = Games(settings, seed, self._threads, opponent, partner, starts)

    def play(self, task: Task) -> Played:
        """Take `rollout_steps` steps in each game."""
        torch.set_num_threads(1)  # for this thread. The sums of several would depend on their number
        games, generator = self.games, np.random.default_rng(task.seed)
        games.prepare(generator, task.share_of_others, task.past_version)
        with if_out_of_memory(self._settings.advice_on_games):
            steps, noted = np.zeros((self._settings.rollout_steps, task.games), NOTE), list[Notes]()
            for step in steps if task.games else ():
                stop_if_cancelled()
                actions, notes = self._choose(task, step, generator)
                noted += [notes] if notes else []
                games.step(actions, step)
            return Played(self, games.saved(), self._experience(task, steps, noted) if noted else None)

    def _choose(self, task: Task, step: Array, generator: np.random.Generator) -> tuple[Array, Notes | None]:
        """The network's actions: its best turn after Gumbel noise, which is a draw from the softmax of its logits."""
        settings, network, batch = self._settings, task.networks[POLICY], self.games.batch
        playing, actions = self.games.waiting_for_the_network(task.games), np.zeros(task.games, np.int64)
        in_self_play = self.games.lineup_of[playing] == SELF_PLAY
        keeps_ends = in_self_play & settings.between_hands
        views = batch.observations.take(playing, axis=0)
        listed = list_choices(network.design, views, keeps_ends, settings.turns_per_card, self._threads)
        turns, actions[playing] = listed.turns, listed.turns.first_actions
        if not len(turns.rows):
            return actions, None
        logits = network.score(listed.inputs, turns.rows)
        chosen = best_turns(turns.rows, logits + generator.gumbel(0, settings.temperature, len(logits)))
        games, firsts = playing[rows := turns.rows[chosen]], turns.rows.searchsorted(turns.rows[chosen])
        actions[games], step["has_choice"][games] = turns.actions[chosen], True

        choices = Choices(
            batch, games, in_self_play[rows], turns, firsts, listed.inputs, logits, chosen, keeps_ends[rows]
        )
        kept, notes = task.algorithm.note(choices, task.networks, generator)
        notes["entries"], notes["lengths"] = pack(listed.inputs, network.design.lengths(listed.inputs), kept)
        edges = np.append(firsts, len(logits))
        ends, notes["has_options"] = kept.searchsorted(edges), np.diff(edges) > 1  # the end of a hand may be forced
        notes["turns"], notes["chosen"] = np.diff(ends), kept.searchsorted(chosen) - ends[:-1]
        notes["ends_hand"] = listed.ends_hand[chosen]
        if settings.auxiliary_weight:
            notes["pawns"] = listed.pawns[chosen]
        return actions, notes

    def _experience(self, task: Task, steps: Array, noted: list[Notes]) -> Experience | None:
        # With no dtype, NumPy would drop the padding of the engine's records.
        notes = {name: np.concatenate([each[name] for each in noted], dtype=noted[0][name].dtype) for name in noted[0]}
        noted.clear()
        (episodes, outcomes), at = episodes_of(steps), steps["has_choice"].nonzero()
        players = episodes[at] * NUM_SEATS + steps["seat"][at]
        targets = task.algorithm.targets(Rollout(players, outcomes, notes["ends_hand"], notes), task.networks)
        if self._settings.auxiliary_weight:
            targets["gains"] = auxiliary_targets(steps, notes["pawns"], self._settings.rules.track_length)
        learned = np.flatnonzero(steps["is_learner"][at] & ~np.isnan(targets["returns"]))
        if len(learned) < 2 or not notes["has_options"].any():  # one row cannot be normalised
            return None
        inputs, firsts = PackedRows.of(notes["entries"], notes["lengths"]), notes["turns"].cumsum() - notes["turns"]
        targets = {name: values[learned] for name, values in targets.items()}
        return Experience(inputs, firsts[learned], notes["turns"][learned], notes["chosen"][learned], targets)
