"""Partners with habits: ours on other boards, and a user's own."""

import pickle

import numpy as np
import pytest

from agents import AfterstatePolicy, Partner, load_policy, play_match
from agents.policies.partners import STYLES
from gnak_env import ACTION_KINDS, CARDS, GameBatch, Rules, TeamEnv, observation_layout
from tests.support import DATA

SMALL = Rules(pawns=1, track_length=48)
HAND, RECEIVED, PAWNS = (observation_layout()[name].slice for name in ("hand", "received", "pawns"))
GIVE = ACTION_KINDS["give"]


def decisions(policy, rules):
    batch, seen = GameBatch(32, 0, rules), []
    for _ in range(60):
        seen.append((batch.observations.copy(), batch.masks.copy(), policy(batch.observations, batch.masks)))
        batch.step(seen[-1][-1])
    return [np.concatenate(each) for each in zip(*seen, strict=True)]


def gives_as_it_prefers(policy, rules, ranks, signals=False):
    """The share of its gifts that follow the habit, where it holds a card that would."""
    views, _, actions = decisions(policy, rules)
    hands, cards = views[np.isin(actions, GIVE), HAND] > 0, actions[np.isin(actions, GIVE)] - GIVE[0]
    has_entry_card = hands[:, np.isin(CARDS, ["A", "K"])].any(axis=1, keepdims=True)
    wanted = np.isin(CARDS, ranks.split()) == (has_entry_card | (not signals))
    return wanted[np.arange(len(cards)), cards][(hands & wanted).any(axis=1)].mean()


@pytest.mark.parametrize("rules", [SMALL, Rules(96, 1, idle_switch=True, pawns=2, open_hands=True)])
@pytest.mark.parametrize("name", STYLES)
def test_ours_keep_their_habits_on_other_boards(name, rules):
    assert gives_as_it_prefers(load_policy(name), rules, STYLES[name].gives, STYLES[name].signals) > 0.95


def test_the_champion_under_ours_plays_the_small_game_well_and_itself_still_refuses_it():
    champion = load_policy("champion")
    assert play_match(Partner(champion), "heuristic", 600, rules=SMALL).interval[0] > 0.5
    with pytest.raises(ValueError, match="track_length=48"):
        play_match(champion, "heuristic", 2, rules=SMALL)
    assert TeamEnv(partner=load_policy("partner-wary"), rules=SMALL).reset(seed=0)


def test_a_partner_over_a_run_has_its_habits_and_keeps_to_its_board(make_run):
    run = make_run("small", pawns=1, track_length=48)
    partner = Partner(run, gives="j, q", signals=True)
    assert gives_as_it_prefers(partner, SMALL, "J Q", signals=True) == 1
    assert play_match(partner, "random", 2).games == 2  # under the run's rules
    with pytest.raises(ValueError, match=r"partner .*track_length=72"):
        play_match(partner, "random", 2, rules=Rules())


def test_with_no_habit_it_plays_as_its_network():
    views, masks, actions = decisions(load_policy("champion-2"), Rules())
    assert np.mean(Partner("champion-2")(views, masks) == actions) > 0.999
    assert np.mean(Partner("champion-2", gives="2", waits_on="A K", strength=0)(views, masks) == actions) > 0.999
    differs = Partner("champion-2", waits_on="A K")(views, masks) != actions
    was_asked = views[:, RECEIVED][:, np.isin(CARDS, ["A", "K"])].any(axis=1)
    assert differs[was_asked].mean() > 0.1 > 0.001 > differs[~was_asked].mean()


def test_a_habit_can_be_any_function_over_any_values():
    def gives_its_highest(before, actions, after):
        assert (before[:, HAND].sum(axis=1) - after[:, HAND].sum(axis=1))[np.isin(actions, GIVE)].all()
        return 100 * np.isin(actions, GIVE) * (actions - GIVE[0]) / 2

    values = AfterstatePolicy(lambda views: views[:, PAWNS][:, 0] / 100)
    views, _, actions = decisions(partner := Partner(values, habit=gives_its_highest), SMALL)
    highest = len(CARDS) - 1 - (views[:, HAND] > 0)[:, ::-1].argmax(axis=1)
    assert (actions - GIVE[0] == highest)[np.isin(actions, GIVE)].all()
    assert play_match((partner, "greedy"), "random", 4, rules=SMALL).games == 4


def test_the_hash_follows_the_habits_and_the_network():
    habits = [{}, {"gives": "2"}, {"waits_on": "2"}, {"gives": "2", "signals": True}, {"noise": 1}, {"strength": 1}]
    partners = [*(Partner("champion", **each) for each in habits), Partner("champion-2"), load_policy("champion")]
    assert len({partner.sha256 for partner in partners}) == len(partners)
    assert Partner("champion", gives="j 2", noise=1).sha256 == Partner("champion", gives="2 J", noise=1.0).sha256
    assert Partner("champion", habit=lambda before, actions, after: actions).sha256 is None


@pytest.mark.parametrize(
    ("policy", "habits", "cause"),
    [
        ("heuristic", {}, "needs a network"),
        ("champion", {"gives": "2 11"}, "unknown card '11' in gives"),
        ("champion", {"waits_on": [2]}, "waits_on must name ranks"),
        ("champion", {"signals": True}, "signals needs gives"),
        ("champion", {"gives": "2", "signals": "A K"}, "true or false"),
        ("champion", {"noise": float("nan")}, "noise must be a number"),
        ("champion", {"habit": "timid"}, "habit must be a function"),
        ("champion", {"habit": lambda *turns: 1}, "a number for each"),
        ("champion", {"habit": lambda before, actions, after: actions + np.inf}, "numbers from"),
    ],
)
def test_a_mistake_is_refused(policy, habits, cause):
    with pytest.raises(ValueError, match=cause):
        play_match(Partner(policy, **habits), "random", 2)


def test_an_environment_that_was_pickled_with_a_partner_plays_on():
    table = pickle.loads((DATA / "partner-env.pickle").read_bytes())
    for _ in range(60):
        table.step(table.game.legal_actions()[-1])
    assert table.game.to_position()["pawns"]["rose"] == ["home4", "home3", 71, 51]
