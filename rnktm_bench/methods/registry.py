"""Every built-in method and network, as data. Their code is imported only when it is run."""

from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any, Literal

Need = Literal["video", "target view", "skeletons", "keypoints", "boxes", "mocap", "pairs"]


@dataclass(frozen=True)
class NetworkEntry:
    """A network that `generate --for` makes data for and `train` trains. Paths are for `load`."""

    name: str
    network: str  # its class, a `StoredModel`
    trainer: str  # its `Trainer`
    settings: str  # the default settings of its training
    generate: str  # the function that makes its training data
    data: str  # the default settings of that data


@dataclass(frozen=True)
class Pretraining:
    """What a method has learnt before it sees any of a protocol's clips."""

    parts: str = ""  # of the method, as tables name them
    networks: tuple[NetworkEntry, ...] = ()  # the only ones that it may load
    source: str = ""  # what it was learnt from, unless its networks or pairs say

    def told(self, source: str) -> str:
        """Such as "mocap (cmu-bvh), for the network"."""
        return f"{source}, for {self.parts}" if source and self.parts else source


@dataclass(frozen=True)
class MethodEntry:
    """What every command and the site know of a method. Paths start from `methods`."""

    name: str
    path: str  # of its class, a `Method`
    description: str
    pretraining: Pretraining = field(default_factory=Pretraining)
    needs: tuple[Need, ...] = ()  # what it reads besides tracks
    settings: str = "svm:SVMSettings"  # the path of their `Record`
    fixed: dict[str, Any] = field(default_factory=dict)  # settings that make it this method
    for_fit: bool = False  # its descriptor of a clip owes nothing to other clips, so can be kept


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
_WORDS = Pretraining("the codebook alone", (_R_NKTM,))
_VIEWS = Pretraining("the network and codebook", (_R_NKTM,))
_RESNET = Pretraining("the frozen backbone", source="images (ImageNet-1k)")
_KCCA = Pretraining("kernel PCA and CCA")

# fmt: off
METHODS = {entry.name: entry for entry in (
    MethodEntry("dt", "baselines.dt:DenseTrajectories", "Dense trajectories: a bag of track shapes",
        _WORDS, for_fit=True),
    MethodEntry("dt-all", "baselines.dt:WithAppearance", "dt with HOG, HOF and MBH",
        _WORDS, ("video",), "rnktm.words:AppearanceSettings"),
    MethodEntry("idt", "baselines.idt:ImprovedTrajectories", "Improved trajectories (Fisher)",
        needs=("video",), settings="baselines.idt:IDTSettings"),
    MethodEntry("hankelets", "baselines.hankelets:Hankelets", "A bag of tracks' Hankel matrices",
        settings="baselines.hankelets:HankeletSettings"),
    MethodEntry("dvv", "baselines.dvv:DVV", "Discriminative virtual views",
        _WORDS, ("target view",), "baselines.virtual_path:PathSettings"),
    MethodEntry("cvp", "baselines.cvp:CVP", "Continuous virtual path",
        _WORDS, ("target view",), "baselines.virtual_path:PathSettings"),
    MethodEntry("ncte", "baselines.ncte:NCTE", "Adds 18 views of each clip's best match in mocap",
        _WORDS, ("mocap",), "baselines.ncte:NCTESettings"),
    MethodEntry("aog", "baselines.aog:AOG", "A simplified multi-view AND-OR graph",
        needs=("video", "skeletons"), settings="baselines.aog:AOGSettings"),
    MethodEntry("lrcn", "baselines.lrcn:LRCN", "An LSTM on a ResNet's maps of frames and flow",
        _RESNET, ("video",), "baselines.lrcn:LRCNSettings"),
    MethodEntry("action-tubes", "baselines.action_tubes:ActionTubes", "Linked boxes on such maps",
        _RESNET, ("video", "boxes"), "baselines.action_tubes:TubeSettings"),
    MethodEntry("nktm", "rnktm.method:NKTMMethod", "dt joined with NKTM's way to a canonical view",
        replace(_VIEWS, networks=(_NKTM,)), for_fit=True),
    MethodEntry("r-nktm-h1", "rnktm.method:FirstView", "dt with R-NKTM's first view", _VIEWS),
    MethodEntry("r-nktm-h2", "rnktm.method:TwoViews", "dt with R-NKTM's first two views", _VIEWS),
    MethodEntry("r-nktm", "rnktm.method:RNKTMMethod", "dt joined with R-NKTM's three virtual views",
        _VIEWS, for_fit=True),
    MethodEntry("r-nktm-all", "rnktm.method:WithAppearance", "r-nktm with HOG, HOF and MBH",
        _VIEWS, ("video",), "rnktm.words:AppearanceSettings"),
    MethodEntry("kpca", "kcca.method:Enrichment", "A control: kcca without enrichment",
        Pretraining("kernel PCA"), ("pairs",), "kcca.settings:KCCASettings", fixed={"fraction": 0}),
    MethodEntry("kcca", "kcca.method:Enrichment", "Adds each clip as if from another view",
        _KCCA, ("pairs",), "kcca.settings:KCCASettings"),
    MethodEntry("kcca-shuffled", "kcca.method:ShuffledPairs", "A control: kcca on random pairs",
        _KCCA, ("pairs",), "kcca.settings:KCCASettings"),
    MethodEntry("motion-lift", "motion_lift.method:Lifted", "Infers 3D body motion from tracks",
        Pretraining("the network", (_MOTION_LIFT,)), for_fit=True),
    MethodEntry("motion-lift+r-nktm", "motion_lift.method:WithRNKTM", "Both descriptors, joined",
        Pretraining("both networks and the codebook", (_MOTION_LIFT, _R_NKTM)),
        settings="motion_lift.method:JoinSettings", for_fit=True),
    MethodEntry("dinov2", "baselines.dinov2:DINOv2", "An SVM on frozen DINOv2 features of frames",
        replace(_RESNET, source="images (LVD-142M)"), ("video",), for_fit=True),
    MethodEntry("clip-length", "baselines.clip_length:ClipLength", "A control: the length alone",
        settings="settings:NoSettings"),
)}
# fmt: on
NETWORKS = {each.name: each for entry in METHODS.values() for each in entry.pretraining.networks}

DEFAULT_METHODS, DEFAULT_NETWORK = ("dt", "r-nktm"), "r-nktm"
DEFAULT_FOR_OWN_CLIPS = "motion-lift"  # of `fit`, and added to those of `evaluate`
FIT_METHODS = {name: entry for name, entry in METHODS.items() if entry.for_fit}
