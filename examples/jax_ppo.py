"""Self-play PPO as one compiled JAX program, which scores each legal move by what it leads to.

On a CPU the defaults learn the small game in minutes. On an accelerator they grow to the full game.
The weights enter the benchmark as `examples/jax_ppo.py:load@runs/jax-ppo.safetensors`.
"""

import argparse
import json
import sys
from collections.abc import Callable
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

from agents import jax_policy, parse_rules, play_match
from gnak_env import Rules, observation_layout
from gnak_env.jax import GnakGnak, State

Weights: TypeAlias = dict[str, Array]

TEAM_SIGNS = np.array([1.0, -1.0, 1.0, -1.0])
FORWARD_STEPS = (1, 2, 3, 0, 5, 6, 7, 8, 9, 10, 0, 12, 13)  # by rank. An ace also goes 14
OUT_OF_REACH = 32  # a shift that leaves no bit
ROWS_PER_CALL = 128  # in the benchmark. Each size of batch would be compiled again


@dataclass(frozen=True)
class Settings:
    rules: str = "pawns=1,track_length=48"
    steps: int = 4_000_000
    games: int = 4000  # of each benchmark match
    opponent: str = "greedy"  # of the learning curve
    curve_points: int = 8
    curve_games: int = 512
    seed: int = 0
    out: str = "runs/jax-ppo.safetensors"
    width: int = 64
    layers: int = 2
    batch_games: int = 512
    rollout_steps: int = 32
    minibatches: int = 32
    spare_moves: int = 3  # a minibatch has room for so many results a decision, and one more for each pawn
    learning_rate: float = 2e-3
    trace_decay: float = 0.6
    clip_range: float = 0.2
    entropy_bonus: float = 0.02


ON_AN_ACCELERATOR = Settings(rules="pawns=4", steps=10**9, width=512, layers=3, batch_games=16_384, learning_rate=5e-4)


class Decisions(NamedTuple):
    observations: Array  # the mover's
    all_views: Array  # every seat's, for the critic
    actions: Array
    log_probs: Array
    advantages: Array  # for the mover's team
    returns: Array  # for prune's team


def lead(rules: Rules, views: Array) -> Array:
    """The lead of the observer's team: squares covered, with a bonus for each pawn in play and each pawn at home."""
    pawns = views[:, observation_layout(rules)["pawns"].slice].astype(jnp.float32)
    worth = pawns + 20 * (pawns > 0) + 25 * (pawns > rules.track_length)
    return worth @ TEAM_SIGNS.repeat(4) / 200


def distances(cards: Array, in_sums: bool = False) -> Array:
    """A bit for each distance up to 31 that one of the cards goes forward, or that several ranks add up to."""
    bits = jnp.ones(len(cards), jnp.uint32)
    for rank, steps in enumerate(FORWARD_STEPS):
        start = bits if in_sums else 1
        bits |= jnp.where(cards[:, rank] > 0, start << steps | start << 14 * (rank == 0), 0)
    return bits


def unpacked(bits: Array, count: int) -> Array:
    return bits[:, None] >> np.arange(count, dtype=np.uint32) & 1


def lane_squares_reached(length: int, pawns: Array, bits: Array) -> Array:
    to_lane = jnp.where((pawns > 0) & (pawns <= length), length + 1 - pawns, OUT_OF_REACH)
    return unpacked(jnp.bitwise_or.reduce(bits[:, None] >> to_lane.astype(jnp.uint32), axis=1), 4)


def opponents_nearby(length: int, mine: Array, theirs: Array) -> Array:
    """For each gap from 14 squares behind to 14 ahead, whether an opponent stands that far from one of my pawns."""
    mine, theirs, entries = mine[:, :, None, None], theirs[:, None], np.array([[1], [3]]) * length // 4
    are_on_track = (jnp.minimum(mine, theirs) > 0) & (jnp.maximum(mine, theirs) <= length)
    gaps = jnp.where(are_on_track, (theirs + entries - mine + 14) % length, OUT_OF_REACH)
    return unpacked(jnp.bitwise_or.reduce(1 << gaps.reshape(len(gaps), -1).astype(jnp.uint32), axis=1), 29)


def features(rules: Rules, views: Array) -> Array:
    """A few fields of the observation, and how pawns and cards stand to each other, which is slow to learn."""
    view = {name: views[:, at.slice].reshape(-1, *at.shape or (1,)) for name, at in observation_layout(rules).items()}
    pawns, length, sums = view["pawns"].astype(jnp.int32), rules.track_length, distances(view["hand"], in_sums=True)
    partners = pawns[:, 2]
    mine = jnp.where(pawns[:, 0, 3:] > length, partners, pawns[:, 0])  # a seat that has finished moves the partner's
    columns = (
        *((each[:, None] == np.arange(length + 5)[:, None]).any(axis=2) for each in (mine, partners)),
        opponents_nearby(length, mine, pawns[:, 1::2]),
        unpacked(sums, 16),
        lane_squares_reached(length, mine, sums),
        lane_squares_reached(length, mine, distances(view["hand"])),
        lane_squares_reached(length, partners, distances(view["given"])),
        *(view[name] == np.arange(4) for name in ("phase", "to_move")),
        *(view[name] for name in ("hand", "given", "entrants", "stores")),
        *(view[name] / 4 for name in ("hand_sizes", "steps_left")),
        pawns.reshape(-1, 16) / length - 0.5,
    )
    return jnp.hstack([column.astype(jnp.float32) for column in columns])


def network(weights: Weights, name: str, inputs: Array) -> Array:
    depth = sum(key.startswith(f"{name}.weight") for key in weights)
    for layer in range(depth):
        inputs = (jax.nn.leaky_relu(inputs) if layer else inputs) @ weights[f"{name}.weight{layer}"]
        inputs += weights[f"{name}.bias{layer}"]
    return inputs[:, 0]


def initial_weights(env: GnakGnak, settings: Settings, key: Array) -> Weights:
    size, weights = features(env.rules, jnp.zeros((1, *env.observation_shape), jnp.int8)).shape[1], {}
    for name, inputs in ("actor", size + 1), ("critic", size):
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


def value_of(weights: Weights, rules: Rules, all_views: Array) -> Array:
    """The shaped return that prune's team can expect: a sum over what each seat sees, so it knows every hand."""
    return (
        network(weights, "critic", features(rules, all_views.reshape(-1, all_views.shape[-1]))).reshape(-1, 4)
        @ TEAM_SIGNS
    )


def collect(weights: Weights, env: GnakGnak, states: State, key: Array, settings: Settings) -> tuple[State, Decisions]:
    """The team to move changes from step to step. So rewards and values are summed from prune's side, and each
    advantage is then signed for the team that acted. Without that sign, blanc would learn to help prune."""

    def judge(states: State) -> tuple[Array, Array, Array]:
        all_views = jax.vmap(lambda state: jax.vmap(partial(env.observe, state))(jnp.arange(4)))(states)
        return all_views, value_of(weights, env.rules, all_views), lead(env.rules, all_views[:, 0])

    def play(carry: Any, key: Array) -> tuple[Any, Any]:
        (states, (all_views, values, leads)), (for_actions, for_games) = carry, jax.random.split(key)
        log_probs = jax.nn.log_softmax(logits_of(weights, env, states.observation))
        actions = jax.random.categorical(for_actions, log_probs)
        after = jax.vmap(auto_reset(env.step, env.init))(states, actions, jax.random.split(for_games, len(actions)))
        _, next_values, next_leads = judged = judge(after)
        # A difference of leads, with none left at the end of a game, leaves the best policy unchanged.
        goes_on = ~(after.terminated | after.truncated)
        errors = after.rewards[:, 0] + goes_on * (next_leads + next_values) - leads - values
        taken = states.observation, all_views, actions, log_probs[jnp.arange(len(actions)), actions]
        return (after, judged), (taken, 1 - states.current_player % 2 * 2, values, errors, goes_on)

    def look_back(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        advantages = step[0] + settings.trace_decay * step[1] * later
        return advantages, advantages

    (states, _), steps = jax.lax.scan(play, (states, judge(states)), jax.random.split(key, settings.rollout_steps))
    taken, signs, values, errors, goes_on = steps
    advantages = jax.lax.scan(look_back, jnp.zeros(settings.batch_games), (errors, goes_on), reverse=True)[1]
    decisions = Decisions._make([*taken, signs * advantages, advantages + values])
    return states, jax.tree.map(lambda rows: rows.reshape(-1, *rows.shape[2:]), decisions)


def loss_of(weights: Weights, env: GnakGnak, batch: Decisions, settings: Settings) -> tuple[Array, Array]:
    """The loss, and the share of the decisions that the policy could not learn from since their moves did not fit."""
    observations = batch.observations
    moves = env.move_results(observations, (settings.spare_moves + env.rules.pawns) * len(observations))
    logits = moves.by_action(score(weights, env.rules, observations, moves.observations, moves.rows), illegal=-1e9)
    log_probs = jax.nn.log_softmax(jnp.where(moves.is_complete[:, None], logits, 0))

    ratios = jnp.exp(log_probs[jnp.arange(len(observations)), batch.actions] - batch.log_probs)
    advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
    clipped = ratios.clip(1 - settings.clip_range, 1 + settings.clip_range)
    entropies = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    objective = jnp.minimum(ratios * advantages, clipped * advantages) + settings.entropy_bonus * entropies
    value_errors = (value_of(weights, env.rules, batch.all_views) - batch.returns) ** 2
    return (value_errors - moves.is_complete * objective).mean(), 1 - moves.is_complete.mean()


def wins_against(opponent: Callable[..., Array], weights: Weights, env: GnakGnak, games: int, key: Array) -> Array:
    """The share of new games that prune's team wins with the best moves by logit."""

    def is_running(states: State) -> Array:
        return ~(states.terminated | states.truncated)

    def play(carry: Any) -> Any:
        (states, wins, key), is_ours = carry, carry[0].current_player % 2 == 0
        key, for_opponent = jax.random.split(key)
        ours = logits_of(weights, env, states.observation).argmax(axis=1)
        states = jax.vmap(env.step)(states, jnp.where(is_ours, ours, opponent(for_opponent, states, where=~is_ours)))
        return states, wins + (states.rewards[:, 0] > 0).sum(), key

    for_games, for_play = jax.random.split(key)
    states = jax.vmap(env.init)(jax.random.split(for_games, games))
    return jax.lax.while_loop(lambda carry: is_running(carry[0]).any(), play, (states, 0, for_play))[1] / games


@partial(jax.jit, static_argnums=(0, 1))
def train(env: GnakGnak, settings: Settings, key: Array) -> Weights:
    steps_per_update = settings.batch_games * settings.rollout_steps
    updates = -(-settings.steps // steps_per_update)
    points, opponent = max(1, min(settings.curve_points, updates)), jax_policy(settings.opponent)
    optimizer = optax.adam(optax.linear_schedule(settings.learning_rate, 0, updates * settings.minibatches))

    def learn(carry: Any, batch: Decisions) -> tuple[Any, Array]:
        weights, moments = carry
        gradients, left_out = jax.grad(loss_of, has_aux=True)(weights, env, batch, settings)
        changes, moments = optimizer.update(gradients, moments)
        return (optax.apply_updates(weights, changes), moments), left_out

    def warn(left_out: Array) -> None:
        if left_out:
            print(f"{left_out:.1%} of the decisions were left out: raise --spare-moves", file=sys.stderr)

    def report(updates: Array, wins: Array) -> None:
        print(f"{int(updates) * steps_per_update:,} decisions: {wins:.1%} against {settings.opponent}", flush=True)

    def play_and_learn(update: Array, carry: Any) -> Any:
        (weights, moments), states = carry
        for_play, for_order = jax.random.split(jax.random.fold_in(for_updates, update))
        states, decisions = collect(weights, env, states, for_play, settings)
        order = jax.random.permutation(for_order, steps_per_update).reshape(settings.minibatches, -1)
        learner, left_out = jax.lax.scan(learn, (weights, moments), jax.tree.map(lambda rows: rows[order], decisions))
        jax.debug.callback(warn, left_out.mean())
        return learner, states

    def learn_and_measure(point: Array, carry: Any) -> Any:
        first, last = point * updates // points, (point + 1) * updates // points
        (weights, _), _ = carry = jax.lax.fori_loop(first, last, play_and_learn, carry)
        for_curve = jax.random.fold_in(for_updates, updates)  # the same deals at each point, and none of training's
        jax.debug.callback(report, last, wins_against(opponent, weights, env, settings.curve_games, for_curve))
        return carry

    for_weights, for_games, for_updates = jax.random.split(key, 3)
    weights = initial_weights(env, settings, for_weights)
    states = jax.vmap(env.init)(jax.random.split(for_games, settings.batch_games))
    return jax.lax.fori_loop(0, points, learn_and_measure, ((weights, optimizer.init(weights)), states))[0][0]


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
    rules = parse_rules(settings.rules)
    Path(settings.out).parent.mkdir(parents=True, exist_ok=True)

    weights = train(GnakGnak(rules), settings, jax.random.key(settings.seed))
    save_file(jax.device_get(weights), settings.out, {"rules": json.dumps(asdict(rules))})
    policy = load(settings.out)
    for opponent in ("random", "greedy"):
        print("after:", play_match(policy, opponent, settings.games, rules=rules), flush=True)


if __name__ == "__main__":
    main()
