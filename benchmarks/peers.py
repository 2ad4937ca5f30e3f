"""Other environments, each driven the fastest way that we found."""

import random
from typing import Any

from benchmarks.subjects import STEPS_PER_CALL, Subject, agent_iter


def open_spiel_maedn(in_place: bool, with_mask: bool) -> Subject:
    """The dice are rolled but not counted as steps.

    `in_place` writes the observation and the mask into buffers. Otherwise OpenSpiel returns them as new lists.
    """
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, choose = pyspiel.load_game("maedn(players=4)"), random.Random(0).choice
    state, observation = game.new_initial_state(), make_observation(game)
    rolls, empty_mask = state.legal_actions(), bytes(game.num_distinct_actions())
    mask = bytearray(empty_mask)
    observe = observation.set_from if in_place else pyspiel.State.observation_tensor
    chance, terminal = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)

    def play() -> int:
        nonlocal state
        steps = 0
        while steps < STEPS_PER_CALL:
            player = state.current_player()
            if player == chance:
                state.apply_action(choose(rolls))
            elif player == terminal:
                state = game.new_initial_state()
            else:
                observe(state, player)
                legal = state.legal_actions()
                if with_mask and in_place:
                    mask[:] = empty_mask
                    for action in legal:
                        mask[action] = 1
                elif with_mask:
                    state.legal_actions_mask()
                state.apply_action(choose(legal))
                steps += 1
        return steps

    return play


def pgx_backgammon(size: int) -> Subject:
    """Sampling, stepping and restarting are one compiled call, which may use every core."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("backgammon")
    step_all = jax.vmap(auto_reset(env.step, env.init))

    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_actions, for_dice = jax.random.split(key, 3)
        return step_all(
            state, act_randomly(for_actions, state.legal_action_mask), jax.random.split(for_dice, size)
        ), key

    compiled = jax.jit(advance)
    carried = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), size)), jax.random.key(1)

    def play() -> int:
        nonlocal carried
        carried = jax.block_until_ready(compiled(*carried))
        return size

    for _ in range(50):
        play()
    return play


def pettingzoo_classic(name: str, raw: bool = False) -> Subject:
    import pettingzoo

    env = pettingzoo.make("aec", f"classic/{name}")
    return agent_iter(env.unwrapped if raw else env)
