"""Where runs are kept."""

from pathlib import Path

RUNS = Path("runs")


def newest_run(holding: str) -> Path:
    """The run under `runs/` in which this file was written last."""
    files = list(RUNS.glob(f"*/{holding}"))
    if not files:
        raise ValueError(f"there is no run under {RUNS}/: train one first, or name one")
    return max(files, key=lambda path: (path.stat().st_mtime_ns, path)).parent
