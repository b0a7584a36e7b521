"""Finding the standard joints in a humanoid rig."""

import re

from rnktm_bench.errors import InputError
from rnktm_bench.generators.mocap.capture import Capture
from rnktm_bench.generators.motion import JOINTS

# Most specific first: "shoulder" is the collar bone in rigs that also have an "arm", and "leg"
# is the shin in rigs that also have an "upleg".
_ALIASES = {
    "wrist": ("wrist", "hand"),
    "elbow": ("forearm", "lowerarm", "lowarm", "elbow", "radius"),
    "shoulder": ("upperarm", "uparm", "humerus", "shldr", "shldrbend", "arm", "shoulder"),
    "ankle": ("ankle", "foot"),
    "knee": ("lowerleg", "lowleg", "shin", "calf", "tibia", "knee", "leg"),
    "hip": ("upperleg", "upleg", "thigh", "thighbend", "femur", "leg", "hip"),
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def find_joints(capture: Capture) -> list[int]:
    """The rig's joint for each of JOINTS. Limbs are found by name, the trunk by the tree."""
    by_name: dict[str, int] = {}
    for index, name in enumerate(capture.names):
        words = [word.lower() for word in _WORD.findall(name)]
        # Every tail of the name, so that prefixes such as "mixamorig:" or "Bip01" do not matter.
        for start in range(len(words)):
            by_name.setdefault("".join(words[start:]), index)

    found: dict[str, int] = {}
    for side in ("left", "right"):
        for limb in (("wrist", "elbow", "shoulder"), ("ankle", "knee", "hip")):
            allowed = set(range(len(capture.names)))
            for part in limb:
                joint = _named(by_name, side, part, allowed)
                found[f"{side}_{part}"] = joint
                allowed = set(capture.lineage(joint)[:-1])

    found["pelvis"] = _fork(capture, found["left_hip"], found["right_hip"])
    chest = found["chest"] = _fork(capture, found["left_shoulder"], found["right_shoulder"])
    below = capture.lineage(found["pelvis"])
    spine = [joint for joint in capture.lineage(chest)[:-1] if joint not in below] or [chest]
    found["spine"] = spine[len(spine) // 2]
    found["head"] = by_name.get("head", chest)
    trunk = capture.lineage(chest)
    neck = [joint for joint in capture.lineage(found["head"])[:-1] if joint not in trunk]
    found["neck"] = neck[len(neck) // 2] if neck else chest
    return [found[name] for name in JOINTS]


def _named(by_name: dict[str, int], side: str, part: str, allowed: set[int]) -> int:
    for alias in _ALIASES[part]:
        for name in (side + alias, side[0] + alias, alias + side, alias + side[0]):
            if by_name.get(name) in allowed:
                return by_name[name]
    names = ", ".join(_ALIASES[part])
    raise InputError(f"not a humanoid rig: no {side} {part} (looked for {side} {names})")


def _fork(capture: Capture, first: int, second: int) -> int:
    """The last joint that two joints both descend from."""
    shared = set(capture.lineage(first)) & set(capture.lineage(second))
    if not shared:
        raise InputError("not a humanoid rig: its left and right sides are not joined")
    return max(shared)
