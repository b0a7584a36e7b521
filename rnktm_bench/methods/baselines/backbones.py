"""Frozen image networks from the Hugging Face hub, and what they make of a video."""

from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import cv2
import numpy as np
import torch
from pydantic import Field

from rnktm_bench._support.parallel import is_cluster_job
from rnktm_bench._support.storage import file_fingerprint
from rnktm_bench.errors import InputError, require_extra
from rnktm_bench.tracking.feature import Arrays, Feature
from rnktm_bench.tracking.flow_frames import FlowSampling
from rnktm_bench.tracking.profile import FIXED_CAMERA, VideoProfile
from rnktm_bench.training.device import choose_device, sole_use
from rnktm_bench.video.footage import Footage

_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])
_IMAGENET_DEVIATION = torch.tensor([0.229, 0.224, 0.225])
_FRAMES_AT_ONCE = 8
_DINO_PATCH = 14


class _Backbone(Feature):
    options: ClassVar[dict[str, Any]]  # for timm

    repository: str
    weights: str = ""  # fingerprint
    wanted_device: str | None = Field(default="cpu", exclude=True)

    @classmethod
    def on(cls, device: str | torch.device | None, **settings: Any) -> Self:
        """Downloads the weights, unless the hub's cache has them. None is the best device."""
        require_extra("timm", "vision", "pretrained backbones need timm")
        feature = cls(wanted_device=str(device) if device else None, **settings)
        return feature.model_copy(update={"weights": file_fingerprint(_fetch(feature.repository))})

    @property
    def device(self) -> str:
        """A cluster's worker has other GPUs than the client or none, so it picks its own."""
        if self.wanted_device is None or (is_cluster_job() and self.wanted_device != "cpu"):
            return str(choose_device())
        return self.wanted_device

    @property
    def needs_one_process(self) -> bool:
        return self.device != "cpu"

    @property
    def nbytes(self) -> int:
        return sum(weights.nbytes for weights in self.network().state_dict().values())

    def network(self) -> Any:
        return _load(type(self), self.repository, self.device)

    def _batches(self, images: np.ndarray) -> list[torch.Tensor]:
        """Pictures (count, height, width, 3) from 0 to 255, as the network takes them."""
        scaled = (torch.from_numpy(images).float() / 255 - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
        return list(scaled.permute(0, 3, 1, 2).to(self.device).split(_FRAMES_AT_ONCE))


class ResNetMaps(_Backbone):
    """`rgb` and `flow`: the third stage's output, (frames, height / 16, width / 16, 256)."""

    kind = "resnet-maps"
    options = {"features_only": True, "out_indices": (3,)}

    repository: str = "timm/resnet18.a1_in1k"
    sampling: FlowSampling = FlowSampling()

    @torch.inference_mode()
    def compute(self, footage: Footage) -> Arrays:
        sampled = self.sampling.of(footage)
        maps = {"numbers": sampled.numbers}
        for stream, images in (("rgb", sampled.frames), ("flow", flow_images(sampled.flow))):
            with sole_use(self.device):
                outputs = torch.cat([self.network()(batch)[0] for batch in self._batches(images)])
                maps[stream] = outputs.permute(0, 2, 3, 1).half().numpy(force=True)
        return maps


class DINOv2Tokens(_Backbone):
    """`tokens`: the class token and the mean patch token of evenly spread frames."""

    kind = "dinov2-tokens"
    options = {"dynamic_img_size": True}

    repository: str = "timm/vit_small_patch14_dinov2.lvd142m"
    profile: VideoProfile = FIXED_CAMERA.model_copy(update={"shorter_side": (98, 224)})
    frames: int = 8

    @torch.inference_mode()
    def compute(self, footage: Footage) -> Arrays:
        numbers = (np.arange(self.frames) + 0.5) * len(footage.times()) / self.frames
        frames = self.profile.frames_at(footage, numbers.astype(int))
        size = [_DINO_PATCH * max(1, round(n / _DINO_PATCH)) for n in frames[0].shape[1::-1]]
        images = np.array([cv2.resize(frame, size) for frame in frames])
        with sole_use(self.device):
            tokens = torch.cat([self.network().forward_features(b) for b in self._batches(images)])
            pooled = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
            return {"tokens": pooled.numpy(force=True)}


def flow_images(flow: np.ndarray) -> np.ndarray:
    """u, v and magnitude as 16 x value + 128, with values in pixels of a frame 240 across."""
    planes = np.stack([flow[:, 0], flow[:, 1], np.hypot(flow[:, 0], flow[:, 1])], -1)
    return (16 * 240 / min(flow.shape[2:]) * planes + 128).clip(0, 255)


@cache
def _fetch(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except OSError as error:
        raise InputError(f"{repository}: could not be had from huggingface.co ({error})") from None


@cache
def _load(kind: type[_Backbone], repository: str, device: str) -> Any:
    import timm

    name, source = repository.partition("/")[2], {"file": str(_fetch(repository))}
    with torch.random.fork_rng(devices=[]):
        network = timm.create_model(name, True, pretrained_cfg_overlay=source, **kind.options)
    return network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
