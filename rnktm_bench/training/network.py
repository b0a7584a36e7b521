"""A network that is kept in a folder with its card."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from rnktm_bench._support import storage
from rnktm_bench._support.paths import ASSETS
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.profile import RECOGNITION, VideoProfile
from rnktm_bench.tracking.tracks import Tracks
from rnktm_bench.training.card import CARD_FILE, Card, model_name
from rnktm_bench.training.device import choose_device

WEIGHTS_FILE = "weights.safetensors"


class StoredModel(nn.Module):
    """Turns a clip from any camera into a descriptor that depends little on the camera."""

    name: ClassVar[str]
    profile: ClassVar[VideoProfile] = RECOGNITION
    card_type: ClassVar[type[Card]]
    card: Any

    @classmethod
    def _from_card(cls, folder: Path, card: Any) -> Self:
        """The model of this folder, but for its weights."""
        return cls(card)

    def encode_tracks(self, tracks: Tracks) -> np.ndarray:
        """Describe a clip from its tracks.

        Parameters
        ----------
        tracks : Tracks
            Of 15 steps at 24 fps, in pixels, as `profile.tracks(video)` gives them.

        Returns
        -------
        ndarray of shape (features,), float32
            The descriptor.
        """
        raise NotImplementedError

    def encode(self, video: str | Path, fps: float | None = None) -> np.ndarray:
        """Track a video and describe it.

        Parameters
        ----------
        video : str or Path
            A video file of any size and rate, or a folder of frames.
        fps : float, default=None
            The frames a second of a folder of frames. None takes 25, and says so.

        Returns
        -------
        ndarray of shape (features,), float32
            The descriptor.
        """
        return self.encode_tracks(self.profile.tracks(video, fps))

    @classmethod
    def pretrained(cls, device: str | None = None) -> Self:
        """Load the model that ships in the package, trained on CMU motion capture alone.

        Parameters
        ----------
        device : str, default=None
            A PyTorch device, such as "cpu" or "cuda:1". None takes CUDA or MPS if there is one.

        Returns
        -------
        Self
            The model, in evaluation mode.
        """
        return cls.load(ASSETS / cls.name, device)

    @classmethod
    def load(cls, folder: str | Path, device: str | None = None) -> Self:
        """Load a model that `train` or `save` wrote. Nothing is unpickled.

        Parameters
        ----------
        folder : str or Path
            The model's folder.
        device : str, default=None
            A PyTorch device, such as "cpu" or "cuda:1". None takes CUDA or MPS if there is one.

        Returns
        -------
        Self
            The model, in float32 and in evaluation mode.

        Raises
        ------
        InputError
            If the folder holds another network, or an unfinished or damaged model.
        """
        folder = Path(folder)
        if (held := model_name(folder)) != cls.name:
            raise InputError(f"{folder}: holds a model of {held}, not of {cls.name}")
        card = storage.read_document(folder / CARD_FILE, cls.card_type)
        if card.weights is None:
            raise InputError(f"{folder}: unfinished; run the same `train` command to resume it")
        if storage.file_fingerprint(folder / WEIGHTS_FILE) != card.weights:
            raise InputError(f"{folder / WEIGHTS_FILE}: damaged, or from another model")
        with torch.device("meta"):  # no initialisation, which would draw on the user's seed
            model = cls._from_card(folder, card)
        weights = storage.read_arrays(folder / WEIGHTS_FILE)
        model.load_state_dict({k: torch.tensor(w).float() for k, w in weights.items()}, assign=True)
        return model.to(choose_device(device)).eval()

    def save(self, folder: Path) -> None:
        """Write the model, with its weights in float16, for `load` to read.

        Parameters
        ----------
        folder : Path
            It is made if need be, and a model in it is replaced.
        """
        path = folder / WEIGHTS_FILE
        weights = {name: w.half().cpu().numpy() for name, w in self.state_dict().items()}
        storage.write_arrays(path, weights)
        self.card = self.card.model_copy(update={"weights": storage.file_fingerprint(path)})
        storage.write_document(folder / CARD_FILE, self.card)  # last: it marks the model finished

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return next(self.parameters()).device
