"""Trains and plays on the simulated accelerator, and prints what crossed. Registering a device lasts for a process."""

import json
import sys

import numpy as np
import torch
from torch import nn

import agents
from agents.cli import main
from gnak_env import GameBatch, Rules, afterstates
from tests.agents.training import simulated_device as sim

RULES = Rules(pawns=1, track_length=48, max_rounds=1)
SMALL = {"rules": RULES, "games": 8, "rollout_steps": 8, "batch_size": 32, "device": "sim"}

rows = set()  # of the passes on the device


class Net(nn.Module):
    def __init__(self, dropout=0.1):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(16, 4), nn.Dropout(dropout), nn.Linear(4, 9))

    def forward(self, observations):
        rows.update([len(observations)] * (observations.device.type == "sim"))
        outputs = self.layers(observations[:, :16] / 48)
        return outputs[:, 0], outputs[:, 1:]


class ForgetsTheDevice(Net):
    def forward(self, observations):
        return super().forward(observations + torch.zeros(observations.shape[1]))


class ReadsFeatures(nn.Sequential):
    feature_layout = property(lambda self: self[0].feature_layout)

    def __init__(self):
        super().__init__(agents.as_module("td"))


def refusal(call, **arguments):
    try:
        call(**arguments)
    except ValueError as error:
        return str(error)


def products_of(call):
    sim.products.clear()
    call()
    return sorted(map(str, sim.products))


facts = {}

players = {"opponent": "greedy", "partner": "random"}
facts["training"] = products_of(lambda: agents.train(network=Net, steps=50, out="own", **SMALL, **players))
agents.train(network=Net, steps=100, out="own", resume=True)
agents.train(network=Net, steps=150, out="own", resume=True, device="cpu")
wide = {"games": 256, "threads": 4, "batch_size": 512, "steps": 4000, "pool_share": 0.5, "precision": "float32"}
wide |= {"network_args": {"dropout": 0}, "lookahead": 1, "between_hands": True}
facts["float32"] = products_of(lambda: agents.train(network=Net, out="wide", **SMALL | wide))
agents.train(network=Net, out="on-cpu", **SMALL | wide | {"device": "cpu"})
there, here = (agents.load_policy(run, network=Net).weights for run in ("wide", "on-cpu"))
facts["same weights"] = all(np.allclose(there[name], here[name], atol=1e-5) for name in here)
agents.train(architecture="dense", network_args={"width": 4, "blocks": 1}, steps=1, out="dense", **SMALL)
sim.uploads.clear(), sim.downloads.clear(), rows.clear()
many = {"games": 5000, "blocks": 1, "rollout_steps": 12, "batch_size": 2**14, "precision": "float32", "steps": 1}
agents.train(network=Net, algo="mappo", out="many", **SMALL | many, curve_games=2)
facts["rows"] = sorted(rows)
facts["tables up"] = sorted({str(dtype) for dtype, shape in sim.uploads if len(shape) == 2 and shape[1] > 200})
facts["tables down"] = [shape for _, shape in sim.downloads if len(shape) == 2 and shape[0] > 200]

for algo in ("td", "mappo", "ppo"):
    gated = {"algo": algo, "hidden": [4], "features": ["board", "gaps"], "games": 2, "rules": RULES, "device": "sim"}
    facts[algo] = products_of(lambda: agents.train(steps=1, out=algo, **gated))  # noqa: B023
    agents.train(steps=300, out=algo, resume=True)

turns = afterstates(GameBatch(20, rules=RULES).observations).observations
agents.train(network=ReadsFeatures, steps=1, out="features", **SMALL)
values = [
    [agents.load_policy(name, device=device).value(turns) for name in ("dense", "__main__:ReadsFeatures@features")]
    for device in ("cpu", "sim")
]
facts["difference"] = float(np.abs(np.subtract(*values)).max())
own, batch = "__main__:Net@own", GameBatch(2, rules=RULES)
facts["playing"] = [
    products_of(lambda: agents.evaluate(own, "greedy", games=2, device="sim")),
    products_of(lambda: agents.Search(own, 2, device="sim")(batch.observations, batch.masks)),
    products_of(lambda: main(["compare", f"a={own},__main__:Net@wide", "--games", "2", "--device", "sim"])),
    products_of(lambda: main(["exploit", own, "--steps", "1", "--games", "2", "--device", "sim"])),
]

facts["misplaced"] = refusal(agents.train, network=ForgetsTheDevice, steps=1, **SMALL)
sim.limit.bytes = 2**20
facts["games"] = refusal(agents.train, network=Net, steps=1, **SMALL | {"games": 1000})
facts["batch_size"] = refusal(agents.train, network=Net, steps=1, **SMALL | {"batch_size": 2000})
with open(sys.argv[1], "w") as file:
    json.dump(facts, file)
