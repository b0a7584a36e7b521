from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rnktm_bench.cli.options import Data, Model, Pattern, Workers


def export(
    source: Annotated[
        str, Argument(help="A corpus, a name from `list datasets`, or your folder or CSV file.")
    ],
    out: Annotated[Path, Option(help="A new folder.")],
    data: Data = None,
    protocol: Annotated[
        str | None, Option(help="Split a dataset by this named split, or by views as in '0,1|2'.")
    ] = None,
    pattern: Pattern = None,
    model: Model = None,
    workers: Workers = None,
) -> None:
    """Write a corpus, or a dataset's features, as Parquet that Hugging Face datasets opens."""
    from rnktm_bench.reports.export import export

    export(source, out, data=data, protocol=protocol, pattern=pattern, model=model, workers=workers)
    print(f"Wrote {out}; open it with datasets.load_dataset({str(out)!r})")
