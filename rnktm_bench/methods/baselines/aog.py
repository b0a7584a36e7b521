"""A simplified MST-AOG (Wang, Nie, Xia, Wu and Zhu): trained with skeletons, tested on video.

An action is an AND of poses, a pose an OR over views, and a view an AND of parts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pydantic import Field
from sklearn.preprocessing import normalize
from torch.nn import functional

from rnktm_bench._support.compiled import kernel
from rnktm_bench._support.storage import seeded
from rnktm_bench.data.clip import Clip
from rnktm_bench.data.poses import Poses
from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.methods.base import Training
from rnktm_bench.methods.baselines.cells import ORIENTATIONS, CellHistograms
from rnktm_bench.methods.baselines.pose_mining import body_axes, centre, limb_states, mine_poses
from rnktm_bench.methods.per_clip import each
from rnktm_bench.methods.svm import DescriptorSVM, SVMSettings

_CELLS = CellHistograms()
_TEMPLATE_CELLS, _REACH_CELLS = 4, 2
_PARTS = (
    ("hip",),  # the root
    ("head", "shoulder"),
    *((f"{side}_elbow", f"{side}_wrist") for side in ("left", "right")),
    *((f"{side}_knee", f"{side}_ankle") for side in ("left", "right")),
)
_RIDGE, _BACKGROUND_WINDOWS = 0.1, 50_000
_GRID = 4  # the pyramid's finest level, along x, y and time


@dataclass(frozen=True)
class _Example:
    """The sampled frames of one training clip that have a skeleton."""

    clip: Clip
    label: int
    rows: np.ndarray
    limbs: list[np.ndarray]
    sight: np.ndarray  # (frames, 3): the camera's direction of view, in the body's axes
    offsets: np.ndarray  # (frames, parts, 3): from the root, in metres and those axes
    places: np.ndarray  # (frames, parts, 2): as shares of the frame
    scale: float  # cells of the feature for each metre


class AOGSettings(SVMSettings):
    """Of the parts' templates."""

    cell_metres: float = Field(default=0.12, ge=0.02, le=1)  # the side of a cell, on the body
    view_blur_degrees: int = Field(default=25, ge=5, le=180)  # how far a seen view is lent


class AOG(DescriptorSVM):
    """The descriptor is a pyramid of each mined pose's best score."""

    features = (_CELLS,)
    settings: AOGSettings

    def learn(self, training: Training) -> None:
        found = map(_example, training.clips, training.labels, training.poses, strict=True)
        examples = [example for example in found if example]
        if not examples:
            raise InputError("no training clip has a skeleton")
        labels = np.concatenate([np.full(len(e.rows), e.label) for e in examples])
        limbs = [np.concatenate(limb) for limb in zip(*(e.limbs for e in examples), strict=True)]
        members = mine_poses(limbs, labels, self.seed)
        sight = np.concatenate([example.sight for example in examples])
        self.views = view_rotations(float(np.arcsin(-np.median(sight[:, 1]))))
        self.scales = np.quantile([example.scale for example in examples], (0.1, 0.5, 0.9))
        self._fit_geometry(members, np.concatenate([example.offsets for example in examples]))
        self._fit_templates(members, sight, examples)

    def describe(self, clips: Sequence[Clip]) -> np.ndarray:
        return each(self._describe, clips, self.workers)

    def _fit_geometry(self, members: np.ndarray, offsets: np.ndarray) -> None:
        """Each part's offset is a 3D Gaussian, which each view projects."""
        shifts, variances = [], []
        projections = self.views[:, :2] / self.settings.cell_metres
        for frames in members:
            projected = np.einsum("vij,fpj->fvpi", projections, offsets[frames])
            shifts.append(projected.mean(0))
            variances.append(projected.var(0) + 0.5)
        self.shifts = np.rint(shifts).astype(np.int64)  # (poses, views, parts, 2)
        self.stiffness = (0.5 / np.array(variances)).reshape(-1, 2).T.astype(np.float32, "C")

    def _fit_templates(
        self, members: np.ndarray, sight: np.ndarray, examples: list[_Example]
    ) -> None:
        """A mean patch for each view that training saw, blended by angle, then whitened."""
        in_view = np.eye(len(self.views), dtype=bool)[(sight @ self.views[:, 2].T).argmax(1)]
        nodes = members[:, None] & in_view.T  # (poses, views, frames)
        sums: Any = 0
        background, first, rng = [], 0, seeded(self.seed, "background")
        for example in examples:
            cells = example.clip.feature(_CELLS)["cells"][example.rows]
            windows = _windows(_metric_cells(cells, example.scale, self.settings.cell_metres))
            grid = np.array(windows.shape[2:0:-1])
            x, y = np.rint(example.places * grid).astype(int).clip(0, grid - 1).transpose(2, 0, 1)
            patches = windows[np.arange(len(cells))[:, None], y, x]
            sums += np.tensordot(nodes[..., first : first + len(cells)], patches, 1)
            first += len(cells)
            flat = windows.reshape(-1, windows.shape[-1])
            background.append(rng.choice(flat, 1 + _BACKGROUND_WINDOWS // len(examples)))
        means = sums / np.maximum(nodes.sum(2), 1)[..., None, None]
        blur = self.settings.view_blur_degrees
        blended = blend_views(means, unit(nodes @ sight), nodes.sum(2), self.views[:, 2], blur)

        others = np.concatenate(background)
        covariance = np.cov(others.T)
        ridge = (_RIDGE * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))
        contrasts = (blended - others.mean(0)).reshape(-1, len(covariance))
        templates = np.linalg.solve(covariance + ridge, contrasts.T)
        # Each answers the background with mean 0 and deviation 1.
        templates /= np.sqrt((covariance @ templates * templates).sum(0)) + 1e-9
        self.templates = templates.astype(np.float32, "C")
        self.biases = -others.mean(0) @ self.templates

    def _describe(self, clip: Clip) -> np.ndarray:
        cells, poses = clip.feature(_CELLS)["cells"], len(self.shifts)
        best = np.full((len(cells), _GRID, _GRID, poses), -np.inf, np.float32)
        boxes = np.zeros((len(cells), cells.shape[-1]), np.float32)
        for scale in self.scales:
            for frame, metric in enumerate(_metric_cells(cells, scale, self.settings.cell_metres)):
                responses = _windows(metric[None])[0] @ self.templates + self.biases
                scores = pose_scores(responses, self.stiffness, self.shifts)
                if scores.max() > best[frame].max():
                    y, x, _ = np.unravel_index(scores.argmax(), scores.shape)
                    boxes[frame] = metric[max(0, y - 7) : y + 8, max(0, x - 4) : x + 5].mean((0, 1))
                np.maximum(best[frame], _pool(scores, (0, 1), _GRID), out=best[frame])
        pyramid = [_pool(best, (0, 1, 2), side) for side in (1, 2, _GRID)]
        # What all poses share in a cell says only that somebody is there.
        blocks = [level - level.mean(-1, keepdims=True) for level in pyramid]
        blocks.append(_pool(boxes, (0,), _GRID))
        return np.concatenate([normalize(block.reshape(1, -1))[0] for block in blocks])


def view_rotations(elevation: float) -> np.ndarray:
    """Rows (views, 3, 3) of right, down and ahead: eight at this elevation and four above."""
    azimuth = np.radians([*range(0, 360, 45), *range(0, 360, 90)])
    height = elevation + np.radians([0] * 8 + [45] * 4)
    flat = np.cos(height)
    ahead = -np.stack([np.sin(azimuth) * flat, np.sin(height), np.cos(azimuth) * flat], 1)
    right = np.stack([np.cos(azimuth), 0 * azimuth, -np.sin(azimuth)], 1)
    return np.stack([right, np.cross(ahead, right), ahead], 1)


def blend_views(
    patches: np.ndarray, seen_from: np.ndarray, counts: np.ndarray, wanted: np.ndarray, blur: float
) -> np.ndarray:
    """Patches (poses, views, ...) for the wanted directions, from those seen at nearby angles."""
    angles = np.degrees(np.arccos((seen_from @ wanted.T).clip(-1, 1)))
    weights = np.sqrt(counts)[..., None] * np.exp(-((angles / blur) ** 2) / 2)
    return np.einsum("psw,ps...->pw...", weights / weights.sum(1, keepdims=True), patches)


@kernel
def pose_scores(responses: np.ndarray, stiffness: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(rows, columns, poses): with the root there, the best view's sum over its best-placed parts.

    `responses` has a channel for each pose, view and part. `stiffness` (2, channels) is the cost
    of a squared cell of deformation along x and y, and `shifts` is where each part belongs.
    """
    rows, columns, channels = responses.shape
    for axis in range(2):
        relaxed = responses.copy()
        for y in range(rows):
            for x in range(columns):
                for step in range(-_REACH_CELLS, _REACH_CELLS + 1):
                    v, u, squared = y + step * axis, x + step * (1 - axis), np.float32(step**2)
                    if step and 0 <= v < rows and 0 <= u < columns:
                        here, there, costs = relaxed[y, x], responses[v, u], stiffness[axis]
                        for k in range(channels):
                            here[k] = max(here[k], there[k] - costs[k] * squared)
        responses = relaxed
    poses, views, parts, _ = shifts.shape
    scores = np.full((rows, columns, poses), -np.inf, np.float32)
    for y in range(rows):
        for x in range(columns):
            for pose in range(poses):
                for view in range(views):
                    total = np.float32(0)  # a part outside the frame scores as the background does
                    for part in range(parts):
                        u, v = x + shifts[pose, view, part, 0], y + shifts[pose, view, part, 1]
                        if 0 <= v < rows and 0 <= u < columns:
                            total += responses[v, u, (pose * views + view) * parts + part]
                    scores[y, x, pose] = max(scores[y, x, pose], total)
    return scores


def _example(clip: Clip, label: int, poses: Poses | None) -> _Example | None:
    if poses is None:
        return None
    feature = clip.feature(_CELLS)
    numbers = feature["numbers"].clip(max=len(poses.joints) - 1)
    rows = np.flatnonzero(poses.joints[numbers].any((1, 2)))
    if not len(rows):
        return None
    joints, places = poses.joints[numbers[rows]], poses.places[numbers[rows]]
    axes = body_axes(joints)
    body = (joints - centre(joints, "hip")[:, None]) @ axes.swapaxes(1, 2)
    in_cells = places * feature["cells"].shape[2:0:-1]
    scale = np.sqrt(in_cells.var(1).sum() / joints[..., :2].var(1).sum())
    offsets, part_places = (np.stack([centre(a, *p) for p in _PARTS], 1) for a in (body, places))
    sight = np.einsum("fij,fj->fi", axes, unit(centre(joints, "hip")))
    return _Example(clip, label, rows, limb_states(body), sight, offsets, part_places, scale)


def _metric_cells(cells: np.ndarray, scale: float, metres: float) -> np.ndarray:
    """Cells of one size on the body, with gradients free of contrast and flow free of scale."""
    size = [max(1, round(side / (scale * metres))) for side in cells.shape[1:3]]
    planes = torch.from_numpy(cells).float().permute(0, 3, 1, 2)
    gradient, flow = functional.interpolate(planes, size, mode="bilinear", antialias=True).split(
        ORIENTATIONS, 1
    )
    padded = functional.pad(gradient.sum(1, keepdim=True), (1, 1, 1, 1), "replicate")
    gradient = gradient / (functional.avg_pool2d(padded, 3, 1) + 0.02)
    return torch.cat([gradient, 24 * flow / scale], 1).sqrt().permute(0, 2, 3, 1).numpy()


def _windows(cells: np.ndarray) -> np.ndarray:
    """For each cell, the patch that is centred on its top left corner."""
    side = _TEMPLATE_CELLS
    padded = np.pad(cells, [(0, 0), *[(side // 2, side // 2 - 1)] * 2, (0, 0)], "edge")
    patches = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))
    return np.moveaxis(patches, 3, -1).reshape(*cells.shape[:3], -1)


def _pool(values: np.ndarray, axes: tuple[int, ...], parts: int) -> np.ndarray:
    for axis in axes:
        values = np.maximum.reduceat(values, np.arange(parts) * values.shape[axis] // parts, axis)
    return values
