"""Games that begin from `starts`, in the reader, the batch and the environments."""

import json
import pickle
import random
from collections import Counter

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings

from gnak_env import SEATS, Game, GameBatch, Record, Rules, TeamEnv, TeamVectorEnv, env, read_starts
from tests.gnak_env.stored_players import Remembering
from tests.support import any_rules, running_games, seeds

HOME = ["home2", "home3", "home4"]
BOARD_ALONE = {"phase": "deal", "to_move": "rose", "pawns": {"prune": [10, 30], "gris": [50]}}
NO_DEALER = {"to_move": "gris", "pawns": {"gris": [5]}, "hands": {"gris": ["2"]}}
BLANC_WINS = {  # with its only move
    "to_move": "blanc",
    "pawns": {"blanc": ["home1", *HOME], "gris": [49, *HOME]},
    "hands": {"blanc": ["2"], "prune": ["2"]},
}


def record_of(seed, rules=Rules(), moves=10**6):  # noqa: B008
    game, generator, actions = Game(seed, rules), random.Random(seed), []
    while game.to_move and len(actions) < moves:
        actions.append(generator.choice(game.legal_actions()))
        game.step(actions[-1])
    return Record(seed, actions, rules)


def without_seed(game):
    return {key: value for key, value in game.to_position().items() if key != "seed"}


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.fixture(scope="module")
def endgames():
    """The last moves of some games, put in the last round. Either team may win before the other has moved."""
    records = [record_of(seed) for seed in range(4)]
    games = [each.game_after(len(each.actions) - back) for each in records for back in range(1, 9)]
    return [game.to_position() | {"round": game.rules.max_rounds} for game in games]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seeds, any_rules)
def test_a_game_plays_as_its_position_does_under_its_own_seed(seed, rules):
    positions = [without_seed(game) for game in running_games(seed, rules, every=40)[:8]]
    positions += [{"phase": "deal", "to_move": "rose"}, NO_DEALER]
    batch = GameBatch(24, seed, rules, starts=positions, history=True, restart=False)
    games = [
        Game.from_position({"rules": rules, **positions[index]}, own)
        for index, own in zip(batch.start_indices, batch.seeds, strict=True)
    ]
    for _ in range(40):
        running, actions = np.flatnonzero(batch.to_move >= 0), batch.random_actions()
        for index in running:
            np.testing.assert_array_equal(batch.observations[index], games[index].observe(games[index].to_move))
            games[index].step(actions[index])
        batch.step(actions[running], running)
    for index, game in enumerate(games):
        assert batch.game(index).to_position() == game.to_position()
        assert batch.game(index).information_state("rose") == game.information_state("rose")


def test_every_restart_draws_evenly_and_with_a_new_seed(endgames):
    batch, drawn, seen = GameBatch(256, starts=endgames), Counter(), []
    for _ in range(150):
        for index in np.flatnonzero(batch.step(batch.random_actions()).ended):
            start, seed = batch.start_indices[index], int(batch.seeds[index])
            drawn[start] += 1
            seen.append(seed)
            if len(seen) < 100:
                assert batch.game(index).to_position() == endgames[start] | {"seed": seed}
                assert batch.starts.position_for(seed) == batch.game(index).to_position()
                np.testing.assert_array_equal(batch.masks[index], batch.game(index).action_mask())
    expected = len(seen) / len(endgames)
    assert len(set(seen)) == len(seen) > 500
    assert sum((drawn[start] - expected) ** 2 / expected for start in range(len(endgames))) < 62  # 99.9% of chi-square


def test_a_board_alone_gets_each_games_own_cards():
    batch = GameBatch(20, starts=[BOARD_ALONE])
    assert len({json.dumps(batch.game(index).to_position()["deck"]) for index in range(20)}) == 20


def test_a_record_file_gives_every_decision_however_it_was_saved(tmp_path):
    records = [record_of(1, Rules(max_rounds=1)), record_of(2, Rules(max_rounds=1), moves=9)]
    lines = [record.to_json() for record in records]
    (clean := tmp_path / "games.jsonl").write_text("\n".join(lines))
    (messy := tmp_path / "messy.json").write_bytes(("\r\n\r\n".join(["", *lines, ""])).encode("utf-8-sig"))
    (array := tmp_path / "array.json").write_text(f"[{','.join(lines)}]")
    starts = read_starts(clean, Rules(max_rounds=1))
    moments = [(records[0], move) for move in range(len(records[0].actions))] + [(records[1], n) for n in range(10)]
    assert list(starts) == [without_seed(record.game_after(move)) for record, move in moments]
    assert {read_starts(each, starts.rules).sha256 for each in (str(messy), array, records)} == {starts.sha256}


def test_the_hash_follows_what_is_played(tmp_path):
    game = running_games(0, every=50)[2]
    (path := tmp_path / "list.txt").write_text(json.dumps([game.to_position(), NO_DEALER], indent=2), "utf-16")
    (lines := tmp_path / "lines.jsonl").write_text(f"{json.dumps(game.to_position())}\n\n{json.dumps(NO_DEALER)}\n")
    (one := tmp_path / "one.json").write_text(json.dumps(NO_DEALER, indent=2))
    (toml := tmp_path / "one.toml").write_text('to_move = "gris"\npawns.gris = [5]\nhands.gris = ["2"]')
    assert read_starts(one).sha256 == read_starts(toml).sha256 == read_starts([NO_DEALER]).sha256
    alike = [[game, NO_DEALER], path, lines, iter([without_seed(game), NO_DEALER | {"to_move": "GRIS", "seed": 9}])]
    assert len({read_starts(each).sha256 for each in alike}) == 1
    fixed = Game.from_position(NO_DEALER)
    unlike = [alike[0], [game, fixed], [game], [game, game], [record_of(0, moves=3)], [record_of(0, moves=4)]]
    assert len({read_starts(each).sha256 for each in unlike}) == len(unlike)


def test_starts_pass_to_another_process_in_read_only_buffers():
    starts, buffers = read_starts([record_of(3), BOARD_ALONE]), []
    data = pickle.dumps(starts, 5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(each) for each in buffers])
    assert twin.sha256 == starts.sha256
    np.testing.assert_array_equal(*(GameBatch(64, starts=each).full_states() for each in (twin, starts)))


@pytest.mark.parametrize(
    ("starts", "words"),
    [
        ([], "holds no position"),
        (NO_DEALER, "must be a list of positions"),
        (3, "must be a list of positions"),
        ([NO_DEALER, {"to_move": "prune"}], r"starts\[1\]: prune is to move but has no cards"),
        ([NO_DEALER | {"rules": {"track_length": 48}}], "track_length=48.*but the games have"),
        ([Record(0, [], Rules(48))], "the record has .*track_length=48"),
        (
            [
                BLANC_WINS
                | {"phase": "over", "to_move": None, "pawns": {seat: ["home1", *HOME] for seat in SEATS[1::2]}}
            ],
            "over",
        ),
        (["games.jsonl"], r"starts\[0\]: the position must map"),
    ],
)
def test_bad_starts_are_refused_and_change_nothing(starts, words):
    batch = GameBatch(1, starts=[BOARD_ALONE])
    with pytest.raises(ValueError, match=words):
        batch.starts = starts
    assert list(batch.starts) == list(read_starts([BOARD_ALONE]))


def test_a_bad_file_is_named_with_its_line(tmp_path):
    path = tmp_path / "games.jsonl"
    for text, words in [
        ("\n", "games.jsonl holds no position"),
        ('{"seed": 0, "actions": []}\n\n{"seed": 0, "actions": [99]}', "games.jsonl, line 3: move 1"),
        (Record(0, [], Rules(48)).to_json(), "games.jsonl, line 1: the record has"),
        ('[{"to_move": "prune"}]', "games.jsonl, entry 1: "),
        (json.dumps(NO_DEALER) + "\n{", "games.jsonl, line 2: it is not valid JSON"),
        ("[{", "cannot read .*games.jsonl"),
    ]:
        path.write_text(text)
        with pytest.raises(ValueError, match=words):
            read_starts(path)
    with pytest.raises(ValueError, match="the starts have"):
        env(rules=Rules(48), starts=read_starts([NO_DEALER]))


def test_setting_starts_changes_only_the_games_to_come(endgames):
    batch = GameBatch(8)
    before = batch.full_states()
    batch.starts = endgames
    np.testing.assert_array_equal(batch.full_states(), before)
    batch.reset([0, 1])
    batch.set_game(1, Game())
    assert (batch.start_indices >= 0).tolist() == [True] + [False] * 7
    batch.starts = None
    batch.reseed(0)
    np.testing.assert_array_equal(batch.full_states(), before)


def test_pettingzoo_follows_the_batch_and_a_position_comes_first(endgames):
    table, batch = env(starts=endgames), GameBatch(1, starts=endgames)
    table.reset(seed=int(batch.seeds[0]))
    for _ in range(5):
        assert table.game.to_position() == batch.game(0).to_position()
        assert table.last()[4]["start"] == batch.start_indices[0]
        table.reset()
        batch.reset()
    table.reset(options={"position": BOARD_ALONE})
    assert (table.game.phase, table.last()[4]["start"]) == ("deal", -1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(
    "players", [{}, {"opponent": first_legal}, {"partner": Remembering()}, {"opponent": [Remembering(), first_legal]}]
)
def test_a_vector_matches_single_environments_in_every_info(endgames, mode, players):
    options = {"starts": read_starts(endgames), "events": True, "tally": True, "state": True, **players}
    ours = gymnasium.make_vec("gnak_env:GnakGnak-v0", 6, autoreset_mode=mode, **options)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: TeamEnv(**options)] * 6, autoreset_mode=mode)
    results, ended = [each.reset(seed=[*range(6)]) for each in (ours, theirs)], 0
    for _ in range(60):
        assert as_lists(results[0]) == as_lists(results[1])
        results = [each.step(results[0][-1]["action_mask"].argmax(axis=1)) for each in (ours, theirs)]
        ended += results[0][2].sum()
    assert ended > 6


def as_lists(value):
    if isinstance(value, dict):
        return {key: as_lists(each) for key, each in value.items()}
    if isinstance(value, tuple) or getattr(value, "dtype", None) == np.object_:
        return [*map(as_lists, value)]
    return np.asarray(value).tolist()


@pytest.mark.parametrize("make", [TeamEnv, lambda **options: TeamVectorEnv(500, **options)])
def test_a_start_that_leaves_the_learner_no_decision_is_drawn_again(make):
    table = make(starts=[BLANC_WINS] * 9 + [BOARD_ALONE])
    for seed in range(3):
        assert np.all(table.reset(seed=seed)[1]["start"] == 9)
    table.starts = [BLANC_WINS]
    with pytest.raises(ValueError, match="in a row ended before prune's first decision"):
        table.reset()


def test_a_vectors_games_share_their_starts():
    vector = TeamVectorEnv(2)
    with pytest.raises(ValueError, match="share their starts"):
        vector.set_attr("starts", [BOARD_ALONE, NO_DEALER])
    vector.set_attr("starts", read_starts([BOARD_ALONE]))
    vector.reset(seed=0)
    assert [game.to_position()["pawns"]["gris"][0] for game in vector.get_attr("game")] == [50, 50]


def test_games_that_were_reset_to_one_position_go_on_to_deals_of_their_own():
    vector, single = TeamVectorEnv(3), TeamEnv()
    options = {"position": Game(5).to_position()}
    vector.reset(seed=[0, 1, 2], options=options)
    single.reset(seed=2, options=options)
    vector.reset()
    single.reset()
    games = vector.get_attr("game")
    assert len({game.seed for game in games}) == 3
    assert games[2].to_position() == single.game.to_position()


ONE_PAWN = Rules(pawns=1, track_length=48)
DOORS = {
    "batch": lambda start: GameBatch(1, rules=ONE_PAWN, starts=[start]).game(0),
    "record": lambda start: GameBatch(1, rules=ONE_PAWN, starts=[Record(0, [], ONE_PAWN, position=start)]).game(0),
    "starts": lambda start: reset(TeamEnv(rules=ONE_PAWN, starts=[start])),
    "reset": lambda start: reset(env(rules=ONE_PAWN), position=start),
}


def reset(table, **options):
    table.reset(seed=0, options=options)
    return table.game


@pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
def test_a_start_has_no_more_pawns_to_bring_home_than_the_rules(door):
    board = {"phase": "deal", "to_move": "prune", "pawns": {"prune": [10], "blanc": [30]}}
    pawns = door(board).to_position()["pawns"]
    assert [*pawns.values()] == [[*HOME[::-1], last] for last in (10, 30, "store", "store")]
    with pytest.raises(ValueError, match="gris has 4 pawns to bring home, but the rules have pawns=1"):
        door(board | {"pawns": {"gris": ["store"] * 4}})


def test_a_stored_game_with_more_pawns_than_its_rules_opens_whole():
    stored = Game(0, Rules(track_length=48)).to_position()
    stored["rules"]["pawns"] = 1
    game = pickle.loads(pickle.dumps(Game.from_position(stored)))
    assert game.to_position() == Record(0, [], position=stored).position == stored
