"""How far the exam favours its judge: what champion gives up beyond champion-3, with each as the judge."""

import numpy as np

from agents import load_policy
from agents.evaluation.exam.marks import mean_of
from agents.evaluation.exam.questions import DECISIONS, first_questions
from benchmarks.exam_set import price_moves

WORLDS = 128


def main() -> None:
    questions, rows = first_questions(DECISIONS), np.arange(DECISIONS)
    games = [questions.game(row) for row in range(DECISIONS)]
    observations = np.array([game.observe(str(game.to_move)) for game in games])
    rival, judge = load_policy("champion"), load_policy("champion-3")
    rivals, judges = (np.array([policy.act(game) for game in games]) for policy in (rival, judge))
    disputed = np.zeros(questions.prices.shape, bool)
    disputed[rows, rivals] = disputed[rows, judges] = rivals != judges
    repriced = price_moves(rival, observations, disputed, rows.astype(np.uint64), WORLDS).mean(axis=2)
    for name, prices in ((judge.name, questions.prices), (rival.name, np.nan_to_num(repriced))):
        print(f"By the play-outs of {name}: {mean_of(prices[rows, judges] - prices[rows, rivals])}")


if __name__ == "__main__":
    main()
