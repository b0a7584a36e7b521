"""What a result file must be before it is published beside other people's."""

from collections.abc import Sequence
from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.plan import protocol_cells
from rnktm_bench.evaluation.protocols import find_protocol
from rnktm_bench.evaluation.results import Result, read_results


def checked_results(paths: Sequence[str | Path]) -> list[Result]:
    results = {file: result for path in paths for file, result in read_results(path).items()}
    firsts: dict[object, Path] = {}
    for file, result in results.items():
        try:
            _check_alone(result)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        other = firsts.setdefault((result.protocol, result.data.fingerprint), file)
        if (result.clips, result.test_only) != (results[other].clips, results[other].test_only):
            raise InputError(
                f"{file}: claims the data of {other}, but has other clips, labels or test clips"
            )
    return list(results.values())


def _check_alone(result: Result) -> None:
    protocol = find_protocol(result.protocol)
    cells = protocol_cells(protocol, result.data.views)
    sides = [[(n, c.sources, c.targets) for n, c in each.items()] for each in (cells, result.cells)]
    if sides[0] != sides[1]:
        raise InputError(f"its cells are not those of {protocol.name}")
    if (result.test_only is None) == bool(protocol.split or protocol.test_subjects):
        raise InputError(f"its test clips are not those of {protocol.name}")
    if len({clip.id for clip in result.clips}) < len(result.clips):
        raise InputError("it lists a clip twice")
