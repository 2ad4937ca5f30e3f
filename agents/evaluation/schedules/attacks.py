"""How beatable a policy is: several attacks are tried on it, and the best one plays again on fresh deals."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agents.evaluation.match import MatchResult, Protocol
from agents.evaluation.schedules.base import Play, Schedule
from agents.evaluation.teams import Team, derived_seed, load_team
from agents.loading.names import Search, load_policy
from agents.policies.afterstate import values_by_chance
from agents.policies.determinization import InformedSearch
from agents.policies.network import NetworkPolicy, are_one_network
from gnak_env.play.draws import is_mixture
from gnak_env.play.players import has_memory, takes_games

_CHAMPION = "champion"  # one fixed attacker, whatever stronger network is shipped
_TRIAL_SHARE, _CONFIRMATION_SHARE = 1 / 40, 3 / 40  # of the games, for search, which is hundreds of times as slow
_WORLDS = 16  # half the usual number, so that an attack on the champion ends within ten minutes
_COPY, _SEARCH, _CONFIRMATION = range(2**33, 2**33 + 3)  # purposes of seeds


class Attack(Schedule):
    """The trained response's match, with all the `attacks` and the `bound` added to its results."""

    def __init__(self, target: str, trained: Path, protocol: Protocol) -> None:
        super().__init__("match", protocol.load_teams([trained, target]), [(0, 1)], lambda matches: self._found)
        self._target, self._found = target, dict[str, Any](attacks=[])

    def so_far(self) -> dict[str, Any]:
        return self._found

    def play(self, play: Play, protocol: Protocol) -> None:
        frozen, trials = self.teams[1], dict[str, MatchResult]()

        def match(name: str, team: Team, seed: int, share_for_search: float) -> MatchResult:
            games = max(round(protocol.games * share_for_search), 1) if name == "search" else protocol.games
            return play(team, frozen, replace(protocol, games=games, seed=seed))

        def note(name: str, trial: MatchResult) -> None:
            trials[name] = trial
            self._found["attacks"].append({"attack": name, "team": trial.teams[0].name, **_figures(trial)})
            tqdm.write(f"The attack {name} wins {trial.win_rate:.1%} of {trial.games:,} games.", sys.stderr)

        def try_attack(name: str, team: Team) -> None:
            note(name, match(name, team, protocol.seed, _TRIAL_SHARE))

        def best(names: Iterable[str]) -> tuple[str, Team]:
            return (name := max(names, key=lambda name: trials[name].win_rate)), trials[name].teams[0]

        super().play(play, protocol)
        note("trained", self.matches[0])
        try:
            (champion := load_policy(_CHAMPION)).check_rules(protocol.rules)
        except ValueError:
            pass  # it knows only its own board
        else:
            if not all(are_one_network(champion, member) for member in frozen.members):  # which is the copy
                try_attack(_CHAMPION, load_team(champion))
        try_attack("copy", load_team(self._target, derived_seed(protocol.seed, _COPY), protocol.device))
        networks = [name for name, trial in trials.items() if _is_td_network(trial.teams[0].members[0])]
        try_attack("search", _search_around(best(networks)[1], self._target, protocol))

        # The best of several results is partly luck, so it counts only once it is played again.
        seed, (name, team) = derived_seed(protocol.seed, _CONFIRMATION) >> 32, best(trials)
        self._found["bound"] = {"attack": name, "seed": seed, **_figures(match(name, team, seed, _CONFIRMATION_SHARE))}


def _figures(match: MatchResult) -> dict[str, Any]:
    return {"games": match.games, "win_rate": match.win_rate, "interval": list(match.interval)}


def _is_td_network(policy: object) -> bool:
    return isinstance(policy, NetworkPolicy) and values_by_chance(policy)


def _search_around(network: Team, target: str, protocol: Protocol) -> Team:
    """The play-outs get a copy of their own, so that the one in the match sees no imagined game."""
    seed = derived_seed(protocol.seed, _SEARCH)
    opponents = load_team(target, seed, protocol.device).members
    if any(has_memory(each) or takes_games(each) or is_mixture(each) for each in opponents):  # a play-out is a batch
        return load_team(Search(network.members[0], _WORLDS, seed, version=2))
    return load_team(InformedSearch(network.members[0], opponents, _WORLDS, seed))
