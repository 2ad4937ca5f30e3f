"""What `gnak replay` does with its flags."""

import argparse
import re
import sys

from agents.loading.names import load_policy
from agents.storage.outputs import check_outputs
from agents.storage.writing import is_stream
from agents.web.options import default_policy, require_serving
from agents.web.record_file import RecordFile
from gnak_env import SEATS, Record
from gnak_env.checks import check_integer, check_name, shown
from gnak_env.play.players import check_plays_under
from gnak_env.render.raster import MAX_SIZE, MIN_SIZE
from gnak_env.render.svg import DISPLAY_SIZE


def run(arguments: argparse.Namespace) -> None:
    file = RecordFile(arguments.file, arguments.game)
    record = file.record(arguments.game)
    seat = None if arguments.seat is None else check_name("seat", arguments.seat, SEATS)
    if arguments.gif and arguments.move:
        raise ValueError("--move is for the page: a GIF takes --moves FIRST:LAST")
    if arguments.gif:
        _export(record, seat, arguments)
    elif arguments.moves is not None or arguments.size is not None:
        raise ValueError("--moves and --size go with --gif")
    else:
        _show(file, record, seat, arguments)


def _show(file: RecordFile, record: Record, seat: str | None, arguments: argparse.Namespace) -> None:
    require_serving()
    from agents.web.app import replay_app
    from agents.web.review import Review
    from agents.web.server import serve

    raters = [load_policy(name) for name in arguments.policy or [default_policy(record.rules)]]
    for rater in raters:
        check_plays_under(rater, record.rules)
    review = Review(file, raters, seat, check_integer("--move", arguments.move, 0, len(record.actions)))
    serve(replay_app(review), arguments.port, not arguments.no_browser)


def _export(record: Record, seat: str | None, arguments: argparse.Namespace) -> None:
    from agents.web.animation import write_gif

    check_outputs({"--gif": arguments.gif}, [arguments.file])
    span = re.fullmatch(r"\s*([0-9]{0,9})\s*:\s*([0-9]{0,9})\s*", arguments.moves or ":")
    if not span:
        raise ValueError(f"--moves takes FIRST:LAST, such as 100:160, not {shown(arguments.moves)}")
    count = len(record.actions)
    first = check_integer("the first of --moves", int(span[1] or 0), 0, count)
    last = check_integer("the last of --moves", int(span[2] or count), first, count)
    size = DISPLAY_SIZE if arguments.size is None else check_integer("--size", arguments.size, MIN_SIZE, MAX_SIZE)
    write_gif(arguments.gif, record, seat, first, last, size)
    print(arguments.gif, file=sys.stderr if is_stream(arguments.gif) else sys.stdout)
