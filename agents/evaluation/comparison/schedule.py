"""A comparison: the runs of each method, and the matches that each of them plays."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from agents.evaluation.comparison.curves import group_curves, logged_curves, shared_steps
from agents.evaluation.entrants import unique_names, with_unique_member_names
from agents.evaluation.match import MatchResult, Protocol, pooled_win_rate
from agents.evaluation.schedules.base import Play, Schedule
from agents.evaluation.schedules.independence import (
    check_each_once,
    check_no_run_shared,
    check_none_stopped_early,
    check_seeds_differ,
    plays_in,
)
from agents.evaluation.schedules.suite import SUITES, check_entrant
from agents.evaluation.teams import GroupSpec, Team, TeamSpec, derived_seed, load_team
from agents.loading.patterns import STEPS, Run, runs_of
from agents.loading.sources import files_in
from agents.storage.writing import sha256_of
from gnak_env import Rules
from gnak_env.checks import shown
from gnak_env.rules import DEFAULT_RULES


class Fixture(NamedTuple):
    """A match that every run plays."""

    partner: Team | None  # without one, the run has both seats
    opponent: Team

    def teams(self, run: Team) -> tuple[Team, Team]:
        return run.beside(self.partner) if self.partner else run, self.opponent


class Entrant(NamedTuple):
    name: str
    team: Team
    run: Run
    seed: int  # that its policies are loaded with


class Comparison(Schedule):
    """Loads and checks the policies. A suite takes the place of the opponents and the partners."""

    def __init__(
        self,
        groups: Mapping[str, GroupSpec],
        opponents: Sequence[TeamSpec],
        partners: Sequence[TeamSpec],
        suite: str | None,
        protocol: Protocol,
        rules: Rules | None,
    ) -> None:
        runs = _runs_by_group(groups)
        if suite:
            opponents, partners = SUITES[suite].ladder, [*SUITES[suite].strangers]
        entered = [run.policy for group in runs.values() for run in group]
        specs, first, end = [*opponents, *entered, *partners], len(opponents), len(opponents) + len(entered)
        # In a suite each policy has the seed that `gnak evaluate` gives it, so that the scores are the same.
        places = [*range(1, first + 1), *[0] * len(entered), *range(first + 1, first + 1 + len(partners))]
        seeds = [derived_seed(protocol.seed, place) for place in (places if suite else range(len(specs)))]
        loaded = [load_team(spec, seed, protocol.device) for spec, seed in zip(specs, seeds, strict=True)]
        teams = with_unique_member_names(loaded, specs)
        self._suite, self._opponents, self._partners = suite, teams[:first], teams[end:]

        names = [spec if isinstance(spec, str) else team.name for spec, team in zip(specs, teams, strict=True)]
        names[first:end] = unique_names(names[first:end])
        numbers = iter(range(first, end))
        self._groups = {
            group: [Entrant(names[at], teams[at], run, seeds[at]) for run, at in zip(each, numbers, strict=False)]
            for group, each in runs.items()
        }
        for team in teams[first:end] if suite else ():
            check_entrant(team, rules)
        if partners and (mixed := [team.name for team in teams[first:] if not team.is_one_policy]):
            raise ValueError(f"--partner makes the teams itself: give it single policies, not {mixed[0]}")
        self.protocol = protocol.for_teams(teams, DEFAULT_RULES if suite else rules)
        self._left_out = [] if suite else self._leave_out_partners()
        self._check_counted_once()
        self._curves = {
            entrant.name: {} if entrant.run.checkpoints else logged_curves(entrant.team, self.protocol.rules)
            for entrant in self._entrants
        }
        self.checkpoint_files = [Path(file) for each in self._entrants for file in each.run.files]
        super().__init__("comparison", *self._teams_and_pairings(), self._conclude)
        self._earlier = [(each, *point) for each in self._entrants for point in [*each.run.checkpoints.items()][:-1]]
        self.length += len(self._earlier) * len(self._fixtures)

    def plan(self) -> dict[str, Any]:
        files = (file for path in self.checkpoint_files for file in (files_in(path) if path.is_dir() else [path]))
        groups = {name: [each.name for each in group] for name, group in self._groups.items()}
        return {"groups": groups, "checkpoints": {str(file): sha256_of(file) for file in files}}

    @property
    def _fixtures(self) -> list[Fixture]:
        return next(iter(self._tracks.values()))

    @property
    def _entrants(self) -> list[Entrant]:
        return [entrant for group in self._groups.values() for entrant in group]

    @property
    def _tracks(self) -> dict[str, list[Fixture]]:
        """The first gives a run its score and its curve."""
        alone = [Fixture(None, opponent) for opponent in self._opponents]
        if self._suite:
            rival = self._opponents[SUITES[self._suite].ladder.index(SUITES[self._suite].opponent)]
            return {"team": alone, "stranger": [Fixture(partner, rival) for partner in self._partners]}
        return {"": [Fixture(partner, opponent) for partner in self._partners for opponent in self._opponents] or alone}

    def _leave_out_partners(self) -> list[str]:
        """A run beside itself is no stranger, and without that match its score would not be like the others'."""
        names = [each.name for each in self._entrants if plays_in(each.team.members[0], self._partners)]
        for name, group in self._groups.items():
            group[:] = [each for each in group if each.name not in names]
            if not group:
                raise ValueError(
                    f"the group {name} has only partners, and a run beside itself is no stranger: "
                    "to team runs with each other, use gnak evaluate --cross-play"
                )
        return names

    def _check_counted_once(self) -> None:
        for flag, teams in (("--against", self._opponents), ("--partner", self._partners)):
            check_each_once(teams, [f"after {flag}"] * len(teams))
        places = [f"in the group {name}" for name, group in self._groups.items() for _ in group]
        check_each_once([entrant.team for entrant in self._entrants], places)
        for group in self._groups.values():
            check_seeds_differ([entrant.team for entrant in group])
            check_no_run_shared([entrant.team for entrant in group])
            check_none_stopped_early(
                {each.name: (each.team, max(each.run.checkpoints, default=None)) for each in group}
            )

    def play(self, play: Play, protocol: Protocol) -> None:
        """First all but each run's last checkpoint. One is loaded at a time, since each may take a process."""
        for entrant, steps, name in self._earlier:
            protocol.for_teams([team := load_team(name, entrant.seed, protocol.device)], protocol.rules)
            self._add_points(entrant, steps, [play(*fixture.teams(team), protocol) for fixture in self._fixtures])
        super().play(play, protocol)

    def so_far(self) -> dict[str, Any]:
        self._by_entrant()
        points = [
            {"group": group, "run": entrant.name, "steps": steps, "opponent": opponent, "win_rate": rate}
            for group, entrants in self._groups.items()
            for entrant in entrants
            for opponent, curve in (self._curves[entrant.name].items() if entrant.run.checkpoints else ())
            for steps, rate in curve.items()
        ]
        return {"points": points}

    def _by_entrant(self) -> dict[str, dict[str, list[MatchResult]]]:
        """The finished matches of each, by track. They give the last point of its curve."""
        in_order, played = iter(self.matches), {}
        for entrant in self._entrants:
            played[entrant.name] = {track: [*islice(in_order, len(each))] for track, each in self._tracks.items()}
            scored, *_ = played[entrant.name].values()
            if entrant.run.checkpoints and len(scored) == len(self._fixtures):
                self._add_points(entrant, max(entrant.run.checkpoints), scored)
        return played

    def _add_points(self, entrant: Entrant, steps: int, matches: Sequence[MatchResult]) -> None:
        for opponent in self._opponents:
            rate = pooled_win_rate([match for match in matches if match.teams[1] is opponent])
            self._curves[entrant.name].setdefault(self._label(opponent), {})[steps] = rate

    def _label(self, opponent: Team) -> str:
        """A curve that was logged in training has the bare name, and shares a picture only with its like."""
        partners = [] if self._suite else [partner.name for partner in self._partners]
        beside = f", beside {' or '.join(partners)}" * bool(partners)
        return opponent.name + beside + ", from the starts" * bool(self.protocol.starts)

    def _teams_and_pairings(self) -> tuple[list[Team], list[tuple[int, int]]]:
        teams, pairings = [*self._opponents], list[tuple[int, int]]()
        for entrant in self._entrants:
            places: dict[str, int] = {}
            for fixture in (fixture for track in self._tracks.values() for fixture in track):
                team, opponent = fixture.teams(entrant.team)
                if places.setdefault(team.name, len(teams)) == len(teams):
                    teams.append(team)
                pairings.append((places[team.name], teams.index(opponent)))
        return teams, pairings

    def _conclude(self, matches: Sequence[MatchResult]) -> dict[str, Any]:
        from agents.evaluation.comparison.means import compare_groups  # it needs SciPy

        played, tracks = self._by_entrant(), self._tracks
        by_track = {
            track: compare_groups(
                {name: {run.name: played[run.name][track] for run in group} for name, group in self._groups.items()}
            )
            for track in tracks
        }
        first = next(iter(tracks))
        results = {key: [dict(each) for each in by_track[first][key]] for key in ("groups", "pairs")}
        for key, entries in results.items() if self._suite else ():
            for number, entry in enumerate(entries):
                entry["tracks"] = {track: each[key][number] for track, each in by_track.items()}

        for group, entrants in zip(results["groups"], self._groups.values(), strict=True):
            for run, entrant in zip(group["runs"], entrants, strict=True):
                if entrant.run.checkpoints:
                    run["steps"] = max(entrant.run.checkpoints)
            curves = group_curves([self._curves[each.name] for each in entrants], [*map(self._label, self._opponents)])
            group |= curves | {"curve_is_logged": bool(curves["curve"]) and not entrants[0].run.checkpoints}
        return {"opponents": _names(self._opponents), **self._conditions(), **results}

    def _conditions(self) -> dict[str, Any]:
        if self._suite:
            return {"suite": self._suite, "standard": self.protocol.games == SUITES[self._suite].games}
        return {"partners": _names(self._partners), "left_out": self._left_out} if self._partners else {}


def _names(teams: Iterable[Team]) -> list[str]:
    return [team.name for team in teams]


def _runs_by_group(groups: Mapping[str, GroupSpec]) -> dict[str, list[Run]]:
    if not (isinstance(groups, Mapping) and groups and all(isinstance(name, str) for name in groups)):
        raise ValueError(f'groups must map names to policies, as in {{"td": "runs/td-*"}}, not be {shown(groups)}')
    runs = {name: runs_of(group) for name, group in groups.items()}
    for name, group in runs.items():
        series = [run.checkpoints for run in group if run.checkpoints]
        if not group:
            raise ValueError(f"the group {name} has no policy")
        if 0 < len(series) < len(group):
            raise ValueError(f"in the group {name}, either all the policies have {STEPS}, or none")
        if series and not shared_steps(series):
            early, late = min(series, key=max), max(series, key=min)
            raise ValueError(
                f"in the group {name}, the run of {early[max(early)]} ends before that of {late[min(late)]} begins. "
                f"The checkpoints of one run must have names that differ only in {STEPS}"
            )
    return runs
