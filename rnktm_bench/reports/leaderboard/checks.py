"""What a result file must be before it is published beside other people's."""

from collections.abc import Sequence
from pathlib import Path

from rnktm_bench.errors import InputError
from rnktm_bench.evaluation.cells import protocol_cells
from rnktm_bench.evaluation.protocols import find_protocol
from rnktm_bench.evaluation.result_files import read_results
from rnktm_bench.evaluation.results import Result
from rnktm_bench.loaders.layout import Entry, Layout
from rnktm_bench.loaders.registry import LAYOUTS


def checked_results(paths: str | Path | Sequence[str | Path]) -> list[Result]:
    """The results below these paths. The first file that fails a check is named."""
    results = read_results(paths)
    firsts: dict[object, Path] = {}
    for file, result in results.items():
        try:
            _check_alone(result)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        other = firsts.setdefault((result.protocol, result.data.fingerprint), file)
        if _division(result) != _division(results[other]):
            raise InputError(
                f"{file}: claims the data of {other}, but has other clips, labels or test clips"
            )
    return list(results.values())


def _division(result: Result) -> tuple[object, ...]:
    return result.clips, result.test_only, [cell.test_only for cell in result.cells.values()]


def _check_alone(result: Result) -> None:
    protocol = find_protocol(result.protocol)
    cells = protocol_cells(protocol, result.data.views)
    views = {number: name for name, number in result.data.views.items()}
    sides = [[(n, c.sources, c.targets) for n, c in each.items()] for each in (cells, result.cells)]
    if sides[0] != sides[1]:
        raise InputError(f"its cells are not those of {protocol.name}")
    if (result.test_only is None) == bool(protocol.split or protocol.test_subjects):
        raise InputError(f"its test clips are not those of {protocol.name}")
    layout = LAYOUTS.get(result.data.name, Layout())
    for clip in (result.clips[index] for index in result.left_out):
        if not layout.is_known_copy(Entry(clip.id, "", views[clip.view], clip.subject)):
            raise InputError(f"it leaves out {clip.id}, which is no known copy of another clip")
    if len({clip.id for clip in result.clips}) < len(result.clips):
        raise InputError("it lists a clip twice")
