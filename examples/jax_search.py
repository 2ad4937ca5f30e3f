"""mctx's search over guesses of the hidden cards, against the value function that it searches with.

The value function is learned first, by TD in self-play. With its weights, `examples/jax_search.py:load@FILE` enters
the search in the benchmark, and `examples/jax_search.py:load_value@FILE` the value function alone.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray
from pgx.experimental import auto_reset
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from agents import parse_rules, play_match
from gnak_env import Rules, observation_layout
from gnak_env.jax import GnakGnak, State

Weights: TypeAlias = dict[str, Array]

WIDTH, BATCH_GAMES, ROLLOUT_STEPS, LEARNING_RATE, TRACE_DECAY, NOISE = 64, 512, 32, 3e-3, 0.7, 0.02
WORLDS, SIMULATIONS = 8, 12  # for each decision, and in each world
CANDIDATES = 4  # the tree's actions are the best moves by value. All 127 would fill it with illegal ones
TEMPERATURE = 0.1  # of the prior
ROWS_PER_CALL = 8  # each size of batch would be compiled again
OVER = 4  # the phase in an observation. After a move, it means a win


def features(rules: Rules, views: Array) -> Array:
    """Each seat's pawns counted by their progress, and the cards."""
    layout = observation_layout(rules)
    pawns = views[:, layout["pawns"].slice].reshape(-1, 4, 4)
    places: Array = sum(jax.nn.one_hot(pawns[:, :, pawn], rules.track_length + 5) for pawn in range(4))
    counts = views[:, layout["entrants"].start : layout["seen"].start]
    return jnp.hstack([places.reshape(len(views), -1), counts / 2])


def value_of(weights: Weights, rules: Rules, results: Array) -> Array:
    """The reward that the mover expects after a move. It starts as the team's lead, so that the first games end."""
    layout = observation_layout(rules)
    pawns = results[:, layout["pawns"].slice].astype(jnp.float32)
    lead = (pawns + 20 * (pawns > 0) + 25 * (pawns > rules.track_length)) @ np.repeat([1.0, -1.0, 1.0, -1.0], 4)
    hidden = jax.nn.relu(features(rules, results) @ weights["hidden"] + weights["bias"])
    return jnp.where(results[:, layout["phase"].start] == OVER, 1, jnp.tanh(lead / 200 + hidden @ weights["head"]))


def move_values(weights: Weights, env: GnakGnak, observations: Array) -> Array:
    return env.score_moves(lambda results, rows: value_of(weights, env.rules, results), observations)


@partial(jax.jit, static_argnums=(0, 1))
def train(env: GnakGnak, steps: int, key: Array) -> Weights:
    """TD(lambda) on the results of the moves that were played, with returns summed from prune's side."""
    updates = -(-steps // (BATCH_GAMES * ROLLOUT_STEPS))
    optimizer = optax.adam(optax.linear_schedule(LEARNING_RATE, 0, updates * ROLLOUT_STEPS))

    def play(weights: Weights, states: State, key: Array) -> tuple[State, Any]:
        for_noise, for_games = jax.random.split(key)
        moves = env.move_results(states)
        values = moves.by_action(value_of(weights, env.rules, moves.observations))  # NaN if they did not fit
        actions, signs = jax.random.categorical(for_noise, values / NOISE), 1 - states.current_player % 2 * 2
        entries = moves.by_action(jnp.arange(len(moves.rows)))[jnp.arange(BATCH_GAMES), actions]
        results = moves.observations[entries.astype(int)]
        states = jax.vmap(auto_reset(env.step, env.init))(states, actions, jax.random.split(for_games, BATCH_GAMES))
        ended = states.terminated | states.truncated
        return states, (results, signs, signs * values.max(axis=1), states.rewards[:, 0], ended)

    def look_back(later: Array, step: Any) -> tuple[Array, Array]:
        values, rewards, ended = step
        returns = jnp.where(ended, rewards, later)
        return TRACE_DECAY * returns + (1 - TRACE_DECAY) * values, returns

    def learn(carry: Any, batch: tuple[Array, Array]) -> tuple[Any, None]:
        (weights, moments), (results, targets) = carry, batch
        gradients = jax.grad(lambda weights: ((value_of(weights, env.rules, results) - targets) ** 2).mean())(weights)
        changes, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(weights, changes), moments), None

    def play_and_learn(carry: Any, key: Array) -> tuple[Any, None]:
        learner, states = carry
        states, steps = jax.lax.scan(partial(play, learner[0]), states, jax.random.split(key, ROLLOUT_STEPS))
        results, signs, values, rewards, ended = steps
        # The last step only serves as a target.
        returns = jax.lax.scan(look_back, values[-1], (values[:-1], rewards[:-1], ended[:-1]), reverse=True)[1]
        return (jax.lax.scan(learn, learner, (results[:-1], signs[:-1] * returns))[0], states), None

    for_weights, for_games, for_updates = jax.random.split(key, 3)
    states = jax.vmap(env.init)(jax.random.split(for_games, BATCH_GAMES))
    hidden = 0.1 * jax.random.normal(for_weights, (features(env.rules, states.observation).shape[1], WIDTH))
    weights = {"hidden": hidden, "bias": jnp.zeros(WIDTH), "head": jnp.zeros(WIDTH)}
    carry = (weights, optimizer.init(weights)), states
    return jax.lax.scan(play_and_learn, carry, jax.random.split(for_updates, updates))[0][0][0]


def play_the_others(weights: Weights, env: GnakGnak, states: State) -> State:
    """The other seats play by value, each on its own observation, until player 0 is to move or the game is over."""

    def is_waiting(states: State) -> Array:
        return (states.current_player != 0) & ~states.terminated & ~states.truncated

    def play(states: State) -> State:
        after = jax.vmap(env.step)(states, move_values(weights, env, states.observation).argmax(axis=1))
        return jax.tree.map(partial(jax.vmap(jnp.where), is_waiting(states)), after, states)

    return jax.lax.while_loop(lambda states: is_waiting(states).any(), play, states)


def search(weights: Weights, env: GnakGnak, observations: Array, keys: Array) -> Array:
    """A tree over the seat's own decisions in each of several worlds, and the move that is best on average."""

    def node(states: State) -> tuple[Array, Array, Any]:
        values, moves = jax.lax.top_k(move_values(weights, env, states.observation), CANDIDATES)
        has_ended = states.terminated | states.truncated
        priors = jnp.where(has_ended[:, None], 0, jnp.maximum(values / TEMPERATURE, -1e9))
        return priors, jnp.where(has_ended, 0, values[:, 0]), (states, moves)

    def expand(_: None, key: Array, candidates: Array, embedding: Any) -> tuple[Any, Any]:
        states, moves = embedding
        states = play_the_others(weights, env, jax.vmap(env.step)(states, jax.vmap(jnp.take)(moves, candidates)))
        priors, values, embedding = node(states)
        rewards, ones = states.rewards[:, 0], jnp.ones_like(values)
        return mctx.RecurrentFnOutput(reward=rewards, discount=ones, prior_logits=priors, value=values), embedding

    def worlds_for(observation: Array, key: Array) -> State:
        state = env.from_observation(observation, key)  # the searcher is player 0, and the benchmark shows it no more
        return jax.vmap(partial(env.resample, state, 0))(jax.random.split(key, WORLDS))

    worlds = jax.tree.map(lambda rows: rows.reshape(-1, *rows.shape[2:]), jax.vmap(worlds_for)(observations, keys))
    priors, values, embedding = node(worlds)
    root, is_illegal = mctx.RootFnOutput(prior_logits=priors, value=values, embedding=embedding), priors == -1e9
    tree = mctx.gumbel_muzero_policy(None, keys[0], root, expand, SIMULATIONS, is_illegal, gumbel_scale=0).search_tree
    qvalues = jnp.where(is_illegal, -jnp.inf, tree.summary().qvalues).reshape(-1, WORLDS, CANDIDATES).mean(axis=1)
    return jax.vmap(jnp.take)(embedding[1][::WORLDS], qvalues.argmax(axis=1))


def best_by_value(weights: Weights, env: GnakGnak, observations: Array, keys: Array) -> Array:
    return move_values(weights, env, observations).argmax(axis=1)


class Player:
    is_stateless = True

    def __init__(self, choose: Callable[..., Array], path: str) -> None:
        with safe_open(path, "numpy") as file:
            self.rules, self.name = Rules.from_dict(json.loads(file.metadata()["rules"])), choose.__name__
        weights, env = load_file(path), GnakGnak(self.rules)
        self.choose = jax.jit(lambda views, seeds: choose(weights, env, views, jax.vmap(jax.random.key)(seeds)))

    def check_rules(self, rules: Rules) -> None:
        if rules != self.rules:
            raise ValueError(f"it was trained under {self.rules}")

    def act_batch(self, observations: NDArray[Any], masks: NDArray[Any], seeds: NDArray[Any]) -> NDArray[Any]:
        actions, choices = masks.argmax(axis=1), np.flatnonzero(masks.sum(axis=1) > 1)
        for rows in np.resize(choices, (-(-len(choices) // ROWS_PER_CALL), ROWS_PER_CALL)):
            actions[rows] = self.choose(observations[rows], seeds[rows].astype(np.uint32))
        return actions


def load(path: str) -> Player:
    return Player(search, path)


def load_value(path: str) -> Player:
    return Player(best_by_value, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--rules", default="pawns=1,track_length=48", help="as `gnak` takes them")
    parser.add_argument("--steps", type=int, default=2_000_000, help="of training")
    parser.add_argument("--games", type=int, default=200, help="of each benchmark match")
    parser.add_argument("--seed", type=int, default=0, help="of training")
    parser.add_argument("--out", type=Path, default="runs/jax-value.safetensors", help="for the weights")
    arguments = parser.parse_args()
    rules, path = parse_rules(arguments.rules), str(arguments.out)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)

    weights = train(GnakGnak(rules), arguments.steps, jax.random.key(arguments.seed))
    if np.isnan(weights["head"]).any():
        raise SystemExit("the moves of a batch did not fit: give move_results a larger size")
    save_file(jax.device_get(weights), path, {"rules": json.dumps(asdict(rules))})
    value = load_value(path)
    print(play_match(value, "greedy", arguments.games, rules=rules), flush=True)
    print(play_match(load(path), value, arguments.games, rules=rules))


if __name__ == "__main__":
    main()
