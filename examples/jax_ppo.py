"""Self-play PPO as one compiled JAX program, which scores each legal move by what it leads to.

On a CPU the defaults learn the small game in minutes. On an accelerator they grow to the full game.
The weights enter the benchmark as `examples/jax_ppo.py:load@runs/jax-ppo.safetensors`.
"""

import argparse
import json
import sys
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray
from pgx.experimental import auto_reset
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from agents import play_match
from gnak_env import Rules, observation_layout
from gnak_env.jax import GnakGnak, State

Weights: TypeAlias = dict[str, Array]

ROWS_PER_CALL = 128  # in the benchmark. Each size of batch would be compiled anew


@dataclass(frozen=True)
class Settings:
    pawns: int = 1
    track_length: int = 48
    steps: int = 4_000_000
    games: int = 4000  # of each benchmark match
    seed: int = 0
    out: str = "runs/jax-ppo.safetensors"
    width: int = 64
    layers: int = 2
    batch_games: int = 512
    rollout_steps: int = 32
    minibatches: int = 16
    moves_per_decision: int = 5  # the room for results in a minibatch. The mean is 3 to 5
    learning_rate: float = 3e-3
    trace_decay: float = 0.8
    clip_range: float = 0.2
    entropy_bonus: float = 0.01


ON_AN_ACCELERATOR = Settings(
    pawns=4, track_length=72, steps=10**9, width=512, layers=3, batch_games=16_384, minibatches=32,
    moves_per_decision=7, learning_rate=5e-4,
)  # fmt: skip


class Decisions(NamedTuple):
    full_states: Array  # the mover's observation comes first
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array


def lead(rules: Rules, views: Array) -> Array:
    """The lead of the observer's team: squares covered, with a bonus for each pawn in play and each pawn at home."""
    pawns = views[:, observation_layout(rules)["pawns"].slice].astype(jnp.float32)
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > rules.track_length)
    return worth @ np.repeat([1.0, -1.0, 1.0, -1.0], 4) / 200


def features(rules: Rules, views: Array) -> Array:
    """Each seat's pawns counted by their progress, and the other fields scaled. A full state keeps its hidden cards."""
    layout = observation_layout(rules)
    pawns = views[:, layout["pawns"].slice].reshape(-1, 4, 4)
    places: Array = sum(jax.nn.one_hot(pawns[:, :, pawn], rules.track_length + 5) for pawn in range(4))
    counts = views[:, layout["entrants"].start : layout["track_length"].start], views[:, layout["track"].slice.stop :]
    scaled = pawns.reshape(-1, 16) / rules.track_length, jnp.hstack(counts) / 2
    return jnp.hstack([places.reshape(len(views), -1), *scaled])


def network(weights: Weights, name: str, inputs: Array) -> Array:
    depth = sum(key.startswith(f"{name}.weight") for key in weights)
    for layer in range(depth):
        inputs = (jax.nn.relu(inputs) if layer else inputs) @ weights[f"{name}.weight{layer}"]
        inputs += weights[f"{name}.bias{layer}"]
    return inputs[:, 0]


def initial_weights(env: GnakGnak, settings: Settings, key: Array) -> Weights:
    full_state = jax.eval_shape(lambda: env.full_state(env.init(key)))
    views, weights = np.zeros((1, len(full_state)), np.int8), {}
    for name, size in ("actor", env.observation_shape[0]), ("critic", len(full_state)):
        inputs = features(env.rules, views[:, :size]).shape[1] + (name == "actor")
        for layer, shape in enumerate(pairwise([inputs, *[settings.width] * settings.layers, 1])):
            key, for_layer = jax.random.split(key)
            scale = (2 / shape[0]) ** 0.5 * (layer < settings.layers)
            weights[f"{name}.weight{layer}"] = scale * jax.random.normal(for_layer, shape)
            weights[f"{name}.bias{layer}"] = jnp.zeros(shape[1])
    return weights


def score(weights: Weights, rules: Rules, observations: Array, results: Array, rows: Array) -> Array:
    """The logit of each move, from the view that it leads to and the squares that it gains."""
    gains = lead(rules, results) - lead(rules, observations)[rows]
    return network(weights, "actor", jnp.hstack([features(rules, results), 20 * gains[:, None]]))


def logits_of(weights: Weights, env: GnakGnak, observations: Array) -> Array:
    return env.score_moves(partial(score, weights, env.rules, observations), observations)


def value_of(weights: Weights, rules: Rules, full_states: Array) -> Array:
    """The shaped return that the observer's team can expect. Only the critic sees the hidden cards."""
    return network(weights, "critic", features(rules, full_states))


def collect(weights: Weights, env: GnakGnak, states: State, key: Array, settings: Settings) -> tuple[State, Decisions]:
    """The team to move changes from step to step. So rewards and values are summed from prune's side, and each
    advantage is then signed for the team that acted. Without that sign, blanc would learn to help prune."""

    def judge(states: State) -> tuple[Array, Array, Array, Array]:
        full_states, signs = jax.vmap(env.full_state)(states, states.current_player), 1 - states.current_player % 2 * 2
        return (
            full_states,
            signs,
            signs * value_of(weights, env.rules, full_states),
            signs * lead(env.rules, full_states),
        )

    def play(carry: Any, key: Array) -> tuple[Any, Any]:
        (states, (full_states, signs, values, leads)), (for_actions, for_games) = carry, jax.random.split(key)
        log_probs = jax.nn.log_softmax(logits_of(weights, env, states.observation))
        actions = jax.random.categorical(for_actions, log_probs)
        states = jax.vmap(auto_reset(env.step, env.init))(states, actions, jax.random.split(for_games, len(actions)))
        *_, next_values, next_leads = judged = judge(states)
        # A difference of leads, with none left at the end of a game, leaves the best policy unchanged.
        goes_on = ~(states.terminated | states.truncated)
        errors = states.rewards[:, 0] + goes_on * (next_leads + next_values) - leads - values
        chosen = log_probs[jnp.arange(len(actions)), actions]
        return (states, judged), (full_states, actions, chosen, signs, values, errors, goes_on)

    def look_back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        advantages = step[0] + settings.trace_decay * step[1] * later
        return advantages, advantages

    (states, _), steps = jax.lax.scan(play, (states, judge(states)), jax.random.split(key, settings.rollout_steps))
    full_states, actions, log_probs, signs, values, errors, goes_on = steps
    advantages = jax.lax.scan(look_back, jnp.zeros(settings.batch_games), (errors, goes_on), reverse=True)[1]
    decisions = Decisions(full_states, actions, log_probs, signs * advantages, signs * (advantages + values))
    return states, jax.tree.map(lambda rows: rows.reshape(-1, *rows.shape[2:]), decisions)


def loss_of(weights: Weights, env: GnakGnak, batch: Decisions, settings: Settings) -> tuple[Array, Array]:
    """The loss, and the share of the decisions that the policy could not learn from since their moves did not fit."""
    observations = batch.full_states[:, : env.observation_shape[0]]
    moves = env.move_results(observations, settings.moves_per_decision * len(observations))
    logits = moves.by_action(score(weights, env.rules, observations, moves.observations, moves.rows), illegal=-1e9)
    log_probs = jax.nn.log_softmax(jnp.where(moves.is_complete[:, None], logits, 0))

    ratios = jnp.exp(log_probs[jnp.arange(len(observations)), batch.actions] - batch.log_probs)
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    clipped = ratios.clip(1 - settings.clip_range, 1 + settings.clip_range)
    entropies = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    objective = jnp.minimum(ratios * advantages, clipped * advantages) + settings.entropy_bonus * entropies
    value_errors = (value_of(weights, env.rules, batch.full_states) - batch.returns) ** 2
    return (value_errors - moves.is_complete * objective).mean(), 1 - moves.is_complete.mean()


@partial(jax.jit, static_argnums=(0, 1))
def train(env: GnakGnak, settings: Settings, key: Array) -> Weights:
    steps_per_update = settings.batch_games * settings.rollout_steps
    updates = -(-settings.steps // steps_per_update)
    optimizer = optax.adam(optax.linear_schedule(settings.learning_rate, 0, updates * settings.minibatches))

    def learn(carry: Any, batch: Decisions) -> tuple[Any, Array]:
        weights, moments = carry
        gradients, left_out = jax.grad(loss_of, has_aux=True)(weights, env, batch, settings)
        changes, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(weights, changes), moments), left_out

    def report(update: Array, left_out: Array) -> None:
        if left_out or update % 20 == 0:
            warning = f", but {left_out:.1%} were left out: raise --moves-per-decision" * bool(left_out)
            print(f"{(int(update) + 1) * steps_per_update:,} decisions{warning}", file=sys.stderr)

    def play_and_learn(update: Array, carry: Any) -> Any:
        (weights, moments), states = carry
        for_play, for_order = jax.random.split(jax.random.fold_in(for_updates, update))
        states, decisions = collect(weights, env, states, for_play, settings)
        order = jax.random.permutation(for_order, steps_per_update).reshape(settings.minibatches, -1)
        learner, left_out = jax.lax.scan(learn, (weights, moments), jax.tree.map(lambda rows: rows[order], decisions))
        jax.debug.callback(report, update, left_out.mean())
        return learner, states

    for_weights, for_games, for_updates = jax.random.split(key, 3)
    weights = initial_weights(env, settings, for_weights)
    states = jax.vmap(env.init)(jax.random.split(for_games, settings.batch_games))
    return jax.lax.fori_loop(0, updates, play_and_learn, ((weights, optimizer.init(weights)), states))[0][0]


class JaxPPO:
    """It plays the move with the highest logit."""

    is_stateless = True

    def __init__(self, weights: Weights, rules: Rules) -> None:
        self.rules = rules
        self.choose = jax.jit(lambda observations: logits_of(weights, GnakGnak(rules), observations).argmax(axis=1))

    def check_rules(self, rules: Rules) -> None:
        if rules != self.rules:
            raise ValueError(f"it was trained under {self.rules}")

    def __call__(self, observations: NDArray[Any], masks: NDArray[Any]) -> NDArray[Any]:
        calls = -(-len(observations) // ROWS_PER_CALL)
        padded = np.resize(observations, (calls, ROWS_PER_CALL, observations.shape[1]))
        return np.concatenate([self.choose(rows) for rows in padded])[: len(observations)]


def load(path: str) -> JaxPPO:
    with safe_open(path, "numpy") as file:
        return JaxPPO(load_file(path), Rules.from_dict(json.loads(file.metadata()["rules"])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in asdict(Settings() if jax.default_backend() == "cpu" else ON_AN_ACCELERATOR).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default, help="%(default)s")
    settings = Settings(**vars(parser.parse_args()))
    rules = Rules(pawns=settings.pawns, track_length=settings.track_length)
    Path(settings.out).parent.mkdir(parents=True, exist_ok=True)

    weights = train(GnakGnak(rules), settings, jax.random.key(settings.seed))
    save_file(jax.device_get(weights), settings.out, {"rules": json.dumps(asdict(rules))})
    policy = load(settings.out)
    for opponent in ("random", "greedy"):
        print("after:", play_match(policy, opponent, settings.games, rules=rules), flush=True)


if __name__ == "__main__":
    main()
