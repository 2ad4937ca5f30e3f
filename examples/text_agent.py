"""Any function from text to text as a policy. Put a call to your language model in place of `scripted_player`."""

import argparse
import re
from collections.abc import Callable

from agents import PerSeat, play_match
from gnak_env import Game, describe_rules


class TextPolicy:
    """Sends the error back after an unclear reply. Once the retries are spent, it takes the first legal move."""

    def __init__(self, complete: Callable[[str], str], retries: int = 2) -> None:
        self.name, self._complete, self._retries = complete.__name__, complete, retries
        self.replies = self.invalid_replies = self.moves_given_up = 0

    def act(self, game: Game) -> int:
        legal = game.legal_actions()
        if len(legal) == 1:
            return legal[0]
        conversation = f"{describe_rules(game.rules)}\n\n{game.prompt()}"
        for _ in range(1 + self._retries):
            reply = self._complete(conversation)
            self.replies += 1
            try:
                return game.parse(reply)
            except ValueError as error:
                self.invalid_replies += 1
                conversation += f"\n\nYour reply: {reply}\n\n{error}"
        self.moves_given_up += 1
        return legal[0]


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
    arguments = parser.parse_args()
    policy = TextPolicy(scripted_player)
    everywhere = PerSeat(lambda: policy)  # it keeps no cards, so the seats can share it and its counts
    print(play_match(everywhere, "random", arguments.games, arguments.seed))
    print(
        f"{policy.invalid_replies} of {policy.replies} replies were invalid, and {policy.moves_given_up} moves given up"
    )


if __name__ == "__main__":
    main()
