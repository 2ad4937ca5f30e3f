import json
import threading
import zlib

import numpy as np
import pytest

from agents import Mixture, TextAgent, exam, load_policy
from agents.evaluation.exam.questions import first_questions
from agents.policies.custom import as_policy
from benchmarks.exam_set import FOLDS, best_prices, build
from gnak_env import SEATS, PolicyError
from gnak_env.rules import PHASES

QUESTIONS = first_questions(2000)


def losses_of(policy, decisions, **options):
    return exam(policy, decisions=decisions, **options)["policies"][0]["losses"]


def test_each_decision_is_a_real_choice_from_its_own_game_and_every_legal_move_has_a_price():
    shown = []
    exam(lambda observations, masks: shown.append(masks) or masks.argmax(axis=1))
    assert np.array_equal(np.concatenate(shown), (QUESTIONS.prices >= 0) & (QUESTIONS.prices <= 1))
    assert np.concatenate(shown).sum(axis=1).min() == 2
    assert len(set(QUESTIONS.seeds)) == 2000
    for row in range(0, 2000, 50):
        game = QUESTIONS.game(row)
        assert (game.to_move, game.phase) == (SEATS[QUESTIONS.seats[row]], PHASES[QUESTIONS.phases[row]])


def test_the_command_builds_the_decisions_that_are_shipped():
    for row in (int(np.argmax(QUESTIONS.phases == PHASES.index(phase))) for phase in ("deal", "play")):
        built = build(range(row, row + 1))
        assert built.game(0).to_position() == QUESTIONS.game(row).to_position()
        np.testing.assert_allclose(built.prices[0], QUESTIONS.prices[row], atol=1e-3)
        assert built.best_prices[0] == pytest.approx(QUESTIONS.best_prices[row], abs=1e-3)


def test_noise_does_not_raise_the_best_price():
    noise = np.random.default_rng(0).normal(size=(4000, 6, FOLDS))
    assert noise.mean(axis=2).max(axis=1).mean() > 0.4
    assert abs(best_prices(noise).mean()) < 0.03
    noise[:, 2] += 10
    np.testing.assert_allclose(best_prices(noise), noise[:, 2].mean(axis=1))


def test_the_order_is_that_of_the_matches():
    results = exam("random", "greedy", "heuristic", "champion-3")
    assert all(each["interval"][0] > 0 for each in results["differences"])
    by_name = {each["name"]: each for each in results["policies"]}
    for each in results["differences"]:
        assert each["loss"] == pytest.approx(by_name[each["first"]]["loss"] - by_name[each["second"]]["loss"])
    for each in results["policies"]:
        kinds, margin = each["by_kind"].values(), 1.961 * np.std(each["losses"], ddof=1) / 2000**0.5
        assert sum(kind["loss"] * kind["decisions"] for kind in kinds) == pytest.approx(2000 * each["loss"])
        assert each["interval"] == pytest.approx([each["loss"] - margin, each["loss"] + margin], abs=1e-6)
        assert [answer["loss"] for answer in each["worst"]] == sorted(each["losses"], reverse=True)[:3]
    assert losses_of("random", 30) == by_name["random"]["losses"][:30]


def test_the_seeds_of_the_decisions_are_uniform_and_follow_the_seed():
    handed = []

    class Draws:
        def act_batch(self, observations, masks, seeds):
            handed.extend(seeds / 2**32)
            return masks.argmax(axis=1)

    for seed in (0, 1):
        exam(Draws(), decisions=300, seed=seed)
    assert np.quantile(handed, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.07)
    assert len(set(handed)) == 600


class Remembers:
    """Its move depends on all that its seat has been shown."""

    def initial_memory(self, count):
        return np.zeros(count, np.int64)

    def act_with_memory(self, observations, masks, events, memory):
        memory = [
            zlib.crc32(b"".join(map(bytes, shown))) for shown in zip(observations, events, memory[:, None], strict=True)
        ]
        actions = [np.flatnonzero(mask)[digest % mask.sum()] for mask, digest in zip(masks, memory, strict=True)]
        return np.array(actions), np.array(memory)


def test_a_mixture_reminds_the_member_that_it_draws():
    assert losses_of(Mixture([Remembers()]), 6) == losses_of(Remembers(), 6)


def test_a_memory_holds_what_it_would_in_the_game_and_each_member_of_a_team_has_its_seat():
    members = as_policy(Remembers()), load_policy("greedy")
    actions = [members[QUESTIONS.seats[row] // 2].act(QUESTIONS.game(row)) for row in range(16)]
    assert losses_of(members, 16) == [QUESTIONS.loss(row, action) for row, action in enumerate(actions)]


def test_an_agent_is_asked_once_with_its_history_and_without_the_hidden_cards():
    handed = []

    class Looks:
        is_stateless = True

        def act(self, game):
            handed.append(game)
            return game.legal_actions()[0]

    exam(Looks(), decisions=12)
    for game, true in zip(handed, map(QUESTIONS.game, range(12)), strict=True):
        assert game.information_state(true.to_move) == true.information_state(true.to_move)
        assert game.seed != true.seed
        assert game.to_position()["deck"] != true.to_position()["deck"] or not any(true.to_position()["deck"].values())


def test_an_invalid_reply_costs_what_a_random_move_would():
    (marks,) = exam(TextAgent(lambda prompt: "Hmm.", retries=1), decisions=20)["policies"]
    assert marks["losses"] == pytest.approx(
        (QUESTIONS.best_prices - np.nanmean(QUESTIONS.prices, axis=1))[:20], abs=1e-6
    )
    assert [marks[count] for count in ("replies", "invalid_replies", "moves_given_up")] == [40, 40, 20]
    corrected = TextAgent(lambda prompt: "Answer: 1" if "Your reply" in prompt else "Hmm.")
    assert losses_of(corrected, 20) == losses_of(lambda observations, masks: masks.argmax(axis=1), 20)


def test_calls_are_under_way_at_once_and_change_no_answer():
    together = threading.Barrier(8, timeout=30)

    def waits(prompt):
        together.wait()
        return "Answer: 2"

    assert losses_of(TextAgent(waits), 16, concurrency=8) == losses_of(TextAgent(lambda prompt: "Answer: 2"), 16)


def test_a_failure_on_the_last_call_keeps_the_other_answers():
    replies = ["Answer: 1"] * 9
    with pytest.raises(PolicyError, match="IndexError") as failure:
        exam("greedy", TextAgent(lambda prompt: replies.pop()), "random", decisions=10)
    results = failure.value.results
    assert not results["complete"]
    assert [each["decisions"] for each in (*results["policies"], *results["differences"])] == [10, 9, 9]


def test_the_command_prints_what_the_function_returns(gnak):
    results = exam("greedy", "greedy", decisions=40)
    assert json.loads(gnak("exam", "greedy", "greedy", "--decisions", 40, "--json")[1]) == results
    assert [each["name"] for each in results["policies"]] == ["greedy", "greedy (2)"]
    text = gnak("exam", "greedy", "--decisions", 40)[1]
    assert f"{1000 * results['policies'][0]['loss']:.1f} ± " in text
    assert results["policies"][0]["worst"][0]["played"] in text
    assert gnak("exam", "greedy", "random", "--decisions", 1)[0] == 0


def test_mistakes_are_refused(refusal, make_run):
    assert "2000" in refusal("exam", "greedy", "--decisions", 2001).replace(",", "")
    assert "decisions" in refusal("exam", "greedy", "--decisions", 0)
    assert "concurrency" in refusal("exam", "greedy", "--concurrency", 0)
    assert "gate_offset" in refusal("exam", "greedy", make_run("other", gate_offset=5))
    with pytest.raises(ValueError, match="at least one policy"):
        exam()
