from typing import Annotated

from typer import Argument, Exit

from rnktm_bench.cli.options import Device, Set, Workers


def check(
    method: Annotated[str, Argument(help="module:Class, file.py:Class or an entry point's name.")],
    assignments: Set = None,
    workers: Workers = None,
    device: Device = None,
) -> None:
    """Try your own method on a few synthetic clips, and say what it gets wrong."""
    from rnktm_bench import check_method
    from rnktm_bench.methods.settings import parse_settings

    settings = parse_settings(assignments)
    findings = check_method(method, settings=settings, workers=workers, device=device)
    print(*findings, sep="\n")
    raise Exit(int(any(finding.fault for finding in findings)))
