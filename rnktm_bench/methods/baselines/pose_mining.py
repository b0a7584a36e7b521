"""Finding 3D poses that are common in one action and rare in the others."""

from itertools import combinations

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from rnktm_bench.data.poses import POSE_JOINTS
from rnktm_bench.generators.mocap.motion import unit

_CLUSTERS, _MOST_CLUSTERED = 10, 20_000
_MOST_LIMBS, _LEAST_SUPPORT, _MOST_SHARED, _POSES_FOR_EACH_CLASS = 3, 0.1, 0.5, 3
_MOVEMENT_WEIGHT = 3.0


def centre(joints: np.ndarray, *endings: str) -> np.ndarray:
    """The mean of the joints whose names end so."""
    return joints[..., [name.endswith(endings) for name in POSE_JOINTS], :].mean(-2)


def body_axes(joints: np.ndarray) -> np.ndarray:
    """Rows (frames, 3, 3) of left, up and forward. Up is where the straightest legs point."""
    legs = centre(joints, "hip") - centre(joints, "ankle")
    length = np.linalg.norm(legs, axis=1)
    up = unit(legs[length >= np.quantile(length, 0.75)].mean(0))
    across = centre(joints, "left_hip", "left_shoulder") - centre(joints, "hip", "shoulder")
    forward = unit(np.cross(across, up))
    return np.stack([np.cross(up, forward), np.broadcast_to(up, forward.shape), forward], 1)


def limb_states(body: np.ndarray) -> list[np.ndarray]:
    """For the trunk and each limb, where its bones point in the body's axes and how they turn."""
    trunk = [centre(body, name) for name in ("hip", "shoulder", "head")]
    chains = [np.stack(trunk, 1), *(body[:, first : first + 3] for first in (1, 4, 7, 10))]
    bones = [unit(np.diff(chain, axis=1)).reshape(len(body), -1) for chain in chains]
    return [np.hstack([b, _MOVEMENT_WEIGHT * np.diff(b, axis=0, append=b[-1:])]) for b in bones]


def mine_poses(limbs: list[np.ndarray], labels: np.ndarray, seed: int) -> np.ndarray:
    """Which frames show each pose: (poses, frames). A pose is a state for each of a few limbs."""
    states = np.stack([_cluster(limb, seed) for limb in limbs], 1)
    in_class = labels == np.unique(labels)[:, None]
    support_of = (in_class / in_class.sum(1, keepdims=True)).astype(np.float32)

    # Apriori: a combination is tried only if each of its parts is frequent in some class.
    frequent: dict[tuple[tuple[int, int], ...], np.ndarray] = {}
    items = [(limb, int(s)) for limb in range(len(limbs)) for s in np.unique(states[:, limb])]

    def frames_of(pose: tuple[tuple[int, int], ...]) -> np.ndarray:
        return np.all([states[:, limb] == state for limb, state in pose], 0)

    for size in range(1, _MOST_LIMBS + 1):
        for pose in combinations(items, size):
            if size == 1 or all(part in frequent for part in combinations(pose, size - 1)):
                support = support_of @ frames_of(pose)
                if support.max() >= _LEAST_SUPPORT:
                    frequent[pose] = support

    poses, supports = list(frequent), np.array(list(frequent.values()))
    merits = supports * (supports / supports.sum(1, keepdims=True)) ** 2
    chosen: list[np.ndarray] = []
    for merit in merits.T:
        wanted = len(chosen) + _POSES_FOR_EACH_CLASS
        for frames in (frames_of(poses[k]) for k in np.argsort(-merit) if merit[k]):
            if all((frames & old).sum() < _MOST_SHARED * (frames | old).sum() for old in chosen):
                chosen.append(frames)
            if len(chosen) == wanted:
                break
    return np.array(chosen)


def _cluster(states: np.ndarray, seed: int) -> np.ndarray:
    sample = states[:: 1 + len(states) // _MOST_CLUSTERED]
    count = min(_CLUSTERS, len(np.unique(sample.round(2), axis=0)))
    with threadpool_limits(1):  # with more, the same seed can give other clusters
        return KMeans(count, random_state=seed).fit(sample).predict(states)
