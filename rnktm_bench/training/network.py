"""A network that is kept in a folder with its card."""

from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import nn

from rnktm_bench._support.paths import ASSETS
from rnktm_bench._support.storage import file_fingerprint, read_arrays, write_arrays, write_document
from rnktm_bench.errors import InputError
from rnktm_bench.tracking.profile import RECOGNITION, VideoProfile
from rnktm_bench.tracking.tracks import Tracks
from rnktm_bench.training.card import CARD_FILE, Card, read_card
from rnktm_bench.training.device import choose_device

WEIGHTS_FILE = "weights.safetensors"


class StoredModel(nn.Module):
    """Turns a clip from any camera into a descriptor that depends little on the camera."""

    name: ClassVar[str]
    profile: ClassVar[VideoProfile] = RECOGNITION
    card_type: ClassVar[type[Card]]
    card: Any

    @classmethod
    def blank(cls, folder: Path, card: Any) -> Self:
        """The model of this folder, but for its weights."""
        raise NotImplementedError

    def encode_tracks(self, tracks: Tracks) -> np.ndarray:
        raise NotImplementedError

    def encode(self, video: str | Path, fps: float | None = None) -> np.ndarray:
        """The descriptor of a video of any size and rate, or of a frame folder at `fps`."""
        return self.encode_tracks(self.profile.tracks(video, fps))

    @classmethod
    def pretrained(cls, device: str | None = None) -> Self:
        """The model that ships in the package, trained on CMU motion capture alone."""
        return cls.load(ASSETS / cls.name, device)

    @classmethod
    def load(cls, folder: str | Path, device: str | None = None) -> Self:
        """Onto `device`, or else onto a GPU if there is one."""
        folder = Path(folder)
        card = read_card(folder, cls.name, cls.card_type)
        if file_fingerprint(folder / WEIGHTS_FILE) != card.weights:
            raise InputError(f"{folder / WEIGHTS_FILE}: damaged, or from another model")
        with torch.device("meta"):  # no initialisation, which would draw on the user's seed
            model = cls.blank(folder, card)
        weights = read_arrays(folder / WEIGHTS_FILE)
        model.load_state_dict({k: torch.tensor(w).float() for k, w in weights.items()}, assign=True)
        return model.to(choose_device(device)).eval()

    def save(self, folder: Path) -> None:
        """Weights in float16. The card comes last, since it marks the model as finished."""
        weights = {name: w.half().cpu().numpy() for name, w in self.state_dict().items()}
        write_arrays(folder / WEIGHTS_FILE, weights)
        self.card = self.card.model_copy(
            update={"weights": file_fingerprint(folder / WEIGHTS_FILE)}
        )
        write_document(folder / CARD_FILE, self.card)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
