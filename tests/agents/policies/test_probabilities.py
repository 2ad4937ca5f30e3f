"""`probabilities`, and `sampled@RUN`."""

import json
import pickle
import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
from agents import AfterstatePolicy, Partner, load_policy, play_match
from agents.loading.names import is_built_in
from gnak_env import GameBatch, Rules, TeamEnv, afterstates
from tests.support import DATA, ROOT, position, seeds

PPO, OWN_FILE, OWN_RUN = DATA / "99a58c6/run-ppo", ROOT / "examples/own_network.py", DATA / "run-module"
LOADED = ["random", "greedy", "heuristic", "champion", "partner-wary", "partner-novice", "sampled@champion"]
POLICIES = {
    **{name: load_policy(name, seed=3) for name in LOADED},
    "sampled ppo": load_policy(f"sampled@{PPO}"),
    "noisy partner": Partner("champion", noise=1),
    "afterstates": AfterstatePolicy(lambda observations: observations[:, :16] @ np.repeat([1, -1, 1, -1], 4)),
}
SEVEN = position({"prune": [5, 20, 30]}, {"prune": ["7", "3", "5"]})


def decisions(count=40, seed=0):
    batch = GameBatch(count, seed)
    for _ in range(101):
        batch.step(batch.random_actions())
    return batch.observations, batch.masks


def as_batch(game):
    return game.observe(game.to_move)[None], game.action_mask()[None]


def frequencies(policy, view, mask, draws):
    actions = policy.act_batch(np.tile(view, (draws, 1)), np.tile(mask, (draws, 1)), np.arange(draws))
    return np.bincount(actions, minlength=127) / draws


def softmax_of_values(network, views, temperature):
    turns, weights = afterstates(views), np.zeros((len(views), 127))
    chances = network.value(turns.observations)
    np.add.at(weights, (turns.rows, turns.actions), (chances / (1 - chances)) ** (1 / temperature))
    return weights / weights.sum(axis=1, keepdims=True)


def champion_saved(path, algo="td", **details):
    network = load_policy("champion")
    network.algo, network.details = algo, details
    path.parent.mkdir(parents=True, exist_ok=True)
    network.save(path)
    return path


@settings(max_examples=30)
@given(st.sampled_from([*POLICIES]), seeds, st.floats(0, 1))
def test_rows_sum_to_one_on_the_allowed_actions(name, seed, share):
    (views, legal), generator = decisions(12, seed), np.random.default_rng(seed)
    masks = generator.random(legal.shape) < share
    masks[np.arange(12), (legal * generator.random(legal.shape)).argmax(axis=1)] = True
    chances = POLICIES[name].probabilities(views, masks)
    assert chances.shape == (12, 127)
    assert chances.min() == 0 == chances[~(legal & masks)].max()
    assert chances.sum(axis=1) == pytest.approx(1)
    assert chances[np.arange(12), POLICIES[name].act_batch(views, masks, np.arange(12))].all()


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("bars_the_likeliest", [False, True])
def test_probabilities_are_the_frequencies_over_seeds(name, bars_the_likeliest):
    policy, (views, masks) = POLICIES[name], map(np.concatenate, zip(decisions(12), as_batch(SEVEN), strict=True))
    views, masks = views[masks.sum(axis=1) > 2][-4:], masks[masks.sum(axis=1) > 2][-4:]
    if bars_the_likeliest:
        masks[np.arange(len(masks)), policy.probabilities(views, masks).argmax(axis=1)] = False
    for view, mask, chances in zip(views, masks, policy.probabilities(views, masks), strict=True):
        draws = 20 if chances.max() == 1 else 3000
        errors = np.abs(frequencies(policy, view, mask, draws) - chances)
        assert (errors <= 4 * np.sqrt(chances * (1 - chances) / draws) + 0.001).all()


def test_a_partner_that_chooses_again_keeps_its_noise():
    """Barring a 3 opens up the other orders of a 7's shares, and those that lost the first choice are less likely."""
    game = position({"prune": [5, 20]}, {"prune": ["7", "3"]})
    policy, (views, masks) = POLICIES["noisy partner"], as_batch(game)
    masks[0, [action for action in game.legal_actions() if game.describe(action).startswith("3")]] = False
    assert masks.sum() == len(game.legal_actions()) - 2
    assert frequencies(policy, views[0], masks[0], 40_000) == pytest.approx(
        policy.probabilities(views, masks)[0], abs=0.004
    )


def test_search_gives_its_choice_with_the_seed_zero():
    search, (views, masks) = load_policy("search:2", seed=5), decisions()
    chosen, other = (search.act_batch(views, masks, np.full(len(views), seed)) for seed in (0, 1))
    assert (chosen != other).any()
    assert np.array_equal(search.probabilities(views, masks), np.eye(127)[chosen])


@pytest.mark.parametrize("name", ["random", "heuristic", "partner-novice", "sampled@champion"])
def test_bad_input_gets_the_errors_of_act_batch(name):
    policy, (views, masks) = POLICIES[name], decisions(600)
    assert policy.probabilities(views[:0], masks[:0]).shape == (0, 127)
    one_barred = masks & (np.arange(600) != 555)[:, None]
    for arguments, cause in [
        ((views, one_barred), "mask 555 allows no legal action"),
        ((views, masks[:3]), "masks must have the shape"),
        ((views[0], masks[0]), "a row for each game"),
        ((views * 0 - 9, masks), "observation 0 is not"),
    ]:
        for method in (policy.probabilities, policy):
            with pytest.raises(ValueError, match=cause):
                method(*arguments)


def test_a_pair_sends_the_caller_to_its_members():
    with pytest.raises(ValueError, match="ask each of its `members`"):
        load_policy("greedy+random").probabilities(*decisions())


@pytest.mark.parametrize(
    ("file", "algo", "details", "temperature"),
    [
        ("run/weights.safetensors", "mappo", {"temperature": 1}, 1),
        ("run/weights.safetensors", "ppo", {"temperature": 1}, 0.1),
        ("run/weights.safetensors", "td", {}, 0.3),
        ("run/snapshots/100.safetensors", "td", {}, 0.3),
        ("alone.safetensors", "td", {}, 0.02),
    ],
)
def test_sampled_is_the_softmax_at_the_temperature_of_training(tmp_path, file, algo, details, temperature):
    path, (views, masks) = champion_saved(tmp_path / file, algo, **details), decisions()
    (tmp_path / "run").mkdir(exist_ok=True)
    (tmp_path / "run/settings.json").write_text(json.dumps({"settings": {"temperature": 0.3}}))
    expected = softmax_of_values(load_policy("champion"), views, temperature)
    assert load_policy(f"sampled@{path}").probabilities(views, masks) == pytest.approx(expected, abs=1e-4)


def test_a_ppo_run_is_sampled_as_sharply_as_it_was_trained():
    from agents.training.ppo.policy import SHARPNESS

    views, masks = decisions()
    expected = softmax_of_values(load_policy(PPO), views, 1 / SHARPNESS)
    assert POLICIES["sampled ppo"].probabilities(views, masks) == pytest.approx(expected, abs=1e-4)


def test_with_no_temperature_it_plays_as_its_network(tmp_path):
    path, batch = champion_saved(tmp_path / "cold.safetensors", temperature=0), decisions(300)
    assert np.array_equal(load_policy(f"sampled@{path}")(*batch), load_policy("champion")(*batch))


def test_a_turn_that_wins_is_always_drawn_unless_it_is_barred(tmp_path):
    policy = load_policy(f"sampled@{champion_saved(tmp_path / 'hot.safetensors', temperature=100)}")
    home = ["home4", "home3", "home2"]
    game = position({"prune": [*home, "home1"], "rose": [*home, 30]}, {"prune": ["2", "3", "5", "6"]})
    ratings = load_policy("champion").rate(game)
    (win,) = (action for action, rating in ratings.items() if rating == 1)
    assert policy.rate(game) == {action: action == win for action in ratings}
    views, masks = as_batch(game)
    masks[0, win] = False
    assert policy.probabilities(views, masks) == pytest.approx(masks / masks.sum(), abs=0.02)


def test_a_draw_depends_only_on_its_own_row_and_the_seeds():
    policy, (views, masks), numbers = POLICIES["sampled ppo"], decisions(600), np.arange(600)
    actions = policy.act_batch(views, masks, numbers)
    assert np.array_equal(policy.act_batch(views[::-3], masks[::-3], numbers[::-3]), actions[::-3])
    assert np.array_equal(pickle.loads(pickle.dumps(policy)).act_batch(views, masks, numbers), actions)
    assert not np.array_equal(load_policy(policy.name, seed=1).act_batch(views, masks, numbers), actions)


def test_a_users_network_is_sampled_by_name_or_by_class():
    name, (views, masks), numbers = f"{OWN_FILE}:Net@{OWN_RUN}", decisions(), np.arange(40)
    network = runpy.run_path(str(OWN_FILE))["Net"]
    plain, named, given = (
        load_policy(name),
        load_policy(f"sampled@{name}"),
        load_policy(f"sampled@{OWN_RUN}", network=network),
    )
    assert np.array_equal(plain.probabilities(views, masks), np.eye(127)[plain(views, masks)])
    assert (named.name, named.files.keys(), named.trained_rules) == (
        f"sampled@{name}",
        plain.files.keys(),
        plain.trained_rules,
    )
    assert len({plain.sha256, named.sha256, given.sha256} - {None}) == 3
    for policy in (named, given):
        assert policy.probabilities(views, masks) == pytest.approx(softmax_of_values(plain, views, 0.02), abs=1e-4)
    assert np.array_equal(named.act_batch(views, masks, numbers), given.act_batch(views, masks, numbers))


def test_infinite_logits_still_give_probabilities():
    network, (views, masks) = runpy.run_path(str(OWN_FILE))["Net"], decisions()
    network.forward = lambda self, rows: rows[:, 0] * 0 - np.inf
    chances = load_policy(f"sampled@{OWN_RUN}", network=network).probabilities(views, masks)
    assert chances.sum(axis=1) == pytest.approx(1)


def test_sampled_has_its_own_hash_and_the_facts_of_its_run(make_run):
    run = make_run("a+b", track_length=48)
    plain, sampled = load_policy(run), load_policy(f"Sampled@{run}+greedy").members[0]
    assert (sampled.name, sampled.files, sampled.trained_rules) == (f"sampled@{run}", plain.files, (Rules(48),))
    (run / "settings.json").write_text(json.dumps({"settings": {"temperature": 0.5}}))
    assert len({plain.sha256, sampled.sha256, load_policy(f"sampled@{run}").sha256} - {None}) == 3
    with pytest.raises(ValueError, match="track_length=48"):
        TeamEnv(partner=sampled)
    assert is_built_in("sampled@champion-3")
    assert not is_built_in(f"sampled@{run}")


def test_it_plays_matches_comparisons_and_training_and_the_suite_knows_its_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("agents.training.monitor.draw_run", lambda curve: b"")
    for run in (1, 2):
        for steps in (100, 200):
            champion_saved(tmp_path / f"run-{run}/snapshots/{steps}.safetensors", temperature=run * steps / 1000)
    team = "sampled@champion+greedy"
    one, other = (play_match(team, "sampled@champion", 20, batch_size=size, threads=size // 6) for size in (6, 12))
    assert np.array_equal(one.events, other.events)
    results = agents.compare({"g": "sampled@run-*/snapshots/{steps}.safetensors"}, against="greedy", games=2)
    assert [point["steps"] for point in results["groups"][0]["curve"]] == [100, 200]
    job = {"hidden": [4], "features": ["board"], "games": 2, "steps": 1, "curve_games": 2}
    run = agents.train(**job, opponent="sampled@champion", partner="partner-wary")
    with pytest.raises(ValueError, match="trained beside partner-wary"):
        agents.evaluate(f"sampled@{run}", suite="v1", games=2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sampled", "say which network"),
        ("sampled@greedy", "needs the logits .* greedy is neither"),
        ("sampled@search:2", "search:2 is neither"),
        ("sampled@sampled@champion", "sampled@champion is neither"),
        ("sampled@mine.py:act", "needs the logits"),
        ("sampled@cold.safetensors", "must be a number from 0 up, not -1"),
        (f"sampled@{OWN_RUN}", "opening a run never runs code"),
    ],
)
def test_what_cannot_be_sampled_is_refused(name, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    champion_saved(tmp_path / "cold.safetensors", temperature=-1)
    (tmp_path / "mine.py").write_text("def act(observations, masks):\n    return masks.argmax(axis=1)\n")
    with pytest.raises(ValueError, match=cause):
        load_policy(name)
