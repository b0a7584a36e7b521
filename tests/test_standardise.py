import numpy as np
import pytest
from fabricate import RIGS, bvh_text, find_takes, performance
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rnktm_bench import InputError
from rnktm_bench.generators.mocap.bvh import parse_bvh
from rnktm_bench.generators.mocap.motion import JOINT, JOINTS, Motion
from rnktm_bench.generators.mocap.standardise import standardise

KICK = performance()
Z_UP = Rotation.from_euler("x", 90, degrees=True).as_matrix()


def read(text):
    return standardise(parse_bvh(text))


def assert_same(motion, expected):
    np.testing.assert_allclose(motion.rotations, expected.rotations, atol=1e-4)
    np.testing.assert_allclose(motion.root, expected.root, atol=1e-4)


def after_t_pose(motion):
    t_pose = np.tile(np.eye(3), (1, len(JOINTS), 1, 1))
    root = np.vstack([motion.root[:1], motion.root])
    return Motion(np.vstack([t_pose, motion.rotations]), root, motion.fps)


@given(
    st.sampled_from(list(RIGS)),
    st.permutations("XYZ"),
    st.sampled_from([1.0, 17.7, 39.37, 100.0, 1000.0]),
    st.sampled_from([None, Z_UP]),
)
def test_any_rig_order_unit_and_up_axis_gives_the_same_motion(rig, order, scale, world):
    assert_same(read(bvh_text(KICK, RIGS[rig], "".join(order), scale, world)), KICK)


def test_a_rig_that_its_root_turns_upright():
    assert_same(read(bvh_text(KICK, world=Z_UP, joint_axes=np.eye(3))), KICK)


def test_someone_lying_down_stays_lying():
    lying = Motion(Z_UP @ KICK.rotations, KICK.root * 0 + [0, 0.15, 0], 24)
    assert_same(read(bvh_text(lying)), lying)


def test_a_rig_with_every_bone_along_one_axis_loses_its_added_t_pose():
    axes = np.tile(np.eye(3), (len(JOINTS), 1, 1))
    for name in JOINTS:
        turn = (
            -90
            if name in ("spine", "chest", "neck")
            else 90
            if name.endswith(("hip", "knee"))
            else 0
        )
        axes[JOINT[name]] = Rotation.from_euler("z", turn, degrees=True).as_matrix()
    assert_same(read(bvh_text(after_t_pose(KICK), joint_axes=axes)), KICK)


def test_an_added_t_pose_is_dropped():
    assert_same(read(bvh_text(after_t_pose(KICK))), KICK)


def test_a_limb_with_an_unknown_name_is_found_by_its_shape():
    assert_same(read(bvh_text(KICK).replace("ForeArm", "Wing")), KICK)


@pytest.mark.parametrize("fps", [12, 30, 60, 100, 120])
def test_resampling_keeps_the_speed(fps):
    def spin(rate):
        seconds = np.arange(2 * rate + 1) / rate
        turn = Rotation.from_euler("y", 100 * seconds[:, None], degrees=True).as_matrix()
        return Motion(turn[:, None].repeat(len(JOINTS), 1), np.outer(seconds, [1, 0, 2]), rate)

    resampled, expected = spin(fps).resampled(24), spin(24)
    np.testing.assert_allclose(resampled.rotations, expected.rotations, atol=2e-3)
    np.testing.assert_allclose(resampled.root, expected.root, atol=1e-9)


@settings(max_examples=300)
@given(
    st.floats(0, 1),
    st.integers(0, 40),
    st.sampled_from(["", "0", " ", "\n", "}", "{", "e300", "-", "nan", "ROOT x", "MOTION\n", "\0"]),
)
def test_damage_gives_a_finite_motion_or_an_input_error(where, length, insert):
    text = bvh_text(KICK[:3])
    start = int(where * len(text))
    try:
        motion = read(text[:start] + insert + text[start + length :])
    except InputError:
        return
    assert np.isfinite(motion.rotations).all()
    assert np.isfinite(motion.root).all()


def test_the_amc_and_bvh_of_one_take_agree(real_data):
    originals = {take.id: take for take in find_takes(real_data / "samples/cmu-asfamc")}
    conversions = {take.id: take for take in find_takes(real_data / "cmu-bvh")}
    # Each conversion keeps every fifth frame, from this one of the original. In 16_05 the frame
    # after the T-pose is a sudden one too, and goes with it.
    for name, first in (("02_01", 4), ("09_01", 4), ("16_05", 9)):
        amc, bvh = originals[name].motion()[first:].resampled(24), conversions[name].motion()
        assert len(amc) - len(bvh) in (0, 1)
        amc = amc[: len(bvh)]
        cosines = (amc.limb_directions() * bvh.limb_directions()).sum(2)
        degrees = np.degrees(np.arccos(cosines.clip(-1, 1))).mean(0)
        # The conversion's own skeleton has its forearms bent by about 20 degrees at rest.
        assert degrees[[1, 3]].max() < 23
        assert np.delete(degrees, [1, 3]).max() < 11
        travel = [motion.root - motion.root[0] for motion in (amc, bvh)]
        assert np.abs(travel[0] - travel[1]).max() < 0.05 * np.abs(travel[0]).max()


@pytest.mark.parametrize(
    ("name", "frames"),
    [("cgspeed_12_02", 673), ("daz_02_01", 340), ("fair_dab", 339), ("pymo_walk", 1064)],
)
def test_real_rigs_stand_upright_and_lose_only_added_frames(real_data, name, frames):
    (take,) = find_takes(real_data / f"samples/bvh/{name}.bvh")
    motion = take.motion()
    assert len(motion) == frames
    assert motion.rotations[:, JOINT["chest"], 1, 1].mean() > 0.9
    assert motion.limb_directions()[:, 4:, 1].mean() < -0.8
    if name != "fair_dab":  # the walkers go the way that they face
        facing = motion.rotations[1:, JOINT["pelvis"], :, 2]
        steps = np.diff(motion.root, axis=0)
        assert (facing * steps).sum() > 0.9 * np.linalg.norm(steps, axis=1).sum()
