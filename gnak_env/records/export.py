"""A record file as a Parquet table, with a row for each decision. docs/records.md gives the columns."""

import json
import os
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gnak_env.engine.layout import observation_size
from gnak_env.engine.state import NUM_SEATS, Array
from gnak_env.records.examples import Replayed, replay_file
from gnak_env.rules import ENV_VERSION, SEATS, as_stored

TABLE_VERSION = 1


def write_parquet(
    records: str | os.PathLike[str], file: IO[bytes], with_state: bool, on_rows: Callable[[int], object]
) -> int:
    """Write a batch at a time, and tell `on_rows` the size of each. Returns the number of rows."""
    tables, rows = _tables(records, with_state), 0
    if (first := next(tables, None)) is None:
        raise ValueError(f"{records} holds no decisions")
    # Dictionaries and statistics for the long lists would only cost time.
    options = {"compression": "zstd", "use_dictionary": ["player", "rules"], "write_statistics": ["game"]}
    with pq.ParquetWriter(file, first.schema, **options) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            on_rows(len(table))
            rows += len(table)
    return rows


def _tables(records: str | os.PathLike[str], with_state: bool) -> Iterator[pa.Table]:
    first_game = 1
    for games in replay_file(records, full_states=with_state):
        if games.lengths.any():
            yield _table(games, first_game, with_state)
        first_game += len(games.lengths)


def _table(games: Replayed, first_game: int, with_state: bool) -> pa.Table:
    headings, lengths, (views, masks, actions, seats, outcomes) = games
    rows, rules = np.arange(len(actions)), headings[0].rules
    game = np.arange(len(lengths)).repeat(lengths)
    seat_of_game = game * NUM_SEATS + seats
    last_rows = np.zeros(len(lengths) * NUM_SEATS, np.int64)
    np.maximum.at(last_rows, seat_of_game, rows)
    is_last = last_rows[seat_of_game] == rows
    players = pa.array([heading.players.get(seat) for heading in headings for seat in SEATS], pa.string())
    columns = {
        "game": first_game + game,
        "step": rows - (lengths.cumsum() - lengths)[game],
        "seat": seats,
        "player": players.take(seat_of_game),
        "observation": _lists(views[:, : observation_size(rules)]),
        "mask": _lists(masks),
        "action": actions,
        "reward": np.where(is_last, outcomes, 0),
        "result": outcomes,
        "terminated": is_last & (outcomes != 0),
        "truncated": is_last & (outcomes == 0),
        "rules": pa.repeat(json.dumps(as_stored(rules)), len(rows)),
    }
    versions = {"gnak_table_version": str(TABLE_VERSION), "environment_version": str(ENV_VERSION)}
    return pa.table(columns | ({"state": _lists(views)} if with_state else {}), metadata=versions)


def _lists(rows: Array) -> pa.ListArray:
    """Not of a fixed size, since the rules may change within a file."""
    kind = pa.list_(pa.field("element", pa.from_numpy_dtype(rows.dtype), nullable=False))  # a third faster to write
    return pa.ListArray.from_arrays(np.arange(0, rows.size + 1, rows.shape[1], dtype=np.int32), rows.ravel(), kind)
