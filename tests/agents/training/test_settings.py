"""What a setting takes, and what a mistake in one says."""

import re

import numpy as np
import pytest

import agents
from agents.training.settings import Settings


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("games", 0, "games must be an integer from 1 to 131,072, not 0"),
        ("games", True, "games must be an integer from 1 to 131,072, not True"),
        ("steps", 2.5, "steps must be an integer from 0 to 10,000,000,000,000, not 2.5"),
        ("trace_decay", "0.5", "trace_decay must be a number from 0 to 1, not '0.5'"),
        ("trace_decay", True, "trace_decay must be a number from 0 to 1, not True"),
        ("minutes", float("nan"), "minutes must be a number from 1e-06 to 1e+06, not nan"),
        ("compile", 1, "compile must be true or false, not 1"),
        ("device", None, "device must be text, not None"),
        ("opponent", [], "opponent must be a policy's name, or a list of names, not []"),
        ("curve_opponents", [1, 2], "curve_opponents must be a policy's name, or a list of names, not [1, 2]"),
        ("team", "pruen", "unknown team 'pruen': did you mean 'prune'? Choose from prune, blanc, rose, gris"),
    ],
)
def test_a_mistake_names_the_setting_and_what_it_takes(name, value, message):
    with pytest.raises(ValueError, match=f"^{re.escape(message)}$"):
        agents.train(**{name: value})


def test_numpy_numbers_and_any_letter_case_mean_the_same():
    plain = {"games": 8, "trace_decay": 1.0, "compile": True, "device": "cpu", "curve_opponents": ("random",)}
    loose = {"GAMES": np.int8(8), "Trace_Decay": 1, "compile": np.True_, "device": " CPU", "curve_opponents": "random"}
    assert repr(Settings.from_dict(loose)) == repr(Settings.from_dict(plain))
