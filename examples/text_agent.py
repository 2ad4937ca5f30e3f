"""Any function from text to text as a policy. Put a call to your language model in place of `scripted_player`."""

import argparse
import re

import agents


def scripted_player(conversation: str) -> str:
    """Stands in for a model. It likes to go home, to enter and to eat, and is at first vague about its gift."""
    if "You must give" in conversation and "Your reply" not in conversation:
        return "Whichever card my partner needs."
    moves = re.findall(r"^(\d+)\. (.*)", conversation, re.MULTILINE)
    liking = {"to home": 3, "enter": 2, "eating": 1, "extra lap": -4}
    number, words = max(moves, key=lambda move: sum(worth for text, worth in liking.items() if text in move[1]))
    return f"I like this one best: {words}.\nAnswer: {number}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=agents.parse_rules)
    arguments, agent = parser.parse_args(), agents.TextAgent(scripted_player)
    match = agents.play_match(agent, "random", arguments.games, arguments.seed, arguments.rules, concurrency=8)
    print(match)
    print(
        "{invalid_replies} of {replies} replies were invalid, and {moves_given_up} moves given up".format(
            **match.replies[0]
        )
    )


if __name__ == "__main__":
    main()
