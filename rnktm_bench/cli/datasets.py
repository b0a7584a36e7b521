from typing import Annotated

from typer import Argument, Exit, Option

from rnktm_bench.cli.options import Data, Pattern, Workers

Variant = Annotated[str | None, Option(help="One packaging, such as frames, videos or skeletons.")]


def download(
    name: Annotated[str, Argument(help="A name from `list datasets`, or cmu.")],
    data: Data = None,
    variant: Variant = None,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="A folder that holds the same files.")
    ] = None,
) -> None:
    """Download and unpack a dataset, or say where to apply for it. Run it again to resume."""
    from rnktm_bench.loaders.download import download

    print(f"{name} is in {download(name, data, variant=variant, mirror=mirror)}")


def verify(
    name: Annotated[str, Argument(help="A name from `list datasets`, or your folder or CSV file.")],
    data: Data = None,
    variant: Variant = None,
    pattern: Pattern = None,
    workers: Workers = None,
) -> None:
    """Decode every clip, and list those that are missing, extra or corrupt."""
    from rnktm_bench.loaders.verify import verify

    verification = verify(name, data, variant=variant, pattern=pattern, workers=workers)
    print(verification)
    raise Exit(0 if verification.ok else 1)
