"""R-NKTM (sections 3.3, 4.5 and 4.6 of its paper) and NKTM as methods."""

from rnktm_bench.methods.rnktm.network import NKTM
from rnktm_bench.methods.rnktm.words import AppearanceWords, NetworkWords


class RNKTMMethod(NetworkWords):
    """The histogram joined with its three virtual views."""


class FirstView(RNKTMMethod):
    """With only the first."""

    depth = 1


class TwoViews(RNKTMMethod):
    """With only the first two."""

    depth = 2


class WithAppearance(AppearanceWords, RNKTMMethod):
    """With the bags of HOG, HOF and MBH too."""


class NKTMMethod(NetworkWords):
    """The histogram joined with two hidden layers and the canonical view that they reach."""

    network_kind = NKTM
