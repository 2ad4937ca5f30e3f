"""From answers to the exam's results."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation.exam.questions import EXAM, Questions
from agents.evaluation.results import hashes_of, our_code
from agents.evaluation.stats.intervals import ratio_margin
from agents.evaluation.teams import Team
from agents.policies.pair import Pair
from gnak_env.engine import Array
from gnak_env.play.transcripts import Exchange, count_replies

RESULTS_VERSION = 1
KINDS = ("deal", "gift", "card", "share")  # of a decision, by its phase


class Answer(NamedTuple):
    action: int
    exchanges: list[Exchange]  # of an agent that reads text

    @property
    def choice(self) -> int | None:
        """None if no reply was valid, so that the action was drawn at random."""
        return None if any(exchange.gives_up for exchange in self.exchanges) else self.action


def results_of(
    questions: Questions, teams: Sequence[Team], sheets: Mapping[str, Mapping[int, Answer]], worst: int, seed: int
) -> dict[str, Any]:
    """`sheets` has each team's answers by row. Quick answers come first, so only an unbroken run of rows counts."""
    policies = []
    for team, (name, sheet) in zip(teams, sheets.items(), strict=True):
        if answers := [sheet[row] for row in itertools.takewhile(sheet.__contains__, itertools.count())]:
            hashes = hashes_of(team.members[0] if team.is_one_policy else Pair(*team.members))
            policies.append({"name": name, **hashes, **_marks(questions, answers, worst)})
    return {
        "version": RESULTS_VERSION,
        "kind": "exam",
        "exam": EXAM,
        "decisions": len(questions.seeds),
        "complete": all(len(sheet) == len(questions.seeds) for sheet in sheets.values()),
        "seed": int(seed),
        **our_code(),
        "policies": policies,
        "differences": [_difference(*pair) for pair in itertools.combinations(policies, 2)],
    }


def mean_of(losses: Array) -> dict[str, Any]:
    """Each decision has a game of its own, so they are independent. A single one gives no interval."""
    mean, margin = float(losses.mean()), ratio_margin(losses, np.ones(len(losses))) if len(losses) > 1 else None
    interval = None if margin is None else [mean - margin, mean + margin]
    return {"loss": mean, "interval": interval, "decisions": len(losses)}


def _marks(questions: Questions, answers: Sequence[Answer], worst: int) -> dict[str, Any]:
    losses = np.array([questions.loss(row, answer.choice) for row, answer in enumerate(answers)])
    phases, exchanges = questions.phases[: len(answers)], [each for answer in answers for each in answer.exchanges]
    worst_rows = [row for row in np.argsort(-losses, kind="stable")[:worst].tolist() if losses[row] > 0]
    return {
        **mean_of(losses),
        "by_kind": {KINDS[phase]: mean_of(losses[phases == phase]) for phase in np.unique(phases)},
        **(count_replies(exchanges) if exchanges else {}),
        "worst": [_in_words(questions, row, answers[row].choice) for row in worst_rows],
        "losses": losses.tolist(),
    }


def _difference(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    count = min(first["decisions"], second["decisions"])
    gaps = np.subtract(first["losses"][:count], second["losses"][:count])
    return {"first": first["name"], "second": second["name"], **mean_of(gaps)}


def _in_words(questions: Questions, row: int, choice: int | None) -> dict[str, Any]:
    game = questions.game(row)
    return {
        "decision": row + 1,
        "kind": KINDS[questions.phases[row]],
        "loss": questions.loss(row, choice),
        "played": "no valid reply" if choice is None else game.describe(choice),
        "best": game.describe(int(np.nanargmax(questions.prices[row]))),
        "prompt": game.prompt(),
    }
