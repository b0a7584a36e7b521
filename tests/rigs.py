"""BVH of a known motion on rigs as other tools build them, written without the code under test."""

import io

import numpy as np
from fabricate import OFFSETS
from scipy.spatial.transform import Rotation

from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, PARENTS, Motion

X, Y, Z = np.eye(3)
LEG = 0.9  # metres


def turn(axes, *degrees):
    return Rotation.from_euler(axes, degrees, degrees=True).as_matrix()


# For each of a file's axes, a turn that takes the standard up to it.
WORLDS = {
    "y": np.eye(3),
    "-y": turn("z", 180),
    "z": turn("x", 90),
    "-z": turn("x", -90),
    "x": turn("z", -90),
    "-x": turn("z", 90),
}


def skeleton(*extras):
    """{name: (parent, offset in the T-pose, the standard joint that turns it)}, in metres.

    The extras are any of collars, twists, toes, fingers, face, hair, skirt, sword and helpers.
    """
    bones = {
        name: (JOINTS[parent] if parent >= 0 else None, offset, name)
        for name, parent, offset in zip(JOINTS, PARENTS, OFFSETS, strict=True)
    }

    def insert(name, above, offset):
        parent, whole, own = bones[above]
        bones[name] = (parent, offset, bones[parent][2])
        bones[above] = (name, whole - offset, own)

    def grow(name, parent, first, step=None, count=1):
        for number in range(count):
            offset = np.array(step if number else first, float)
            bones[f"{name}{number}"] = (parent, offset, bones[parent][2])
            parent = f"{name}{number}"

    for side, s in (("left", 1), ("right", -1)):
        if "collars" in extras:
            insert(f"{side}_collar", f"{side}_shoulder", np.array([0.04 * s, 0.15, 0]))
        if "twists" in extras:
            for part in (f"{side}_{part}" for part in ("elbow", "wrist", "knee", "ankle")):
                insert(f"above_{part}_roll", part, bones[part][1] / 2)
        if "toes" in extras:
            grow(f"{side}_toe", f"{side}_ankle", (0, -0.07, 0.12), (0, 0, 0.06), 2)
        if "fingers" in extras:
            for letter, z in zip("abcde", np.linspace(-0.04, 0.04, 5), strict=True):
                grow(f"{side}_{letter}", f"{side}_wrist", (0.09 * s, 0, z), (0.03 * s, 0, 0), 4)
        if "face" in extras:
            grow(f"{side}_eye", "head", (0.03 * s, 0.08, 0.08), (0, 0, 0.01), 2)
        if "hair" in extras:
            grow(f"{side}_hair", "head", (0.08 * s, 0.1, -0.05), (0, -0.12, 0), 7)
        if "skirt" in extras:
            grow(f"{side}_skirt", "pelvis", (0.15 * s, 0, 0.1), (0, -0.15, 0), 5)
        if "helpers" in extras:
            grow(f"ik_hand_{side}", "pelvis", (0.7 * s, 0.45, 0))
    if "sword" in extras:
        grow("sword", "right_wrist", (-0.08, 0, 0), (0, 0, 0.8), 2)
    return bones


def joint_axes(bones, style, rng):
    """Each joint's own axes, as columns, when the body is in the T-pose."""
    if style == "t-pose":
        return {name: np.eye(3) for name in bones}
    if style == "a-pose":
        droop = {"left": turn("z", 45), "right": turn("z", -45)}
        arms = {n: own for n, (*_, own) in bones.items() if 5 <= JOINT[own] < 11}
        return {n: droop[arms[n].split("_")[0]] if n in arms else np.eye(3) for n in bones}
    if style == "random":
        return {name: Rotation.random(rng=rng).as_matrix() for name in bones}
    # Every bone along one axis; in "mirrored", the right side's point backwards along it.
    axes, rolls = {}, {part: 90 * rng.integers(4) for part in ("trunk", "arm", "leg")}
    for name, (*_, own) in bones.items():
        part = "trunk" if JOINT[own] < 5 else "arm" if JOINT[own] < 11 else "leg"
        bone = {"trunk": Y, "arm": X if "left" in own else -X, "leg": -Y}[part]
        side = Z if part == "arm" else X
        if own.endswith("ankle") and "left_toe0" in bones:
            bone = np.array([0, -0.07, 0.12]) / np.hypot(0.07, 0.12)
        if style == "mirrored" and "right" in own:
            bone = -bone
        along_x = np.stack([bone, side, np.cross(bone, side)], axis=1) @ turn("x", rolls[part])
        axes[name] = along_x @ turn("z", -90) if style == "along y" else along_x
    return axes


def rig_text(motion, bones=None, style="t-pose", world=None, shift=0.0, rename=str, seed=0):
    """In centimetres. `world` turns the movement and not the rest pose; `shift` is in metres."""
    bones, world = bones or skeleton(), np.eye(3) if world is None else world
    axes = joint_axes(bones, style, np.random.default_rng(seed))
    lines, columns = ["HIERARCHY"], [100 * (LEG * motion.root @ world.T + shift)]

    def write(name, above):
        parent, offset, own = bones[name]
        rotations = world @ motion.rotations[:, JOINT[own]] @ axes[name]
        lines.extend([f"{'JOINT' if parent else 'ROOT'} {rename(name)}", "{"])
        lines.append("OFFSET {} {} {}".format(*100 * offset @ axes[parent or name]))
        moves = "3" if parent else "6 Xposition Yposition Zposition"
        lines.append(f"CHANNELS {moves} Zrotation Xrotation Yrotation")
        local = Rotation.from_matrix(above.mT @ rotations)
        columns.append(local.as_euler("ZXY", degrees=True, suppress_warnings=True))
        children = [child for child in bones if bones[child][0] == name]
        for child in np.random.default_rng(seed).permutation(children):
            write(child, rotations)
        if not children:
            lines.extend(["End Site", "{", "OFFSET 0 0 0", "}"])
        lines.append("}")

    write("pelvis", np.eye(3))
    rows = io.StringIO()
    np.savetxt(rows, np.hstack(columns), "%.5f")
    timing = f"Frames: {len(motion)}\nFrame Time: {1 / motion.fps:.7f}"
    return "\n".join([*lines, "MOTION", timing, rows.getvalue()])


def numbered():
    """A renaming that leaves nothing to go by."""
    numbers = {}
    return lambda name: f"joint_{numbers.setdefault(name, len(numbers))}"


def with_cmu_legs():
    """CMU's thighs and shins rest 20 degrees from the vertical."""
    bones = skeleton()
    for side, degrees in (("left", 20), ("right", -20)):
        for name in (f"{side}_knee", f"{side}_ankle"):
            parent, offset, own = bones[name]
            bones[name] = (parent, turn("z", degrees) @ offset, own)
    return bones


def posed(frames, root, fps=24, **turns):
    """A held pose: each named joint's turn from its parent. `root` is in leg lengths."""
    rotations = np.tile(np.eye(3), (frames, len(JOINTS), 1, 1))
    for joint, name in enumerate(JOINTS):
        above = rotations[:, PARENTS[joint]] if joint else np.eye(3)
        rotations[:, joint] = above @ turns.get(name, np.eye(3))
    return Motion(rotations, np.broadcast_to(root, (frames, 3)).astype(float), fps)


def bowing(motion, degrees):
    """With everything above the pelvis bent forwards by an angle for each frame."""
    chest = motion.rotations[:, JOINT["chest"]]
    bend = chest @ Rotation.from_euler("x", degrees[:, None], degrees=True).as_matrix() @ chest.mT
    rotations = motion.rotations.copy()
    rotations[:, 1:11] = bend[:, None] @ rotations[:, 1:11]
    return Motion(rotations, motion.root, motion.fps)


def crawling(knees=90, frames=48):
    """Along +Z with a level trunk: on hands and knees, or with `knees` near 0 on hands and feet."""
    swing = 20 * np.sin(np.arange(frames) * np.pi / 12)
    turns = {"pelvis": turn("x", 90), "neck": turn("x", -40)}
    for side, s in (("left", 1), ("right", -1)):
        step = Rotation.from_euler("x", (s * swing - 90)[:, None], degrees=True).as_matrix()
        turns[f"{side}_hip"], turns[f"{side}_knee"] = step, turn("x", knees)
        turns[f"{side}_shoulder"] = step[::-1] @ turn("z", -90 * s)
        turns[f"{side}_elbow"] = turn("y", -10 * s)
    height = 0.55 + 0.5 * max(np.cos(np.radians(knees)), 0)
    return posed(frames, height * Y + np.outer(np.arange(frames) / 24, 0.7 * Z), **turns)
