"""Results whose scores are known."""

from rnktm_bench.data.summary import ClipInfo, DataSummary
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.results import CellResult, Result

# The paper's row for dense trajectories in Table 1, in tenths of a percent.
DT = [939, 642, 818, 276, 876, 664, 752, 224, 700, 830]
DT += [739, 533, 755, 770, 670, 348, 421, 258, 633, 488]
CLIPS = [ClipInfo(id=str(i), label=1, view=i % 5, subject=str(i // 500)) for i in range(5000)]
PAIRS = [f"{a}|{b}" for a in range(5) for b in range(5) if a != b]


def result(method="dt", correct=DT, facts=(), **data):
    """Clip i is of subject i // 500, and in each cell the first so many are right."""
    summary = {"name": "ixmas", "variant": "made up", "origin": "real", "fingerprint": "0"} | data
    views = {str(view): view for view in range(5)}
    return Result(
        protocol=PROTOCOLS["ixmas-pairwise"],
        method=method,
        data=DataSummary(
            **{"classes": ["a", "b"], "subjects": list("0123456789"), "views": views} | summary
        ),
        versions={},
        clips=CLIPS,
        cells={
            pair: CellResult(
                sources=[pair[0]], targets=[pair[2]], predictions=[1] * n + [0] * (1000 - n)
            )
            for pair, n in zip(PAIRS, correct, strict=True)
        },
        **{"seed": 0} | dict(facts),
    )
