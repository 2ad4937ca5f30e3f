"""Importing this registers `python_gnak_gnak` in OpenSpiel. The rules are our engine's: only the deals are made here.

Players are the seats in the order of SEATS. The first chance node draws the dealer, and each later one a card's rank.
"""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from gnak_env.deals import cards_to_deal, deals_and_actions, game_dealt_by, stacked, undealt_cards
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import observation_layout, observation_size
from gnak_env.engine.state import NUM_RANKS, NUM_SEATS
from gnak_env.extras import require_extra
from gnak_env.game import Game
from gnak_env.history import fields_in_words
from gnak_env.moves import action_name
from gnak_env.players import Player, check_player, check_plays_under
from gnak_env.rules import CARDS, DEFAULT_RULES, SEATS, Rules
from gnak_env.runner import Runner, run_one

require_extra("openspiel", "pyspiel")
import pyspiel  # noqa: E402

NAME = "python_gnak_gnak"
_MOST_DECISIONS_IN_A_ROUND = 2 + 12 + 52 + 4 * 6  # deals, gifts, cards, and the further shares of the 7s

_GAME_TYPE = pyspiel.GameType(
    short_name=NAME,
    long_name="Gnak Gnak",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=NUM_SEATS,
    min_num_players=NUM_SEATS,
    provides_information_state_string=True,
    provides_information_state_tensor=False,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=asdict(DEFAULT_RULES),
)


class GnakGnakGame(pyspiel.Game):
    def __init__(self, params: dict[str, Any] | None = None) -> None:
        self.rules = Rules.from_dict(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_RANKS,
            num_players=NUM_SEATS,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=self.rules.max_rounds * _MOST_DECISIONS_IN_A_ROUND,
        )
        super().__init__(_GAME_TYPE, info, params or {})

    def new_initial_state(self) -> "GnakGnakState":
        return GnakGnakState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        is_a_seats_view = iig_obs_type is None or (
            iig_obs_type.public_info and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        )
        if params or not is_a_seats_view:
            raise ValueError(
                "Gnak Gnak has two observers, with no parameters: a seat's view, and its information state"
            )
        return _Observer(self.rules, perfect_recall=bool(iig_obs_type and iig_obs_type.perfect_recall))


class GnakGnakState(pyspiel.State):
    """An action that leads to a deal waits until chance has drawn the cards. The engine then deals those."""

    def __init__(self, game: GnakGnakGame) -> None:
        super().__init__(game)
        self.game: Any = None  # our Game, once there is a dealer
        self._rules, self._waiting, self._to_draw = game.rules, 0, 0
        self._drawn: list[int] = []
        self._left: Counter[int] = Counter()

    def current_player(self) -> int:
        if self.game is None or self._to_draw:
            return pyspiel.PlayerId.CHANCE
        return SEATS.index(seat) if (seat := self.game.to_move) else pyspiel.PlayerId.TERMINAL

    def is_terminal(self) -> bool:
        return self.game is not None and self.game.to_move is None

    def returns(self) -> list[float]:
        winner = self.game and self.game.winner
        return [0.0 if winner is None else 1.0 if SEATS[seat % 2] == winner else -1.0 for seat in range(NUM_SEATS)]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.game is None:
            return [(seat, 1 / NUM_SEATS) for seat in range(NUM_SEATS)]
        total = self._left.total()
        return [(card, self._left[card] / total) for card in range(NUM_RANKS) if self._left[card]]

    def _legal_actions(self, player: int) -> list[int]:
        return self.game.legal_actions()

    def _apply_action(self, action: int) -> None:
        if self.game is None:
            self.game = game_dealt_by(action, self._rules)
        elif self._to_draw:
            self._draw(action)
        elif count := cards_to_deal(self.game, action):
            self._waiting, self._to_draw, self._left = action, count, Counter(undealt_cards(self.game))
        else:
            self.game.step(action)

    def _draw(self, card: int) -> None:
        if not self._left[card]:
            raise ValueError(f"no card of rank {card} is left in the deck")
        self._left[card] -= 1
        self._drawn.append(card)
        self._to_draw -= 1
        if not self._to_draw:
            self.game, self._drawn = stacked(self.game, self._drawn, sorted(self._left.elements())), []
            self.game.step(self._waiting)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self.game.describe(action) if player == self.current_player() else action_name(action)
        return f"{SEATS[action]} deals first" if self.game is None else f"draw the {CARDS[action]}"

    def resample_from_infostate(self, player_id: int, sampler: Any) -> "GnakGnakState":
        """A state that the player cannot tell from this one, with a history of its own to match."""
        if self.is_chance_node():
            raise ValueError("a state is resampled at a decision, and not while the cards are being drawn")
        seed = int(sampler() * 2**53)
        return state_of(self.game.resample(SEATS[player_id], seed), seed, self.get_game())

    def __str__(self) -> str:
        drawing = f"\nto draw: {self._to_draw}, after {[CARDS[card] for card in self._drawn]}" * bool(self._to_draw)
        return "no dealer yet" if self.game is None else f"{self.game}{drawing}"


def state_of(game: Game, seed: int = 0, spiel_game: Any = None) -> GnakGnakState:
    """One of our games as an OpenSpiel state. `seed` fills in the earlier gifts that its history leaves hidden."""
    state = (spiel_game or pyspiel.load_game(NAME, asdict(game.rules))).new_initial_state()
    dealer, deals, actions = deals_and_actions(game, seed)
    state.apply_action(dealer)
    for action in actions:
        state.apply_action(action)
        for card in deals.pop(0) if state._to_draw else ():
            state.apply_action(card)
    return state


class _Observer:
    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._rules, self._perfect_recall = rules, perfect_recall
        self.tensor = None if perfect_recall else np.zeros(observation_size(rules), np.float32)
        fields = {} if self.tensor is None else observation_layout(rules)
        self.dict = {name: self.tensor[field.slice].reshape(field.shape or (1,)) for name, field in fields.items()}  # type: ignore[index]

    def set_from(self, state: GnakGnakState, player: int) -> None:
        if self.tensor is not None:
            self.tensor[:] = 0 if state.game is None else state.game.observe(SEATS[player])

    def string_from(self, state: GnakGnakState, player: int) -> str:
        if state.game is None:
            return SEATS[player]
        if self._perfect_recall:
            return state.game.information_state(SEATS[player])
        return f"{SEATS[player]}: {fields_in_words(state.game.observe(SEATS[player]), self._rules)}"


class PolicyBot(pyspiel.Bot):
    """Any of our policies as an OpenSpiel bot, for one seat. It sees no hidden card. `restart` clears its memory."""

    def __init__(self, policy: Player) -> None:
        super().__init__()
        check_player("the bot's policy", policy)
        self._policy = policy
        self._runner: Runner | None = None

    def restart(self) -> None:
        self._runner = None

    def restart_at(self, state: GnakGnakState) -> None:
        self.restart()

    def step(self, state: GnakGnakState) -> int:
        if self._runner is None:
            check_plays_under(self._policy, state.game.rules)
            self._runner = run_one(state.game, [self._policy] * NUM_SEATS)
        self._runner.batch.only = state.game  # type: ignore[attr-defined]
        return self._runner.choose_one()


pyspiel.register_game(_GAME_TYPE, GnakGnakGame)
