"""The one place that compares a resumed job with the stored run."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agents.console.shell import command_line
from agents.hosting.cluster import default_threads
from agents.network.design import Design, check_shapes
from agents.network.gated.design import FeatureDesign
from agents.network.modules.device import usable_device
from agents.network.modules.fingerprints import has_same_files
from agents.storage.runs import BUDGETS, OPERATIONAL_SETTINGS, locate_code
from agents.storage.upgrades import is_input_of_older_run
from agents.storage.writing import sha256_of
from agents.training.defaults import DEFAULT_MINUTES
from agents.training.networks import import_network, module_design
from agents.training.passed import PLAYERS
from agents.training.provenance import Input, load_input
from agents.training.run_folder import Checkpoint
from agents.training.settings import Settings
from agents.training.warm_start import carried_over, open_init

INPUTS = (*PLAYERS, "starts")
_KNOWN_BY_CONTENTS = (*INPUTS, "init", "network")
_MAY_FOLLOW_THE_DEVICE = ("games", "batch_size", "precision", "compile")  # so that a run fits on another GPU


class Resumed(NamedTuple):
    settings: Settings
    design: Design
    inputs: dict[str, Input]
    origin: dict[str, Any]


def as_resumed(
    path: Path,
    run: Checkpoint,
    values: Mapping[str, Any],
    objects: Mapping[str, Any],
    is_whole_job: bool,
    is_on_ray: bool,
) -> Resumed:
    """Raises ValueError if the job is another one. In a whole job, a setting that is left out has its default."""
    given = {*run.origin.get("given", ()), *values}
    if is_whole_job and "threads" not in values:
        given.discard("threads")
    saved = asdict(run.settings) | ({} if "threads" in given else {"threads": default_threads()})
    if is_whole_job or values.keys() & BUDGETS:
        saved |= {"steps": None, "minutes": None if values.keys() & BUDGETS else DEFAULT_MINUTES}
    settings = Settings.from_dict(saved | dict(values))
    usable_device(settings.device)

    network, carried = _same_network(path, run, settings, values, objects.get("network")), {}
    if "init" in values:
        init = _same_input(path, run, settings, "init", partial(_load_init, run, settings), is_given=True)
        carried = carried_over(init.value, values, network.value) if init.value else {}
    if "network_args" in values.keys() & carried.keys():
        settings = replace(settings, network_args=carried["network_args"])
    left_out = given - values.keys() if is_whole_job else set()
    defaults = {"rules": run.settings.rules} if "rules" not in given else {}
    asked = Settings.from_dict({**values, **carried, **defaults}) if is_whole_job else settings
    _check_settings(path, run, replace(settings, **{name: getattr(asked, name) for name in left_out}), left_out)
    if is_whole_job:
        _check_budget(path, run.settings, settings)

    inputs, origin = {}, run.origin | {"given": sorted(given)}
    for role in INPUTS:
        load = partial(load_input, role, settings, objects.get(role), is_on_ray)
        inputs[role] = _same_input(path, run, settings, role, load, is_given=role in values)
        origin = inputs[role].facts(role) | origin | {role: inputs[role].files}  # only the paths may be new
    return Resumed(settings, _same_design(run, settings, network), inputs, origin)


def resume_flags(path: Path, settings: Settings) -> str:
    network = ["--network", locate_code(settings.network, path)] if settings.network else []
    return command_line(["--resume", "--out", str(path), *network])


def _check_settings(path: Path, run: Checkpoint, asked: Settings, left_out: set[str]) -> None:
    before, free = run.settings, {*BUDGETS, *OPERATIONAL_SETTINGS, *set(_KNOWN_BY_CONTENTS) - left_out}
    if before.has_torch_network and asked.share_spent(run.counters["steps"], run.seconds) < 1:
        free |= {*_MAY_FOLLOW_THE_DEVICE}  # but a finished run would pass for one that was trained with them
    for name in sorted(vars(before).keys() - free):
        if (old := getattr(before, name)) != getattr(asked, name):
            if name not in left_out:
                raise _other(path, name, before, asked)
            raise ValueError(
                f"{path} was started with {name} = {old}, which this job leaves out: "
                "give it again, or choose another --out"
            )


def _check_budget(path: Path, before: Settings, asked: Settings) -> None:
    unit = "minutes" if before.steps is None else "steps"
    if (getattr(asked, unit) or 0) < getattr(before, unit):
        raise ValueError(
            f"{path} has a budget of {getattr(before, unit):,} {unit}, which --resume auto can only raise: "
            "choose another --out, or change it with a plain --resume"
        )


def _same_input(
    path: Path, run: Checkpoint, settings: Settings, role: str, load: Callable[[], Input], is_given: bool
) -> Input:
    """A name that the job gives means what it means here. One that only the run holds may lie in either folder."""
    name, old_name, began = getattr(settings, role), getattr(run.settings, role), run.origin.get("folder", ".")
    failures = list[Exception]()
    for folder in dict.fromkeys(map(os.path.abspath, [".", began] if is_given else [began, "."])):
        try:
            with chdir(folder):
                found = None if name == old_name and any(_edited_files(run.origin.get(role))) else load()
        except (ValueError, OSError) as error:
            failures.append(error)
            continue
        if found and _is_recorded(found, role, run.origin, old_name, name):
            return found
        failures.insert(0, _changed(role, name) if name == old_name else _other(path, role, run.settings, settings))
        if is_given:
            break
    raise min(failures, key=lambda failure: isinstance(failure, OSError))


def _edited_files(recorded: object) -> Iterator[str]:
    """They are told without running any of them."""
    for path, sha in recorded.items() if isinstance(recorded, dict) else ():
        if os.path.isfile(path) and sha256_of(Path(path)) != sha:
            yield path


def _is_recorded(found: Input, role: str, origin: Mapping[str, Any], old_name: Any, name: Any) -> bool:
    for key, probes in found.probes.items():
        # An object that seldom draws at random strays in only one of its two probes.
        if any(choice not in now for choice, *now in zip(origin.get(key, ()), *probes, strict=False)):
            return False
    if (contents := origin.get(f"{role}_contents")) is None:
        return is_input_of_older_run(role, origin, old_name, name, found.contents, [*found.files.values()])
    return contents == found.contents


def _load_init(run: Checkpoint, settings: Settings) -> Input:
    if settings.init is None or "init_contents" not in run.origin:
        return Input(None, [])
    init = open_init(settings.init)
    return Input(init, [init.stored.sha256])


def _same_network(path: Path, run: Checkpoint, settings: Settings, values: Mapping[str, Any], passed: Any) -> Input:
    if str(settings.network).rpartition(":")[2] != str(run.settings.network).rpartition(":")[2]:
        raise _other(path, "network", run.settings, settings)
    if settings.network is not None and "network" not in values:
        raise ValueError(
            f"{path} has a user's network, and opening a run never runs code. If you trust that code, name it: "
            f"gnak train {resume_flags(path, settings)}"
        )
    network, recorded = import_network(settings.network, passed), run.origin.get("network", {})
    hashes = recorded.values() if isinstance(recorded, dict) else recorded
    if network.files and not has_same_files(hashes, [*network.files.values()]):
        raise _changed("network", settings.network)
    return network


def _same_design(run: Checkpoint, settings: Settings, network: Input) -> Design:
    if not settings.has_torch_network:
        return FeatureDesign.of(run.weights, run.network)
    design = module_design(settings, network)
    check_shapes(run.weights, design.initial_weights(0), design.name)
    if not design.fits_probe(run.network, run.weights):
        raise _changed("network", design.name)
    return design


def _other(path: Path, name: str, before: Settings, asked: Settings) -> ValueError:
    old, new = (_listed(getattr(settings, name)) for settings in (before, asked))
    return ValueError(f"{path} was started with {name} = {old}, and cannot resume with {new}")


def _changed(role: str, name: Any) -> ValueError:
    has, it = ("have", "them") if role == "starts" else ("has", "it")
    advice = "choose another --out" if role == "init" else "start a new run with --init"
    name = ", ".join(name) if isinstance(name, tuple) else name
    return ValueError(f"the {role} {name} {has} changed since the run began: restore {it}, or {advice}")


def _listed(value: Any) -> Any:
    """Settings hold their lists as tuples, which a user would take for teams."""
    return [*value] if isinstance(value, tuple) else value
