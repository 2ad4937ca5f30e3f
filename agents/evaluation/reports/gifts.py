"""The results of `gnak gifts`, as text and as a picture."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from agents.evaluation.reports.tables import Table, provenance
from agents.evaluation.reports.terminal import paragraphs, printable
from gnak_env import CARDS

PICTURE_FORMATS = ("png", "pdf", "svg")
_WIDE = 0.1  # bits, of an interval


def in_words(results: Mapping[str, Any]) -> str:
    given = [
        [name, f"{each['gifts']:,}", *_percentages(each["shares"].values()), _bits(each)]
        for name, each in _situations(results).items()
    ]
    kept = [[name, *_percentages(shares.values())] for name, shares in _kept(results).items()]
    by_rank = [["bits", *(f"{bits:.2f}" for bits in results["bits_by_rank"].values())]]
    gives = f"What {results['policy']} gives, in % of its gifts"
    return paragraphs(
        Table(gives, ["situation", "gifts", *CARDS, "bits (95%)"], given),
        Table("What it keeps, in % of the times that it gives each card", ["keeps", *CARDS], kept),
        Table("What the gift says about keeping each rank alone", ["", *CARDS], by_rank),
        _findings(results),
        provenance(results),
    )


def _findings(results: Mapping[str, Any]) -> list[str]:
    untold, (low, high) = results["untold"], results["interval"]
    lines = [
        f"A gift carries {_in_full(results)} about which of these the giver keeps: {', '.join(_kept(results))}.",
        f"The counts give {results['plain']:.3f}, of which {results['bias']:.3f} is the sample's bias, and gifts "
        f"drawn at random show {results['at_random']:.3f}.",
    ]
    if high - low > _WIDE:
        lines.append(f"{results['gifts']:,} gifts are too few, so the bits lean low: raise --games.")
    lines.append(f"About the whole hand, which takes far more games to measure: {_in_full(results['whole_hand'])}.")
    if "refused" in untold:
        return [*lines, f"What it loses when it is not told the gift cannot be measured: {untold['refused']}."]
    low, high = untold["interval"]
    return [
        *lines,
        f"Shown a random card of its hand as the gift, it wins {untold['win_rate']:.1%} against itself "
        f"(95% interval {low:.1%} to {high:.1%}, {results['games']:,} games).",
    ]


def _situations(results: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    return {**{each["situation"]: each for each in results["situations"]}, "all": results}


def _kept(results: Mapping[str, Any]) -> dict[str, Mapping[str, float | None]]:
    return {" or ".join(each["ranks"]): each["kept_after"] for each in results["about"]}


def _bits(found: Mapping[str, Any]) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(found["bits"], *found["interval"])


def _in_full(found: Mapping[str, Any]) -> str:
    return "{:.3f} bits (95% interval {:.3f} to {:.3f})".format(found["bits"], *found["interval"])


def _percentages(shares: Iterable[float | None]) -> list[str]:
    return ["-" if share is None else f"{100 * share:.0f}" for share in shares]


def draw(results: Mapping[str, Any], file_format: str) -> bytes:
    """The first two tables, as heat maps."""
    from matplotlib.figure import Figure

    panels = {
        "What it gives, in % of its gifts": {name: each["shares"] for name, each in _situations(results).items()},
        "What it keeps, in % of the times that it gives each card": _kept(results),
    }
    heights = [len(rows) for rows in panels.values()]
    figure = Figure(figsize=(8, 1.9 + 0.33 * sum(heights)), layout="constrained")
    figure.suptitle(f"{printable(results['policy'])}: {_in_full(results)}", parse_math=False)
    for axes, (title, rows) in zip(figure.subplots(2, height_ratios=heights), panels.items(), strict=True):
        shares = np.array([[*row.values()] for row in rows.values()], float)
        axes.imshow(shares, cmap="Purples", vmin=0, aspect="auto")
        for row, values in enumerate(rows.values()):
            for column, text in enumerate(_percentages(values.values())):
                colour = "white" if shares[row, column] > 0.6 * np.nanmax(shares) else "black"
                axes.text(column, row, text, ha="center", va="center", color=colour)
        axes.set_xticks(range(len(CARDS)), CARDS)
        axes.set_yticks(range(len(rows)), [*rows])
        axes.set_title(title, fontsize="medium")
        axes.tick_params(length=0)
    axes.set_xlabel("the card given")
    figure.savefig(picture := io.BytesIO(), format=file_format, dpi=110)
    return picture.getvalue()
