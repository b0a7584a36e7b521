"""What NKTM and R-NKTM share: layers over a histogram of words."""

from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn

from rnktm_bench._support.storage import fingerprint
from rnktm_bench.errors import InputError
from rnktm_bench.methods.rnktm.settings import ModelCard
from rnktm_bench.tracking.codebook import Codebook, root_normalised
from rnktm_bench.tracking.tracks import TRACK_STEPS, Tracks, require_tracks
from rnktm_bench.training.device import sole_use
from rnktm_bench.training.network import StoredModel

if TYPE_CHECKING:
    from rnktm_bench.generators.corpus.reader import Corpus

_TRACKS_AT_ONCE = 16_384


def nearest_by_product(shapes: torch.Tensor, words: torch.Tensor) -> torch.Tensor:
    """For a GPU, which measures every distance sooner than a CPU can choose which to skip."""
    squares = words.square().sum(1)
    parts = shapes.to(words.device).split(_TRACKS_AT_ONCE)
    return torch.cat([torch.addmm(squares, part, words.T, alpha=-2).argmin(1) for part in parts])


def count_words(tracks: Tracks, codebook: Codebook, device: torch.device) -> np.ndarray:
    """How many tracks fall on each word, found on `device`."""
    if device.type == "cpu":
        return codebook.histogram(tracks)
    require_tracks(tracks.points, steps=TRACK_STEPS)
    shapes = torch.from_numpy(tracks.shapes())
    with sole_use(device):
        words = torch.tensor(codebook.words, dtype=torch.float32, device=device)
        nearest = nearest_by_product(shapes, words).cpu().numpy()
    return np.bincount(nearest, minlength=len(codebook))


class TransferNetwork(StoredModel):
    """Fully connected layers over a histogram of words, whose outputs are its virtual views."""

    card_type = ModelCard
    card: ModelCard

    def __init__(self, codebook: Codebook, card: ModelCard) -> None:
        super().__init__()
        self.codebook, self.card = codebook, card
        sizes = pairwise((len(codebook), *self.widths()))
        self.layers = nn.ModuleList(nn.Linear(inputs, outputs) for inputs, outputs in sizes)

    def widths(self) -> tuple[int, ...]:
        """Give the number of units in each layer after the input.

        Returns
        -------
        tuple of int
        """
        raise NotImplementedError

    def virtual_views(self, histograms: torch.Tensor) -> list[torch.Tensor]:
        """Compute the output of each layer after the input.

        Parameters
        ----------
        histograms : Tensor of shape (..., words)
            Square roots of the counts, scaled to length 1, on the model's device.

        Returns
        -------
        list of Tensor of shape (..., width)
            One for each of `widths()`.
        """
        raise NotImplementedError

    @classmethod
    def _from_card(cls, folder: Path, card: ModelCard) -> Self:
        return cls(Codebook.load(folder, card.corpus.codebook), card)

    def save(self, folder: Path) -> None:
        self.codebook.save(folder)
        super().save(folder)

    def fingerprint(self) -> str:
        """Identify the weights and the codebook, as result files do.

        Returns
        -------
        str
            16 hexadecimal digits.
        """
        return fingerprint(self.card.weights, self.card.corpus.codebook)

    def require_words_of(self, corpus: "Corpus") -> None:  # noqa: UP037 - for `inspect.signature`
        """Refuse histograms that were counted with another codebook.

        Parameters
        ----------
        corpus : Corpus
            The corpus whose histograms are to be encoded.

        Raises
        ------
        InputError
            If its codebook is not the model's.
        """
        if corpus.codebook.fingerprint() != self.codebook.fingerprint():
            raise InputError(
                f"{corpus.folder}: has other words than the model; use a model trained on it, or "
                "generate it with --codebook"
            )

    def forward(self, histograms: torch.Tensor) -> torch.Tensor:
        """Join the input and its virtual views, each scaled to length 1 (section 3.3).

        Parameters
        ----------
        histograms : Tensor of shape (..., words)
            Square roots of the counts, scaled to length 1, on the model's device.

        Returns
        -------
        Tensor of shape (..., words + sum(widths()))
        """
        blocks = [histograms, *self.virtual_views(histograms)]
        return torch.cat([nn.functional.normalize(block, dim=-1) for block in blocks], dim=-1)

    @torch.no_grad()
    def encode_histograms(self, counts: ArrayLike) -> np.ndarray:
        """Describe clips from their histograms.

        Parameters
        ----------
        counts : array-like of shape (..., words)
            How many tracks fall on each word of this model's own codebook.

        Returns
        -------
        ndarray of shape (..., words + sum(widths())), float32
            The descriptors.
        """
        inputs = torch.from_numpy(root_normalised(counts))
        with sole_use(self.device):
            return self(inputs.to(self.device)).cpu().numpy()

    def encode_tracks(self, tracks: Tracks) -> np.ndarray:
        return self.encode_histograms(count_words(tracks, self.codebook, self.device))


HIDDEN_UNITS = (2000, 1000, 500)


class RNKTM(TransferNetwork):
    """The Robust Non-linear Knowledge Transfer Model of Rahmani, Mian and Shah.

    Three layers of 2,000, 1,000 and 500 ReLU units have learnt to name the mocap sequence that a
    histogram came from, whatever the camera. A clip's descriptor joins its histogram and those
    layers, each scaled to length 1: 5,500 values with 2,000 words.

    Get one from `pretrained`, `load` or `rnktm_bench.train`. It is a `torch.nn.Module`.

    Parameters
    ----------
    codebook : Codebook
        The words, which are shapes of tracks.
    card : ModelCard
        How the model was trained: `training` (the settings), `corpus`, `sequences`,
        `held_out_views` and each of the `epochs`.

    Attributes
    ----------
    codebook, card
        As above.
    layers : torch.nn.ModuleList
        The three linear layers.
    profile : VideoProfile
        How `encode` prepares and tracks a video.

    Examples
    --------
    >>> from rnktm_bench import RNKTM
    >>> model = RNKTM.pretrained()
    >>> model.encode("clip.avi").shape
    (5500,)
    """

    name = "r-nktm"

    def widths(self) -> tuple[int, ...]:
        return HIDDEN_UNITS

    def virtual_views(self, histograms: torch.Tensor) -> list[torch.Tensor]:
        views = [histograms * self.card.training.input_scale]
        for layer in self.layers:
            views.append(layer(views[-1]).relu_())
        return views[1:]


class NKTM(TransferNetwork):
    """The Non-linear Knowledge Transfer Model, R-NKTM's forerunner.

    Two layers of 1,000 sigmoid units and a linear one have learnt to turn the histogram of any
    view into that of the canonical view. A clip's descriptor joins its histogram and those layers,
    each scaled to length 1: 6,000 values with 2,000 words.

    Get one from `pretrained`, `load` or `rnktm_bench.train`. It is a `torch.nn.Module`.

    Parameters
    ----------
    codebook : Codebook
        The words, which are shapes of tracks.
    card : ModelCard
        How the model was trained: `training` (the settings), `corpus`, `sequences`,
        `held_out_views` and each of the `epochs`.

    Attributes
    ----------
    codebook, card
        As above.
    layers : torch.nn.ModuleList
        The three linear layers.
    profile : VideoProfile
        How `encode` prepares and tracks a video.

    Examples
    --------
    >>> from rnktm_bench import NKTM
    >>> model = NKTM.pretrained()
    >>> model.encode("clip.avi").shape
    (6000,)
    """

    name = "nktm"

    def widths(self) -> tuple[int, ...]:
        return 1000, 1000, len(self.codebook)

    def virtual_views(self, histograms: torch.Tensor) -> list[torch.Tensor]:
        first = torch.sigmoid(self.layers[0](histograms * self.card.training.input_scale))
        second = torch.sigmoid(self.layers[1](first))
        return [first, second, self.layers[2](second)]
