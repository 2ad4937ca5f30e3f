"""Each mistake gets an error that names it, and changes nothing."""

import json

import numpy as np
import pytest

from gnak_env import Game, GameBatch, IllegalAction, Rules, move_results
from tests.support import DATA

HOME = ["home1", "home2", "home3", "home4"]
BAD_ACTIONS = [
    (20, "illegal"), (-1, "out of range"), (127, "out of range"), (2**70, "out of range"),
    (0.5, "integer"), (1.0, "integer"), (True, "integer"), ("0", "integer"), (None, "integer"),
]  # fmt: skip


@pytest.mark.parametrize(("action", "cause"), [*BAD_ACTIONS, ([0], "integer"), (np.uint64(2**63), "out of range")])
def test_a_bad_action_changes_nothing(action, cause):
    game = Game()
    before = game.to_position()
    with pytest.raises(IllegalAction, match=cause):
        game.step(action)
    assert game.to_position() == before
    assert game.legal_actions() == [0, 1]


@pytest.mark.parametrize("action", [np.int8(1), np.uint64(1), np.int64(1), np.array(1)])
def test_any_numpy_integer_is_an_action(action):
    game = Game()
    game.step(action)
    assert len(game.to_position()["hands"]["rose"]) == 5


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("action", "cause"), BAD_ACTIONS)
def test_in_a_batch_the_error_names_the_game_and_no_game_moves(action, cause, threads):
    batch = GameBatch(1100, threads=threads)
    before, actions = batch.states.tobytes(), [0] * 1100
    actions[1093] = action
    with pytest.raises(IllegalAction, match=f"game 1093: .*{cause}"):
        batch.step(actions)
    assert batch.states.tobytes() == before


@pytest.mark.parametrize("actions", [np.zeros(3, int), np.zeros((4, 1), int), 0, np.zeros(4), np.zeros(4, bool)])
def test_a_batch_refuses_actions_of_the_wrong_shape_or_type(actions):
    with pytest.raises(IllegalAction, match=r"shape|integers"):
        GameBatch(4).step(actions)


def test_editing_the_masks_makes_nothing_legal():
    batch = GameBatch(2)
    batch.masks[:] = True
    with pytest.raises(IllegalAction, match="game 0"):
        batch.step([20, 0])


@pytest.mark.parametrize("games", [[1, 1], [2, 1], [-1, 0], [0, 4]])
def test_a_batch_refuses_bad_rows(games):
    with pytest.raises(ValueError, match="distinct rows"):
        GameBatch(4).step([0, 0], games)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Rules(track_length=70), "multiple of 4"),
        (lambda: Rules(track_length=100), "track_length .* 48 to 96"),
        (lambda: Rules(track_length=72.0), "track_length"),
        (lambda: Rules(gate_offset=0), "gate_offset"),
        (lambda: Rules(gate_offset=True), "gate_offset"),
        (lambda: Rules(idle_switch="yes"), "idle_switch"),
        (lambda: Rules(max_rounds=10_001), "max_rounds"),
        (lambda: Rules.from_dict({"track_lenght": 64}), "did you mean 'track_length'"),
        (lambda: Game(rules={"track_length": 64}), "Rules object"),
        (lambda: Game(-1), "seed"),
        (lambda: Game(2**64), "seed"),
        (lambda: Game().observe("vert"), "unknown seat 'vert'"),
        (lambda: Game().resample("prune", seed=0.5), "seed"),
        (lambda: Game().describe(500), "out of range"),
        (lambda: GameBatch(0), "size"),
        (lambda: GameBatch(10**12), "size"),
        (lambda: GameBatch(2, threads=0), "threads"),
        (lambda: GameBatch(2).observe([0, 4]), "seats"),
        (lambda: GameBatch(2).game(2), "index"),
        (lambda: GameBatch(2).set_game(0, Game(rules=Rules(64))), "track_length=72"),
        (lambda: move_results(np.zeros((1, 10))), "10 entries"),
        (lambda: move_results(GameBatch(2).observations + 0.5), "whole numbers"),
        (lambda: move_results(GameBatch(2).observations - 1), "observation 0"),
    ],
)
def test_a_bad_argument_is_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pawns": {"prune": [5], "blanc": [5]}}, "two pawns stand on square 5"),
        ({"pawns": {"prune": [18], "blanc": ["entrant"]}}, "two pawns stand on square 18"),
        ({"pawns": {"prune": ["entrant", "entrant"]}}, "two pawns stand on square 0"),
        ({"pawns": {"rose": ["home2", "home2"]}}, "two pawns stand on rose's home2"),
        ({"pawns": {"prune": [1, 2, 3, 4, 5]}}, "5 pawns"),
        ({"pawns": {"prune": [72]}}, "72 is off the track"),
        ({"pawns": {"prune": [-1]}}, "-1 is off the track"),
        ({"pawns": {"prune": ["home5"]}}, "not a place"),
        ({"pawns": {"prune": [1.5]}}, "not a place"),
        ({"pawns": {"vert": []}}, "unknown key in pawns 'vert'"),
        ({"pawns": {"prune": [], "Prune": []}}, "'prune' is repeated"),
        ({"pawns": {"prune": HOME, "rose": HOME}}, "all its pawns home"),
        ({"hands": {"prune": ["A"] * 3, "gris": ["A"] * 2}}, "5 cards of rank A"),
        ({"hands": {"prune": list("235689")}}, "6 cards"),
        ({"hands": {"prune": ["11"]}}, "unknown card '11'"),
        ({"hands": {"prune": "AK"}}, "must be a list"),
        ({"hands": {"blanc": ["2"]}}, "prune is to move but has no cards"),
        ({"hand": {}}, "did you mean 'hands'"),
        ({"to_move": None}, "to_move"),
        ({"version": 2}, "version 1, not 2"),
        ({"phase": "split", "steps_left": 3}, "cannot be played"),
        ({"phase": "exchange"}, "no card to give"),
        ({"phase": "deal"}, "no hands"),
        ({"phase": "over", "to_move": None}, "no team has won"),
        ({"gifts": {"prune": "2"}}, "all four"),
        ({"deck": {"prune": ["2"]}}, "same number of cards"),
        ({"round": 201}, "round"),
    ],
)
def test_an_impossible_position_is_refused_with_the_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        Game.from_position({"to_move": "prune", "hands": {"prune": ["A"]}, **changes})


def test_a_position_reads_as_people_type_it():
    typed = {
        " To_Move": "Prune ",
        "PAWNS": {"Prune": ["Entrant", "17", "Home 1"]},
        "hands": {"prune": ["r", "D", "v", 4, 7]},
    }
    clean = {
        "to_move": "prune",
        "pawns": {"prune": ["entrant", 17, "home1"]},
        "hands": {"prune": ["K", "Q", "J", "-4", "7"]},
    }
    assert Game.from_position(typed).to_position() == Game.from_position(clean).to_position()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
def test_a_stored_position_of_version_1_reads_however_it_was_saved(tmp_path, encoding):
    stored = json.loads((DATA / "position-v1.json").read_text())
    path = tmp_path / "ma partie à rejouer.json"
    path.write_bytes(("\n " + json.dumps(stored, indent=1) + "\n\n").replace("\n", "\r\n").encode(encoding))
    assert Game.from_file(path).to_position() == stored


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"to_move": "prune", "to_move": "rose"}', "'to_move' is repeated"),
        ("[" * 100_000, "nested deeper"),
        (" " * 2**21, "larger than the limit"),
        ('{"to_move": ', "not valid JSON"),
        ("\r\n", "is empty"),
        ('{\r\n\r"to_move": "é"}', "line 3: it is not UTF-8 text"),
        ("[]", "must map names to values"),
    ],
    ids=range(7),
)
def test_a_bad_position_file_is_named_with_the_cause(tmp_path, text, cause):
    (path := tmp_path / "bad.json").write_bytes(text.encode("cp1252"))
    with pytest.raises(ValueError, match=rf"bad\.json.*{cause}"):
        Game.from_file(path)
