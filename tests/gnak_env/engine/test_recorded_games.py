"""Pins the deals, the actions and the observations.

If this fails, behaviour has changed, and stored weights and results no longer mean the same. Either undo the change,
or raise ENV_VERSION and record the new version's games: `python -m tests.gnak_env.engine.test_recorded_games`.
"""

import hashlib
import json
import random
from dataclasses import asdict

import pytest

from gnak_env import ACTION_KINDS, ENV_VERSION, SEATS, Game, GameBatch, Rules
from tests.support import DATA

RECORDED = DATA / f"games-v{ENV_VERSION}.jsonl"


def replay(seed, rules, actions):
    """A short digest of all that can be seen, after each run of 50 decisions, and the final pawns."""
    game, digest, digests = Game(seed, Rules(**rules)), hashlib.sha256(), []
    for count, action in enumerate(actions, 1):
        digest.update(bytes(game.legal_actions()) + b"".join(game.full_state(seat).tobytes() for seat in SEATS))
        game.step(action)
        if count % 50 == 0 or count == len(actions):
            digests.append(digest.hexdigest()[:8])
    batch_seeds = GameBatch(2, seed).seeds.tolist()
    return {"digests": digests, "winner": game.winner, "pawns": game.to_position()["pawns"], "batch_seeds": batch_seeds}


def recorded_games():
    return [json.loads(line) for line in RECORDED.read_text().splitlines()]


@pytest.mark.parametrize("index", range(4))
def test_a_recorded_game_replays_exactly(index):
    game = recorded_games()[index]
    assert replay(game["seed"], game["rules"], game["actions"]) == game["seen"]


def test_the_recorded_games_use_every_kind_of_action():
    actions = {action for game in recorded_games() for action in game["actions"]}
    assert all(actions & set(numbers) for numbers in ACTION_KINDS.values())


if __name__ == "__main__":
    from agents import load_policy

    with RECORDED.open("x") as file:
        for seed, rules in enumerate([Rules(), Rules(48, 1, True), Rules(96, 8, max_rounds=3), Rules(64, 2, True)]):
            game, actions, generator, greedy = Game(seed, rules), [], random.Random(seed), load_policy("greedy")
            while game.to_move:
                actions.append(generator.choice([greedy.act(game)] * 8 + game.legal_actions()[-2:]))
                game.step(actions[-1])
            line = {"seed": seed, "rules": asdict(rules), "actions": actions}
            print(json.dumps({**line, "seen": replay(**line)}, separators=(",", ":")), file=file)
