"""Tunes the learning rate on a small game, and drops the runs that fall behind. It needs: pip install optuna"""

import argparse
from typing import Any

import optuna

import agents

STEPS, RULES = 300_000, "pawns=1,track_length=48"


def objective(trial: optuna.Trial, rules: str = RULES) -> float:
    def report(now: Any) -> None:
        for point in now.points:  # they fall at the same steps in every run
            trial.report(point["win_rate"], point["steps"])
        if now.points and now.share < 1 and trial.should_prune():
            raise optuna.TrialPruned  # the run is saved first

    rate = trial.suggest_float("learning_rate", 1e-5, 1e-1, log=True)
    run = agents.train(steps=STEPS, rules=rules, learning_rate=rate, curve_games=1000, callback=report)
    return agents.play_match(run, "greedy", seed=1).win_rate


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", default=RULES)
    rules = parser.parse_args().rules
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=STEPS // 4)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner)
    study.optimize(lambda trial: objective(trial, rules), n_trials=10)
    print(study.best_params)
