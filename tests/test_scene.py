"""Several actors and moving cameras, in every renderer, against geometry worked out by hand."""

import numpy as np
import pytest
from fabricate import performance
from scipy.ndimage import binary_dilation, binary_erosion

from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, Motion, yaw
from rnktm_bench.generators.renderers.flat import FlatRenderer
from rnktm_bench.generators.renderers.opengl import OpenGLRenderer
from rnktm_bench.generators.renderers.tracks import TrackRenderer
from rnktm_bench.generators.scene.bodies import Actor, Body, load_bodies
from rnktm_bench.generators.scene.cameras import CameraPath, pinhole
from rnktm_bench.generators.scene.scene import Scene

BODY = load_bodies()["male-medium-average"]
FRAMES, SIZE, FOCAL = 16, (200, 120), 200
LENS = pinhole(FOCAL, (100.5, 60.5))  # so that the cards' outlines run between pixels
BOTH = pytest.mark.parametrize("visibility", ["z-buffer", "hidden-point-removal"])


def card(x, z, side=1.0):
    """A still, upright square that faces +Z, with its centre 1 m above the floor."""
    steps = np.linspace(-side / 2, side / 2, 21)
    steps += 0.3 * steps * (side / 2 - abs(steps))  # uneven, unlike the z-buffer's grid
    across, up = np.meshgrid(steps, steps**3 / side**2 + 0.75 * steps)
    points = np.stack([x + across, 1 + up, np.full_like(up, z)], -1).reshape(-1, 3)
    corner = np.arange(21 * 21).reshape(21, 21)[:-1, :-1].reshape(-1, 1)
    faces = (corner + np.array([0, 1, 22, 0, 22, 21])).reshape(-1, 3)
    joints = np.tile([x, 1.0, z], (len(JOINTS), 1))
    body = Body("card", points, joints, faces, np.eye(len(JOINTS))[[0] * len(points)])
    return Actor(body, *(np.float32([a] * FRAMES).copy() for a in (points.T, joints)))


def camera(x=0.0, z=4.0, heading=0.0, lens=LENS):
    """1 m up and looking along -Z, until it is turned. An array gives a value for each frame."""
    poses = []
    for across, back, angle in np.broadcast(x, z, heading):
        rotation = np.diag([1, -1, -1]) @ yaw(angle).T
        poses.append(np.c_[rotation, -rotation @ (across, 1, back)])
    return CameraPath(np.squeeze(poses), lens, SIZE)


# 2 cm a frame to the right: the picture moves left by 1 pixel at 4 m, and by 2 pixels at 2 m.
SLIDING = camera(x=0.02 * np.arange(FRAMES))


def tracks_of(scene, visibility="z-buffer"):
    return TrackRenderer(scene, visibility, 3, 400, 1.0).render(0, np.random.default_rng(0)).points


def flat_labels(scene):
    """(frames, height, width): the number of the actor in each pixel, from 1."""
    renderer = FlatRenderer(scene, np.random.default_rng(0))
    renderer.light[:] = 0
    renderer.greys[:] = np.searchsorted(scene.first_vertex, scene.faces[:, 0], "right")
    return np.array(list(renderer.draw(0, np.zeros(SIZE[::-1], np.float32))), int)


def opengl_labels(scene):
    renderer = OpenGLRenderer(scene, np.random.default_rng(0))
    for surface in renderer.room:
        surface.texture[:] = (200, 0, 0)
    for number, clothes in enumerate(renderer.clothes, 1):
        clothes.texture[:] = 200 * np.eye(3)[number]
    return np.array(list(renderer.render(0))).argmax(3)


@pytest.fixture(params=["flat", "opengl"])
def labels_of(request):
    if request.param == "flat":
        return flat_labels
    request.getfixturevalue("opengl")
    return opengl_labels


def test_an_actor_is_placed_and_turned():
    standing = Motion(
        np.tile(np.eye(3), (2, len(JOINTS), 1, 1)), [[5, 1, 5], [5, 1, 6]] * np.ones(3), 24
    )
    before = BODY.perform(standing)
    actor, step = before.placed(2, -3, heading=90), np.ptp(before.joints[:, 0, 2])
    np.testing.assert_allclose(actor.joints[:, 0, ::2], [(2, -3), (2 + step, -3)], atol=1e-5)
    assert actor.joints[0, JOINT["left_wrist"], 2] < -3.5  # facing +X, the left is -Z
    np.testing.assert_allclose(actor.vertices[:, 1], before.vertices[:, 1], atol=1e-5)
    np.testing.assert_allclose(
        actor.vertices[0, 2] + 3, before.joints[0, 0, 0] - before.vertices[0, 0], atol=1e-5
    )


def test_the_truth_follows_each_actor_and_the_camera():
    scene, time = Scene([card(0, 0), card(0.5, 2, 0.4), card(0, 5)], [SLIDING]), np.arange(FRAMES)
    close = np.testing.assert_allclose
    close(
        scene.skeleton(0, 1)[:, 0], np.outer(time, (-0.02, 0, 0)) + np.array([0.5, 0, 2]), atol=1e-6
    )
    close(scene.keypoints(0, 1)[:, 0], np.outer(time, (-2, 0)) + np.array([150.5, 60.5]), atol=1e-4)
    close(
        scene.boxes(0),
        np.outer(time, (-1, 0, -1, 0)) + np.array([76, 36, 126, 86]),
        atol=1e-4,
    )
    assert np.isnan(scene.keypoints(0, 2)).all() and np.isnan(scene.boxes(0, 2)).all()


def test_pictures_shift_by_parallax_and_the_nearer_actor_hides_the_other(labels_of):
    expected = np.zeros((FRAMES, *SIZE[::-1]), int)
    for t, frame in enumerate(expected):
        frame[36:86, 76 - t : 126 - t] = 2
        frame[41:81, 111 - 2 * t : 151 - 2 * t] = 1
    # The nearer is listed first, so drawing them in order would not do.
    labels = labels_of(Scene([card(0.3, 2, 0.4), card(0, 0)], [SLIDING]))
    np.testing.assert_array_equal(labels, expected)


def test_a_zoom_enlarges_the_picture(labels_of):
    lenses = np.array([pinhole(FOCAL + 8 * t, LENS[:2, 2]) for t in range(FRAMES)])
    labels = labels_of(Scene([card(0, 0)], [camera(lens=lenses)]))
    assert labels.sum((1, 2)).tolist() == [(50 + 2 * t) ** 2 for t in range(FRAMES)]


@BOTH
def test_tracks_shift_by_parallax_and_end_behind_the_nearer_actor(visibility):
    alone = tracks_of(Scene([card(0, 0)], [SLIDING]), visibility)
    points = tracks_of(Scene([card(0, 0), card(0.3, 2, 0.4)], [SLIDING]), visibility)
    steps = np.diff(points, axis=1)
    far, near = (np.abs(steps - (-speed, 0)).max((1, 2)) < 1e-3 for speed in (1, 2))
    assert (far | near).all() and min(far.sum(), near.sum()) > 50

    def swept(points):
        """The near card's edge starts at 110.5 and gains 15 pixels on the far one."""
        return (points[:, 0, 0] > 95.5 + 1) & (np.abs(points[:, 0, 1] - 60.5) < 20 - 1)

    assert swept(alone).mean() > 0.35 and not swept(points[far]).any()
    assert far.sum() > 0.6 * np.sum(~swept(alone))
    unhidden = tracks_of(Scene([card(0.3, 2, 0.4)], [SLIDING]), visibility)
    assert near.sum() == pytest.approx(len(unhidden), rel=0.1)


@BOTH
def test_a_pan_moves_tracks_by_the_tangent_until_they_leave_the_picture(visibility):
    angles = 0.025 * np.arange(FRAMES)
    points = tracks_of(Scene([card(0, 0)], [camera(heading=-angles)]), visibility)
    bearings = np.arctan((points[:, :1, 0] - 100.5) / FOCAL) - angles
    np.testing.assert_allclose(points[..., 0], 100.5 + FOCAL * np.tan(bearings), atol=0.01)
    # The card spans 75.5 to 125.5, and what starts left of 82.2 is outside by the end.
    assert 82.1 < points[:, 0, 0].min() < 85 and points[:, 0, 0].max() > 122


@BOTH
def test_actors_far_off_too_near_or_behind_the_camera_change_no_tracks(visibility):
    alone = tracks_of(Scene([card(0, 0)], [SLIDING]), visibility)
    assert not len(tracks_of(Scene([card(0, 6)], [SLIDING]), visibility))
    others = [card(30, -5), card(0, 6), card(0, 4), card(0.15, 3.9)]
    np.testing.assert_array_equal(
        tracks_of(Scene([card(0, 0), *others], [SLIDING]), visibility), alone
    )


def test_the_seeds_are_as_dense_wherever_the_picture_is_centred():
    aside = CameraPath(SLIDING.poses, pinhole(FOCAL, (300, 0)))
    for path in (SLIDING, aside):  # a square metre, and three frames' worth
        assert len(tracks_of(Scene([card(0, 0)], [path]))) == pytest.approx(3 * 400, rel=0.07)


def test_the_flat_backdrop_is_a_wall_ten_metres_off():
    wall = np.random.default_rng(0).random(SIZE[::-1], np.float32)
    scene = Scene([card(30, 0)], [camera(x=0.05 * np.arange(FRAMES))])
    for t, picture in enumerate(FlatRenderer(scene, np.random.default_rng(0)).draw(0, wall)):
        np.testing.assert_allclose(picture[:, : SIZE[0] - t], wall[:, t:], atol=1e-4)


def test_the_renderers_agree_on_two_people_under_a_moving_camera(opengl):
    kick, wave = (BODY.perform(performance(a).resampled(24)[6:22]) for a in ("kick", "wave"))
    path = camera(
        np.linspace(0, -0.3, FRAMES), np.linspace(4.2, 4, FRAMES), np.linspace(0, 0.03, FRAMES)
    )
    scene = Scene([kick.placed(0, -0.8, 70), wave.placed(0.25, 0.6)], [path])
    flat, drawn = flat_labels(scene), opengl_labels(scene)
    for actor in (1, 2):
        one, other = flat == actor, drawn == actor
        assert (one & other).sum() > 0.9 * (one | other).sum()
    assert (flat == 1).sum() < 0.85 * flat_labels(Scene(scene.actors[:1], [path])).sum()

    # Each track stays on the actor that it began on, as the pictures show them.
    x, y = np.rint(tracks_of(scene)[:, ::3]).astype(int).T
    time, in_plane = np.arange(0, FRAMES, 3)[:, None], np.ones((1, 3, 3))
    for actor in (1, 2):
        began = binary_erosion(flat == actor, in_plane)[0, y[0], x[0]]
        assert began.sum() > 50
        assert binary_dilation(flat == actor, in_plane)[time, y, x][:, began].all()
