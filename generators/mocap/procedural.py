"""Built-in motions: the 11 IXMAS actions, keyframed here and varied by performer.

They make the demo and the tests independent of any download. They are not motion capture.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.spatial.transform import Rotation

from rnktm_bench._support.storage import fingerprint, seeded
from rnktm_bench.generators.mocap.motion import JOINTS, PARENTS, Motion, root_from_feet
from rnktm_bench.tracking.tracks import TRACK_FPS

# Degrees from standing at ease. An arm swings forward, spreads sideways and twists inward; a leg
# swings forward; elbows and knees bend; the trunk leans forward and twists to the left.
Pose = dict[str, float]
Script = list[tuple[float, Pose]]  # seconds and poses


def _both(**angles: float) -> Pose:
    return {f"{side}_{name}": a for side in ("left", "right") for name, a in angles.items()}


def _held(pose: Pose, reach: float, hold: float) -> Script:
    return [(0, {}), (reach, pose), (reach + hold, pose), (2 * reach + hold, {})]


def _shaken(pose: Pose, angle: str, by: float, period: float, count: int) -> Script:
    shakes = [
        (0.7 + i * period / 2, pose | {angle: pose[angle] + by * (-1) ** i}) for i in range(count)
    ]
    return [(0, {}), *shakes, (shakes[-1][0] + 0.8, {})]


def _steps(count: int, stride: float, turn: float) -> Script:
    script: Script = [(0, {})]
    for step in range(count):
        moving, standing = ("right", "left") if step % 2 else ("left", "right")
        passing = {f"{moving}_leg": 12 + stride / 3, f"{moving}_knee": 35 + stride}
        landed = {f"{moving}_leg": stride, f"{standing}_leg": -0.8 * stride}
        arms = {f"{moving}_arm": -0.8 * stride, f"{standing}_arm": stride}
        script.append((0.55 * (step + 0.55), passing | {"heading": turn * (step + 0.5) / count}))
        script.append((0.55 * (step + 1), landed | arms | {"heading": turn * (step + 1) / count}))
    return [*script, (0.55 * (count + 1), {"heading": turn})]


_WATCH: Pose = {"left_arm": 40, "left_spread": 25, "left_twist": 70, "left_elbow": 95, "nod": 25}
_SCRATCH: Pose = {
    "right_arm": 110,
    "right_spread": 35,
    "right_twist": 25,
    "right_elbow": 125,
    "nod": 10,
}
_WAVE: Pose = {"right_arm": 60, "right_spread": 45, "right_twist": -15, "right_elbow": 95}
_GUARD = _both(arm=20, elbow=115) | {"twist": -20}
_JAB = _GUARD | {"right_arm": 90, "right_elbow": 5, "right_spread": 15, "twist": 30, "lean": 10}
_CHAMBER: Pose = {"right_leg": 40, "right_knee": 90, "left_knee": 10, "left_arm": 20}
_KICK = _both(spread=25) | {"right_leg": 75, "right_knee": 5, "left_arm": 40, "lean": -15}
_SQUAT = _both(leg=105, knee=130, arm=45, elbow=25) | {"lean": 45}
_SEATED = _both(leg=135, knee=105, arm=45, elbow=45) | {"lean": 10}
_REACH = _both(leg=55, knee=70) | {"lean": 90, "right_arm": 85, "left_arm": 30, "left_elbow": 40}

SCRIPTS: dict[str, Script] = {
    "check-watch": _held(_WATCH, 0.7, 0.8),
    "cross-arms": _held(_both(arm=30, twist=80, elbow=100), 0.8, 1.0),
    "scratch-head": _shaken(_SCRATCH, "right_elbow", 8, 0.35, 7),
    "sit-down": [(0, {}), (1.3, _SQUAT), (2.2, _SEATED), (2.6, _SEATED)],
    "get-up": [(0, _SEATED), (0.3, _SEATED), (1.2, _SQUAT), (2.5, {})],
    "turn-around": _steps(4, 6, 360),
    "walk": _steps(7, 22, 200),
    "wave": _shaken(_WAVE, "right_twist", 25, 0.6, 6),
    "punch": [(0, {}), (0.6, _GUARD), (0.85, _JAB), (1.25, _GUARD), (1.9, {})],
    "kick": [(0, {}), (0.55, _CHAMBER), (0.8, _KICK), (1.1, _CHAMBER), (1.7, {})],
    "pick-up": _held(_REACH, 1.1, 0.2),
}

_AT_EASE = _both(arm=0, spread=8, twist=10, elbow=12, leg=2, knee=4) | {
    "lean": 0,
    "twist": 0,
    "nod": 0,
    "heading": 0,
}


@dataclass(frozen=True)
class ProceduralTake:
    """One performance of a built-in action."""

    label: str
    subject: str
    repetition: int

    @property
    def id(self) -> str:
        return f"{self.subject}_{self.label}_{self.repetition}"

    def fingerprint(self) -> str:
        return fingerprint(self.id, SCRIPTS[self.label])

    def motion(self) -> Motion:
        habit, chance = seeded(self.subject), seeded(self.id)
        tempo = habit.uniform(0.8, 1.25) * chance.uniform(0.9, 1.1)
        times, poses = zip(*SCRIPTS[self.label], strict=True)
        key_times = np.cumsum(np.diff(times, prepend=0) * chance.uniform(0.85, 1.15, len(times)))
        frame_times = np.arange(0, key_times[-1], tempo / TRACK_FPS)

        angles = {}
        for name, at_ease in _AT_EASE.items():
            keys = np.array([pose.get(name, at_ease) for pose in poses], float)
            # Legs vary less, and alike, or the feet would leave the floor.
            on_floor = name.endswith(("leg", "knee"))
            vigour = seeded(self.subject, "legs" if on_floor else name).uniform(0.85, 1.12)
            sway = chance.normal(0, 0.5 if on_floor else 2.5, len(keys))
            curve = PchipInterpolator(key_times, keys * vigour + habit.normal(0, 1.5) + sway)
            angles[name] = curve(frame_times)
        # As in IXMAS, performers face roughly one way but choose their own heading.
        angles["heading"] += habit.normal(0, 25) + chance.normal(0, 10)
        rotations = _rotations(angles, left_handed=habit.random() < 0.2)
        return Motion(rotations, root_from_feet(rotations), TRACK_FPS)


def _rotations(angles: dict[str, np.ndarray], left_handed: bool) -> np.ndarray:
    def turn(axes: str, *by: np.ndarray) -> Rotation:
        return Rotation.from_euler(axes, np.stack(by, axis=1), degrees=True)

    handedness = -1 if left_handed else 1
    lean, twist = angles["lean"], handedness * angles["twist"]
    local = {
        "pelvis": turn("YX", handedness * angles["heading"] + 0.3 * twist, 0.5 * lean),
        "spine": turn("YX", 0.3 * twist, 0.3 * lean),
        "chest": turn("YX", 0.4 * twist, 0.2 * lean),
        "neck": turn("YX", -0.5 * twist, 0.5 * angles["nod"] - 0.2 * lean),
        "head": turn("YX", -0.5 * twist, 0.5 * angles["nod"]),
    }
    for side, other, sign in (("left", "right", 1), ("right", "left", -1)):
        arm, spread, inward, elbow, leg, knee = (
            angles[f"{other if left_handed else side}_{name}"]
            for name in ("arm", "spread", "twist", "elbow", "leg", "knee")
        )
        local[f"{side}_shoulder"] = turn("XZX", -arm, sign * (spread - 90), inward)
        local[f"{side}_elbow"] = turn("Y", -sign * elbow)
        local[f"{side}_wrist"] = turn("Y", 0 * elbow)
        local[f"{side}_hip"] = turn("XZ", -leg - 0.5 * lean, sign * (2 + 0.05 * leg))
        local[f"{side}_knee"] = turn("X", np.maximum(knee, 0))
        local[f"{side}_ankle"] = turn("X", np.clip(leg - knee, -30, 20))
    rotations = np.stack([local[name].as_matrix() for name in JOINTS], axis=1)
    for joint, parent in enumerate(PARENTS[1:], 1):
        rotations[:, joint] = rotations[:, parent] @ rotations[:, joint]
    return rotations
