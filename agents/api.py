"""What the commands do, as Python functions."""

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

from agents.evaluation.comparison.schedule import Comparison
from agents.evaluation.match import DEFAULT_GAMES, Protocol
from agents.evaluation.playing import play
from agents.evaluation.reports.tables import missing_curves
from agents.evaluation.schedules.attacks import Attack
from agents.evaluation.schedules.suite import SUITES, suite_schedule
from agents.evaluation.schedules.tournament import schedule_of
from agents.evaluation.teams import GroupSpec, TeamSpec
from agents.hosting.cluster import default_threads, open_cluster
from agents.loading.rules_argument import RulesSpec, given_rules, rules_files
from agents.storage.report_folder import COMPARISON_FILES, CROSS_PLAY_FILES
from agents.storage.resumable import Outputs
from agents.storage.runs import CHECKPOINT_FILE, WEIGHTS_FILE, fact_of, newest_run
from agents.training.passed import label_objects
from agents.training.progress import Callback
from gnak_env.checks import check_keys, check_name, is_list, shown
from gnak_env.extras import require_extra
from gnak_env.formats.files import read_data
from gnak_env.formats.starts import StartsSpec
from gnak_env.play.players import as_choices

PathLike = str | os.PathLike[str]

DEFAULT_OPPONENT = "heuristic"
STANDARD_STEPS, STANDARD_GAMES = 4_000_000, 4000
"""Of an attack: one budget for every policy, so that their bounds can be compared."""


def train(
    *,
    out: PathLike | None = None,
    resume: bool | Literal["auto"] = False,
    callback: Callback | None = None,
    config: PathLike | None = None,
    ray: str | None = None,
    **settings: Any,
) -> Path:
    """Train a team, as `gnak train` does, and return the run's folder.

    Each of docs/reference.md#settings is a keyword, and overrides the TOML or JSON file `config`. The run goes into
    `out`, or a new folder under `runs/`. With `resume`, it goes on from the checkpoint in `out`, or the newest one.
    With `resume="auto"`, it does so if `out` holds a run, and otherwise starts one there.
    `callback` is called with the progress after each iteration, and pauses the run by returning True.
    `ray` is "local" or a cluster's address, to play the games there.
    """
    names = setting_names()
    from agents.training.settings import Settings

    values = {name: _as_setting(name, value) for name, value in check_keys("the settings", settings, names).items()}
    if values.get("rules") is None:  # which leaves the choice to the runs that are named
        values.pop("rules", None)
    from_file = check_keys(str(config), read_data(config), names) if config else {}
    if "steps" in values or "minutes" in values:
        from_file = {name: value for name, value in from_file.items() if name not in ("steps", "minutes")}
    values, folder = from_file | values, None if out is None else Path(out)
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function that takes the progress, not {shown(callback)}")
    if is_auto := isinstance(resume, str):
        if resume.strip().lower() != "auto":
            raise ValueError(f'resume takes only "auto", not {shown(resume)}: the folder of a run goes after --out')
        if folder is None:
            raise ValueError("--resume auto needs --out, so that the job finds its own run again")
        resume = (folder / CHECKPOINT_FILE).exists()
    if not resume and values.get("init") is None:  # which gives settings of its own
        Settings.from_dict(label_objects(values)[0])  # a mistake shows before the slow import of torch
    from agents.training import trainer

    with open_cluster(ray) as cluster:
        if resume:
            return trainer.resume(folder or newest_run(CHECKPOINT_FILE), values, cluster, callback, is_auto)
        return trainer.train(values, folder, cluster, callback=callback)


def evaluate(
    *policies: TeamSpec,
    games: int | None = None,
    seed: int | None = None,
    rules: RulesSpec = None,
    starts: StartsSpec | None = None,
    sequential: bool = False,
    suite: str | None = None,
    cross_play: bool = False,
    against: "TeamSpec | None" = None,
    distinct_deals: bool = False,
    out: PathLike | None = None,
    csv: PathLike | None = None,
    record: PathLike | None = None,
    report: PathLike | None = None,
    resume: bool = False,
    batch_size: int | None = None,
    threads: int | None = None,
    concurrency: int = 1,
    device: str = "cpu",
    ray: str | None = None,
    _around_policies: Callable[[], AbstractContextManager[Any]] = nullcontext,
) -> dict[str, Any]:
    """Compare policies on duplicate deals, as `gnak evaluate` does, and return what its `--json` prints.

    Two policies play a match, and more a tournament. One, or with none the newest run, plays the baselines. Each is
    anything that `play_match` takes, and each keyword is the command's flag of that name (docs/evaluation.md).
    `starts` may also be a list of positions.
    If it fails or is interrupted, the exception's `results` and the outputs hold the games that were finished, and
    `resume` goes on from the outputs.
    """
    board, policies = given_rules(rules), policies or (str(newest_run(WEIGHTS_FILE)),)
    if sequential and (len(policies) != 2 or cross_play):
        raise ValueError("--sequential takes exactly two policies, and no --cross-play")
    if suite is not None:
        suite = check_name("suite", suite, SUITES)
        if len(policies) != 1 or seed is not None or cross_play or against or distinct_deals or starts is not None:
            raise ValueError("a suite takes one policy, and has its own seed, deals, rules and opponents")
        games, seed = SUITES[suite].games if games is None else games, SUITES[suite].seed
    protocol = Protocol(
        DEFAULT_GAMES if games is None else games,
        0 if seed is None else seed,
        batch_size=batch_size,
        threads=default_threads() if threads is None else threads,
        keeps_actions=bool(record),
        distinct_deals=bool(distinct_deals),
        sequential=bool(sequential),
        starts=starts,
        device=device,
        concurrency=concurrency,
    )
    with _around_policies():
        schedule = (
            suite_schedule(suite, policies[0], protocol, board)
            if suite
            else schedule_of([*policies], cross_play, against, protocol)
        )
        protocol = protocol.for_teams(schedule.teams, board)
    paper = CROSS_PLAY_FILES if cross_play else ()
    outputs = Outputs(resume, suite and f"suite-{suite}", paper, record=record, csv=csv, out=out, report=report)
    return play(schedule, protocol, outputs, rules_files(rules), ray, _around_policies)


def compare(
    groups: Mapping[str, GroupSpec],
    against: "GroupSpec | None" = None,
    *,
    partner: "GroupSpec | None" = None,
    suite: str | None = None,
    games: int | None = None,
    seed: int | None = None,
    rules: RulesSpec = None,
    starts: StartsSpec | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    resume: bool = False,
    batch_size: int | None = None,
    threads: int | None = None,
    concurrency: int = 1,
    device: str = "cpu",
    ray: str | None = None,
) -> dict[str, Any]:
    """Compare methods over their training seeds, as `gnak compare` does, and return what its `--json` prints.

    `groups` gives each method's policies, as in `{"td": "runs/td-*"}`, or as a list of whatever `play_match` takes.
    With `{steps}` in a pattern, each checkpoint is measured for the group's curve. `against` and `partner` are a policy
    or a list of them, and each keyword is the command's flag of that name (docs/papers.md). A path that exists
    is read as it is written, even with `@`, `,` or `[` in it. Hydra's containers serve as lists and dicts.

    The intervals take each policy for an independent run, so these are refused:

    - a policy that comes twice, in one group or in two, even as a copy or a link
    - in one group, runs whose settings differ only in the budget, or teams that share a run, such as `a+b` and `a+c`
    - a run that has not spent its budget while another has
    - an unfinished run, or a series of checkpoints, that ends a tenth or more before the longest
    - a checkpoint's name in which two numbers could be the steps
    """
    require_extra("compare", "scipy", "matplotlib")
    opponents, partners = ([] if each is None else as_choices(each) for each in (against, partner))
    if suite is not None:
        suite = check_name("suite", suite, SUITES)
        if seed is not None or opponents or partners or starts is not None:
            raise ValueError("a suite has its own seed, deals, rules, opponents and partners")
        games, seed = SUITES[suite].games if games is None else games, SUITES[suite].seed
    protocol = Protocol(
        DEFAULT_GAMES if games is None else games,
        0 if seed is None else seed,
        batch_size=batch_size,
        threads=default_threads() if threads is None else threads,
        device=device,
        starts=starts,
        concurrency=concurrency,
    )
    comparison = Comparison(groups, opponents or [DEFAULT_OPPONENT], partners, suite, protocol, given_rules(rules))
    outputs = Outputs(resume, paper=COMPARISON_FILES, out=out, report=report)
    results = play(comparison, comparison.protocol, outputs, [*rules_files(rules), *comparison.checkpoint_files], ray)
    if report and (missing := missing_curves(results)):
        warnings.warn(missing, stacklevel=2)
    return results


def exploit(
    policy: str,
    *,
    steps: int = STANDARD_STEPS,
    games: int = STANDARD_GAMES,
    seed: int = 0,
    out: Path | None = None,
    resume: bool = False,
    rules: RulesSpec = None,
    concurrency: int = 1,
    device: str = "cpu",
    ray: str | None = None,
) -> dict[str, Any]:
    """Attack a frozen policy by training and by search, as `gnak exploit` does, and return what its `--json` prints."""
    board = given_rules(rules)
    _require_training()
    from agents.training import trainer

    if resume and out is None:
        raise ValueError("--resume needs --out, the folder of the attack")
    with open_cluster(ray) as cluster:
        protocol = Protocol(
            games, seed, threads=default_threads(), cluster=cluster, device=device, concurrency=concurrency
        )
        protocol = protocol.for_teams(protocol.load_teams([policy]), board)
        settings: dict[str, Any] = {"opponent": policy, "steps": steps, "seed": seed, "algo": "td"}
        settings |= {"rules": protocol.rules, "device": protocol.device}
        if resume and out and (out / CHECKPOINT_FILE).exists():
            if (began := fact_of(out, "settings", "steps")) != steps:
                raise ValueError(f"cannot resume {out} with other steps: it began with {began}")
            trainer.resume(out, settings, cluster, is_same_job=True)
        else:
            out = trainer.train(settings, out, cluster, command="exploit")
        return play(Attack(policy, out, protocol), protocol, Outputs(resume, out=out / "exploit.json"))


def setting_names() -> list[str]:
    """The keywords that `train` takes as settings."""
    _require_training()
    from agents.training.settings import Settings

    return [setting.name for setting in fields(Settings)]


def _as_setting(name: str, value: Any) -> Any:
    if name == "device" and type(value).__module__ == "torch":
        return str(value)
    return given_rules(_plain(value)) if name == "rules" else _plain(value)


def _plain(value: Any) -> Any:
    """Settings are stored as JSON, so paths become text, and the containers of a library such as Hydra our own."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if callable(value) or hasattr(value, "_fields"):  # a player, or a named tuple
        return value
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if is_list(value):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return value


def _require_training() -> None:
    require_extra("train", "torch", "stable_baselines3", "sb3_contrib", "tensorboard", "pydantic", "matplotlib")
