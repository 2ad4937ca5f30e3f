"""What `gnak play` does with its flags."""

import argparse
from pathlib import Path

from agents.evaluation.entrants import rules_of_runs
from agents.evaluation.teams import load_team
from agents.loading.names import is_built_in, load_policy
from agents.loading.rules_argument import parse_rules
from agents.policies.base import Policy
from agents.storage.outputs import check_folder
from agents.web.options import default_policy, require_serving
from agents.web.saving import saved_hints
from gnak_env import SEATS, Record
from gnak_env.formats.files import read_data
from gnak_env.play.players import check_plays_under
from gnak_env.records.files import read_record
from gnak_env.render.scene import printable
from gnak_env.rules import seat_index


def run(arguments: argparse.Namespace) -> None:
    require_serving()
    from agents.web.app import play_app
    from agents.web.live import PERSON, LiveGame
    from agents.web.server import serve

    check_folder("--out", arguments.out)
    opponents = load_team(arguments.against, seed=1).members if arguments.against else ()
    hints = arguments.hints or _resumed_hints(arguments.resume)
    ally, adviser = (load_policy(name) if name else None for name in (arguments.partner, hints))
    start = _start(arguments, [*opponents, *filter(None, (ally, adviser))])
    saved_seat = next((seat for seat, player in start.players.items() if player == PERSON), SEATS[0])
    index = seat_index(arguments.seat or saved_seat)
    seat, left, partner, right = SEATS[index:] + SEATS[:index]
    saved = {other: name for other, name in start.players.items() if other != seat and name != PERSON}

    def unnamed(other: str, flag: str) -> str:
        if other in saved and not is_built_in(saved[other]):
            raise ValueError(
                f"{other} was played by {printable(saved[other])}, and a record never loads code: give {flag}"
            )
        return saved.get(other) or default_policy(start.rules)

    opponents = opponents or load_team((unnamed(left, "--against"), unnamed(right, "--against")), seed=1).members
    bots = {left: opponents[0], partner: ally or load_policy(unnamed(partner, "--partner")), right: opponents[1]}
    adviser = adviser or load_policy(default_policy(start.rules))
    for policy in (*bots.values(), adviser):
        check_plays_under(policy, start.rules)
    game = LiveGame(start, seat, bots, adviser, arguments.out, hints and adviser.name, arguments.resume)
    try:
        serve(play_app(game), arguments.port, not arguments.no_browser)
    except KeyboardInterrupt:
        with game.lock:
            game.save_if_behind()
        raise


def _resumed_hints(resumed: Path | None) -> str | None:
    name = saved_hints(resumed) if resumed else None
    if name and not is_built_in(name):
        raise ValueError(f"the hints came from {printable(name)}, and a saved game never loads code: give --hints")
    return name


def _start(arguments: argparse.Namespace, named: list[Policy]) -> Record:
    from agents.web.live import secret_seed

    if arguments.resume:
        if arguments.rules or arguments.seed is not None:
            raise ValueError("a saved game has its own rules and seed, so --resume takes neither")
        return read_record(arguments.resume)
    position = read_data(arguments.position) if arguments.position else None
    has_rules = isinstance(position, dict) and "rules" in (key.strip().lower() for key in position)
    rules = parse_rules(arguments.rules) if arguments.rules is not None or has_rules else rules_of_runs(named)
    start = Record(secret_seed() if arguments.seed is None else arguments.seed, (), rules)
    if not arguments.position:
        return start
    try:
        return Record(start.seed, (), rules, position=position or {})
    except ValueError as error:
        raise ValueError(f"{arguments.position}: {error}") from None
