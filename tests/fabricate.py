"""Mocap files and videos whose truth is known, written without the code under test."""

import io
import shutil
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from rnktm_bench.generators.mocap.motion import JOINTS, PARENTS
from rnktm_bench.generators.mocap.procedural import ProceduralTake
from rnktm_bench.generators.mocap.sources import MotionSource
from rnktm_bench.generators.mocap.takes import scan_takes

# A T-pose in metres, in the order of JOINTS. Its legs are 0.9 long.
OFFSETS = np.array(
    [(0, 0, 0), (0, 0.1, 0), (0, 0.2, 0), (0, 0.2, 0), (0, 0.1, 0)]
    + [(s * x, y, 0) for s in (1, -1) for x, y in ((0.2, 0.15), (0.3, 0), (0.25, 0))]
    + [(s * x, y, 0) for s in (1, -1) for x, y in ((0.1, 0), (0, -0.45), (0, -0.45))],
    float,
)


def rig(trunk, pattern, limbs, sides=("Left", "Right")):
    limbs = limbs.split()
    return trunk.split(",") + [
        pattern.format(side=side, part=part)
        for parts in (limbs[:3], limbs[3:])
        for side in sides
        for part in parts
    ]


RIGS = {
    "mixamo": [
        f"mixamorig:{name}"
        for name in rig(
            "Hips,Spine,Spine2,Neck,Head", "{side}{part}", "Arm ForeArm Hand UpLeg Leg Foot"
        )
    ],
    "3ds-max": rig(
        "Hips,Chest,Chest2,Neck,Head", "{side}{part}", "Shoulder Elbow Wrist Hip Knee Ankle"
    ),
    "biped": rig(
        "Bip01 Pelvis,Bip01 Spine,Bip01 Spine1,Bip01 Neck,Bip01 Head",
        "Bip01 {side} {part}",
        "UpperArm Forearm Hand Thigh Calf Foot",
        "LR",
    ),
    "unreal": rig(
        "pelvis,spine_01,spine_03,neck_01,head",
        "{part}_{side}",
        "upperarm lowerarm hand thigh calf foot",
        "lr",
    ),
    "rigify": rig(
        "hips,spine,chest,neck,head",
        "{part}.{side}",
        "upper_arm forearm hand thigh shin foot",
        "LR",
    ),
    "unity": rig(
        "Hips,Spine,Chest,Neck,Head",
        "{side}{part}",
        "UpperArm LowerArm Hand UpperLeg LowerLeg Foot",
    ),
}


def performance(action="kick", performer="performer01"):
    return ProceduralTake(action, performer, 1).motion()


def bvh_text(
    motion, names=RIGS["mixamo"], order="ZXY", scale=100.0, world=None, joint_axes=None, fps=24
):
    """`world` turns the movement. `joint_axes` turns the rest pose, one matrix or one a joint."""
    world = np.eye(3) if world is None else world
    joint_axes = np.broadcast_to(world if joint_axes is None else joint_axes, (len(JOINTS), 3, 3))
    rotations = world @ motion.rotations @ joint_axes.mT
    lines, columns = ["HIERARCHY"], [motion.root @ world.T * 0.9 * scale]

    def write(joint):
        parent = PARENTS[joint]
        channels = [f"{axis}position" for axis in "XYZ" if parent < 0]
        channels += [f"{axis}rotation" for axis in order]
        lines.extend([f"{'JOINT' if joint else 'ROOT'} {names[joint]}", "{"])
        lines.append("OFFSET {} {} {}".format(*joint_axes[parent] @ OFFSETS[joint] * scale))
        lines.append(f"CHANNELS {len(channels)} {' '.join(channels)}")
        local = rotations[:, parent].mT @ rotations[:, joint] if joint else rotations[:, 0]
        columns.append(Rotation.from_matrix(local).as_euler(order, degrees=True))
        for child in np.flatnonzero(np.equal(PARENTS, joint)):
            write(child)
        if joint not in PARENTS:
            lines.extend(["End Site", "{", "OFFSET 0 0 0", "}"])
        lines.append("}")

    write(0)
    rows = io.StringIO()
    np.savetxt(rows, np.hstack(columns), "%.6f")
    lines += ["MOTION", f"Frames: {len(motion)}", f"Frame Time: {1 / fps:.7f}", rows.getvalue()]
    return "\n".join(lines)


def write_takes(folder, actions):
    folder.mkdir(parents=True, exist_ok=True)
    for action in actions:
        (folder / f"{action}.bvh").write_text(bvh_text(performance(action)))
    return folder


def moving_patch(path_at, times, height=96, width=128):
    """Grey frames of a textured square, its centre `path_at(t)` heights from the middle."""
    texture = cv2.GaussianBlur(np.random.default_rng(0).random((40, 40)), (0, 0), 1.2)
    texture = cv2.normalize(texture, None, 40, 255, cv2.NORM_MINMAX)
    zoom = height / 96
    for time in times:
        x, y = np.array(path_at(time)) * height + (width / 2, height / 2) - 20 * zoom
        shift = np.array([[zoom, 0, x], [0, zoom, y]])
        yield (
            cv2.warpAffine(texture, shift, (width, height), flags=cv2.INTER_CUBIC)
            .clip(0, 255)
            .astype(np.uint8)
        )


def write_video(path, frames, fps=24, times=None):
    """Lossless grey video. `times`, in seconds, makes the rate variable."""
    frames = list(frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("png" if path.suffix == ".mov" else "ffv1", rate=fps)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.pix_fmt = "gray"
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 6000)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, "gray")
            if times is not None:
                frame.pts, frame.time_base = round(times[index] * 6000), Fraction(1, 6000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


STILL_CLIP = "amel1_05_get-up_cam2_frames_0001_0020.avi"


def write_ixmas(root):
    """IXMAS's layout: a patch that sinks or rises, and one clip in which nothing moves."""
    for a, actor in enumerate(("alba", "amel", "andreas", "chiara")):
        for action, direction in (("04_sit-down", 1), ("05_get-up", -1)):
            for camera in range(5):
                name = f"{actor}1_{action}_cam{camera}_frames_0001_0020.avi"
                speed = (
                    0 if name == STILL_CLIP else direction * (0.008 + 0.001 * a + 0.0001 * camera)
                )
                frames = moving_patch(lambda t, v=speed: (0, v * t), range(-9, 10 + a), 64, 48)
                write_video(root / actor / name, frames, 25)
    shutil.copy(root / "amel" / STILL_CLIP, root / "alba1_11_point_cam0_frames_0001_0020.avi")
    (root / "alba1_04_sit-down_cam0_frames_0001_0020_tag.mat").touch()
    return root


def find_takes(path):
    return scan_takes(path)[0]


def counting(levels, height=32, width=32):
    """Frames of one grey level each, so that a frame says which it is."""
    return [np.full((height, width), level, np.uint8) for level in levels]


def levels_of(clip):
    return clip[:, 0, 0, 0].tolist()


def write_pictures(folder, names, frames=None):
    """Lossless whatever the names say. By default, frame n has the grey level n."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, pixels in zip(names, frames or counting(range(len(names))), strict=True):
        Image.fromarray(pixels).save(folder / name, "png")
    return folder


def touch(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def set_matrix(path, a, b, c, d):
    """In the track's header. It takes the stored point (x, y) to (ax + cy, bx + dy)."""
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44
    struct.pack_into(">5i", content, matrix, a << 16, b << 16, 0, c << 16, d << 16)
    path.write_bytes(content)


def set_rotation(path, cos, sin):
    set_matrix(path, cos, sin, -sin, cos)


def source(actions, performers=1):
    takes = [ProceduralTake(a, f"p{n}", 1) for n in range(performers) for a in actions]
    return MotionSource("built-in", "procedural", takes)


DIRECTIONS = {"right": (1, 0), "up": (0, -1), "down": (0, 1)}


def gliding(direction, times, height=96, width=128, speed=0.25):
    """The patch, moving so many heights a second."""
    step = np.array(DIRECTIONS[direction]) * speed
    return moving_patch(lambda seconds: step * (seconds - 0.4), times, height, width)


def write_examples(root, classes=("right", "up"), speeds=(0.2, 0.3)):
    for name in classes:
        for number, speed in enumerate(speeds):
            write_video(
                root / name / f"{number}.avi", gliding(name, np.arange(20) / 24, speed=speed)
            )
    return root


def encode(path, frames, codec="libx264", pixels="yuv420p", **container_options):
    """Lossy, as cameras write it, at 24 fps."""
    frames = list(frames)
    with av.open(path, "w", options=container_options) as container:
        options = {"libx264": {"preset": "ultrafast"}, "libx265": {"x265-params": "log-level=0"}}
        stream = container.add_stream(codec, 24, options.get(codec))
        stream.codec_context.height, stream.codec_context.width = frames[0].shape
        stream.codec_context.pix_fmt = pixels
        for grey in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.array(grey), "gray")))
        container.mux(stream.encode())
    return path


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != ".lock"]
    return {path.relative_to(folder): path.read_bytes() for path in files}
