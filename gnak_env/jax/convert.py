"""Between a `Game` and the same game in JAX."""

import jax
import numpy as np

from gnak_env.engine.state import CARDS_PER_ROUND, NUM_RANKS, NUM_SEATS, STATE, blank_states
from gnak_env.formats.position import write_position
from gnak_env.game import Game, states_of
from gnak_env.jax.cards import shuffled
from gnak_env.jax.chance import halves_of
from gnak_env.jax.state import BLANK, NOT_IN_DECK, Table, compiled
from gnak_env.rules import Rules

_PLAIN_FIELDS = [name for name in Table._fields if name in (STATE.names or ()) and name != "seed"]
_shuffled = compiled(shuffled)


def table_of(game: Game) -> Table:
    record, places, next_suit = states_of(game)[0], BLANK.places.copy(), [0] * NUM_RANKS
    for seat in range(NUM_SEATS):
        for index in range(record["dealt"], CARDS_PER_ROUND):
            card = record["deck"][seat, index]
            places[next_suit[card], card] = CARDS_PER_ROUND * seat + index
            next_suit[card] += 1
    plain = {name: np.array(record[name], getattr(BLANK, name).dtype) for name in _PLAIN_FIELDS}
    return Table(**plain, seed=np.array(halves_of(game.seed)), places=places, is_shuffled=np.True_)


def game_of(rules: Rules, table: Table) -> Game:
    """It goes through a position, so that the engine gets nothing unchecked."""
    table, record = jax.device_get(_shuffled(table)), blank_states(1, rules)[0]
    for name in _PLAIN_FIELDS:
        record[name] = getattr(table, name)
    record["seed"] = int(table.seed[0]) << 32 | int(table.seed[1])
    suits, ranks = np.nonzero(table.places != NOT_IN_DECK)
    record["deck"].flat[table.places[suits, ranks]] = ranks
    return Game.from_position(write_position(record, rules))
