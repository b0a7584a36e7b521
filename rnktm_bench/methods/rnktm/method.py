"""R-NKTM (Rahmani, Mian and Shah): sections 3.3, 4.5 and 4.6."""

from rnktm_bench.methods.rnktm.network import NKTM
from rnktm_bench.methods.rnktm.words import AppearanceWords, NetworkWords


class RNKTMMethod(NetworkWords):
    """The histogram joined with its three virtual views."""


class FirstView(RNKTMMethod):
    depth = 1


class TwoViews(RNKTMMethod):
    depth = 2


class WithAppearance(AppearanceWords, RNKTMMethod):
    pass


class NKTMMethod(NetworkWords):
    """The histogram joined with two hidden layers and the canonical view that they reach."""

    network_kind = NKTM
