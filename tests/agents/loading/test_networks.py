"""`agents.features` and `agents.as_module`."""

import copy
import json
import pickle
import re
import runpy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import agents
from agents import as_module, feature_layout, features, load_policy
from agents.encoding.groups import GROUPS
from agents.loading import names
from agents.network.gated.design import FeatureDesign
from agents.policies.network import NetworkPolicy
from gnak_env import GameBatch, Rules, afterstates
from tests.pin import PINS
from tests.support import DATA, ROOT, any_rules, python, seeds

STORED = [DATA / run for run in ("run-v1", "run-v2", "run-dense", "99a58c6/run-td", "99a58c6/run-ppo")]
NETWORKS = [*names.NETWORKS, *STORED, PINS / "narrow.safetensors"]


def some_afterstates(rules=None, seed=0):
    batch, found = GameBatch(4, seed, rules or Rules()), []
    for step in range(120):
        batch.step(batch.random_actions())
        if step % 15 == 0:
            found.append(afterstates(batch.observations).observations)
    return np.concatenate(found)


def chances(module, observations, network):
    return module(torch.as_tensor(features(observations, network))).sigmoid().detach().numpy()


def summed(observations, layout):
    """A column for each feature."""
    _, numbers, values = layout.split(features(observations, layout))
    table = np.zeros((len(observations), layout.size))
    np.add.at(table, (np.arange(len(table))[:, None], numbers), values)
    return table


@pytest.mark.parametrize("network", NETWORKS, ids=lambda network: str(network).rpartition("data")[2])
def test_a_module_gives_the_values_of_its_policy(network):
    policy, generator = load_policy(network), torch.get_rng_state()
    observations = some_afterstates(policy.rules)
    for named in (network, policy):
        assert chances(as_module(named), observations, named) == pytest.approx(policy.value(observations), abs=1e-5)
    assert torch.equal(torch.get_rng_state(), generator)


def test_weights_keep_their_version_of_the_features_and_other_rules_get_the_present_one(tmp_path):
    rules, design = Rules(idle_switch=True), FeatureDesign((4,), features_version=1)
    NetworkPolicy(design.initial_weights(0), rules, design).save(old := tmp_path / "old.safetensors")
    observations = np.concatenate([some_afterstates(rules, seed) for seed in range(4)])
    assert chances(as_module(old), observations, old) == pytest.approx(load_policy(old).value(observations), abs=1e-6)
    present = features(observations, design.features)
    assert not np.array_equal(features(observations, old), present)
    assert np.array_equal(features(observations, feature_layout("champion", rules)), present)


def test_the_champions_module_leaves_open_hands_unread_as_the_champion_does():
    observations = some_afterstates(Rules(open_hands=True))
    expected = load_policy("champion").value(observations)
    assert chances(as_module("champion"), observations, "champion") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("network", ["champion-2", DATA / "run-dense"], ids=["gated", "dense"])
def test_an_exported_module_takes_a_batch_of_any_size(network):
    module = as_module(network)
    inputs = torch.as_tensor(features(some_afterstates(module.feature_layout.rules), module))
    exported = torch.export.export(module, (inputs[:5],), dynamic_shapes=({0: torch.export.Dim("batch")},)).module()
    for rows in (inputs, inputs[-1:]):
        assert torch.allclose(exported(rows), module(rows), atol=1e-5)


@pytest.mark.parametrize("network", [PINS / "narrow.safetensors", DATA / "run-dense"], ids=["gated", "dense"])
def test_training_a_module_changes_neither_its_copies_nor_its_policy(network):
    policy = load_policy(network)
    module, observations = as_module(policy), some_afterstates(policy.rules)
    copies, before = (copy.deepcopy(module), pickle.loads(pickle.dumps(module))), chances(module, observations, policy)
    module(torch.as_tensor(features(observations, policy))).sum().backward()
    assert all(parameter.grad.any() for parameter in module.parameters())
    torch.optim.Adam(module.parameters(), 0.01).step()
    assert not np.allclose(chances(module, observations, policy), before, atol=1e-3)
    for other in (*copies, as_module(policy)):
        assert np.array_equal(chances(other, observations, policy), before)


@settings(max_examples=8)
@given(seeds, any_rules, st.lists(st.sampled_from(sorted(GROUPS.keys() - {"open"})), min_size=1, unique=True))
def test_a_row_holds_its_observation_and_each_group_where_the_layout_says(seed, rules, groups):
    groups, observations = [*groups, *["open"] * rules.open_hands], some_afterstates(rules, seed)
    layout, inputs = feature_layout(groups, rules), features(observations, groups)
    assert (inputs.dtype, inputs.shape) == (np.float32, (len(observations), layout.width))
    own, numbers, values = layout.split(inputs)
    assert np.array_equal(own, observations)
    assert not numbers[values == 0].any()
    assert np.array_equal(features(observations[::-3], groups), inputs[::-3])
    together = summed(observations, layout)
    assert [number for numbers in layout.groups.values() for number in numbers] == list(range(layout.size))
    for group, numbers in layout.groups.items():
        assert np.array_equal(together[:, numbers], summed(observations, feature_layout([group], rules)))


@pytest.mark.parametrize("network", ["champion", ["gaps"], []])
def test_no_afterstates_give_no_rows(network):
    assert features(some_afterstates()[:0], network).shape == (0, feature_layout(network).width)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda rows: features(rows, "greedy"), "'greedy' is no network"),
        (lambda rows: features(rows, ""), "is no network"),
        (lambda rows: features(rows, "nets.py:Net@run"), "a run folder, with nothing before it"),
        (lambda rows: as_module(load_policy("partner-wary")), "'partner-wary' is no network"),
        (lambda rows: as_module(DATA / "run-module"), "a user's own"),
        (lambda rows: features(rows, ["bord"]), "unknown feature group 'bord'"),
        (lambda rows: features(rows, ["hand", "HAND"]), "each feature group once"),
        (lambda rows: features(rows, ["open"]), "needs the rule open_hands"),
        (lambda rows: features(rows, DATA / "run-v2"), "for open_hands=True"),
        (lambda rows: features(some_afterstates(Rules(gate_offset=2))), "for gate_offset=4"),
        (lambda rows: features(np.vstack([rows, some_afterstates(Rules(idle_switch=True))]), ["hand"]), "idle_switch"),
        (lambda rows: features(rows + 100), "observation 0 is not an afterstate"),
        (lambda rows: feature_layout("champion", {"pawns": 1}), "rules must be a Rules"),
        (lambda rows: as_module()(torch.as_tensor(rows).float()), r"shape \(rows, 493\)"),
        (lambda rows: as_module()(torch.as_tensor(features(rows, "champion-2"))), r"shape \(rows, 493\)"),
        (lambda rows: as_module()(torch.as_tensor(features(rows)).bfloat16()), "must be float32"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call(some_afterstates())


def test_features_needs_no_torch():
    program = """
import agents.encoding.groups.board as board
import sys, agents, gnak_env
rows = gnak_env.afterstates(gnak_env.GameBatch(2).observations).observations
assert agents.features(rows, ["board"]).shape[1] == 233 + 2 * board.GROUP.most_active
assert "torch" not in sys.modules
"""
    finished = python("-c", program)
    assert finished.returncode == 0, finished.stderr
    assert pickle.loads(pickle.dumps(agents.features)) is features


def test_the_docs_give_the_sizes_of_the_layouts():
    text = (ROOT / "docs/networks.md").read_text()
    rows = re.findall(r"^\| `(.*?)` \|.*\| ([\d,]+) \| (\d+) \| (\d+) \|$", text, re.MULTILINE)
    assert len(rows) == 3
    for network, *sizes in rows:
        layout = feature_layout(json.loads(network))
        assert sizes == [f"{size:,}" for size in (layout.size, layout.slots, layout.width)]


def test_the_example_enters_the_weights_that_it_has_tuned(tmp_path):
    path = ROOT / "examples/fine_tune_champion.py"
    example = runpy.run_path(str(path))
    module, observations = example["champion"](), some_afterstates(example["RULES"])
    before = chances(module, observations, module)
    example["train"](module, 6 * example["GAMES"], seed=0)
    torch.save(module.state_dict(), tmp_path / "tuned.pt")
    values = np.asarray(load_policy(f"{path}:load@{tmp_path}/tuned.pt").value(observations))
    assert values == pytest.approx(chances(module, observations, module), abs=1e-6)
    assert np.abs(values - before).max() > 1e-4
