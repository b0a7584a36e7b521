"""Cancelling the camera and finding the actor, against scenes whose truth is known."""

import cv2
import numpy as np
import pytest
from fabricate import encode, write_examples, write_video
from hypothesis import given
from hypothesis import strategies as st

from rnktm_bench import fit, predict, preview
from rnktm_bench.generators.filming.backgrounds import dead_leaves
from rnktm_bench.tracking.boxes import moved_boxes, overlap
from rnktm_bench.tracking.camera import CameraTracker, moved
from rnktm_bench.tracking.framing import Framing, windows
from rnktm_bench.tracking.profile import FIXED_CAMERA, RECOGNITION, WHOLE_CLIP
from rnktm_bench.tracking.survey import Survey
from rnktm_bench.video.decode import Video

WIDTH, HEIGHT, FRAMES = 320, 240, 48
ORIGIN = np.array([240, 130])  # of the first frame, in the scene
SCENE = dead_leaves((800, 500), np.random.default_rng(4))
SKIN = cv2.GaussianBlur(np.random.default_rng(0).random((200, 200)), (0, 0), 1.5)
SKIN = cv2.normalize(SKIN, None, 10, 250, cv2.NORM_MINMAX).astype(np.float32)


def draw(scene, centre, size):
    """A textured block, at a place in the first frame's pixels."""
    corner = ORIGIN + centre - np.divide(size, 2)
    warp = np.array([[1, 0, corner[0]], [0, 1, corner[1]]])
    cv2.warpAffine(
        SKIN[: size[1], : size[0]], warp, scene.shape[::-1], scene, 1, cv2.BORDER_TRANSPARENT
    )


def circling(frame):
    """The actor goes round a circle of 8 pixels once a second: 2.09 pixels a frame."""
    angle = 2 * np.pi * frame / 24
    return np.array([170 + 8 * np.cos(angle), 120 + 8 * np.sin(angle)])


def camera_at(shift=(0, 0), roll=0, zoom=1):
    """From the first frame's pixels to this one's."""
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), roll, zoom)
    matrix[:, 2] += shift
    return np.vstack([matrix, (0, 0, 1)])


def film(camera=lambda _: np.eye(3), actor=circling, extra=None, frames=FRAMES, scene=SCENE):
    for frame in range(frames):
        picture = scene.copy()
        if extra:
            extra(picture, frame)
        if actor:
            draw(picture, actor(frame), (40, 90))
        warp = camera(frame) @ [[1, 0, -ORIGIN[0]], [0, 1, -ORIGIN[1]], [0, 0, 1]]
        yield cv2.convertScaleAbs(cv2.warpPerspective(picture, warp, (WIDTH, HEIGHT)))


def shaken(frame):
    sway = np.sin(np.array([0.31, 0.23, 0.4]) * frame) + 0.3 * np.sin(
        np.array([2.1, 1.7, 2.6]) * frame
    )
    return camera_at(5 * sway[:2], sway[2])


CAMERAS = {
    "tripod": lambda _: np.eye(3),
    "hand-held": shaken,
    "pan": lambda frame: camera_at((-1.7 * frame, 0.3 * frame)),
    "zoom": lambda frame: camera_at(zoom=1.008**frame),
    "roll": lambda frame: camera_at(roll=0.3 * frame),
}


def assert_only_the_actor(tracks, zoom=1):
    """Tracks lie on the block, and move as it does over the ground."""
    assert len(tracks) > 200
    truth = np.array([circling(start + np.arange(16)).T for start in tracks.start]) * zoom
    on_it = (abs(tracks.points[:, 0] - truth[:, 0]) < np.array([20 + 14, 45 + 14]) * zoom).all(1)
    assert on_it.mean() > 0.93
    errors = np.diff(tracks.points, axis=1) - np.diff(truth, axis=1)
    assert np.median(np.linalg.norm(errors, axis=2)) < 0.35 * zoom


@pytest.fixture
def tracked(tmp_path):
    return lambda frames, profile=RECOGNITION: profile.tracks(
        write_video(tmp_path / "v.avi", frames)
    )


@pytest.mark.parametrize("name", CAMERAS)
def test_the_cameras_path_is_found_to_a_pixel(name):
    frames = film(CAMERAS[name])
    camera, pose = CameraTracker(next(frames)), np.eye(3)
    for frame in frames:
        pose = camera.step(frame) @ pose
    corners = np.array([(0, 0), (WIDTH, HEIGHT)])
    assert moved(corners, pose) == pytest.approx(moved(corners, CAMERAS[name](FRAMES - 1)), abs=1)


@pytest.mark.parametrize("name", CAMERAS)
def test_tracks_go_as_under_a_fixed_camera(tracked, name):
    assert_only_the_actor(tracked(film(CAMERAS[name])))


def test_whole_frames_would_fail_that_check(tracked):
    with pytest.raises(AssertionError):
        assert_only_the_actor(tracked(film(shaken), FIXED_CAMERA))


def passer_by(picture, frame):
    draw(picture, np.array([10 + 2 * frame, 100]), (30, 80))


def curtain(picture, frame):
    draw(picture, np.array([25 + 3 * np.sin(frame / 3), 100]), (50, 200))


@pytest.mark.parametrize("extra", [passer_by, curtain])
def test_what_moves_beside_the_actor_is_left_out(tracked, extra):
    assert_only_the_actor(tracked(film(shaken, extra=extra)))


def with_clock(frames, place=(8, 24)):
    for number, frame in enumerate(frames):
        yield cv2.putText(frame, f"12:00:{number:02}", place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)


@pytest.mark.parametrize("name", ["tripod", "pan"])
def test_a_burnt_in_clock_is_left_out(tracked, name):
    assert_only_the_actor(tracked(with_clock(film(CAMERAS[name]))))


def lit(frames, gain):
    return (cv2.convertScaleAbs(frame, alpha=gain(n)) for n, frame in enumerate(frames))


LIGHTS = {
    "flicker": lambda frame: 0.75 + 0.15 * (-1) ** frame,
    "fade": lambda frame: min(1, frame / 16),
    "night": lambda _: 0.05,
}


@pytest.mark.parametrize("name", LIGHTS)
def test_the_light_changes_nothing(tracked, name):
    assert_only_the_actor(tracked(lit(film(shaken), LIGHTS[name])))


@pytest.mark.parametrize("name", ["flicker", "fade", *CAMERAS])
def test_an_empty_scene_has_no_tracks(tracked, name):
    frames = film(CAMERAS.get(name, shaken), actor=None)
    assert len(tracked(lit(frames, LIGHTS.get(name, lambda _: 1)))) == 0


def test_no_track_crosses_a_cut(tracked):
    other = dead_leaves((800, 500), np.random.default_rng(7))
    tracks = tracked([*film(), *film(scene=other)])
    assert_only_the_actor(tracks)
    assert set(tracks.start // FRAMES) == {0, 1}
    assert (tracks.start % FRAMES).max() == FRAMES - 16


def test_a_long_shot_is_tracked_without_gap_or_repeat(tracked):
    tracks = tracked(film(frames=300))
    assert_only_the_actor(tracks)
    under_way = np.convolve(np.bincount(tracks.start), np.ones(15))[30:280]
    assert 0.5 < under_way.min() / under_way.mean() < under_way.max() / under_way.mean() < 2.2


def walking(frame):
    return np.array([40 + 4 * frame, 120])


@pytest.mark.parametrize("follows", [False, True])
def test_someone_who_walks_through_keeps_their_speed(tracked, follows):
    def camera(frame):
        return camera_at((120 - 4 * frame, 0)) if follows else np.eye(3)

    tracks = tracked(with_clock(film(camera, walking, frames=60), (110, 24)))
    assert np.median(np.diff(tracks.points, axis=1), (0, 1)) == pytest.approx((4, 0), abs=0.2)
    assert np.ptp(tracks.start) > 40


def test_someone_before_a_bare_wall_is_not_the_camera(tracked):
    tracks = tracked(film(actor=walking, scene=np.full_like(SCENE, 120)))
    assert np.median(np.diff(tracks.points, axis=1), (0, 1)) == pytest.approx((4, 0), abs=0.2)


def test_a_small_actor_is_tracked_from_the_original_pixels(tmp_path):
    """The block is 90 of 720 pixels tall, so 30 in the survey."""
    wide = cv2.resize(SCENE, (1280, 720)).astype(np.uint8)

    def frames():
        for frame in film():
            wide[240:480, 480:800] = frame
            yield wide.copy()

    tracks = RECOGNITION.tracks(write_video(tmp_path / "v.avi", frames()))
    tracks.points[...] -= (160, 80)
    assert_only_the_actor(tracks, zoom=1 / 3)


def test_preview_draws_the_box_where_the_camera_sees_the_actor(tmp_path):
    video = encode(tmp_path / "v.mp4", film(CAMERAS["pan"]))
    (last,) = Video(preview(video, tmp_path / "shown.mp4")).read([FRAMES - 2]).astype(int)
    y, x = np.nonzero(abs(last - (240, 228, 66)).max(2) < 50)
    drawn = np.array([x.min(), y.min(), x.max(), y.max()]) / 2
    swept = moved_boxes(np.array([142, 67, 198, 173]), CAMERAS["pan"](FRAMES - 2))
    assert overlap(drawn, swept) > 0.6


def test_overlap_by_hand():
    first, second = np.array([0, 0, 4, 2]), np.array([2, 1, 6, 4])
    assert (overlap(first, second), overlap(first, second, of_first=True)) == (2 / 18, 2 / 8)
    assert overlap(first, first + 9) == 0


@given(st.floats(-180, 180), st.floats(0.2, 5), st.floats(-99, 99))
def test_a_moved_box_holds_its_moved_points(roll, zoom, shift):
    camera = camera_at((shift, -shift), roll, zoom)
    points = np.random.default_rng(0).uniform((10, 20), (50, 90), (50, 2))
    box, inside = moved_boxes(np.array([10, 20, 50, 90]), camera), moved(points, camera)
    assert inside == pytest.approx(cv2.transform(points[None], camera[:2])[0], abs=1e-6)
    assert (box[:2] <= inside).all()
    assert (inside <= box[2:]).all()


@pytest.mark.parametrize(("fps", "frames"), [(3, 3), (10, 5), (5, 12)])
def test_a_slow_or_brief_video_has_tracks(tmp_path, fps, frames):
    tracks = WHOLE_CLIP.tracks(
        write_video(tmp_path / "v.avi", film(actor=walking, frames=frames), fps)
    )
    assert np.median(tracks.points[:, 1] - tracks.points[:, 0], 0) == pytest.approx(
        (4 * fps / 24, 0), abs=0.1
    )


def test_a_wide_lens_is_cancelled_with_its_perspective(tracked):
    lens = np.array([[200, 0, WIDTH / 2], [0, 200, HEIGHT / 2], [0, 0, 1]])

    def turning(frame):
        turn = cv2.Rodrigues(np.array([0.02 * np.sin(frame), 0.005 * frame, 0]))[0]
        return lens @ turn @ np.linalg.inv(lens)

    assert_only_the_actor(tracked(film(turning)))


@pytest.mark.parametrize("seed", range(4))
def test_a_camera_that_goes_anywhere_gives_small_windows(seed):
    """Whip pans, long zooms and turns through any angle, as a survey would report them."""
    rng, size, count = np.random.default_rng(seed), np.array([WIDTH, HEIGHT]), 600
    lens = np.array([[250, 0, WIDTH / 2], [0, 250, HEIGHT / 2], [0, 0, 1]])
    turn = lens @ cv2.Rodrigues(rng.uniform(-0.03, 0.03, 3))[0] @ np.linalg.inv(lens)
    steps = np.tile(
        turn @ camera_at(rng.normal(0, 8, 2), 0, rng.uniform(0.98, 1.02)), (count, 1, 1)
    )
    blobs = np.array([(frame, 0, 0, WIDTH, HEIGHT, 5000) for frame in range(3, count, 3)], float)
    seen = Survey(size, steps, np.arange(count) == 0, np.full((count, 20, 32), 99, np.uint8), blobs)
    found = windows(seen, Framing(), 15)
    assert found
    assert max(window.size.prod() for window in found) < 25 * size.prod()
    starts = [frame for window in found for frame in window.frames]
    assert len(starts) == len(set(starts))


def test_a_dark_or_small_actor_is_labelled(tmp_path):
    fit(write_examples(tmp_path / "examples", ["right", "up"]), tmp_path / "model")

    def frames(gain, size):
        for frame in range(24):
            picture = SCENE.copy()
            draw(picture, np.array([160, 130 - size[1] * frame / 40]), size)
            yield cv2.convertScaleAbs(picture, alpha=gain)

    for name, look in {"dark": (0.04, (60, 90)), "small": (1, (14, 30))}.items():
        (answer,) = predict(
            tmp_path / "model", write_video(tmp_path / f"{name}.avi", frames(*look))
        )
        assert answer.label == "up", name
