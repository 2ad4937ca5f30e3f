"""A reply plays the move that it means, or none. The replies here were written and labelled by a model."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gnak_env import NUM_ACTIONS, Game
from tests.support import DATA, action_of, any_rules, position, running_games, seeds

CASES = [json.loads(line) for line in (DATA / "replies.jsonl").read_text().splitlines()]

# 1 to 4 move by 1, 2, 5 and 14. 5 enters, 6 is the 7, and 7 switches.
ONE_PAWN = Game.from_position(CASES[0]["position"])
TWO_PAWNS = position({"prune": [30, 10], "blanc": [13]}, {"prune": ["A", "3", "-4", "J", "K"], "blanc": ["2"]})
SEVEN = position({"prune": [28, 5], "gris": [30]}, {"prune": ["5", "7", "2"], "blanc": ["2"]})
SPLIT = SEVEN.clone()
SPLIT.step(action_of(SPLIT, "7: move the pawn on 28 forward by 3"))
DEAL = Game(0)
EXCHANGE = position({}, {seat: ["2", "3", "7", "K"] for seat in ("prune", "blanc", "rose", "gris")}, phase="exchange")


def read(game, reply):
    """The number of the move, or None for a refusal."""
    try:
        return game.legal_actions().index(game.parse(reply)) + 1
    except ValueError as error:
        assert '"Answer: N"' in str(error)
        return None


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["reply"][:30])
def test_the_stored_cases(case):
    allowed = [case["move"]] if case["must"] else [case["move"], None]
    assert read(Game.from_position(case["position"]), case["reply"]) in allowed


PLAIN = [
    "{n}",
    " {n}.\n",
    "I play {n}.",
    "**Move {n}**",
    "#{n}",
    "({n})",
    "Option {n}, please.",
    "I'll go with move {n}",
]
WORDED = ["{words}", "{n}. {words}", "{n}) {words}.", "{n}: {words}", "Move {n} ({words})", "`{words}`"]
WORDED += ["Well, I think {words} is best!", "I choose move {n}, {words}.", "{words} (move {n})"]
MARKS = ["Answer: {}", "**Final answer:** {}", "<answer>{}</answer>", "\\boxed{{{}}}", '{{"move": "{}"}}']


@settings(max_examples=8)
@given(seeds, any_rules)
def test_every_move_is_read_from_its_number_and_from_its_words(seed, rules):
    for game in running_games(seed, rules, every=25):
        listed = re.findall(r"^(\d+)\. (.*)", game.prompt(), re.MULTILINE)
        assert [words for _, words in listed] == [game.describe(action) for action in game.legal_actions()]
        for n, words in listed:
            marked = [mark.format(answer) for mark in MARKS for answer in (n, words, f"{n}. {words}")]
            replies = [form.format(n=n, words=words) for form in PLAIN + WORDED]
            for reply in [*replies, words.upper(), *(f"Move 1 is slow.\n{each}" for each in marked)]:
                assert read(game, reply) == int(n), reply


@settings(max_examples=4)
@given(seeds, any_rules)
def test_the_words_of_a_move_that_is_not_legal_are_never_read_as_another(seed, rules):
    games = running_games(seed, rules, every=40)
    for game, other in zip(games, games[1:], strict=False):  # noqa: RUF007
        for words in [*map(game.describe, range(NUM_ACTIONS)), *map(other.describe, other.legal_actions())]:
            if number := read(game, words):
                assert game.describe(game.legal_actions()[number - 1]).startswith(words)


@pytest.mark.parametrize(
    ("game", "reply", "words"),
    [
        (TWO_PAWNS, "the second one", "30 forward by 3"),
        (TWO_PAWNS, "The 2nd option.", "30 forward by 3"),
        (TWO_PAWNS, "I'll take option two", "30 forward by 3"),
        (TWO_PAWNS, "Enter with the King", "K: enter"),
        (TWO_PAWNS, "I use my ace to enter a pawn", "A: enter"),
        (TWO_PAWNS, "Play the A and enter.", "A: enter"),
        (TWO_PAWNS, "move the pawn on 10 forward by 3", "10 forward by 3"),
        (TWO_PAWNS, "Move my pawn from 10 to 13", "10 forward by 3"),
        (TWO_PAWNS, "eat the pawn on 13", "10 forward by 3"),
        (TWO_PAWNS, "play the \N{MINUS SIGN}4 with the pawn on 30", "30 backward"),
        (TWO_PAWNS, "swap 30 and 13", "switch the pawn on 30"),
        (ONE_PAWN, "I play the 7", "7: move"),
        (ONE_PAWN, "Move 5 squares", "5: move"),
        (ONE_PAWN, "Answer: J", "switch"),
        (SEVEN, "5: move the pawn on 28 forward by 5 to 33", "5: move the pawn on 28"),
        (SEVEN, "7: move the pawn on 28 forward by 5", "7: move the pawn on 28 forward by 5"),
        (SEVEN, "Use the 7 to move the pawn on 5 forward 2 squares", "7: move the pawn on 5 forward by 2"),
        (SPLIT, "move the pawn on 5 forward by 4", "forward by 4"),
        (EXCHANGE, "give the 7", "the 7"),
        (EXCHANGE, "Answer: give 7", "the 7"),
        (EXCHANGE, "I give my partner the two.", "the 2"),
        (EXCHANGE, "Give the King to my partner", "the K"),
        (EXCHANGE, "Answer: 3", "the 7"),
        (EXCHANGE, "Answer: the 3", "the 3"),
        (DEAL, "deal 5 cards", "5 cards"),
        (DEAL, "Four cards each.", "4 cards"),
    ],
)
def test_plain_words_are_read(game, reply, words):
    assert game.parse(reply) == action_of(game, words)


ENDINGS = [
    "ANSWER: 3",
    "answer:3",
    "Answer\uff1a3",
    "Answer: three",
    "Answer: #3",
    "Answer: [3]",
    "Answer: <3>",
    'Answer: "3"',
    "Answer: $3$",
    "__Answer__: _3_",
    "`Answer: 3`",
    "- Answer: Move 3",
    "### Final Answer:\n\n3",
    "Answer: 3<|im_end|>",
    "Answer: 3\r\n",
    "Answer:\n```\n3\n```",
    "Answer: 3 (move the pawn on 10 forward by 5)",
    "3. Answer: 3",
    "(Move 4 is risky.) Answer: 3.",
    "Answer: 4. No, that is risky. Final answer: 3",
    "\\textbf{Answer:} 3",
    "I will use <answer> tags. <answer>3</answer>",
    "<final_answer>\n3\n</final_answer>",
    "<answer>\\boxed{3}</answer>",
    "<move>3</move>",
    "Final Answer: The final answer is $\\boxed{3}$.",
    "\\[\n\\boxed{\\text{Move 3}}\n\\]",
    '```json\n{\n  "reasoning": "Not 4. Answer: 4 is risky",\n  "final_answer": 3\n}\n```',
    'The form is {"move": N}, so: {"move": 3}',
    json.dumps({"move": 3, "why": 'a } and a " and \\(x\\) ' * 200, "alternatives": [{"move": 4}]}),
    '{"action": "move the pawn on 10", "move_number": "3"}',
]


@pytest.mark.parametrize("ending", ENDINGS, ids=lambda ending: ending[:30])
def test_a_reply_that_ends_with_its_answer_is_read(ending):
    assert read(ONE_PAWN, ending) == read(ONE_PAWN, f"Answer: 4\nNo, it is risky.\n{ending}") == 3


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Answer: 4</think>Answer: 3",
        "<thinking>Answer: 4</thinking>\n<thinking>\\boxed{4}</thinking>\nI play 3",
        "<reasoning>4?</reasoning>\n<answer>\n3\n</answer>",
        "<seed:think>\nAnswer: 4\n</seed:think>3",
        "<|begin_of_thought|>\nAnswer: 4\n<|end_of_thought|>3",
        "<|channel|>analysis<|message|>Answer: 4<|end|><|start|>assistant<|channel|>final<|message|>3",
        "<|channel>thought\nAnswer: 4<channel|>3",
        "analysisHm. Answer: 4assistantfinal3",
        "Answer: 3\n<think>or was it 4",
    ],
)
def test_thoughts_are_dropped(reply):
    assert read(ONE_PAWN, reply) == 3


@pytest.mark.parametrize(
    ("game", "replies"),
    [
        (ONE_PAWN, ["", "I resign", "discard", "0", "-3", "3.5", "3-4", "3/4", "3, 4", "3?", "1\n2", "9" * 5000]),
        (ONE_PAWN, ["anything but 2", "avoid move 4", "No 3", "Move 4 is bad.", "~~3~~", "\N{CROSS MARK} 3"]),
        (ONE_PAWN, ["I won't play the 7", "keep the 7", "blanc plays 2", "Should I enter?", "I have 1 pawn out"]),
        (ONE_PAWN, ["move 5 forward", "move pawn 1", "Pawn: 1", "Card: 5", "forward (2), or more", "the second card"]),
        (
            ONE_PAWN,
            ["I play the 3", "I use 7", "I play the ace", "1. A: enter a pawn", "move the pawn on 10 forward by 6"],
        ),
        (ONE_PAWN, ["Answer: 3 or 4", "Answer: 3, or maybe 4", "Answer: 3 (or 4)", "Answer: 3, 4", "Answer: not 3"]),
        (
            ONE_PAWN,
            ["Answer: 4. No wait, 3.", "Answer: 4 is risky", "Answer: 3 (enter a pawn)", "Answer: 5 (the card)"],
        ),
        (ONE_PAWN, ["Answer: Move 4 (the ace) is tempting", "Answer: Move 4, the long one. But I pick 3", "Answer:"]),
        (ONE_PAWN, ["Answer:\n1. I have one pawn.\n2. Entering adds one.", "Answer: 3\nFinal answer: the other one"]),
        (ONE_PAWN, ["Wrong answer: 4", "Wrong Answer: 4", "For example, Answer: 1", "That is not my final answer: 4"]),
        (ONE_PAWN, ["So the answer is 4.\nWait, 3 is safer.", "Answer: 4\nWait, the answer is 3.", "Worst move: 2"]),
        (ONE_PAWN, ["Move: 1\nslow\nMove: 4\nrisky", "\\boxed{3 or 4}", "<answer>3\n4</answer>", "Not 4. <answer>3"]),
        (ONE_PAWN, ["Not 4. Move: 3", "Not 4. The answer is 3.", "4 is bad, so Answer: 3", 'Not this. "Answer: 4"']),
        (
            ONE_PAWN,
            ["Answer: 4. Well, I'd choose", "Answer: 4\nLet me", "Answer: 3, because 4 is risky", "\\boxed{3}?"],
        ),
        (ONE_PAWN, ["<|channel>thought\nHm.\nAnswer: 2", "analysisHm.\nAnswer: 2", '{"rejected": {"move": 4}']),
        (ONE_PAWN, ["<think>Answer: 4", "<think>Answer: 4</think>", "3 <think>or", ONE_PAWN.prompt()]),
        (ONE_PAWN, ['[{"move": 1}, {"move": 4}]', '{"weighed": [{"move": 1}, {"move": 4}', '{"move": 3, "move": 4}']),
        (ONE_PAWN, ['{"move": true}', '{"move": null}', '{"move": {"pawn": 1}}', '{"card": 5}', '{"move": [3, 4]}']),
        (ONE_PAWN, ["Answer: 4\nWait, no. I play 3.", "<answer>4</answer>\nOn second thought, I'll go with move 3."]),
        (
            ONE_PAWN,
            ["Answer: First, let me look.", "Answer: Move 4: risky. Move 3: safe.", "Answer:\n4: risky\n3: safe"],
        ),
        (ONE_PAWN, ["The answer is 4, but 3 is safer.", "Choice: 4, risky; 3, safe", "Answer: 3\nRunner-up Answer: 4"]),
        (ONE_PAWN, ["Answer: 4 - too risky. Better 3.", "Answer: 4 (oops, 3)", "Answer: 4. However, 3 is better."]),
        (ONE_PAWN, ["Answer: 4, if it is safe; otherwise 3", "Answer: 1, 3 or 4 would do", "Answer: 4 (incorrect)"]),
        (ONE_PAWN, ["Answer: 4\nCorrection: 3", "Answer: 4\nWait, it should be 3.", "Answer: 4\nIt loses. I play 3."]),
        (ONE_PAWN, ["Answer: 5, which is move 3", "Answer: 5 (pawn 10 -> 15)", "Answer: 5 - moving from 10 to 15"]),
        (ONE_PAWN, ["Move: 4\nVerdict: bad\n\n3", "Answer: 3 \N{CHECK MARK}\nAnswer: 4 \N{CROSS MARK}"]),
        (SEVEN, ["move the pawn on 28 forward by 5", "I play the 7", "Split the 7: 3 and 4", "move the 5 forward"]),
        (SEVEN, ["7: move the pawn on 28 forward by 3, and the pawn on 5 forward by 4", "2: move the pawn on 5 by 7"]),
        (SPLIT, ["4", "Answer: 4", "move the pawn on 31 forward by 4", "move the pawn on 5 forward by 3"]),
        (EXCHANGE, ["give 2", "Give: 3", "give card 2", "give the ace", "keep the King", "my partner needs a 7"]),
        (DEAL, ["5", "deal 2", "Deal: 1", "deal 4 cards, then 5 cards", "2 cards"]),
    ],
)
def test_a_reply_that_could_mean_another_move_or_none_is_refused(game, replies):
    assert {reply: number for reply in replies if (number := read(game, reply))} == {}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [("Hm.", "not clear"), ("99", "No legal move"), ("enter a pawn", "several moves: 11, 12"), ("<think>2", "thought")],
)
def test_a_refusal_gives_its_cause_and_asks_again_as_the_prompt_does(reply, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        TWO_PAWNS.parse(reply)
    assert str(refusal.value).endswith(TWO_PAWNS.prompt().splitlines()[-1])


PIECES = ["Answer", ": ", "<think>", "</think>", "<answer>", "\\boxed{", "}", '{"move": ', '"', "[", "\n", " ", ". "]
PIECES += ["*", "the ", "move ", "a", "3", "12", "-", "(", ", ", "is ", "or ", "give ", "_", "\\", "\u0663", "\u00b2"]
pieces = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
marks = st.sampled_from(MARKS)


@settings(max_examples=200)
@given(st.text() | pieces, marks)
def test_any_text_is_read_or_refused_and_an_answer_after_it_decides(text, mark):
    read(ONE_PAWN, text)
    assert read(ONE_PAWN, f"{text}</think>{mark.format(3)}") == 3
    assert "think>" in text or read(ONE_PAWN, f"{text}\n.\n{mark.format(3)}") == 3


@settings(max_examples=300)
@given(
    st.sampled_from(ENDINGS),
    st.sampled_from([" ", ". ", ", ", "\n", " - ", " ("]),
    st.lists(st.sampled_from(["I", "play", "3", "move", "so", "well", ",", ".", "\n", "the", "pawn"]), max_size=4),
    st.sampled_from(["no", "oops", "jamais", "4", "enter a pawn", "?", "\N{CROSS MARK}"]),
    st.integers(0, 4),
)
def test_nothing_that_follows_an_answer_is_ignored(ending, joint, harmless, objection, place):
    comment = " ".join([*harmless[:place], objection, *harmless[place:]])
    assert read(ONE_PAWN, f"Let me see.\n{ending}{joint}{comment}") is None


@pytest.mark.parametrize(
    "piece",
    ["<think>", "<answer>", "\\boxed{", '{"move": [', '\\"', "}", "Answer: ", ". ", "- ", "I ", "3", " ", "a: "],
)
def test_a_huge_reply_is_read(piece):
    """In quadratic time, this would take hours."""
    huge = piece * (600_000 // len(piece))
    assert read(ONE_PAWN, huge) is read(ONE_PAWN, huge + "}") is None
    assert read(ONE_PAWN, f"{huge}</think>{huge.replace('think', '')}\nAnswer: 3") == 3


@pytest.mark.parametrize("rest", ["[Reasoning] wait.\nAnswer: 1", "[Analysis] Never mind."])
def test_an_answer_before_a_heading_is_not_the_end_of_the_reply(rest):
    with pytest.raises(ValueError, match="ends inside a thought"):
        Game().parse(f"Answer: 2\n{rest}")
