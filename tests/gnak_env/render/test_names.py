import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnak_env import Game
from gnak_env.render import render_svg
from gnak_env.render.names import short_names

CHECKPOINT = "runs/{}/checkpoints/{}000000.safetensors"


@pytest.mark.parametrize(
    "differences",
    [
        [("long", "010"), ("long", "020")],
        [("lr-3e-4", "010"), ("lr-1e-4", "010")],
        [(run, step) for run in ("gated", "dense") for step in ("011", "021")],
    ],
)
def test_a_long_name_keeps_what_differs_and_a_short_one_is_whole(differences):
    names = [CHECKPOINT.format(*each) for each in differences]
    labels = short_names([*names, "champion-3", "my_agents/transformer.py:Net"], 19)
    assert (labels["champion-3"], labels["my_agents/transformer.py:Net"]) == ("champion-3", "transformer:Net")
    for name, parts in zip(names, differences, strict=True):
        differing = [part for index, part in enumerate(parts) if len({each[index] for each in differences}) > 1]
        assert all(part in labels[name] for part in differing), labels


SNAPSHOT = "runs/{}/snapshots/{:010}.safetensors".format


@pytest.mark.parametrize(
    "labels",
    [
        {SNAPSHOT("td-0", 20_000_000): "td-0@20M"},
        {SNAPSHOT("td-0", 2048): "td-0@2048", SNAPSHOT("td-0", 1_507_328): "td-0@1.507M", "runs/td-0": "runs/td-0"},
        {SNAPSHOT(f"lr-{a}e-4", b * 10**7): f"lr-{a}e-4@{b}0M" for a in (1, 3) for b in (1, 2)},
        {SNAPSHOT(f"gated-network-lr-{a}e-4-seed-0", 10**7): f"..rk-lr-{a}e-..-0@10M" for a in (1, 3)},
        {"search:64@champion-3": "search:64@c..pion-3", "mix(3 runs/a, 1 runs/b)": "mix(3 a, 1 b)"},
        {"/home/ann/bots/mine.py:act": "mine:act", "search:8@/home/ann/bots/big": "search:8@big"},
    ],
)
def test_ordinary_names_stay_readable(labels):
    assert short_names(labels, 19) == labels


@given(st.lists(st.text("ab1/.- #", max_size=30), max_size=6), st.integers(10, 20))
def test_labels_fit_and_differ(names, longest):
    labels = short_names(names, longest)
    assert len(set(labels.values())) == len(set(names))
    assert all(len(label) <= longest for label in labels.values())


def test_the_board_tells_checkpoints_apart_by_a_folder_far_from_the_end():
    players = {seat: CHECKPOINT.format(f"{seat}-run/{'deep/' * 20}", "010") for seat in ("prune", "blanc")}
    picture = render_svg(Game(), players=players)
    assert ("prune-run" in picture, "blanc-run" in picture) == (True, True)
