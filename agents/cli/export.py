"""What `gnak export` does with its flags."""

import argparse

from agents.console.progress_bar import progress_bar
from agents.storage.outputs import check_outputs
from agents.storage.writing import replacing
from gnak_env.extras import require_extra


def run(arguments: argparse.Namespace) -> None:
    require_extra("export", "pyarrow")
    from gnak_env.records.export import write_parquet

    check_outputs({"export --out": arguments.out}, [arguments.file])
    if arguments.out.suffix.lower() != ".parquet":
        raise ValueError(f"--out takes a .parquet file, not {arguments.out}")
    with replacing(arguments.out) as file, progress_bar(0, delay=2, leave=False) as bar:
        bar.bar_format = "{n:,} rows, {elapsed}"  # their number is not known until the end
        rows = write_parquet(arguments.file, file, arguments.state, bar.update)
    print(f"wrote {rows:,} rows to {arguments.out}")
