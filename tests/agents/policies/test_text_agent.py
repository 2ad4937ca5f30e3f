"""Agents that read text, and many calls at once."""

import copy
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import agents
from gnak_env import Game, GameBatch, PolicyError, Rules, describe_rules
from gnak_env.play.runner import Runner
from gnak_env.play.transcripts import count_replies, listening
from tests.support import python

SMALL = Rules(pawns=1, track_length=48, max_rounds=2)
CHATTY = """
import threading, zlib
import agents

together = threading.Barrier(4, timeout=60)

def chatty(prompt):
    return ("Answer: 1", "Answer: 2", "No idea.")[zlib.crc32(prompt.encode()) % 3]

def in_fours(prompt):
    together.wait()
    return "Answer: 1"

agent, agent_in_fours = agents.TextAgent(chatty, retries=1), agents.TextAgent(in_fours)

class Wrapper:
    def act(self, game):
        return int(agent.act(game))
"""
exec(CHATTY, chatty := {})


def runner_of(agent, games=6, **options):
    batch, rival = GameBatch(games, rules=SMALL, restart=False), agents.load_policy("random")
    return Runner(batch, [agent, rival] * 2, [rival, agent] * 2, **options)


def played(agent, concurrency):
    """Each game's actions and transcript, as they stood when it was handed over."""
    actions, transcripts, ended = [[] for _ in range(6)], {}, {}

    def before_step(games, chosen):
        for game, action in zip(games, chosen, strict=True):
            actions[game].append(int(action))

    def on_end(games):
        ended.update({int(game): (actions[game].copy(), transcripts.pop(game)) for game in games})

    runner = runner_of(agent, concurrency=concurrency, transcripts=transcripts)
    seeds = runner.batch.seeds
    runner.play(np.arange(6), before_step, on_end=on_end)
    return [(seeds[game], *ended[game]) for game in range(6)]


@pytest.fixture(scope="module")
def one_by_one():
    return played(chatty["agent"], 1)


def test_a_transcript_holds_the_prompts_of_its_game_and_the_moves_that_were_read(one_by_one):
    for seed, actions, transcript in one_by_one:
        game = Game(seed, SMALL)
        for move, action in enumerate(actions, 1):
            for exchange in (each for each in transcript if each.move == move):
                assert exchange.seat == game.to_move
                assert exchange.prompt.startswith(f"{describe_rules(SMALL)}\n\n{game.prompt()}")
                assert len(game.legal_actions()) > 1
                assert exchange.error or game.parse(exchange.reply) == action
            game.step(action)
        assert game.to_move is None
    counts = count_replies([exchange for *_, transcript in one_by_one for exchange in transcript])
    assert 0 < 2 * counts["moves_given_up"] < counts["invalid_replies"] < counts["replies"]


@pytest.mark.parametrize("agent", [chatty["agent"], chatty["Wrapper"](), agents.PerSeat(lambda: chatty["agent"])])
def test_the_concurrency_changes_no_game_and_no_transcript(agent, one_by_one):
    assert played(agent, 4) == one_by_one


def test_a_named_agent_gives_the_same_transcripts_and_takes_calls_at_once(tmp_path, one_by_one):
    (file := Path(tmp_path, "chatty.py")).write_text(CHATTY)
    assert played(agents.load_policy(f"{file}:agent"), 4) == one_by_one
    runner = Runner(GameBatch(8), [agents.load_policy(f"{file}:agent_in_fours")] * 4, concurrency=4)
    assert runner.choose(np.arange(8))[1].tolist() == runner.batch.masks.argmax(axis=1).tolist()


def test_an_unclear_reply_is_sent_back_and_at_last_given_up():
    heard, replies = [], iter(["Hm.", "Answer: 2", "Hm.", "Answer: 9"])
    agent, game = agents.TextAgent(lambda prompt: next(replies), retries=1), Game()
    assert listening(heard.append, agent.act, game) == game.legal_actions()[1]
    assert heard[1].prompt == f"{heard[0].prompt}\n\nYour reply: Hm.\n\n{heard[0].error}"
    assert listening(heard.append, agent.act, game) in game.legal_actions()
    assert count_replies(heard) == {"replies": 4, "invalid_replies": 3, "moves_given_up": 1}


class Client:
    def __init__(self):
        self.lock, self.threads = threading.Lock(), set()

    def complete(self, prompt):
        self.threads.add(threading.current_thread())
        return "Answer: 1"


def test_the_function_is_never_copied_and_by_default_never_called_on_a_thread():
    agent = copy.deepcopy(agents.TextAgent((client := Client()).complete))
    agents.play_match(agent, "random", 4, rules=SMALL, threads=2)
    assert client.threads == {threading.current_thread()}


def test_it_has_the_name_that_its_user_chose():
    made = [(chatty["chatty"],), (chatty["chatty"], 0, "mine"), (lambda prompt: "",), (Client().complete,)]
    assert [agents.TextAgent(*each).name for each in made] == ["chatty", "mine", "TextAgent", "TextAgent"]


def test_what_is_no_function_from_text_to_text_is_refused():
    async def later(prompt): ...

    for arguments in (["gpt"], [later], [str.upper, -1]):
        with pytest.raises(ValueError, match=r"text to text|retries"):
            agents.TextAgent(*arguments)
    with pytest.raises(ValueError, match="must return text, not None"):
        agents.play_match(agents.TextAgent(lambda prompt: None), "random", 2)
    with pytest.raises(ValueError, match="concurrency"):
        runner_of(chatty["agent"], concurrency=0)


@pytest.mark.parametrize(("error", "raised"), [(ConnectionError, PolicyError), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_hung_call_holds_up_no_other_game_and_no_failure(error, raised):
    ended, first, may_answer, late = [], threading.Lock(), threading.Event(), []

    def complete(prompt):
        if may_answer.is_set():
            late.append(prompt)
        if first.acquire(blocking=False):
            may_answer.wait(60)
            return "No idea."
        if len(ended) == 4:
            raise error
        return "Answer: 1"

    runner, threads = runner_of(agents.TextAgent(complete), concurrency=2), set(threading.enumerate())
    with pytest.raises(raised):
        runner.play(np.arange(6), on_end=ended.extend)
    assert ended in ([0, 2, 3, 4], [1, 2, 3, 4])
    may_answer.set()
    while set(threading.enumerate()) - threads:
        time.sleep(0.01)
    assert not late  # the call that was left behind is not retried


def test_the_program_ends_on_ctrl_c_though_its_calls_hang():
    program = """
import os, signal, threading, numpy, agents
from gnak_env import GameBatch
from gnak_env.play.runner import Runner
together = threading.Barrier(32, lambda: os.kill(os.getpid(), signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
agent = agents.TextAgent(lambda prompt: (together.wait(), threading.Event().wait()))
Runner(GameBatch(40), [agent] * 4, concurrency=32).play(numpy.arange(40))
"""
    assert python("-c", program, timeout=120).stderr.endswith("KeyboardInterrupt\n")
