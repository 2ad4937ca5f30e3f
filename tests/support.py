"""What several test files share."""

import os
import random
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from hypothesis import strategies as st

from gnak_env import Game, Rules, observation_layout

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"

seeds = st.integers(0, 2**64 - 1)
any_board = st.builds(
    Rules,
    track_length=st.sampled_from(range(48, 97, 4)),
    gate_offset=st.integers(1, 8),
    idle_switch=st.booleans(),
    max_rounds=st.sampled_from([1, 3, 200]),
)
any_rules = st.builds(replace, any_board, pawns=st.integers(1, 4), exchange=st.booleans(), open_hands=st.booleans())


hidden_hands = any_rules.map(lambda rules: replace(rules, open_hands=False))


def random_play(seed, rules=Rules(), every=1):  # noqa: B008
    """Yields a copy of a random game before every so many decisions, and once more when it is over."""
    game, generator = Game(seed, rules), random.Random(seed)
    while game.to_move:
        if generator.randrange(every) == 0:
            yield game.clone()
        game.step(generator.choice(game.legal_actions()))
    yield game


def running_games(seed, rules=Rules(), every=1):  # noqa: B008
    return [game for game in random_play(seed, rules, every) if game.to_move]


def position(pawns, hands, to_move="prune", **more):
    return Game.from_position({"to_move": to_move, "pawns": pawns, "hands": hands, **more})


def action_of(game, words):
    """The one legal action whose description holds these words."""
    (action,) = (action for action in game.legal_actions() if words in game.describe(action))
    return action


def field(observation, name, rules=Rules()):  # noqa: B008
    place = observation_layout(rules)[name]
    return observation[place.slice].reshape(place.shape).tolist()


def python(*arguments, cwd=None, env=None, timeout=600):
    """Run Python on this checkout, in a process of its own."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
