"""What the Datasets of video share: turning footage into the tensor that was asked for."""

from typing import Any, Literal, get_args

import numpy as np
import torch

from rnktm_bench.data.sampling import Sampler, require_sampler, sample
from rnktm_bench.errors import InputError, choose
from rnktm_bench.loaders import base
from rnktm_bench.loaders.base import Model
from rnktm_bench.video.footage import Footage

Output = Literal[
    "frames", "frames-and-boxes", "flow", "tracks", "histogram", "features", "skeleton"
]
OutputFormat = Literal["TCHW", "THWC", "CTHW"]

_FROM_TRACKS = ("tracks", "histogram", "features")


class VideoDataset(base.BaseDataset):
    """A subclass says which footage an item has, and `_read` makes the input of it."""

    def _set_output(
        self, output: Output, output_format: OutputFormat, sampler: Sampler | None, model: Model
    ) -> None:
        choose("output", output, dict.fromkeys(get_args(Output)))
        choose("output_format", output_format, dict.fromkeys(get_args(OutputFormat)))
        require_sampler(sampler)
        if sampler and output in _FROM_TRACKS:
            raise InputError(f"output {output!r} covers the whole clip and takes no sampler")
        if output in ("histogram", "features"):
            model = base.model_for_workers(model)
            if output == "histogram":
                base.with_words(model)
        self.output, self.output_format = output, output_format
        self.sampler, self.model = sampler, model
        self._time_axis = 0 if output == "skeleton" else output_format.index("T")

    def _read(
        self,
        footage: Footage,
        seed: int,
        boxes: np.ndarray | None = None,
        numbers: np.ndarray | None = None,
    ) -> tuple[Any, np.ndarray | None]:
        """The input, and the numbers of the frames that it shows. One seed gives one draw."""
        base.limit_threads_in_worker()
        if self.output in _FROM_TRACKS:
            return self._transformed(seed, self._from_tracks(footage)), None
        numbers = sample(self.sampler, footage.times(), seed) if numbers is None else numbers
        if self.output == "flow":
            return self._arranged(self._flow(footage, numbers, seed)), numbers
        frames = _frames(footage, numbers)
        if boxes is None:
            return self._arranged(self._transformed(seed, frames)), numbers
        shown = torch.from_numpy(boxes[numbers])
        if self.transform:
            from torchvision.tv_tensors import BoundingBoxes

            shown = BoundingBoxes(shown, format="XYXY", canvas_size=frames.shape[-2:])
            frames, shown = self._transformed(seed, frames, shown)
        return (self._arranged(frames), shown.as_subclass(torch.Tensor)), numbers

    def _from_tracks(self, footage: Footage) -> torch.Tensor:
        from rnktm_bench.data.cache import histogram_of, tracks_of

        if self.output == "tracks" or self.model is None:
            return base.tracks_tensor(tracks_of(footage))
        if self.output == "histogram":
            codebook = base.with_words(self.model).codebook
            return torch.from_numpy(histogram_of(codebook, footage)).float()
        return torch.from_numpy(self.model.encode_tracks(tracks_of(footage, self.model.profile)))

    def _flow(self, footage: Footage, numbers: np.ndarray, seed: int) -> torch.Tensor:
        """The frames are transformed first, so that a flip or zoom also changes the vectors."""
        from rnktm_bench.tracking.flow import flow_between

        following = np.minimum(numbers + 1, len(footage.times()) - 1)
        needed, rows = np.unique([numbers, following], return_inverse=True)
        frames = self._transformed(seed, _frames(footage, needed))
        valid = isinstance(frames, torch.Tensor) and frames.dtype == torch.uint8
        if not valid or frames.shape[:2] != (len(needed), 3):
            raise InputError("for flow the transform acts on frames, and must keep them uint8 RGB")
        pairs = rows.reshape(2, -1).T.tolist()
        return torch.from_numpy(flow_between(frames.permute(0, 2, 3, 1).numpy(), pairs))

    def _arranged(self, clip: Any) -> Any:
        if self.output_format == "TCHW":
            return clip
        return clip.permute(*map("TCHW".index, self.output_format))


def _frames(footage: Footage, numbers: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(footage.read(numbers)).permute(0, 3, 1, 2)
