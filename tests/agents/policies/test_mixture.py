"""Mixtures: which member plays, their names, and every place that takes a policy."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agents
from agents import Mixture, load_policy, play_match
from agents.evaluation.failure import PolicyFailure
from agents.loading.names import is_built_in
from agents.training import run_folder
from agents.web.verdicts import rated_choices
from gnak_env import SEATS, Game, GameBatch, Rules, TeamEnv, TeamVectorEnv, read_records
from gnak_env.play.runner import ask_one
from tests.agents.policies.test_memory import Remembering, assert_played_from_memory
from tests.support import DATA, running_games

SHORT, SMALL = Rules(max_rounds=2), "pawns=1,track_length=48"
JOB = {"rules": SMALL, "games": 4, "threads": 1, "curve_games": 2}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def first(observations, masks):
    return masks.argmax(axis=1)


def last(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


class Middle:
    def act(self, game):
        return game.legal_actions()[len(game.legal_actions()) // 2]


def of_every_kind():
    return Mixture([first, Middle(), ("greedy", last), Mixture([last, "heuristic"])], [1, 1, 1, 2])


def assert_played_by_its_members(mixture, seed, actions, seats):
    game = Game(seed, SHORT)
    for action in actions:
        if game.to_move in seats:
            assert action == mixture.member_in(Game(seed), game.to_move).act(game) == mixture.act(game)
        game.step(action)


def test_the_draws_follow_the_weights_and_are_independent():
    one, other = Mixture(["greedy", "random", "heuristic"], [3, 0, 1]), Mixture(["greedy", "random"])
    seats = ((one, "prune"), (one, "rose"), (one, "blanc"), (other, "rose"))
    games = map(Game, range(2000))
    names = np.array([[mixture.member_in(game, seat).name for mixture, seat in seats] for game in games])
    is_greedy = names == "greedy"
    assert (set(names[:, 0]), one.weights) == ({"greedy", "heuristic"}, (0.75, 0, 0.25))
    assert (names[:, 0] == names[:, 1]).all()
    assert is_greedy.mean(axis=0) == pytest.approx([0.75, 0.75, 0.75, 0.5], abs=0.03)
    assert np.corrcoef(is_greedy.T)[0, 2:] == pytest.approx(0, abs=0.07)


def test_the_draws_of_a_list_and_of_a_mixture_never_change():
    env = TeamVectorEnv(8, opponent=[first, last, first], partner=[first, last])
    infos = env.reset(seed=[*range(8)])[1]
    assert [infos[role].tolist() for role in ("opponent", "partner")] == [
        [1, 1, 0, 2, 2, 1, 0, 1],
        [1, 1, 0, 0, 0, 1, 0, 1],
    ]
    mixture = load_policy("mix(greedy, 2 random)")
    assert "".join(mixture.member_in(Game(seed), "prune").name[0] for seed in range(12)) == "rgrrrrrrgrrr"


@pytest.mark.parametrize("options", [{}, {"batch_size": 2}, {"concurrency": 4}])
def test_in_a_match_one_member_plays_the_whole_game(options):
    mixture = of_every_kind()
    results = agents.evaluate(mixture, first, games=16, rules=SHORT, record="games.jsonl", **options)
    for record in read_records("games.jsonl"):
        seats = [seat for seat in SEATS if record.players[seat] == mixture.name]
        assert len(seats) == 2
        assert_played_by_its_members(mixture, record.seed, record.actions, seats)
    assert results["games"] == 16


def test_members_keep_their_memory_and_their_time_counts():
    mixture = Mixture([Remembering(), Remembering()])
    agents.evaluate(mixture, "greedy", games=6, rules=SHORT, record="games.jsonl")
    for number, record in enumerate(read_records("games.jsonl")):
        assert_played_from_memory(record.seed, record.actions, SEATS[number % 2 :: 2])
    assert play_match(mixture, "greedy", 6, rules=SHORT).seconds.all()


def test_a_member_that_fails_is_named_with_its_position():
    def broken(observations, masks):
        raise KeyError

    with pytest.raises(PolicyFailure, match=r"the policy broken raised KeyError: $"):
        play_match(Mixture([first, broken]), first, 8)


def test_the_environments_and_their_copies_play_alike():
    players = {"opponent": Mixture([Remembering(), of_every_kind()]), "partner": [first, of_every_kind()]}
    vector = TeamVectorEnv(8, rules=SHORT, **players)
    singles = [TeamEnv(rules=SHORT, **players) for _ in range(8)]
    observations, infos = vector.reset(seed=[*range(8)])
    alone = [env.reset(seed=seed)[0] for seed, env in enumerate(singles)]
    for step in range(8):
        assert np.array_equal(observations, alone)
        if step == 4:
            vector, singles = copy.deepcopy(vector), copy.deepcopy(singles)
        actions = infos["action_mask"].argmax(axis=1)
        observations, *_, infos = vector.step(actions)
        alone = [env.step(action)[0] for env, action in zip(singles, actions, strict=True)]


def test_the_browser_and_a_pickle_get_the_drawn_member():
    mixture = pickle.loads(pickle.dumps(Mixture([first, last])))
    for game in [game for seed in range(4) for game in running_games(seed, SHORT, every=10)]:
        action = mixture.member_in(game, game.to_move).act(game)
        assert ask_one(mixture, game) == rated_choices(mixture, game, game.to_move, 7)[0]["action"] == action


def test_a_stored_pickle_draws_as_it_did():
    stored, new = pickle.loads((DATA / "mixture.pickle").read_bytes()), load_policy("mix(3 greedy, random+greedy)")
    assert (stored.name, stored.sha256) == (new.name, new.sha256)
    assert (
        play_match(stored, "greedy", 20, rules=Rules(pawns=1)).wins
        == play_match(new, "greedy", 20, rules=Rules(pawns=1)).wins
    )


def test_where_no_game_is_named_it_refuses():
    from gnak_env.openspiel import PolicyBot

    mixture, batch = Mixture(["greedy", "random"]), GameBatch(2)
    for call in (mixture, mixture.probabilities, lambda *views: mixture.act_batch(*views, batch.decision_seeds())):
        with pytest.raises(ValueError, match="names no game"):
            call(batch.observations, batch.masks)
    Path("mine.py").write_text("import agents\nleague = agents.Mixture(['greedy', 'random'])")
    with pytest.raises(ValueError, match=r"mix\(1 greedy, 1 random\) draws a member for each game"):
        play_match("mine.py:league", "greedy", 2)
    with pytest.raises(ValueError, match="OpenSpiel's games have none"):
        PolicyBot(mixture)


def test_an_agent_cannot_draw_again_at_each_move():
    mixture = Mixture(["greedy", "random"])

    class Asking:
        def act(self, game):
            return mixture.act(game.clone())

    with pytest.raises(PolicyFailure, match="a new one at each move"):
        play_match(Asking(), "greedy", 2, rules=SHORT)


def test_its_gifts_are_not_summed(refusal):
    assert "one at a time" in refusal("gifts", "greedy+mix(greedy, random)", "--games", 2)


def test_a_file_that_a_member_opens_in_play_is_spared():
    Path("book.json").write_text("{}")
    Path("mine.py").write_text("def f(observations, masks):\n    open('book.json').close()\n    return masks.argmax(1)")
    with pytest.raises(ValueError, match="which this command reads"):
        agents.evaluate("mix(greedy+mine.py:f)", "greedy", games=2, rules=SHORT, out="book.json")
    assert Path("book.json").read_text() == "{}"


def test_in_a_comparison_every_member_counts(make_run):
    for seed, name in enumerate("abc"):
        make_run(name, seed, pawns=1, track_length=48)
    assert agents.compare({"td": "a,b,c"}, "random", partner="mix(a, b)", games=2)["left_out"] == ["a", "b"]
    with pytest.raises(ValueError, match="share c, so"):
        agents.compare({"leagues": "mix(a, c),mix(b, c)"}, "random", games=2)
    leagues = agents.compare({"leagues": "mix(a, greedy),mix(b, greedy)"}, "random", games=2)
    assert len(leagues["groups"][0]["runs"]) == 2


@given(st.lists(st.floats(1e-9, 1e20) | st.integers(1, 9), min_size=3, max_size=3))
def test_its_name_loads_it_again(weights):
    mixture = Mixture(["greedy", ("random", "greedy"), Mixture(["heuristic", "random"], [1, 2])], weights)
    again = load_policy(mixture.name)
    assert (again.name, again.sha256, again.weights) == (mixture.name, mixture.sha256, mixture.weights)


def test_its_hash_is_of_the_contents_and_the_chances(make_run):
    make_run("a"), make_run("same"), make_run("b", seed=1)
    same = [load_policy(name).sha256 for name in ("mix(3 a, greedy)", " MIX( .75 same ,0.25 Greedy, ) ")]
    others = [load_policy(name).sha256 for name in ("mix(3 b, greedy)", "mix(2 a, greedy)", "a")]
    assert (same[0] == same[1], len({*same, *others}), Mixture(["a", first]).sha256) == (True, 4, None)


def test_names_hold_patterns_teams_and_odd_paths(make_run, gnak):
    for seed, name in enumerate(("td-1", "td-2", "lr=1,n=2+x")):
        make_run(name, seed, pawns=1)
    mixture = load_policy(name := "mix(2 td-*, 3 lr=1,n=2+x, greedy+td-1)")
    assert mixture.name == "mix(2 td-1, 2 td-2, 3 lr=1,n=2+x, 1 greedy+td-1)"
    code, out, _ = gnak("evaluate", f"{name}+greedy", "mix(greedy, random)", "--games", 4, "--json")
    assert (code, json.loads(out)["rules"]["pawns"]) == (0, 1)
    assert (is_built_in("mix(1 greedy, 2 search)"), is_built_in(name)) == (True, False)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], [1, np.inf], "12", 3, {1: 1, 2: 1}, [1, None]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weight"):
        Mixture(["greedy", "random"], weights)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mix()", "needs a policy"),
        ("mix(-1 greedy)", "0 or more"),
        ("mix(gredy)", "unknown policy"),
        ("mix(no-*)", "nothing matches"),
        ("mix(greedy", "unknown policy"),
        ("mix(champion, greedy)", "track_length"),
    ],
)
def test_a_bad_name_is_refused(refusal, name, cause):
    assert cause in refusal("evaluate", name, "greedy", "--rules", SMALL)


@pytest.mark.parametrize("algo", ["td", "ppo"])
def test_a_run_against_a_mixture_resumes_exactly(algo):
    def train(out, opponent=None, **options):
        opponent = opponent or Mixture([Remembering(), "greedy"])
        return agents.train(**JOB, algo=algo, steps=500, rollout_steps=16, out=out, opponent=opponent, **options)

    whole, paused = train("whole"), train("paused", callback=lambda now: now.steps > 200)
    with pytest.raises(ValueError, match="cannot resume"):
        train(paused, Mixture([Remembering(), "greedy"], [2, 1]), resume=True)
    assert run_folder.load(paused).counters["steps"] < 500
    assert load_policy(train(paused, resume=True)).sha256 == load_policy(whole).sha256


def test_a_pattern_is_stored_as_its_matches(make_run):
    for seed in (1, 2):
        make_run(f"td-{seed}", seed, pawns=1, track_length=48)
    run = agents.train(**JOB, steps=1, out="run", opponent="td-*", partner="greedy,td-{steps},mix(td-1, td-2)")
    make_run("td-3", 3, pawns=1, track_length=48)
    settings = json.loads((run / "settings.json").read_text())["settings"]
    assert settings["opponent"] == ["td-1", "td-2"]
    assert settings["partner"] == ["greedy", "td-1", "td-2", "mix(td-1, td-2)"]
    agents.train(out=run, resume=True, steps=2000, callback=lambda now: True)
    with pytest.raises(ValueError, match="cannot resume"):
        agents.train(out=run, resume=True, opponent="td-*")


def test_the_argument_of_named_code_need_be_no_pattern():
    from agents.training.passed import label_objects

    assert label_objects({"opponent": "a.py:f@[1,2]"})[0] == {"opponent": "a.py:f@[1,2]"}


def test_a_test_partner_inside_a_mixture_is_no_stranger():
    run = agents.train(**JOB, steps=1, out="run", partner="mix(greedy, partner-wary)")
    assert json.loads(Path(run, "settings.json").read_text())["origin"]["strangers_met"] == ["partner-wary"]


def test_a_mixture_is_attacked(gnak):
    code, out, _ = gnak("exploit", "mix(greedy, random)", "--steps", 1, "--games", 2, "--rules", SMALL, "--json")
    assert (code, [each["attack"] for each in json.loads(out)["attacks"]]) == (0, ["trained", "copy", "search"])
