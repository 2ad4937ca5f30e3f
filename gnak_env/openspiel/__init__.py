"""Importing this registers `python_gnak_gnak` in OpenSpiel. The rules are our engine's: only the deals are made here.

Players are the seats in the order of SEATS. The first chance node draws the dealer, and each later one a card's rank.
"""

import functools
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from gnak_env.checks import check_seed
from gnak_env.engine.actions import NUM_ACTIONS
from gnak_env.engine.layout import observation_layout, observation_size
from gnak_env.engine.state import NUM_RANKS, NUM_SEATS
from gnak_env.extras import require_extra
from gnak_env.game import Game
from gnak_env.history.moves import action_name
from gnak_env.history.past import fields_in_words
from gnak_env.migrations import set_openspiel_game
from gnak_env.openspiel.deals import (
    awaiting_cards,
    cards_to_deal,
    deals_and_actions,
    game_dealt_by,
    reseeded,
    stacked,
    undealt_cards,
)
from gnak_env.play.draws import is_mixture
from gnak_env.play.players import (
    Player,
    at_seat,
    check_can_start,
    check_player,
    check_plays_under,
    has_memory,
    members_of,
)
from gnak_env.play.runner import RunnerOfOne, run_one
from gnak_env.rules import CARDS, DEFAULT_RULES, SEATS, Rules

require_extra("openspiel", "pyspiel")
import pyspiel  # noqa: E402

NAME = "python_gnak_gnak"
"""The name under which `pyspiel.load_game` finds the game."""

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

_rules_of = functools.cache(Rules)


class GnakGnakGame(pyspiel.Game):
    """What `pyspiel.load_game("python_gnak_gnak")` gives. Its parameters are the fields of `Rules`."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        rules = Rules.from_dict(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=NUM_ACTIONS,
            max_chance_outcomes=NUM_RANKS,
            num_players=NUM_SEATS,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=rules.max_rounds * _MOST_DECISIONS_IN_A_ROUND,
        )
        super().__init__(_GAME_TYPE, info, asdict(rules))

    @property
    def rules(self) -> Rules:
        """From the parameters, which are all that OpenSpiel keeps in a pickle."""
        return _rules_of(**self.get_parameters())

    def new_initial_state(self) -> "GnakGnakState":
        return GnakGnakState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer | None":
        """A seat's view or its information state. Any other kind gives None, as OpenSpiel asks."""
        if isinstance(iig_obs_type, dict):  # `make_observer(params)` leaves the kind out
            iig_obs_type, params = None, iig_obs_type
        if params:
            raise ValueError(f"Gnak Gnak's observers take no parameters, and were given {params}")
        if iig_obs_type is None:
            return _Observer(self.rules, perfect_recall=False)
        is_a_seats_view = (
            iig_obs_type.public_info and iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        )
        return _Observer(self.rules, iig_obs_type.perfect_recall) if is_a_seats_view else None


class GnakGnakState(pyspiel.State):
    """The engine takes an action that leads to a deal once chance has drawn the cards, and then deals those."""

    def __init__(self, game: GnakGnakGame) -> None:
        super().__init__(game)
        self._game: Any = None  # until there is a dealer
        self._rules, self._waiting, self._to_draw = game.rules, 0, 0
        self._drawn: list[int] = []
        self._left: Counter[int] = Counter()

    def _shown_game(self) -> Any:
        """Our Game. While cards are drawn, it shows the action that led to the deal, and none of those cards."""
        return awaiting_cards(self._game, self._waiting) if self._to_draw else self._game

    game = property(_shown_game, set_openspiel_game)

    def current_player(self) -> int:
        if self._game is None or self._to_draw:
            return pyspiel.PlayerId.CHANCE
        return SEATS.index(seat) if (seat := self._game.to_move) else pyspiel.PlayerId.TERMINAL

    def is_terminal(self) -> bool:
        return self._game is not None and self._game.to_move is None

    def returns(self) -> list[float]:
        winner = self._game and self._game.winner
        return [0.0 if winner is None else 1.0 if SEATS[seat % 2] == winner else -1.0 for seat in range(NUM_SEATS)]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self._game is None:
            return [(seat, 1 / NUM_SEATS) for seat in range(NUM_SEATS)]
        if not self._to_draw:
            raise ValueError("only a chance node has chance outcomes")
        total = self._left.total()
        return [(card, self._left[card] / total) for card in range(NUM_RANKS) if self._left[card]]

    def _legal_actions(self, player: int) -> list[int]:
        return self._game.legal_actions()

    def _apply_action(self, action: int) -> None:
        if self._game is None:
            self._game = game_dealt_by(action, self._rules)
        elif self._to_draw:
            self._draw(action)
        elif count := cards_to_deal(self._game, action):
            self._waiting, self._to_draw, self._left = action, count, Counter(undealt_cards(self._game))
        else:
            self._game.step(action)

    def _draw(self, card: int) -> None:
        if not self._left[card]:
            raise ValueError(f"no card of rank {card} is left in the deck")
        self._left[card] -= 1
        self._drawn.append(card)
        self._to_draw -= 1
        if not self._to_draw:
            self._game, self._drawn = stacked(self._game, self._drawn, sorted(self._left.elements())), []
            self._game.step(self._waiting)

    def _action_to_string(self, player: int, action: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self._game.describe(action) if player == self.current_player() else action_name(action)
        return f"{SEATS[action]} deals first" if self._game is None else f"draw the {CARDS[action]}"

    def resample_from_infostate(self, player_id: int, sampler: Any) -> "GnakGnakState":
        """A state that the player cannot tell from this one, with a history of its own to match."""
        if self.is_chance_node():
            raise ValueError("a state is resampled at a decision, and not while the cards are being drawn")
        seed = int(sampler() * 2**53)
        return state_of(self._game.resample(SEATS[player_id], seed), seed, self.get_game())

    def __str__(self) -> str:
        drawing = f"\nto draw: {self._to_draw}, after {[CARDS[card] for card in self._drawn]}" * bool(self._to_draw)
        return "no dealer yet" if self._game is None else f"{self.game}{drawing}"


def state_of(game: Game, seed: int = 0, spiel_game: Any = None) -> GnakGnakState:
    """One of our games as an OpenSpiel state. `seed` fills in the earlier gifts that its history leaves hidden."""
    state = (spiel_game or pyspiel.load_game(NAME, asdict(game.rules))).new_initial_state()
    dealer, deals, actions = deals_and_actions(game, check_seed(seed))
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
            self.tensor[:] = 0 if (game := state.game) is None else game.observe(SEATS[player])

    def string_from(self, state: GnakGnakState, player: int) -> str:
        if (game := state.game) is None:
            return SEATS[player]
        if self._perfect_recall:
            return game.information_state(SEATS[player])
        return f"{SEATS[player]}: {fields_in_words(game.observe(SEATS[player]), self._rules)}"


class PolicyBot(pyspiel.Bot):
    """Any of our policies as an OpenSpiel bot. It sees no hidden card.

    Its draws go on from game to game, as those of OpenSpiel's bots do. Its memory follows the state's own history.
    """

    def __init__(self, policy: Player, seed: int = 0) -> None:
        super().__init__()
        for member in members_of(policy):
            check_player("the bot's policy", member)
            check_can_start(member)
        if any(is_mixture(at_seat(policy, seat)) for seat in range(NUM_SEATS)):
            raise ValueError("a mixture draws by the game's seed, and OpenSpiel's games have none: pass a member")
        self._policy, self._seed, self._draws = policy, check_seed(seed), 0
        self._last_asked: dict[int, tuple[RunnerOfOne, list[int]]] = {}  # by seat, with the state's history

    def restart(self) -> None:
        """Forget the last game."""
        self._last_asked.clear()

    def restart_at(self, state: GnakGnakState) -> None:
        """Forget the last game. The state's own history is read at the next step."""
        self.restart()

    def step(self, state: GnakGnakState) -> int:
        """The policy's action for the player that is to move."""
        seat, history = state.current_player(), state.history()
        if seat < 0:
            raise ValueError("a bot is asked at a player's decision, and not at a chance node or at the end")
        runner, known = self._last_asked.pop(seat, (None, history))
        if runner is None or len(history) == len(known) or history[: len(known)] != known:
            check_plays_under(at_seat(self._policy, seat), state.game.rules)
            lineup = [self._policy if each == seat else None for each in range(NUM_SEATS)]
            runner, known = run_one(Game(0, state.game.rules), lineup), []
        if has_memory(runner.players[0]):
            for missed in _decisions_before(state, after=len(known)):
                self._ask(runner, missed)
        action = self._ask(runner, state.game)
        self._last_asked[seat] = runner, history
        return action

    def _ask(self, runner: RunnerOfOne, game: Game) -> int:
        """OpenSpiel's games have no seed, so one is made. With what the seat has seen in it, new bots differ too."""
        self._draws += 1
        source = f"{self._seed} {self._draws} {game.information_state(game.to_move)}"  # type: ignore[arg-type]
        seed = int.from_bytes(hashlib.sha256(source.encode()).digest()[:8])
        runner.batch.hold(reseeded(game, seed))
        return runner.choose_one()


def _decisions_before(state: GnakGnakState, after: int) -> Iterator[Game]:
    """The earlier decisions of the seat to move that came after the one at this place in the history."""
    seat, steps = state.current_player(), state.full_history()
    if any(step.player == seat for step in steps[after + 1 :]):
        earlier = state.get_game().new_initial_state()
        for place, step in enumerate(steps):
            if place > after and step.player == seat:
                yield earlier.game
            earlier.apply_action(step.action)


pyspiel.register_game(_GAME_TYPE, GnakGnakGame)
