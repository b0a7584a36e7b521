import numpy as np
import pytest
import trimesh
from fabricate import performance
from hypothesis import given
from hypothesis import strategies as st

from rnktm_bench import Camera
from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, PARENTS, Motion, unit
from rnktm_bench.generators.mocap.procedural import SCRIPTS
from rnktm_bench.generators.renderers.hidden_points import visible_vertices
from rnktm_bench.generators.renderers.raster import corner_table
from rnktm_bench.generators.renderers.tracks import TrackRenderer
from rnktm_bench.generators.renderers.zbuffer import visible_points
from rnktm_bench.generators.scene.bodies import Actor, Body, load_bodies
from rnktm_bench.generators.scene.cameras import (
    PAPER_CAMERAS,
    CameraPath,
    aim,
    position_of,
    project,
)
from rnktm_bench.generators.scene.scene import Scene

BODIES = list(load_bodies().values())
ORIGIN = np.zeros((1, 3))
FRONT = aim([Camera(azimuth=0, zenith=90)], ORIGIN)[0]


@pytest.mark.parametrize(
    ("camera", "point", "pixel"),
    [
        (Camera(azimuth=0, zenith=90), (1, 0.5, 0), (60, -30)),
        (Camera(azimuth=0, zenith=90, distance=4), (1, 0, 2), (120, 0)),
        (Camera(azimuth=90, zenith=90), (0, 0, 1), (-60, 0)),
        (Camera(azimuth=0, zenith=0), (1, 0, 1), (60, 60)),
        (Camera(azimuth=90, zenith=0), (1, 0, 0), (0, 60)),
        (Camera(azimuth=0, zenith=90, roll=90), (0, 1, 0), (60, 0)),
    ],
)
def test_projection_matches_hand_computed_pixels(camera, point, pixel):
    np.testing.assert_allclose(project(np.array(point), aim([camera], ORIGIN)[0]), pixel, atol=1e-3)


@given(st.floats(-360, 360), st.floats(0, 180), st.floats(-180, 180), st.floats(0.1, 50))
def test_a_camera_centres_the_action_and_keeps_clear_of_it(azimuth, zenith, roll, reach):
    joints = np.array([[3 - reach, 1, 2], [3 + reach, 1, 2]])
    (projection,) = aim([Camera(azimuth=azimuth, zenith=zenith, roll=roll)], joints)
    np.testing.assert_allclose(project(joints.mean(0), projection), 0, atol=0.01)
    assert (joints @ projection[2, :3] + projection[2, 3]).min() > 1.99
    assert np.linalg.det(projection[:, :3]) > 0  # not a mirror image


def test_the_papers_cameras_are_108_different_ones():
    assert len(np.unique(aim(PAPER_CAMERAS, ORIGIN).round(2), axis=0)) == 108


def test_bodies_are_closed_and_differ_in_sex_height_and_build():
    meshes = [trimesh.Trimesh(body.vertices, body.faces, process=False) for body in BODIES]
    heights = np.array([mesh.extents[1] for mesh in meshes])
    stoutness = np.array([mesh.volume for mesh in meshes]) / heights**2
    assert all(mesh.is_volume for mesh in meshes)
    assert {body.name.split("-")[0] for body in BODIES} == {"female", "male"}
    assert 1.45 < heights.min() < 1.6 < 1.85 < heights.max() < 2
    assert stoutness.max() > 1.3 * stoutness.min()


@pytest.mark.parametrize("body", BODIES[::4], ids=lambda body: body.name)
def test_a_body_takes_the_motions_directions_and_keeps_its_own_bones(body):
    motion = performance("pick-up")
    actor = body.perform(motion)
    bones = actor.joints[:, 1:] - actor.joints[:, PARENTS[1:]]
    rest = np.linalg.norm(body.joints[1:] - body.joints[list(PARENTS[1:])], axis=1)
    assert np.abs(np.linalg.norm(bones, axis=2) - rest).max() < 1e-5
    forearm = unit(bones[:, JOINT["right_wrist"] - 1])
    expected = motion.rotations[:, JOINT["right_elbow"]] @ [-1, 0, 0]
    np.testing.assert_allclose(forearm, expected, atol=1e-4)
    hand = body.weights[:, JOINT["right_wrist"]] > 0.99
    offsets = actor.vertices[:, :, hand] - actor.joints[:, JOINT["right_wrist"], :, None]
    assert np.ptp(np.linalg.norm(offsets, axis=1), axis=0).max() < 0.005
    assert np.abs(actor.vertices[:, 1].min(1)).max() < 0.1  # the feet stay on the floor


def seen_by_ray_casting(mesh, points, projection):
    rays = unit(position_of(projection) - points)
    return ~mesh.ray.intersects_any(points + 1e-4 * rays, rays)


def test_the_z_buffer_agrees_with_ray_casting():
    rng, agreements = np.random.default_rng(0), []
    for index, action in enumerate(SCRIPTS):
        actor = BODIES[index].perform(performance(action))
        frame = actor.vertices[len(actor.vertices) // 2]
        mesh = trimesh.Trimesh(frame.T, actor.body.faces, process=False)
        points, faces = trimesh.sample.sample_surface(mesh, 300, seed=index)
        weights = trimesh.triangles.points_to_barycentric(mesh.triangles[faces], points)
        for projection in rng.choice(aim(PAPER_CAMERAS, actor.joints), 2):
            visible = visible_points(
                frame, corner_table(actor.body.faces), projection, faces, weights
            )
            agreements.append(visible == seen_by_ray_casting(mesh, points, projection))
    assert np.mean(agreements) >= 0.97


def test_hidden_point_removal_mostly_agrees_with_ray_casting():
    actor = BODIES[0].perform(performance("cross-arms"))
    frame, projection = actor.vertices[30], aim(PAPER_CAMERAS, actor.joints)[75]
    mesh = trimesh.Trimesh(frame.T, actor.body.faces, process=False)
    truth = seen_by_ray_casting(mesh, frame.T, projection)
    assert np.mean(visible_vertices(frame, actor.body.faces, projection) == truth) > 0.85


def front_tracks(actor, visibility, density):
    renderer = TrackRenderer(Scene([actor], [CameraPath.fixed(FRONT)]), visibility, 3, density, 1.0)
    return renderer.render(0, np.random.default_rng(0))


def test_tracks_of_a_passing_square_are_exact_and_stop_behind_a_post():
    square = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * 0.3
    post = square * [0.25, 2, 1] + [0.6, 0, 0.2]
    frames = [np.vstack([square + np.array([0.02 * t, 0, 0]), post]).T for t in range(61)]
    faces = np.array([[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]])
    actor = Actor(Body("square", None, None, faces, None), np.float32(frames).copy(), None)
    tracks = front_tracks(actor, "z-buffer", 500)
    points, start = tracks.points, tracks.start
    assert set(start) == set(range(0, 46, 3))
    assert np.abs(np.diff(points, axis=1) - [1.2, 0]).max() < 1e-3
    # The post covers x from 33.0 to 42.4, and no track may cross it even between two clear ends.
    left, right = points[:, -1, 0] < 33.6, points[:, 0, 0] > 41.8
    assert left.any() and right.any() and (left | right).all()


@pytest.mark.parametrize("visibility", ["z-buffer", "hidden-point-removal"])
@pytest.mark.parametrize("rise", [0, 0.01])
def test_a_rising_body_moves_up_the_picture_and_a_still_one_has_no_tracks(visibility, rise):
    rotations = np.tile(np.eye(3), (20, len(JOINTS), 1, 1))
    actor = BODIES[0].perform(Motion(rotations, np.outer(np.arange(20), [0, rise, 0]), 24))
    points = front_tracks(actor, visibility, 100).points
    assert (len(points) > 100) if rise else (len(points) == 0)
    assert np.abs(unit(np.diff(points, axis=1)) - [0, -1]).max(initial=0) < 1e-3
