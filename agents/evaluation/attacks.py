"""How beatable a policy is: several attacks are tried on it, and the best one plays again on fresh deals."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.evaluation import tournament
from agents.evaluation.match import Protocol
from agents.evaluation.playing import Outputs, play
from agents.evaluation.teams import Team, derived_seed, load_team
from agents.loading.names import Search, load_policy
from agents.policies.afterstate import values_by_chance
from agents.policies.determinization import InformedSearch
from agents.policies.network import NetworkPolicy, are_one_network
from gnak_env.play.draws import is_mixture
from gnak_env.play.players import has_memory, takes_games

_CHAMPION = "champion"  # one fixed attacker, whatever stronger network is shipped
_SUMMARY = ("games", "win_rate", "interval")
_TRIAL_SHARE, _CONFIRMATION_SHARE = 1 / 40, 3 / 40  # of the games, for search, which is hundreds of times as slow
_WORLDS = 16  # half the usual number, so that an attack on the champion ends within ten minutes
_COPY, _SEARCH, _CONFIRMATION = range(2**33, 2**33 + 3)  # purposes of seeds


def attack(target: str, trained: Path, protocol: Protocol) -> dict[str, Any]:
    """The results of the trained response's match, with all the `attacks` and the `bound` added."""
    response, frozen = protocol.load_teams([trained, target])
    results = play(tournament.all_pairs([response, frozen]), protocol, Outputs())
    teams, trials = {"trained": response}, {"trained": {key: results[key] for key in _SUMMARY}}

    def match(name: str, seed: int, share_for_search: float) -> dict[str, Any]:
        games = max(round(protocol.games * share_for_search), 1) if name == "search" else protocol.games
        played = play(tournament.all_pairs([teams[name], frozen]), replace(protocol, games=games, seed=seed), Outputs())
        return {key: played[key] for key in _SUMMARY}

    def try_attack(name: str, team: Team) -> None:
        teams[name] = team
        trials[name] = match(name, protocol.seed, _TRIAL_SHARE)
        tell(name)

    def tell(name: str) -> None:
        """At once, since the later attacks take minutes, and may fail."""
        trial = trials[name]
        print(f"The attack {name} wins {trial['win_rate']:.1%} of {trial['games']:,} games.", file=sys.stderr)

    def best(names: Iterable[str]) -> str:
        return max(names, key=lambda name: trials[name]["win_rate"])

    tell("trained")
    try:
        (champion := load_policy(_CHAMPION)).check_rules(protocol.rules)
    except ValueError:
        pass  # it knows only its own board
    else:
        if not all(are_one_network(champion, member) for member in frozen.members):  # which is the copy
            try_attack(_CHAMPION, load_team(champion))
    try_attack("copy", load_team(target, derived_seed(protocol.seed, _COPY), protocol.device))
    networks = [name for name, team in teams.items() if _is_td_network(team.members[0])]
    try_attack("search", _search_around(teams[best(networks)], target, protocol))

    # The best of several results is partly luck, so it counts only once it is played again.
    seed, winner = derived_seed(protocol.seed, _CONFIRMATION) >> 32, best(trials)
    return results | {
        "attacks": [{"attack": name, "team": teams[name].name, **trial} for name, trial in trials.items()],
        "bound": {"attack": winner, "seed": seed, **match(winner, seed, _CONFIRMATION_SHARE)},
    }


def _is_td_network(policy: object) -> bool:
    return isinstance(policy, NetworkPolicy) and values_by_chance(policy)


def _search_around(network: Team, target: str, protocol: Protocol) -> Team:
    """The play-outs get a copy of their own, so that the one in the match sees no imagined game."""
    seed = derived_seed(protocol.seed, _SEARCH)
    opponents = load_team(target, seed, protocol.device).members
    if any(has_memory(each) or takes_games(each) or is_mixture(each) for each in opponents):  # a play-out is a batch
        return load_team(Search(network.members[0], _WORLDS, seed))
    return load_team(InformedSearch(network.members[0], opponents, _WORLDS, seed))
