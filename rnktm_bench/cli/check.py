from typing import Annotated

from typer import Argument, Exit

from rnktm_bench.cli.options import Device, Workers


def check(
    method: Annotated[str, Argument(help="module:Class, file.py:Class or an entry point's name.")],
    workers: Workers = None,
    device: Device = None,
) -> None:
    """Try your own method on a few synthetic clips, and say what it gets wrong."""
    from rnktm_bench import check_method

    findings = check_method(method, workers=workers, device=device)
    print(*findings, sep="\n")
    raise Exit(int(any(finding.fault for finding in findings)))
