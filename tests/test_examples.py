"""The examples that need no virtualenv of their own, run briefly. An illegal action would stop them."""

import re

from tests.support import ROOT, python


def win_rates_before_and_after(example, steps):
    run = python(ROOT / "examples" / example, "--steps", steps, "--games", 40)
    assert run.returncode == 0, run.stderr
    return [float(rate) for rate in re.findall(r"wins ([\d.]+)% against random", run.stdout)]


def test_the_template_learns():
    before, after = win_rates_before_and_after("self_play_ppo.py", 30_000)
    assert before < 90 < after


def test_the_maskable_ppo_example_changes_its_policy():
    before, after = win_rates_before_and_after("sb3_maskable_ppo.py", 16_000)
    assert before != after
