"""Synchronised pairs of clips for methods that learn from them. None shows a tested performance."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.data.cache import CachedVideo
from rnktm_bench.data.clip import Clip, Pair
from rnktm_bench.evaluation.plan import Fit, Plan
from rnktm_bench.evaluation.protocol_data import ProtocolData
from rnktm_bench.generators.labelled_video.stereo_set import render_stereo_set
from rnktm_bench.generators.mocap.sources import MotionSource
from rnktm_bench.loaders.rendered import find_renderings
from rnktm_bench.loaders.stereo import StereoPairs
from rnktm_bench.video.files import open_footage

TRAINING = "training"

Stereo = str | Path | StereoPairs | None


@dataclass(frozen=True)
class PairSupply:
    """Where a run's pairs come from."""

    kind: str  # how tables mark a method that used it
    name: str
    contents: str = ""  # a fingerprint
    outside: Sequence[Pair] = ()  # or else each fit has its own, from the dataset
    objection: str = ""  # why it must not be used

    def of(self, plan: Plan, fit: Fit, clip: Callable[[int], Clip]) -> Sequence[Pair]:
        """The pairs of one fit. `clip` gives the dataset's clip with an index."""
        return self.outside or [(clip(a), clip(b)) for a, b in _filmed_together(plan, fit)]


def open_stereo(stereo: Stereo) -> str | StereoPairs | None:
    """Early, so that a wrong path stops a run before it begins."""
    return StereoPairs(stereo) if isinstance(stereo, str | Path) and stereo != TRAINING else stereo


def supply_pairs(
    stereo: str | StereoPairs | None, plan: Plan, mocap: MotionSource | None, workers: int
) -> PairSupply:
    """From the training subjects, from these videos, or else rendered."""
    if isinstance(stereo, str):
        enough = all(_filmed_together(plan, fit) for fit in plan.fits_by_target)
        objection = (
            "it needs performances that are not tested, filmed from a source and a target view at "
            "once, and there are none; try a protocol with unseen subjects"
        )
        return PairSupply("target-camera pairs", TRAINING, objection="" if enough else objection)
    if stereo is None:
        folder, origin = render_stereo_set(mocap, plan.data.motions, workers)
        return _from_videos(StereoPairs(folder), f"rendered {origin}", plan.data)
    return _from_videos(stereo, "stereo videos", plan.data)


def _from_videos(stereo: StereoPairs, name: str, data: ProtocolData) -> PairSupply:
    footage = [stereo.footage(index) for index in range(len(stereo))]
    paths = sorted({view.path for pair in footage for view in pair})
    kind = "rendered pairs" if stereo.is_rendered else "stereo pairs"
    return PairSupply(
        "target-camera pairs" if stereo.dataset == data.summary.name else kind,
        name,
        fingerprint([view.fingerprint() for pair in footage for view in pair]),
        [(Clip(CachedVideo(left)), Clip(CachedVideo(right))) for left, right in footage],
        _leak(paths, data),
    )


def _leak(paths: Collection[Path], data: ProtocolData) -> str:
    for path in paths:
        if data.holds(open_footage(path)):
            return (
                f"its stereo video {path.name} is part of the dataset; "
                f"`--stereo {TRAINING}` takes from there only pairs that are not tested"
            )
    renderings = find_renderings({path.parent for path in paths})
    if tested := {take.id for one in renderings for take in one.takes} & set(data.motions):
        return f"its stereo videos show takes that are tested, such as {min(tested)}"
    return ""


def _filmed_together(plan: Plan, fit: Fit) -> list[tuple[int, int]]:
    performances, infos = plan.data.performances, plan.data.infos
    barred = {"", *(performances[index] for index in fit.test)}
    in_target_view = defaultdict(list)
    for index in fit.target:
        in_target_view[performances[index]].append(index)
    return [
        (first, second)
        for first in fit.train
        if performances[first] not in barred
        for second in in_target_view[performances[first]]
        if infos[first].view != infos[second].view
    ]
