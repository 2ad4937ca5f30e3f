"""The flags of each command. A function's docstring is the command's help."""

import argparse
from pathlib import Path

# What the help says of the library, which is too slow to import for it. tests/test_help.py holds each equal.
ANCHOR = "greedy"
BUILT_IN = ("random", "greedy", "heuristic", "champion", "champion-2", "champion-3", "search", "search-2")
DECISIONS = 2000
DEFAULT_GAMES = 2000
DEFAULT_JUDGE = "champion-3"
DEFAULT_MINUTES = 8.0
DEFAULT_OPPONENT = "heuristic"
DEFAULT_POLICY = "champion-3"
DEFAULT_WORST = 3
DISPLAY_SIZE = 640
STANDARD_GAMES = 4000
STANDARD_STEPS = 4_000_000
STRONG_CARDS = "A K,J,7,-4"
SUITES = ("v1",)


def train(parser: argparse.ArgumentParser) -> None:
    """Train a team."""
    parser.add_argument("--team", help="prune, blanc, rose or gris (default: prune)")
    parser.add_argument("--algo", help="td (default), mappo or ppo")
    parser.add_argument("--seed", type=int, help="default: 0")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", type=int, help="decisions to learn from; the same seed then gives the same weights")
    budget.add_argument("--minutes", type=float, help=f"time to train (default: {DEFAULT_MINUTES:g})")
    parser.add_argument("--out", type=Path, help="the run's folder (default: a new one under runs/)")
    parser.add_argument(
        "--resume",
        nargs="?",
        const=True,
        default=False,
        metavar="auto",
        help="go on with the run in --out, or with the newest. With auto, start it if it is not there yet",
    )
    parser.add_argument("--snapshots", type=int, metavar="N", help="keep the policy about every N decisions")
    parser.add_argument("--curve-steps", type=int, metavar="N", help="decisions between the points of the curve")
    parser.add_argument("--curve-games", type=int, metavar="N", help="games for each point of the curve")
    parser.add_argument(
        "--opponent", metavar="POLICY", action="append", help="train against this policy, or A+B (default: self-play)"
    )
    parser.add_argument(
        "--partner",
        metavar="POLICY",
        action="append",
        help="train one seat, beside this policy. If either flag is repeated, each game draws one",
    )
    parser.add_argument("--init", metavar="POLICY", help="start from these weights: a champion or a run folder")
    parser.add_argument("--network", metavar="FILE.py:NAME", help="train your own torch.nn.Module by td or mappo")
    parser.add_argument("--architecture", help="of the built-in network: gated (default), or dense for a GPU")
    parser.add_argument(
        "--device", help="where a torch network plays and any network learns: cpu (default), cuda or mps"
    )
    parser.add_argument("--threads", type=int, help="threads that play games (default: one for each core)")
    _add_rules_option(parser)
    _add_starts_option(parser)
    _add_ray_option(parser)
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="settings from a file; flags override it")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="any other setting")


def evaluate(parser: argparse.ArgumentParser) -> None:
    """Compare policies on duplicate deals."""
    parser.add_argument(
        "policies",
        nargs="*",
        metavar="POLICY",
        help=f"{', '.join(BUILT_IN)}, a run folder, file.py:name[@ARG], package.module:name, search@RUN, "
        "sampled@RUN, or A+B for a team of two. "
        "Two play a match, and more a tournament. One, or with none the newest run, plays the baselines",
    )
    _add_match_options(parser, games=None, seed=None)
    _add_evaluation_options(parser)
    _add_starts_option(parser)
    parser.add_argument("--sequential", action="store_true", help="stop as soon as one of two is shown stronger")
    parser.add_argument("--suite", metavar="NAME", help=f"score one policy on a standard suite: {', '.join(SUITES)}")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the JSON (default for a suite: a new file)")
    parser.add_argument("--cross-play", action="store_true", help="team each policy with each, against one opponent")
    parser.add_argument("--against", metavar="POLICY", help=f"the opponent in --cross-play (default: {ANCHOR})")
    parser.add_argument(
        "--distinct-deals", action="store_true", help="play no deal twice, as suits a record to learn from"
    )
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a line for each game")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each game, for `gnak replay`; .gz packs it")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write an HTML page, and the results as JSON")


def compare(parser: argparse.ArgumentParser) -> None:
    """Compare methods over their training seeds, against the same opponents on the same deals."""
    parser.add_argument(
        "groups",
        nargs="+",
        metavar="NAME=POLICY[,POLICY...]",
        help="a pattern such as runs/td-* is expanded, and one such as runs/td-*/{steps}.pt gives a learning curve",
    )
    parser.add_argument(
        "--against", action="append", metavar="POLICY", help=f"can be repeated (default: {DEFAULT_OPPONENT})"
    )
    parser.add_argument(
        "--partner", action="append", metavar="POLICY", help="play one seat, beside this policy. It can be repeated"
    )
    parser.add_argument("--suite", metavar="NAME", help=f"score the groups on a standard suite: {', '.join(SUITES)}")
    _add_match_options(parser, games=None, seed=None)
    _add_evaluation_options(parser)
    _add_starts_option(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the JSON")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write a page, JSON, CSV, LaTeX and learning curves")


def exam(parser: argparse.ArgumentParser) -> None:
    """Score policies on frozen decisions, by the chance of winning that their moves give up."""
    parser.add_argument("policies", nargs="+", metavar="POLICY", help="any policy or team that evaluate takes")
    for flag, default, meaning in (
        ("--decisions", DECISIONS, "answer only the first so many"),
        ("--worst", DEFAULT_WORST, "answers to list for each policy"),
        ("--concurrency", 1, "calls of an act(game) agent that are under way at once"),
        ("--seed", 0, "decides the random choices of a policy"),
    ):
        parser.add_argument(flag, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    _add_device_option(parser)


def analyse(parser: argparse.ArgumentParser) -> None:
    """Find the mistakes in recorded games, by the chance of winning that each decision gave up."""
    parser.add_argument("file", type=Path, metavar="FILE", help="from `gnak evaluate --record` or `gnak play`")
    parser.add_argument(
        "--policy", default=DEFAULT_JUDGE, help="the judge: a TD run or a search (default: %(default)s)"
    )
    parser.add_argument(
        "--worst", type=int, default=3, metavar="N", help="moves for each player (default: %(default)s)"
    )
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")


def gifts(parser: argparse.ArgumentParser) -> None:
    """Show what a policy gives, what its gifts say about its hand, and what it loses when it is not told them."""
    parser.add_argument("policy", metavar="POLICY", help="any policy or team that evaluate takes")
    parser.add_argument(
        "--about",
        default=STRONG_CARDS,
        metavar="RANKS,...",
        help="the bits are about whether the giver keeps a card of each of these sets (default: '%(default)s')",
    )
    parser.add_argument("--picture", type=Path, metavar="FILE", help="draw the tables, as a .png, .pdf or .svg")
    _add_match_options(parser)


def exploit(parser: argparse.ArgumentParser) -> None:
    """Attack a frozen policy by training and by search. The best attack gives a lower bound on its exploitability."""
    parser.add_argument("policy", metavar="POLICY", help="any policy that evaluate takes")
    parser.add_argument("--steps", type=int, default=STANDARD_STEPS, help="of training (default: %(default)s)")
    parser.add_argument(
        "--games", type=int, default=STANDARD_GAMES, help="of a match; fewer for search (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of training and of the matches, which share no deal")
    parser.add_argument("--out", type=Path, help="the new team's folder (default: a new one under runs/)")
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    _add_evaluation_options(parser)
    _add_rules_option(parser)
    _add_device_option(parser)
    _add_ray_option(parser)


def play(parser: argparse.ArgumentParser) -> None:
    """Play in the browser, with and against policies."""
    parser.add_argument("--seat", help="yours: prune (default), blanc, rose or gris")
    for flag, role in (
        ("--partner", "your partner"),
        ("--against", "both opponents, or A+B"),
        ("--hints", "gives hints"),
    ):
        parser.add_argument(flag, metavar="POLICY", help=f"{role} (default: {DEFAULT_POLICY})")
    parser.add_argument("--seed", type=int, help="decides the first game's deals (default: a secret one)")
    _add_rules_option(parser)
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--position", type=Path, metavar="FILE", help="start from this position")
    start.add_argument("--resume", type=Path, metavar="FILE", help="go on with a saved game")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="where games are kept (default: here)")
    _add_server_options(parser, port=8765)


def replay(parser: argparse.ArgumentParser) -> None:
    """Watch a recorded game in the browser, or make a GIF of it."""
    parser.add_argument("file", type=Path, metavar="FILE", help="from `gnak evaluate --record` or `gnak play`")
    parser.add_argument("--game", type=int, default=1, metavar="N", help="which game of the file (default: 1)")
    parser.add_argument("--move", type=int, default=0, metavar="N", help="open the page just after this move")
    parser.add_argument("--seat", help="show only what this seat sees (default: every card)")
    parser.add_argument(
        "--policy", action="append", help=f"rates the legal moves; can be repeated (default: {DEFAULT_POLICY})"
    )
    _add_server_options(parser, port=8766)
    parser.add_argument("--gif", type=Path, metavar="FILE", help="write an animation, and open no page")
    parser.add_argument("--moves", metavar="FIRST:LAST", help="of the GIF, such as 100:160 or 300: (default: all)")
    parser.add_argument("--size", type=int, metavar="PIXELS", help=f"of the GIF (default: {DISPLAY_SIZE})")


def export(parser: argparse.ArgumentParser) -> None:
    """Write recorded games as a Parquet data set, with a row for each decision."""
    parser.add_argument("file", type=Path, metavar="FILE", help="from `gnak evaluate --record` or `gnak play`")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .parquet file")
    parser.add_argument("--state", action="store_true", help="add the full state, with the hidden cards, for a critic")


def _add_rules_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rules", help="the board, such as track_length=64,gate_offset=2; or JSON; or a JSON or TOML file"
    )


def _add_starts_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--starts", metavar="FILE", help="begin each game from a position in this record file or JSON list"
    )


def _add_ray_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ray", metavar="ADDRESS", help="play the games on Ray: local, or a cluster's HOST:PORT")


def _add_device_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="cpu", help="where torch networks play: cpu (default), cuda or mps")


def _add_evaluation_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--resume", action="store_true", help="go on from the outputs, or start if there are none")
    parser.add_argument(
        "--concurrency", type=int, default=1, metavar="N", help="calls of act(game) under way at once (default: 1)"
    )


def _add_match_options(
    parser: argparse.ArgumentParser, games: int | None = DEFAULT_GAMES, seed: int | None = 0
) -> None:
    parser.add_argument("--games", type=int, default=games, help=f"for each pairing (default: {DEFAULT_GAMES})")
    parser.add_argument("--seed", type=int, default=seed, help="decides the deals (default: 0)")
    _add_rules_option(parser)
    parser.add_argument("--json", action="store_true", help="print the results as one JSON object")
    parser.add_argument("--batch-size", type=int, help="games played at once by a thread; the result is the same")
    parser.add_argument("--threads", type=int, help="the result is the same (default: all cores)")
    _add_device_option(parser)
    _add_ray_option(parser)


def _add_server_options(parser: argparse.ArgumentParser, port: int) -> None:
    parser.add_argument(
        "--port", type=int, default=port, help="on 127.0.0.1; 0 takes a free one (default: %(default)s)"
    )
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


COMMANDS = train, evaluate, compare, exam, analyse, gifts, exploit, play, replay, export
