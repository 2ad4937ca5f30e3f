"""Sizes a run to the cores that it may use, and to its network."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from agents.training.settings import Settings
from gnak_env.jit.threads import MAX_THREADS

_FEW_THREADS = 4
_MOST_BLOCKS_BY_DEFAULT = 16  # one learner cannot keep up with more
_MANY_WEIGHTS, _MANY_STEPS, _GAMES_IN_ALL = 10**6, 10**6, 2048


def for_cores(values: Mapping[str, Any], cores: int, ray_cores: int | None = None) -> Settings:
    """The settings, with those that are not given chosen to fill the cores."""
    settings = Settings.from_dict({"threads": min(cores, MAX_THREADS), **values})
    if settings.has_torch_network and settings.device != "cpu" and not ray_cores:
        return settings  # one block steps on all the threads that it can use, while the device scores the other
    workers = ray_cores or (settings.threads if settings.spreads_learning else 0)
    if (
        workers > _FEW_THREADS
        and not settings.has_torch_network
        and not ray_cores
        and not {"games", "blocks"} & set(values)
    ):
        settings = replace(settings, games=2 * settings.games)  # each step holds the GIL, so take fewer and larger
    most = min(_MOST_BLOCKS_BY_DEFAULT, settings.most_rows // settings.rows_in_a_block)
    if "blocks" not in values:
        settings = replace(settings, blocks=max(min(workers, most), settings.blocks))
    if settings.spreads_learning and not {"blocks", "batch_size"} & set(values):
        # An iteration keeps its number of updates, so that their fixed cost does not hold up the players.
        settings = replace(settings, batch_size=settings.batch_size * settings.blocks // Settings.blocks)
    return settings


def for_network(settings: Settings, weights: int, given: Collection[str]) -> Settings:
    """On the CPU, more games teach a torch network more for each decision, and spread the fixed cost of a step.

    But they lengthen an iteration, which a large network or a small budget cannot afford.
    """
    can_afford = weights < _MANY_WEIGHTS and (settings.steps is None or settings.steps >= _MANY_STEPS)
    if settings.has_torch_network and settings.device == "cpu" and can_afford and "games" not in given:
        return replace(settings, games=max(settings.games, _GAMES_IN_ALL // settings.blocks))
    return settings
