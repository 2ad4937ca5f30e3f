"""The exam as a task of Inspect AI, which finds this module by the package's entry point."""

from agents.evaluation.exam.marks import KINDS
from agents.evaluation.exam.questions import DECISIONS, EXAM, first_questions
from agents.policies.text import text_of
from gnak_env.extras import require_extra

require_extra("inspect", "inspect_ai")

from inspect_ai import Task, task  # noqa: E402
from inspect_ai.dataset import Sample  # noqa: E402
from inspect_ai.scorer import Score, Scorer, Target, ci, mean, scorer  # noqa: E402
from inspect_ai.solver import TaskState  # noqa: E402


@task
def gnak_exam(decisions: int = DECISIONS) -> Task:
    """The exam's first `decisions`, with one reply to each. A sample's id is the number of its decision, from 1."""
    questions = first_questions(decisions)
    samples = [
        Sample(text_of(questions.game(row)), id=row + 1, metadata={"kind": KINDS[phase]})
        for row, phase in enumerate(questions.phases)
    ]
    return Task(samples, scorer=chance_given_up(), version=EXAM)


# Inspect puts "agents/" before the name itself, but not in an editable install.
task(name="agents/gnak_exam")(gnak_exam.__wrapped__)


@scorer(metrics={"loss": [mean(), ci()], "invalid": [mean()]})
def chance_given_up() -> Scorer:
    """An invalid reply costs what a random move would."""

    async def score(state: TaskState, target: Target) -> Score:
        questions, row = first_questions(DECISIONS), int(state.sample_id) - 1
        game = questions.game(row)
        try:
            action = game.parse(state.output.completion)
        except ValueError as error:
            return Score(value={"loss": questions.loss(row, None), "invalid": 1}, explanation=str(error))
        return Score(value={"loss": questions.loss(row, action), "invalid": 0}, answer=game.describe(action))

    return score
