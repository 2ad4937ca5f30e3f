"""What `gnak gifts` does with its flags."""

import argparse
import json
from dataclasses import replace

from agents.cli.options import only_results_on_stdout
from agents.evaluation.gifts.study import MOST_GAMES, check_gifts_can_tell, parse_questions, study
from agents.evaluation.match import Protocol
from agents.evaluation.reports.gifts import PICTURE_FORMATS, draw, in_words
from agents.hosting.cluster import default_threads, open_cluster
from agents.loading.rules_argument import given_rules, rules_files
from agents.storage.outputs import check_outputs
from agents.storage.writing import write_whole
from gnak_env.checks import check_integer
from gnak_env.extras import require_extra


def run(arguments: argparse.Namespace) -> None:
    questions, rules, picture = parse_questions(arguments.about), given_rules(arguments.rules), arguments.picture
    if picture:
        require_extra("compare", "matplotlib")
        if (file_format := picture.suffix[1:].lower()) not in PICTURE_FORMATS:
            raise ValueError(f"--picture takes a .png, .pdf or .svg file, not {picture}")
    protocol = Protocol(
        check_integer("games", arguments.games, 1, MOST_GAMES),
        arguments.seed,
        batch_size=arguments.batch_size,
        threads=default_threads() if arguments.threads is None else arguments.threads,
        device=arguments.device,
    )
    with only_results_on_stdout():
        [team] = protocol.load_teams([arguments.policy])
        protocol = protocol.for_teams([team], rules)
        check_gifts_can_tell(protocol.rules)

        def check_picture() -> None:
            inputs = [*rules_files(arguments.rules), *(file for member in team.members for file in member.files)]
            check_outputs({"--picture": picture} if picture else {}, inputs)

        check_picture()
        with open_cluster(arguments.ray) as cluster:
            results = study(team, replace(protocol, cluster=cluster), questions)
    print(json.dumps(results, indent=2) if arguments.json else in_words(results))
    if picture:
        check_picture()  # again: the policy may have read more files in play
        write_whole(picture, draw(results, file_format))
