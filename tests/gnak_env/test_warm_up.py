from tests.support import python

EVERY_PATH = """
from numba.core import event
import gnak_env
from gnak_env import Game, GameBatch, Rules, move_results
from tests.support import random_play

with event.install_recorder("numba:compile") as compilations:
    for game in random_play(2**63, Rules(64), every=20):
        [game.describe(action) for action in game.legal_actions()]
        Game.from_position(game.resample("gris", 2**63).to_position()).full_state()
    batch = GameBatch(2000, threads=2)
    batch.step(batch.random_actions())
    move_results(batch.observations.astype(float))
    for table in (gnak_env.env(tally=True, events=True), gnak_env.TeamEnv(), gnak_env.TeamVectorEnv(2)):
        table.reset()
        table.reset()
    gnak_env.render.render_rgb(game)
    GameBatch(1, history=True).events()
print(len(compilations.buffer))
"""


def test_after_one_use_of_the_engine_nothing_is_left_to_compile():
    assert python("-c", "import gnak_env; gnak_env.Game()").returncode == 0
    run = python("-c", EVERY_PATH)
    assert (run.stdout, run.stderr) == ("0\n", "")
