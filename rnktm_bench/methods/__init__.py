"""Recognition methods, by name. A method's code is imported only when it is run."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rnktm_bench.methods.base import Method


@dataclass(frozen=True)
class MethodEntry:
    path: str  # of its class
    description: str

    def load(self) -> "type[Method]":
        return resolve_name(self.path)


METHODS = {
    name: MethodEntry(f"{__name__}.{path}", description)
    for name, path, description in (
        ("dt", "dt:DenseTrajectories", "Dense trajectories: a bag of track shapes"),
        ("dt-all", "dt:WithAppearance", "dt with HOG, HOF and MBH"),
        ("hankelets", "hankelets:Hankelets", "A bag of the tracks' Hankel matrices"),
        ("dvv", "dvv:DVV", "Discriminative virtual views; needs unlabelled target-view clips"),
        ("cvp", "cvp:CVP", "Continuous virtual path; needs unlabelled target-view clips"),
        ("ncte", "ncte:NCTE", "Adds 18 views of each clip's best match in mocap; needs --mocap"),
        ("aog", "aog:AOG", "A simplified multi-view AND-OR graph; needs skeletons to train"),
        ("lrcn", "lrcn:LRCN", "An LSTM on a ResNet's maps of frames and flow"),
        ("action-tubes", "action_tubes:ActionTubes", "Boxes scored on those maps and linked"),
        ("nktm", "nktm:NKTMMethod", "dt joined with NKTM's layers, which reach a canonical view"),
        ("r-nktm-h1", "r_nktm:FirstView", "dt joined with R-NKTM's first virtual view"),
        ("r-nktm-h2", "r_nktm:TwoViews", "dt joined with its first two"),
        ("r-nktm", "r_nktm:RNKTMMethod", "dt joined with all three of R-NKTM's virtual views"),
        ("r-nktm-all", "r_nktm:WithAppearance", "r-nktm with HOG, HOF and MBH"),
        ("kpca", "kcca:NoEnrichment", "kcca without enrichment: the mean of tracks' components"),
        ("kcca", "kcca:Enrichment", "Adds a copy of each clip, transferred as in stereo pairs"),
        ("kcca-shuffled", "kcca:ShuffledPairs", "A control: kcca with tracks paired at random"),
        ("motion-lift", "motion_lift:Lifted", "A network that infers 3D body motion from tracks"),
        ("motion-lift+r-nktm", "motion_lift:WithRNKTM", "Both descriptors, joined"),
        ("dinov2", "dinov2:DINOv2", "A linear classifier on frozen DINOv2 features of frames"),
        ("clip-length", "clip_length:ClipLength", "A control that knows only each clip's length"),
    )
}
DEFAULT_METHODS = ("dt", "r-nktm")
# Their descriptor of a clip owes nothing to the other clips, so `fit` can keep it.
DESCRIPTOR_METHODS = ("motion-lift", "motion-lift+r-nktm", "r-nktm", "nktm", "dt", "dinov2")
