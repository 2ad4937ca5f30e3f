"""Every tensor is where it should be. The accelerator is simulated, and refuses what a GPU would."""

import json

import pytest
import torch.utils.backend_registration

from tests.support import ROOT, python

CAN_SIMULATE = hasattr(torch.utils.backend_registration, "_setup_privateuseone_for_python_backend")


@pytest.mark.skipif(not CAN_SIMULATE, reason="this torch is too old to simulate a device")
def test_training_and_playing_keep_their_tensors_on_the_device(tmp_path):
    finished = python(ROOT / "tests/agents/training/on_a_device.py", "facts.json", cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    facts = json.loads((tmp_path / "facts.json").read_text())

    assert (facts["tables up"], facts["tables down"]) == (["torch.int8"], [])
    assert 2**14 < max(facts["rows"]) < 65_535  # the most that fused attention takes
    assert all(rows.bit_count() <= 2 for rows in facts["rows"])  # so that a device plans for few shapes
    assert facts["training"] == ["torch.bfloat16", "torch.float32"]  # the curve's matches are in float32
    assert facts["float32"] == facts["td"] == facts["mappo"] == facts["ppo"] == ["torch.float32"]
    assert facts["same weights"]
    assert facts["difference"] < 1e-5
    assert facts["playing"] == [["torch.float32"]] * 4
    assert "two devices" in facts["misplaced"]
    assert "not enough memory: lower games (now 1,000)" in facts["games"]
    assert "not enough memory: lower batch_size (now 2,000)" in facts["batch_size"]


@pytest.mark.parametrize("command", [["evaluate", "greedy", "random"], ["compare", "a=greedy"], ["exploit", "greedy"]])
def test_a_device_that_cannot_be_used_is_refused(refusal, command):
    assert "the device 'abacus' cannot be used" in refusal(*command, "--device", "abacus")
