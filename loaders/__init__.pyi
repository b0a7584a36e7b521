from .clip_dataset import ClipCSV as ClipCSV
from .clip_dataset import ClipFolder as ClipFolder
from .datasets._classes import *  # noqa: F403 - so that a new dataset needs no line here
from .samplers import Uniform as Uniform
from .samplers import Window as Window
from .stereo import StereoPairs as StereoPairs
from .stream import SyntheticStream as SyntheticStream
from .synthetic import SyntheticCorpus as SyntheticCorpus
