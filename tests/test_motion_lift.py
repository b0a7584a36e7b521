import shutil

import numpy as np
import pytest
import torch
from fabricate import moving_patch, performance, source, write_video
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from torch.utils.data import DataLoader

from rnktm_bench import (
    ClipSettings,
    InputError,
    LiftSettings,
    MotionLift,
    TrainingSettings,
    evaluate,
    generate_clips,
    train,
)
from rnktm_bench._support.storage import seeded
from rnktm_bench.data.poses import Poses
from rnktm_bench.generators.mocap.motion import JOINT, JOINTS
from rnktm_bench.generators.renderers.flat import FlatRenderer
from rnktm_bench.generators.renderers.flat_camera import random_camera
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.scene import Scene
from rnktm_bench.loaders import IXMAS
from rnktm_bench.methods.motion_lift.batches import body_motion, draw_batch
from rnktm_bench.methods.motion_lift.clip_set import shard_path
from rnktm_bench.methods.motion_lift.moments import activity
from rnktm_bench.methods.motion_lift.remix import FRAMES, Remixer
from rnktm_bench.tracking.profile import RECOGNITION, WHOLE_CLIP
from rnktm_bench.tracking.tracks import Tracks

TAKES = source(["kick", "wave", "walk", "sit-down"], 2)
QUICK = LiftSettings(epochs=8, batch=4, width=32)
BODY = load_bodies()["male-medium-average"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return generate_clips(TAKES, tmp_path_factory.mktemp("clips"), settings=ClipSettings(clips=16))


@pytest.fixture(scope="module")
def model():
    return MotionLift.pretrained("cpu")


def random_renderer(action, seed):
    actor, rng = BODY.perform(performance(action).resampled(24)), np.random.default_rng(seed)
    return FlatRenderer(Scene([actor], [random_camera(actor.joints, rng)[0]]), rng)


def filmed(action, seed):
    return WHOLE_CLIP.follow(random_renderer(action, seed).render(0), 24)


def test_the_body_is_drawn_where_it_projects():
    for seed in range(5):
        renderer = random_renderer("wave", seed)
        renderer.greys[:], renderer.light[:] = 255, 0
        frame, size = next(renderer.render(0)), renderer.scene.cameras[0].size
        drawn = np.argwhere(frame > 215)[:, ::-1] * size[0] / frame.shape[1]
        outline = renderer.scene.boxes(0)[0].reshape(2, 2).clip(0, size)
        for extreme in (np.min, np.max):
            assert extreme(drawn, 0) == pytest.approx(extreme(outline, 0), abs=7)


@given(st.integers(0, 2**32 - 1))
def test_a_remix_is_a_smooth_motion(seed):
    motions = [take.motion() for take in TAKES.takes[:4]]
    rotations = Remixer(motions, np.random.default_rng(seed)).draw().rotations
    assert len(rotations) == FRAMES
    assert abs(rotations @ rotations.mT - np.eye(3)).max() < 1e-6
    steps = Rotation.from_matrix((rotations[1:] @ rotations[:-1].mT).reshape(-1, 3, 3))
    assert steps.magnitude().max() < 1.2


def test_targets_ignore_where_the_body_is_and_follow_a_mirror():
    joints = BODY.perform(performance("kick").resampled(8)).joints[None].astype(float)
    no, yes = np.array([False]), np.array([True])
    elsewhere = joints @ Rotation.from_euler("y", 2).as_matrix() + (3, 0, -1)
    np.testing.assert_allclose(body_motion(elsewhere, no), body_motion(joints, no), atol=1e-4)
    swap = {"left": "right", "right": "left"}
    other = [JOINT["_".join(swap.get(w, w) for w in name.split("_"))] for name in JOINTS]
    mirrored = body_motion(joints[:, :, other] * (-1, 1, 1), no)
    np.testing.assert_allclose(mirrored, body_motion(joints, yes), atol=1e-4)
    assert abs(mirrored - body_motion(joints, no)).max() > 1


def test_a_track_counts_in_the_moments_that_it_all_but_covers():
    path = np.float32([[(10 + 0.35 * step, 20) for step in range(16)]])
    for start, moments in ((0, [0, 1, 2, 3, 4]), (1, [0, 1, 2, 3, 4]), (2, [1, 2, 3, 4, 5])):
        weights, _, ys, _ = activity(path, np.int32([start]), 8).T
        assert np.flatnonzero(weights).tolist() == moments
        assert (weights[moments[0]], ys[moments[0]]) == pytest.approx((0.5, 10), abs=1e-4)


def test_the_descriptor_depends_on_the_action_more_than_on_place_size_time_or_camera(model):
    actions = ["kick", "wave", "sit-down", "turn-around"]
    first, second = ([model.encode_tracks(filmed(a, seed)) for a in actions] for seed in (0, 1))
    assert np.inner(first, second).argmax(1).tolist() == [0, 1, 2, 3]
    tracks = filmed("kick", 0)
    moved = Tracks(tracks.points * 1.5 + np.float32([300, 40]), tracks.start + 48)
    assert model.encode_tracks(moved) @ first[0] > 0.97


def test_half_a_second_a_minute_and_no_motion(model, tmp_path):
    short = write_video(tmp_path / "short.avi", moving_patch(lambda t: (t / 96, 0), range(12)))
    assert len(RECOGNITION.tracks(short)) == 0
    assert np.median(np.ptp(WHOLE_CLIP.tracks(short).points[..., 0], axis=1)) > 8
    assert np.linalg.norm(model.encode(short)) == pytest.approx(1)
    wave, kick = filmed("wave", 0), filmed("kick", 0)
    minute = Tracks.join([Tracks(wave.points, wave.start + 72 * n) for n in range(20)])
    long, *others = map(model.encode_tracks, (minute, wave, kick))
    assert long @ others[0] > long @ others[1] + 0.2
    for frames in (1, 20):
        still = write_video(tmp_path / "still.avi", moving_patch(lambda t: (0, 0), range(frames)))
        assert model.encode(still).tolist() == [0] * len(long)


def test_a_dataloader_gives_its_descriptors(model, tiny_ixmas):
    dataset = IXMAS(tiny_ixmas, views=[0], output="features", model=model)
    features, _ = next(iter(DataLoader(dataset, 2, num_workers=1)))
    np.testing.assert_allclose(
        features[1], model.encode(dataset.catalog.entries[1].path), atol=1e-4
    )
    with pytest.raises(InputError, match="has no words"):
        IXMAS(tiny_ixmas, output="histogram", model=model)


def test_clips_resume_to_the_same_bytes_and_damage_is_named(clips, tmp_path, refused):
    folder = shutil.copytree(clips.folder, tmp_path / "clips")
    shard = shard_path(folder, 1)
    whole = shard.read_bytes()
    shard.write_bytes(whole[:-9] + bytes(9) if any(whole[-9:]) else b"")
    command = ["train", "--model", "motion-lift", "--out", tmp_path / "m", "--corpus"]
    assert f"{shard.name}: missing or damaged" in refused(*command, folder)
    assert "not a clip set" in refused(*command, tmp_path)
    shard.unlink()
    generate_clips(TAKES, folder, settings=ClipSettings(clips=16), workers=1)
    assert shard.read_bytes() == whole
    with pytest.raises(InputError, match="different seed"):
        generate_clips(TAKES, folder, settings=ClipSettings(clips=16, seed=1))
    assert "no setting 'words'" in refused("generate", "--for", "motion-lift", "--words", 9)
    assert "r-nktm has no setting 'clips'" in refused("generate", "--clips", 9)


def test_training_learns_and_whitens(clips, tmp_path):
    model = train(clips.folder, tmp_path / "m", QUICK, model="motion-lift", device="cpu")
    assert model.card.epochs[-1].loss < 0.9 * model.card.epochs[0].loss
    pieces, _ = draw_batch(clips.read(1), QUICK, seeded("states"), whole=True)
    with torch.no_grad():
        plain = model(torch.from_numpy(pieces))
        whitened = model.whiten(plain).numpy()
    assert abs(whitened.mean((0, 1))).max() < 0.03 * whitened.std()  # the weights are rounded
    before, after = (
        np.linalg.svdvals((x[::2] - x[1::2]).reshape(-1, QUICK.width)) ** 2 / x[::2, :, 0].size
        for x in (plain.numpy(), whitened)
    )
    np.testing.assert_allclose(after, before / (before + 0.1 * before.mean()), atol=0.01)
    with pytest.raises(InputError, match="takes LiftSettings"):
        train(clips.folder, tmp_path / "other", TrainingSettings(), model="motion-lift")


def test_from_the_commands_to_a_result(cli, tiny_ixmas, tmp_path):
    options = ["--for", "motion-lift", "--limit", 3, "--clips", 4, "--workers", 1]
    assert cli("generate", *options, "--out", tmp_path / "c")[0] == 0
    options = ["--model", "motion-lift", "--epochs", 1, "--out", tmp_path / "m"]
    assert cli("train", "--corpus", tmp_path / "c", *options)[0] == 0
    (result,) = evaluate("ixmas-pairwise", tiny_ixmas, methods="motion-lift", model=tmp_path / "m")
    assert result.method_settings["model"] == MotionLift.load(tmp_path / "m").fingerprint()


def test_tracks_along_a_skeleton():
    """At 12 fps, 2 m away, moving 0.1 m a frame, through a pinhole of 100 pixels."""
    skeleton = np.float32([[(0.1 * frame, 0, 2)] * 20 for frame in range(10)])
    size = np.array([200, 100])
    tracks = Poses.of_kinect(skeleton, size, 0.5).tracks(size, 12)
    assert (len(tracks), set(tracks.start)) == (2 * 14 * 5, {0, 3})
    np.testing.assert_allclose(
        tracks.points[0], [(100 + 2.5 * k, 50) for k in range(16)], atol=1e-3
    )
    assert len(Poses.of_kinect(skeleton[:1], size, 0.5).tracks(size, 12)) == 0
