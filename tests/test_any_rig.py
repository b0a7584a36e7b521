"""One movement, written for many rigs and worlds, must come back as it was performed."""

from dataclasses import replace

import numpy as np
import pytest
from fabricate import find_takes, performance
from hypothesis import given
from hypothesis import strategies as st
from rigs import WORLDS, Y, bowing, crawling, numbered, posed, rig_text, skeleton, turn
from scipy.spatial.transform import Rotation

from rnktm_bench import InputError
from rnktm_bench.generators.mocap.bvh import parse_bvh
from rnktm_bench.generators.mocap.motion import JOINT, Motion
from rnktm_bench.generators.mocap.standardise import standardise

ACTIONS = {name: performance(name) for name in ("walk", "kick", "pick-up", "sit-down", "punch")}
WALK = ACTIONS["walk"]
STYLES = ["t-pose", "a-pose", "along x", "along y", "mirrored"]
EXTRAS = ["collars", "twists", "toes", "fingers", "face", "hair", "skirt", "sword", "helpers"]


def read(motion, *arguments, up=None, **options):
    return standardise(parse_bvh(rig_text(motion, *arguments, **options)), up)


def errors(motion, expected):
    """Each joint's worst error in degrees and the root's in leg lengths, at the same heading."""
    (left, _, back), _, _ = (expected.rotations[:, 0] @ motion.rotations[:, 0].mT).mean(0)
    motion = motion.turned(turn("y", np.degrees(np.arctan2(back, left))))
    cosines = (np.einsum("fjab,fjab->fj", motion.rotations, expected.rotations) - 1) / 2
    drift = motion.root - expected.root
    return np.degrees(np.arccos(cosines.clip(-1, 1))).max(0), np.abs(drift - drift[0]).max()


def assert_same(motion, expected):
    degrees, drift = errors(motion, expected)
    assert degrees.max() < 0.5
    assert drift < 1e-3


@given(
    action=st.sampled_from(list(ACTIONS)),
    start=st.integers(0, 12),
    frames=st.integers(20, 40),
    style=st.sampled_from(STYLES),
    extras=st.sets(st.sampled_from(EXTRAS), max_size=3),
    up=st.sampled_from(list(WORLDS)),
    heading=st.integers(0, 359),
    shift=st.tuples(*[st.sampled_from([0, -0.9, 0.9, -40, 7])] * 3),
    is_named=st.booleans(),
    seed=st.integers(0, 99),
)
def test_trimming_turning_shifting_and_renaming_leave_the_motion_the_same(
    action, start, frames, style, extras, up, heading, shift, is_named, seed
):
    part = ACTIONS[action][start : start + frames]
    world, rename = WORLDS[up] @ turn("y", heading), str if is_named else numbered()
    assert_same(read(part, skeleton(*extras), style, world, np.array(shift), rename, seed), part)


@pytest.mark.parametrize("style", STYLES)
def test_a_take_that_starts_in_a_bow_ends_upright(style):
    chest = read(bowing(WALK, np.linspace(60, 0, len(WALK))), style=style).rotations[:, 2]
    spine = WALK.rotations[:, JOINT["chest"]]
    bend = np.degrees(np.arccos(((chest @ Y) * (spine @ Y)).sum(1).clip(-1, 1)))
    np.testing.assert_allclose(bend, np.linspace(60, 0, len(WALK)), atol=1)


def test_joints_with_arbitrary_axes_keep_their_limbs_and_an_upright_trunk():
    bowed = bowing(WALK, np.linspace(60, 0, len(WALK)))
    motion = read(bowed, skeleton("toes"), "random")
    np.testing.assert_allclose(motion.limb_directions(), bowed.limb_directions(), atol=1e-4)
    assert errors(motion, bowed)[0][:5].max() < 5


@pytest.mark.parametrize("angles", [(30, 0, 0), (0, 40, 45), (130, 20, -60)])
def test_a_tilted_world_is_levelled(angles):
    degrees, _ = errors(read(WALK, world=turn("xyz", *angles), shift=3.0), WALK)
    assert degrees.max() < 4


def cartwheel():
    """Stands, turns once about the forward axis with the limbs spread, and stands again."""
    angles = np.clip(np.linspace(-120, 480, 60), 0, 360)
    spread = {"left_shoulder": 60, "right_shoulder": -60, "left_hip": 25, "right_hip": -25}
    star = posed(60, (0, 1, 0), **{name: turn("z", angle) for name, angle in spread.items()})
    wheel = Rotation.from_euler("z", -angles[:, None], degrees=True).as_matrix()
    return Motion(wheel[:, None] @ star.rotations, star.root + np.outer(angles, (0.01, 0, 0)), 24)


def lying():
    """On the back, waving, and breathing enough to shift the hips."""
    wave = performance("wave").turned(turn("x", -90))
    return replace(wave, root=(0, 0.13, 0) + 0.005 * np.sin(np.arange(len(wave)) / 5)[:, None] * Y)


@pytest.mark.parametrize(
    ("movement", "style", "up"),
    [
        (crawling, "t-pose", "y"),
        (crawling, "along x", "z"),
        (cartwheel, "a-pose", "y"),
        (cartwheel, "t-pose", "z"),
        (lying, "t-pose", "y"),
        (lying, "along x", "y"),
    ],
)
def test_people_who_are_not_upright_stay_as_they_are(movement, style, up):
    assert_same(read(movement(), skeleton("toes"), style, WORLDS[up]), movement())


def test_a_take_with_no_floor_is_refused_until_its_up_axis_is_given():
    tuck = {f"{side}_hip": turn("x", -110) for side in ("left", "right")}
    tuck |= {f"{side}_knee": turn("x", 120) for side in ("left", "right")}
    ball = posed(48, (5, 5, 5), **tuck)
    spin = Rotation.from_rotvec(np.outer(np.arange(48), (0.2, 0.2, 0.2))).as_matrix()
    tumbling = replace(ball, rotations=spin[:, None] @ ball.rotations)
    options = {"bones": skeleton("toes"), "style": "along x", "world": WORLDS["-x"]}
    with pytest.raises(InputError, match=r"cannot tell whether .* is up; give --up"):
        read(tumbling, **options)
    assert_same(read(tumbling, up="-x", **options), tumbling)


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [
        ("{part}_{S}", "UpArm LoArm Hand UpLeg LoLeg Foot"),  # MakeHuman, old
        ("{part}.{S}", "upperarm01 lowerarm01 wrist upperleg01 lowerleg01 foot"),  # and new
        ("mixamorig:{Side}{part}_017", "Arm ForeArm Hand UpLeg Leg Foot"),  # through glTF
        ("{s}{part}", "ShldrBend ForearmBend Hand ThighBend Shin Foot"),  # Daz Genesis
        ("m_avg_{S}_{part}", "Shoulder Elbow Wrist Hip Knee Ankle"),  # SMPL
        ("Bip001 {S} {part} jnt", "UpperArm Forearm Hand Thigh Calf Foot"),
    ],
)
def test_names_give_the_sides_of_a_figure_whose_limbs_never_bend(pattern, parts):
    names = {}
    for side in ("Left", "Right"):
        spellings = {"Side": side, "S": side[0], "s": side[0].lower()}
        joints = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for joint, part in zip(joints, parts.split(), strict=True):
            names[f"{side.lower()}_{joint}"] = pattern.format(part=part, **spellings)
    stiff = posed(20, (0, 1, 0), left_shoulder=turn("z", -80))
    assert_same(read(stiff, skeleton("twists"), rename=lambda n: names.get(n, n)), stiff)
    with pytest.raises(InputError, match="cannot tell left from right"):
        read(stiff, rename=numbered())


def test_a_mirrored_take_that_kept_its_names_is_read_by_its_shape():
    def swap(name):
        return name.replace("left", "l_").replace("right", "left").replace("l__", "right_")

    assert_same(read(WALK, skeleton("toes"), rename=swap), WALK)


def test_real_takes_survive_trimming_turning_and_renaming(real_data):
    rng, outcomes = np.random.default_rng(0), []
    for take in find_takes(real_data / "cmu-bvh")[::10]:
        whole = take.motion()
        start = rng.integers(max(1, len(whole) - 72))
        part, world = whole[start : start + 72], WORLDS[rng.choice(list(WORLDS))]
        try:
            motion = read(part, skeleton("toes"), "t-pose", world, rng.normal(0, 3, 3), numbered())
            outcomes.append(errors(motion, part[-len(motion) :])[0].max() < 0.1)
        except InputError:
            outcomes.append(None)
    assert outcomes.count(True) > 0.95 * len(outcomes)
    # Three seconds of hanging, swimming or lying, far from any floor, can look like standing.
    assert outcomes.count(False) < 0.03 * len(outcomes)
