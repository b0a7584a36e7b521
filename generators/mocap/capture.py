"""A take as its file describes it, and forward kinematics on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rnktm_bench._support.compiled import inlined, kernel
from rnktm_bench.errors import InputError

MAX_JOINTS = 1000
LARGEST_VALUE = 1e12
_SAMPLED_FRAMES = 48

# Channel kinds: 0 to 2 translate along X, Y, Z; 3 to 5 rotate about them.
FIRST_ROTATION = 3


@dataclass(frozen=True)
class Capture:
    """A skeleton in its file's own axes and units, with channel values for each frame."""

    names: list[str]
    parents: list[int]  # -1 for a root; parents come before their children
    offsets: np.ndarray  # (joints, 3) from the parent
    axes: np.ndarray  # (joints, 3, 3): the frame in which a joint's channels rotate
    channels: np.ndarray  # (n, 3): joint, kind, column; by joint, in multiplication order
    values: np.ndarray  # (frames, columns); angles in degrees
    fps: float

    def pose(self, joints: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """World positions (frames, n, 3) and rotations (frames, n, 3, 3) of some joints."""
        return self._pose(joints, self.channels, self.values)

    def rest_pose(self, joints: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The same for the one pose in which no channel acts."""
        return self._pose(joints, self.channels[:0], np.zeros((1, 1)))

    def lineage(self, joint: int) -> list[int]:
        """The joints from the root down to `joint`."""
        chain = [joint]
        while self.parents[chain[-1]] >= 0:
            chain.append(self.parents[chain[-1]])
        return chain[::-1]

    def fork(self, first: int, second: int) -> int:
        """The last joint that two joints both descend from, or -1 if they have different roots."""
        return max(set(self.lineage(first)) & set(self.lineage(second)), default=-1)

    def longest_chain(self, joint: int) -> list[int]:
        """The joints from `joint` down to the tip that is farthest along the bones."""
        chain = [joint]
        while below := self.children[chain[-1]]:
            chain.append(max(below, key=self.reach.__getitem__))
        return chain

    def sampled(self) -> Capture:
        """A few dozen evenly spaced frames, which are enough to learn how the rig is built."""
        step = math.ceil(len(self.values) / _SAMPLED_FRAMES)
        values = np.ascontiguousarray(self.values[step // 2 :: step])
        return replace(self, values=values, fps=self.fps / step)

    @cached_property
    def children(self) -> list[list[int]]:
        """For each joint, those that hang directly from it."""
        children: list[list[int]] = [[] for _ in self.parents]
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                children[parent].append(joint)
        return children

    @cached_property
    def lengths(self) -> list[float]:
        """Each joint's distance from its parent."""
        return np.linalg.norm(self.offsets, axis=1).tolist()

    @cached_property
    def reach(self) -> list[float]:
        """The length of bone from each joint's parent, through the joint, to its farthest tip."""
        reach = list(self.lengths)
        for joint, parent in reversed(list(enumerate(self.parents))):
            if parent >= 0:
                reach[parent] = max(reach[parent], self.lengths[parent] + reach[joint])
        return reach

    def _pose(
        self, joints: Sequence[int], channels: np.ndarray, values: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        needed = np.array(sorted({j for joint in joints for j in self.lineage(joint)}))
        first_channel = np.searchsorted(channels[:, 0], np.arange(len(self.names) + 1))
        return _forward_kinematics(
            np.array(self.parents),
            self.offsets,
            self.axes,
            channels,
            first_channel,
            values,
            needed,
            np.array(joints),
        )


def all_usable(values: np.ndarray) -> bool:
    """Whether `read_numbers` would accept every one. NaN fails both comparisons."""
    return bool(values.min() > -LARGEST_VALUE and values.max() < LARGEST_VALUE)


def read_numbers(words: Sequence[str], count: int, line: int) -> list[float]:
    """Exactly `count` numbers, or an error that names the line."""
    if len(words) != count:
        raise InputError(f"line {line}: expected {count} numbers, found {len(words)}")
    numbers = []
    for word in words:
        try:
            numbers.append(float(word))
        except ValueError:
            numbers.append(math.nan)
        if not abs(numbers[-1]) < LARGEST_VALUE:
            raise InputError(f"line {line}: {word[:30]!r} is not a usable number")
    return numbers


@kernel
def _forward_kinematics(
    parents: np.ndarray,
    offsets: np.ndarray,
    axes: np.ndarray,
    channels: np.ndarray,
    first_channel: np.ndarray,
    values: np.ndarray,
    needed: np.ndarray,
    wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    positions = np.empty((len(values), len(wanted), 3))
    rotations = np.empty((len(values), len(wanted), 3, 3))
    # One row more than there are joints: a parent of -1 then reads the world's identity.
    position = np.zeros((len(parents) + 1, 3))
    rotation = np.zeros((len(parents) + 1, 3, 3))
    for i in range(3):
        rotation[-1, i, i] = 1.0
    shift = np.empty(3)
    turned = np.empty((3, 3))
    for frame in range(len(values)):
        for joint in needed:
            parent = parents[joint]
            for i in range(3):
                shift[i] = offsets[joint, i]
                for j in range(3):
                    turned[i, j] = _dot(rotation[parent, i], axes[joint, :, j])
            for channel in range(first_channel[joint], first_channel[joint + 1]):
                kind, value = channels[channel, 1], values[frame, channels[channel, 2]]
                if kind < FIRST_ROTATION:
                    shift[kind] = value
                    continue
                cos, sin = math.cos(math.radians(value)), math.sin(math.radians(value))
                a, b = (kind + 1) % 3, (kind + 2) % 3
                for i in range(3):
                    along_a, along_b = turned[i, a], turned[i, b]
                    turned[i, a] = cos * along_a + sin * along_b
                    turned[i, b] = cos * along_b - sin * along_a
            for i in range(3):
                position[joint, i] = position[parent, i] + _dot(rotation[parent, i], shift)
                for j in range(3):
                    rotation[joint, i, j] = _dot(turned[i], axes[joint, j])
        for slot, joint in enumerate(wanted):
            for i in range(3):
                positions[frame, slot, i] = position[joint, i]
                for j in range(3):
                    rotations[frame, slot, i, j] = rotation[joint, i, j]
    return positions, rotations


@inlined
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
