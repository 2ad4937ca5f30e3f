import itertools
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings

from gnak_env import SEATS, Game, Rules, env
from gnak_env.render import raster, render_rgb, render_svg, render_text
from gnak_env.render.geometry import geometry_of
from tests.support import any_rules, position, python, running_games, seeds


def texts(svg):
    return [element.text or "" for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_no_two_squares_overlap_on_any_board():
    for length, offset in itertools.product(range(48, 97, 4), (1, 8)):
        geometry = geometry_of(Rules(length, offset), None)
        points = np.array(list(geometry.points.values()))
        assert len(points) == length + 32
        assert (np.abs(points[:, None] - points) + 99 * np.eye(len(points))).min() >= 2 * geometry.radius
        assert max(np.abs(points.real).max(), np.abs(points.imag).max()) + geometry.radius < 500


@settings(max_examples=6)
@given(seeds, any_rules)
def test_a_route_joins_neighbouring_squares_and_ends_under_the_pawn(seed, rules):
    geometry = geometry_of(rules, None)
    for game in running_games(seed, rules, every=25):
        move = game.preview(game.legal_actions()[-1])
        game.step(move.action)
        pawns = ElementTree.fromstring(render_svg(game, last=move)).findall(".//*[@data-pawn]")
        owners = {pawn.get("data-spot"): pawn.get("data-pawn") for pawn in pawns}
        assert len(owners) == 16
        if route := geometry.route(move):
            assert owners[route[-1]] == move.owner
        if move.kind in ("move", "share"):
            assert len(route) == abs(move.steps) + 1
            assert np.abs(np.diff([geometry.points[spot] for spot in route])).max() < 70


def test_a_seat_s_picture_depends_on_no_hidden_card():
    for game in running_games(3, every=40):
        for seat in SEATS:
            other = game.resample(seat, seed=1)
            assert render_svg(game, seat) == render_svg(other, seat)
            assert render_text(game, seat) == render_text(other, seat)


def test_a_gift_shows_to_the_giver_alone():
    hands = {"prune": ["K"], "blanc": ["2"], "rose": ["2"], "gris": ["2"]}
    game = position({}, hands, phase="exchange")
    move = game.preview(game.legal_actions()[0])
    game.step(move.action)
    shows_king = {seat: "K" in " ".join(texts(render_svg(game, seat, last=move))).split() for seat in (None, *SEATS)}
    assert shows_king == {None: True, "prune": True, "blanc": False, "rose": False, "gris": False}


@pytest.mark.parametrize(("name", "written"), [('<a b="&">', '<a b="&">'), ("\0é\ud800", "?é?")], ids=["tag", "odd"])
def test_names_stay_text(name, written):
    assert written in texts(render_svg(Game(), players={"Rose": name}))
    assert render_rgb(Game(), players={"rose": name}, size=64).shape == (64, 64, 3)


@pytest.mark.parametrize(("size", "rules"), [(1000, Rules()), (333, Rules(96, 1))])
def test_a_frame_is_the_svg_painted_whole_but_for_a_pixel_s_shift(size, rules):
    players = {"rose": "W" * 19}
    for game in running_games(5, rules, every=250):
        game.step((move := game.preview(game.legal_actions()[-1])).action)
        svg = render_svg(game, "gris", last=move, players=players)
        whole = raster._paint_svg(svg.replace('"640"', f'"{size}"'))[..., :3]
        frame = render_rgb(game, "gris", last=move, players=players, size=size)
        near = np.array([np.roll(whole, shift, (0, 1)) for shift in itertools.product((-1, 0, 1), repeat=2)], int)
        assert np.maximum(frame - near.max(axis=0), near.min(axis=0) - frame).max() < 100


def test_a_notebook_shows_the_svg():
    assert Game(1)._repr_svg_() == render_svg(Game(1))
    assert type(render_svg(Game(1))) is str


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"seat": "bleu"}, "unknown seat"), ({"last": 3}, "must be a Move"), ({"size": 10**6}, "size")],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        render_rgb(Game(), **options)


def test_rgb_array_shows_the_game_and_its_last_move():
    table = env(render_mode="rgb_array")
    table.reset(seed=0)
    first = table.render()
    move = table.game.preview(table.game.legal_actions()[0])
    table.step(move.action)
    assert (first.shape, first.dtype) == ((640, 640, 3), np.uint8)
    assert np.array_equal(table.render(), render_rgb(table.game, last=move))
    assert not np.array_equal(table.render(), first)


def test_gymnasium_collects_frames():
    table = gymnasium.make("gnak_env:GnakGnak-v0", render_mode="rgb_array_list")
    table.reset(seed=0)
    table.step(table.unwrapped.action_masks().argmax())
    assert [frame.shape for frame in table.render()] == [(640, 640, 3)] * 2


def test_ansi_returns_the_text_that_human_prints(capsys):
    silent, printing = env(render_mode="ansi"), env(render_mode="human")
    silent.reset(seed=0)
    printing.reset(seed=0)
    assert capsys.readouterr().out.strip() == silent.render() == str(silent.game)


def test_the_commands_load_no_drawing_or_serving_library_until_they_need_one():
    libraries = {"PIL", "resvg_py", "starlette", "uvicorn"}
    assert (
        python("-c", f"import sys, agents.cli.play, agents.cli.replay; print({libraries} & set(sys.modules))").stdout
        == "set()\n"
    )
