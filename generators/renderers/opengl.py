"""Drawing with pyrender. Nothing else in the package touches OpenGL."""

import ctypes
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from rnktm_bench.errors import InputError, require_extra
from rnktm_bench.generators.mocap.motion import unit
from rnktm_bench.generators.scene.appearance import Surface, random_clothes, random_room
from rnktm_bench.generators.scene.bodies import Actor, vertex_normals
from rnktm_bench.generators.scene.cameras import NEAREST_METRES, CameraPath, position_of
from rnktm_bench.generators.scene.scene import Scene

_LIGHT = unit(np.array([0.3, 1.0, 0.6]))
_TO_OPENGL_AXES = np.diag([1.0, -1.0, -1.0, 1.0])
_METRES_TO_THE_WALLS = 2.0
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
        "by EGL_DEVICE_ID. OSMesa also needs `pip install --upgrade PyOpenGL`, over the version "
        "that pyrender pins"
    )


class OpenGLRenderer:
    """Gives a scene's actors random clothes, and builds a room round the first of them."""

    def __init__(self, scene: Scene, rng: np.random.Generator) -> None:
        self.scene = scene
        self.clothes = [random_clothes(actor.body, rng) for actor in scene.actors]
        centre = scene.actors[0].joints.mean((0, 1))
        inside = [position_of(camera.poses) for camera in scene.cameras]
        inside += [actor.joints for actor in scene.actors[1:]]
        reach = max(np.linalg.norm(points - centre, axis=-1).max() for points in inside)
        self.room = random_room(centre, float(reach) + _METRES_TO_THE_WALLS, rng)

    def render(self, view: int) -> Iterator[np.ndarray]:
        """RGB uint8 frames of the camera's size."""
        world, camera = _open()[0].Scene(bg_color=(0.5, 0.5, 0.5)), self.scene.cameras[view]
        for surface in self.room:
            world.add(_mesh(surface.corners, surface.uv, None, _material(surface)))
        worn = [(clothes.uv, _material(clothes)) for clothes in self.clothes]
        for frame in range(len(self.scene.vertices)):
            if frame == 0 or camera.moves:
                _aim(world, camera.at(frame))
            meshes = [_lit(actor, frame, *worn[i]) for i, actor in enumerate(self.scene.actors)]
            yield _draw(world, meshes, camera.size)


def _lit(actor: Actor, frame: int, uv: np.ndarray, material: Any) -> Any:
    """Lit here, a corner at a time: a software driver is far slower at it, a pixel at a time."""
    points, faces = actor.vertices[frame].T, actor.body.faces
    light = 0.72 + 0.28 * unit(vertex_normals(points, faces))[faces.ravel()] @ _LIGHT
    return _mesh(points[faces.ravel()], uv, np.tile(light[:, None], 3), material)


def _aim(world: Any, camera: CameraPath) -> None:
    """Make a fixed camera the only one in pyrender's scene."""
    if world.main_camera_node:
        world.remove_node(world.main_camera_node)
    # OpenGL counts pixels from their corners, and the calibration from their centres.
    focal, centre = camera.intrinsics.diagonal()[:2], camera.intrinsics[:2, 2] + 0.5
    lens = _open()[0].IntrinsicsCamera(*focal, *centre, znear=NEAREST_METRES, zfar=5000)
    world.add(lens, pose=np.linalg.inv(np.vstack([camera.poses, (0, 0, 0, 1)])) @ _TO_OPENGL_AXES)


def _draw(world: Any, meshes: list[Any], size: tuple[int, ...]) -> np.ndarray:
    """One frame of pyrender's scene, with some meshes in it for this frame only."""
    (pyrender, renderer), nodes = _open(), list(map(world.add, meshes))
    renderer.viewport_width, renderer.viewport_height = size
    flags = pyrender.RenderFlags.FLAT | pyrender.RenderFlags.SKIP_CULL_FACES
    frame = np.ascontiguousarray(renderer.render(world, flags)[0])
    for node in nodes:
        world.remove_node(node)
    return frame


@cache
def _open() -> tuple[Any, Any]:
    if sys.platform == "linux":
        os.environ.setdefault("PYOPENGL_PLATFORM", "egl")  # needs no screen
    os.environ.setdefault("LP_NUM_THREADS", "0")  # the workers already fill the cores
    # torch imports this when it is first needed, and it crashes if Mesa's LLVM was loaded before.
    if find_spec("triton"):
        import_module("triton")
    import pyrender
    from OpenGL.arrays.ctypesparameters import CtypesParameterHandler

    # The PyOpenGL that pyrender pins knows this type only by the name that it had in Python 3.11.
    CtypesParameterHandler().register([type(ctypes.byref(ctypes.c_int()))])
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
    _aim(world := _open()[0].Scene(), CameraPath(np.eye(3, 4), np.eye(3)))
    frame = _draw(world, [_mesh(corners, red.uv, np.ones((3, 3)), _material(red))], (8, 8))
    if not frame[0, 0, 0] > 200 > frame[0, 0, 1]:
        raise RuntimeError("the trial frame came out blank")
    from OpenGL import GL

    _open()[1]._platform.make_current()
    driver = GL.glGetString(GL.GL_RENDERER).decode()
    return f"{os.environ.get('PYOPENGL_PLATFORM', 'pyglet')}: {driver}"


if __name__ == "__main__":
    print(_trial())
