"""A network of the user's own that asks for feature groups."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import agents
from agents.network.modules.fingerprints import probe_afterstates
from gnak_env import Rules

SHORT = Rules(pawns=1, track_length=48, max_rounds=1)
SMALL = {"rules": SHORT, "games": 8, "batch_size": 64}


class Net(nn.Module):
    groups = ("gaps", "board", "hand")

    def __init__(self, rules):
        super().__init__()
        self.feature_layout = agents.feature_layout(self.groups, rules)
        self.first = nn.EmbeddingBag(self.feature_layout.size, 9, mode="sum")
        nn.init.normal_(self.first.weight, std=0.01)

    def forward(self, inputs):
        _, numbers, values = self.feature_layout.split(inputs)
        outputs = self.first(numbers, per_sample_weights=values)
        return outputs[:, 0], outputs[:, 1:]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("more", [{"rollout_steps": 16}, {"lookahead": 0.5, "games": 2}], ids=str)
def test_it_gets_the_rows_of_features_wherever_it_trains_resumes_and_plays(monkeypatch, more):
    seen, forward = [], Net.forward
    monkeypatch.setattr(Net, "forward", lambda net, inputs: seen.append(inputs.clone()) or forward(net, inputs))
    run = agents.train(network=Net, steps=1, out="run", **SMALL | more)
    observations = probe_afterstates(SHORT)
    before = agents.load_policy(run, network=Net).value(observations)
    agents.train(network=Net, steps=600, out="run", resume=True)
    policy = agents.load_policy(run, network=Net)
    assert not np.array_equal(policy.value(observations), before)
    assert agents.play_match(policy, "random", 2, rules=SHORT).games == 2

    inputs = torch.cat(seen).numpy()
    assert np.array_equal(inputs, agents.features(agents.feature_layout(run).split(inputs)[0], run))
    net = Net(SHORT)
    net.load_state_dict({name: torch.tensor(weight) for name, weight in policy.weights.items()})
    logits = net(torch.as_tensor(agents.features(observations, net)))[0].detach()
    assert policy.value(observations) == pytest.approx(logits.sigmoid().numpy(), abs=1e-6)


@pytest.mark.slow
def test_its_weights_do_not_depend_on_the_threads():
    wide = SMALL | {"network": Net, "games": 256, "rollout_steps": 4, "batch_size": 512, "steps": 1000}
    first, second = (agents.train(out=str(threads), threads=threads, **wide) for threads in (1, 4))
    assert Path(first, "weights.safetensors").read_bytes() == Path(second, "weights.safetensors").read_bytes()


def test_weights_never_play_resume_or_carry_over_with_other_groups(monkeypatch):
    """Its logits cannot show the change, since it draws random numbers."""
    forward = Net.forward
    monkeypatch.setattr(Net, "forward", lambda net, inputs: forward(net, inputs)[0] + torch.rand(len(inputs)))
    run = agents.train(network=Net, steps=1, out="run", rollout_steps=4, **SMALL)
    monkeypatch.setattr(Net, "groups", ("gaps", "hand", "board"))
    with pytest.raises(ValueError, match="has changed since it was trained"):
        agents.load_policy(run, network=Net)
    with pytest.raises(ValueError, match="has changed since the run began"):
        agents.train(network=Net, steps=500, out="run", resume=True)
    with pytest.raises(ValueError, match=r"it has the feature groups \['board', 'hand', 'gaps'\], in that order"):
        agents.train(network=Net, steps=0, init=run, **SMALL)


@pytest.mark.slow
def test_it_learns():
    rules = Rules(pawns=2, track_length=48)
    runs = [agents.train(network=Net, steps=steps, rules=rules, games=64) for steps in (1, 150_000)]
    before, after = (agents.play_match(agents.load_policy(run, network=Net), "greedy", 1000).win_rate for run in runs)
    assert after > before + 0.1


def test_a_layout_that_would_not_be_followed_is_refused():
    class OnlyNames(nn.Identity):
        feature_layout = ("board",)

    class ForTheStandardBoard(Net):
        def __init__(self):
            super().__init__(Rules())

    class Misnamed(nn.Linear):
        def __init__(self, rules):
            super().__init__(1, 1)
            self.layout = agents.feature_layout(["gifts"], rules)

        def forward(self, inputs):
            return self.layout.split(inputs)[2].sum(1) * self.bias

    with pytest.raises(ValueError, match=r"must be agents\.feature_layout"):
        agents.train(network=OnlyNames, steps=1, **SMALL)
    with pytest.raises(ValueError, match="is for other rules"):
        agents.train(network=ForTheStandardBoard, steps=1, **SMALL)
    with pytest.raises(ValueError, match="its attribute feature_layout"):
        agents.train(network=Misnamed, steps=1, **SMALL)


@pytest.mark.slow
def test_a_named_class_around_the_champions_module_plays_as_the_champion():
    Path("tuned.py").write_text(
        "import agents, torch\n"
        "class Tuned(torch.nn.Sequential):\n"
        "    feature_layout = agents.feature_layout('champion')\n"
        "    def __init__(self):\n"
        "        super().__init__(agents.as_module('champion'))\n"
    )
    still = {"learning_rate": 1e-9, "games": 2, "rollout_steps": 8, "batch_size": 16, "rules": Rules(max_rounds=1)}
    run = agents.train(network="tuned.py:Tuned", steps=1, out="run", **still)
    tuned, champion = map(agents.load_policy, (f"tuned.py:Tuned@{run}", "champion"))
    observations = probe_afterstates(Rules())
    assert tuned.value(observations) == pytest.approx(champion.value(observations), abs=1e-4)
