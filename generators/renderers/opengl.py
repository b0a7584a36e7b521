"""Drawing with pyrender. Nothing else in the package touches OpenGL."""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from rnktm_bench.errors import InputError, require_extra
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.scene.appearance import Surface

_LIGHT = unit(np.array([0.3, 1.0, 0.6]))
_TO_OPENGL_AXES = np.diag([1.0, -1.0, -1.0, 1.0])
_TRIAL_SECONDS = 120


@cache
def require_opengl() -> str:
    """The driver's name, once a frame has been drawn in a process that a crash can take down."""
    require_extra("pyrender", "render", "rendering needs pyrender")
    command = [sys.executable, "-m", __name__]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, timeout=_TRIAL_SECONDS)
        if trial.returncode == 0:
            return trial.stdout.splitlines()[-1]
        cause = (trial.stderr.splitlines() or [f"exit status {trial.returncode}"])[-1].strip()
    except subprocess.TimeoutExpired:
        cause = "the driver hangs"
    raise InputError(
        f"OpenGL does not work here ({cause}). On Debian or Ubuntu, `apt install libegl1 "
        "libgl1-mesa-dri libgl1 libglu1-mesa` draws on the CPU; with several devices, choose one "
        "by EGL_DEVICE_ID. OSMesa, and Python 3.12 or newer, also need "
        "`pip install --upgrade PyOpenGL`, over the version that pyrender pins"
    )


def film(
    room: Sequence[Surface],
    clothes: Surface,
    poses: Iterable[tuple[np.ndarray, np.ndarray]],
    intrinsics: np.ndarray,
    camera_pose: np.ndarray,
    size: tuple[int, int],
) -> Iterator[np.ndarray]:
    """An RGB frame for each pose, which is the positions and normals of the clothes' corners."""
    pyrender, renderer = _open()
    scene = pyrender.Scene(bg_color=(0.5, 0.5, 0.5))
    # OpenGL counts pixels from their corners, and the calibration from their centres.
    camera = pyrender.IntrinsicsCamera(
        *intrinsics.diagonal()[:2], *intrinsics[:2, 2] + 0.5, znear=0.2, zfar=5000
    )
    to_world = np.linalg.inv(np.vstack([camera_pose, (0, 0, 0, 1)])) @ _TO_OPENGL_AXES
    scene.add(camera, pose=to_world)
    for surface in room:
        scene.add(_mesh(surface.corners, surface.uv, None, _material(surface)))
    material = _material(clothes)
    for corners, normals in poses:
        # Lit here, a corner at a time: a software driver is far slower at it, a pixel at a time.
        light = 0.72 + 0.28 * normals @ _LIGHT
        node = scene.add(_mesh(corners, clothes.uv, np.tile(light[:, None], 3), material))
        renderer.viewport_width, renderer.viewport_height = size
        flags = pyrender.RenderFlags.FLAT | pyrender.RenderFlags.SKIP_CULL_FACES
        yield np.ascontiguousarray(renderer.render(scene, flags)[0])
        scene.remove_node(node)


@cache
def _open() -> tuple[Any, Any]:
    if sys.platform == "linux":
        os.environ.setdefault("PYOPENGL_PLATFORM", "egl")  # needs no screen
    os.environ.setdefault("LP_NUM_THREADS", "0")  # the workers already fill the cores
    # torch imports this when it is first needed, and it crashes if Mesa's LLVM was loaded before.
    if find_spec("triton"):
        import_module("triton")
    import pyrender

    return pyrender, pyrender.OffscreenRenderer(8, 8)


def _material(surface: Surface) -> Any:
    pyrender, _ = _open()
    texture = pyrender.Texture(source=surface.texture, source_channels="RGB")
    return pyrender.MetallicRoughnessMaterial(baseColorTexture=texture)


def _mesh(corners: np.ndarray, uv: np.ndarray, colours: np.ndarray | None, material: Any) -> Any:
    """Nothing may ask for its bounds, which pyrender cannot compute with NumPy 2."""
    pyrender, _ = _open()
    part = pyrender.Primitive(corners, texcoord_0=uv, color_0=colours, material=material)
    return pyrender.Mesh([part])


def _trial() -> str:
    corners = np.array([(-9.0, -9, 1), (9, -9, 1), (0, 9, 1)])
    red = Surface(corners, np.zeros((3, 2)), np.full((4, 4, 3), (255, 0, 0), np.uint8))
    (frame,) = film([], red, [(corners, np.tile(_LIGHT, (3, 1)))], np.eye(3), np.eye(3, 4), (8, 8))
    if not frame[0, 0, 0] > 200 > frame[0, 0, 1]:
        raise RuntimeError("the trial frame came out blank")
    from OpenGL import GL

    _open()[1]._platform.make_current()
    driver = GL.glGetString(GL.GL_RENDERER).decode()
    return f"{os.environ.get('PYOPENGL_PLATFORM', 'pyglet')}: {driver}"


if __name__ == "__main__":
    print(_trial())
