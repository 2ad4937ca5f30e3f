"""Asks policies for their moves in the exam's decisions."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agents.console.progress_bar import progress_bar
from agents.evaluation.entrants import unique_names
from agents.evaluation.exam.marks import Answer, results_of
from agents.evaluation.exam.questions import DECISIONS, Questions, first_questions
from agents.evaluation.teams import Team, TeamSpec, load_team
from agents.policies.base import in_parts
from gnak_env import SEATS, GameBatch
from gnak_env.checks import check_integer, check_seed
from gnak_env.engine import Array
from gnak_env.play.players import check_can_start, check_plays_under, takes_games
from gnak_env.play.runner import Runner
from gnak_env.play.transcripts import Exchange
from gnak_env.play.workers import check_concurrency
from gnak_env.rules import DEFAULT_RULES

DEFAULT_WORST = 3


def exam(
    *policies: TeamSpec,
    decisions: int = DECISIONS,
    worst: int = DEFAULT_WORST,
    concurrency: int = 1,
    seed: int = 0,
    device: str = "cpu",
) -> dict[str, Any]:
    """Score policies by the chance of winning that their moves give up, and return what `gnak exam --json` prints.

    Each is anything that `play_match` takes, and answers the exam's first `decisions`. `worst` is how many of its worst
    answers to list. With `concurrency`, so many calls of an `act(game)` agent are under way at once. `seed` decides the
    random choices of a policy, and torch networks play on `device` (docs/exam.md).
    If it fails or is interrupted after some answers, the exception's `results` holds those.
    """
    if not policies:
        raise ValueError("name at least one policy to take the exam")
    questions = first_questions(decisions)
    worst, concurrency = check_integer("worst", worst, 0, DECISIONS), check_concurrency(concurrency)
    teams = [load_team(policy, check_seed(seed), device) for policy in policies]
    for member in (member for team in teams for member in team.members):
        check_plays_under(member, DEFAULT_RULES)
        check_can_start(member)
    sheets: dict[str, dict[int, Answer]] = {name: {} for name in unique_names([team.name for team in teams])}
    try:
        with progress_bar(decisions * len(teams), unit=" decisions", leave=False) as bar:
            for team, sheet in zip(teams, sheets.values(), strict=True):
                for row, answer in _answers(team.for_new_match(), questions, concurrency, seed):
                    sheet[row] = answer
                    bar.update()
    except BaseException as error:
        if (results := results_of(questions, teams, sheets, worst, seed))["policies"]:
            error.results = results  # type: ignore[attr-defined]
        raise
    return results_of(questions, teams, sheets, worst, seed)


class _Games(GameBatch):
    """It draws new seeds for the decisions. Their own are all low, since the set took the lowest of each game."""

    def __init__(self, questions: Questions, seed: int) -> None:
        super().__init__(len(questions.seeds), restart=False)
        self.reset(seeds=questions.seeds)
        self._decision_seeds = np.random.SeedSequence(seed).generate_state(len(self)).astype(np.uint64)

    def decision_seeds(self, games: ArrayLike | None = None) -> Array:
        return self._decision_seeds[self._rows(games)]


def _answers(team: Team, questions: Questions, concurrency: int, seed: int) -> Iterator[tuple[int, Answer]]:
    """Each row with its answer, as they come. In each game the policy holds only the seat that has the decision."""
    batch, transcripts = _Games(questions, seed), dict[int, list[Exchange]]()
    lineups: list[list[Any]] = [[team.members if seat == mover else None for seat in SEATS] for mover in SEATS]
    runner = Runner(batch, *lineups, concurrency=concurrency, transcripts=transcripts)
    runner.lineup_of[:] = questions.seats

    for actions in questions.histories.T:
        if len(games := np.flatnonzero(actions >= 0)):
            runner.replay_memories(games)
            batch.step(actions[games], games)

    at_once = len(batch) if any(map(takes_games, runner.players)) else min(each.games_at_once for each in team.members)
    for rows in in_parts(np.arange(len(batch)), at_once):
        for games, actions in runner.answers(rows):
            runner.forget(games)
            for row, action in zip(games.tolist(), actions.tolist(), strict=True):
                yield row, Answer(action, transcripts.pop(row, []))
