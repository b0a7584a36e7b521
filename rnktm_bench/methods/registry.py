"""Recognition methods, by name. A method's code is imported only when it is run."""

from dataclasses import dataclass, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Method


@dataclass(frozen=True)
class MethodEntry:
    path: str  # of its class
    description: str

    def load(self) -> "type[Method]":
        return resolve_name(self.path)


METHODS = {
    name: MethodEntry(f"rnktm_bench.methods.{path}", description)
    for name, path, description in (
        ("dt", "baselines.dt:DenseTrajectories", "Dense trajectories: a bag of track shapes"),
        ("dt-all", "baselines.dt:WithAppearance", "dt with HOG, HOF and MBH"),
        ("hankelets", "baselines.hankelets:Hankelets", "A bag of the tracks' Hankel matrices"),
        (
            "dvv",
            "baselines.dvv:DVV",
            "Discriminative virtual views; needs unlabelled target-view clips",
        ),
        ("cvp", "baselines.cvp:CVP", "Continuous virtual path; needs unlabelled target-view clips"),
        (
            "ncte",
            "baselines.ncte:NCTE",
            "Adds 18 views of each clip's best match in mocap; needs --mocap",
        ),
        (
            "aog",
            "baselines.aog:AOG",
            "A simplified multi-view AND-OR graph; needs skeletons to train",
        ),
        ("lrcn", "baselines.lrcn:LRCN", "An LSTM on a ResNet's maps of frames and flow"),
        (
            "action-tubes",
            "baselines.action_tubes:ActionTubes",
            "Boxes scored on those maps and linked",
        ),
        (
            "nktm",
            "rnktm.method:NKTMMethod",
            "dt joined with NKTM's layers, which reach a canonical view",
        ),
        ("r-nktm-h1", "rnktm.method:FirstView", "dt joined with R-NKTM's first virtual view"),
        ("r-nktm-h2", "rnktm.method:TwoViews", "dt joined with its first two"),
        (
            "r-nktm",
            "rnktm.method:RNKTMMethod",
            "dt joined with all three of R-NKTM's virtual views",
        ),
        ("r-nktm-all", "rnktm.method:WithAppearance", "r-nktm with HOG, HOF and MBH"),
        (
            "kpca",
            "kcca.method:NoEnrichment",
            "kcca without enrichment: the mean of tracks' components",
        ),
        (
            "kcca",
            "kcca.method:Enrichment",
            "Adds a copy of each clip, transferred as in stereo pairs",
        ),
        (
            "kcca-shuffled",
            "kcca.method:ShuffledPairs",
            "A control: kcca with tracks paired at random",
        ),
        (
            "motion-lift",
            "motion_lift.method:Lifted",
            "A network that infers 3D body motion from tracks",
        ),
        ("motion-lift+r-nktm", "motion_lift.method:WithRNKTM", "Both descriptors, joined"),
        (
            "dinov2",
            "baselines.dinov2:DINOv2",
            "A linear classifier on frozen DINOv2 features of frames",
        ),
        (
            "clip-length",
            "baselines.clip_length:ClipLength",
            "A control that knows only each clip's length",
        ),
    )
}
DEFAULT_METHODS = ("dt", "r-nktm")
# Their descriptor of a clip owes nothing to the other clips, so `fit` can keep it.
DESCRIPTOR_METHODS = ("motion-lift", "motion-lift+r-nktm", "r-nktm", "nktm", "dt", "dinov2")


@dataclass(frozen=True)
class NetworkEntry:
    """A network that `generate --for` makes data for and `train` trains. Paths are for `load`."""

    name: str
    network: str  # its class, a `StoredModel`
    trainer: str  # its `Trainer`
    settings: str  # the default settings of its training
    generate: str  # the function that makes its training data
    data: str  # the default settings of that data


def load(path: str) -> Any:
    """What a path below this package names, such as "methods.baselines.dt:DenseTrajectories"."""
    return resolve_name(f"rnktm_bench.{path}")


_R_NKTM = NetworkEntry(
    "r-nktm",
    network="methods.rnktm.network:RNKTM",
    trainer="methods.rnktm.trainer:HistogramTrainer",
    settings="methods.rnktm.settings:R_NKTM_TRAINING",
    generate="generators.corpus.generate:generate",
    data="generators.corpus.manifest:PAPER_CORPUS",
)
_NKTM = replace(
    _R_NKTM,
    name="nktm",
    network="methods.rnktm.network:NKTM",
    settings="methods.rnktm.settings:NKTM_TRAINING",
    data="generators.corpus.manifest:CYLINDER_CORPUS",
)
_MOTION_LIFT = NetworkEntry(
    "motion-lift",
    network="methods.motion_lift.network:MotionLift",
    trainer="methods.motion_lift.trainer:LiftTrainer",
    settings="methods.motion_lift.settings:TRAINING",
    generate="methods.motion_lift.generate:generate_clips",
    data="methods.motion_lift.settings:CLIPS",
)
NETWORKS = {entry.name: entry for entry in (_R_NKTM, _NKTM, _MOTION_LIFT)}
DEFAULT_NETWORK = _R_NKTM.name
