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
    assert (labels["champion-3"], labels["my_agents/transformer.py:Net"]) == ("champion-3", "..transformer:Net")
    for name, parts in zip(names, differences, strict=True):
        differing = [part for index, part in enumerate(parts) if len({each[index] for each in differences}) > 1]
        assert all(part in labels[name] for part in differing), labels


@given(st.lists(st.text("ab1/.- #", max_size=30), max_size=6), st.integers(10, 20))
def test_labels_fit_and_differ(names, longest):
    labels = short_names(names, longest)
    assert len(set(labels.values())) == len(set(names))
    assert all(len(label) <= longest for label in labels.values())


def test_the_board_tells_checkpoints_apart_by_a_folder_far_from_the_end():
    players = {seat: CHECKPOINT.format(f"{seat}-run/{'deep/' * 20}", "010") for seat in ("prune", "blanc")}
    picture = render_svg(Game(), players=players)
    assert ("prune-run" in picture, "blanc-run" in picture) == (True, True)
