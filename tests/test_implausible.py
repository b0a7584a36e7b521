"""What no person can do is mended, or refused with the reason."""

from dataclasses import replace

import numpy as np
import pytest
from fabricate import find_takes, performance
from rigs import crawling, numbered, rig_text, skeleton, turn

from rnktm_bench import InputError
from rnktm_bench.generators.mocap.bvh import parse_bvh
from rnktm_bench.generators.mocap.standardise import standardise

WALK = performance("walk")


def read(*arguments, **options):
    return standardise(parse_bvh(rig_text(*arguments, **options)))


def stretched(**factors):
    return {
        name: (parent, offset * factors.get(name.rpartition("_")[2], 1), own)
        for name, (parent, offset, own) in skeleton().items()
    }


@pytest.mark.parametrize("fps", [24, 120])
@pytest.mark.parametrize("frames", [[20], [0], [-1], [20, 21], [5, 30]])
@pytest.mark.parametrize("leap", [(0, 0.4, 0), (3, 0, 0), (1e6, -1e6, 0)])
def test_a_root_that_leaps_away_and_back_is_mended(fps, frames, leap):
    walk = WALK.resampled(fps)[:60]
    root = walk.root.copy()
    root[frames] += leap
    motion = read(replace(walk, root=root))
    np.testing.assert_allclose(motion.root, walk.root, atol=0.1)
    untouched = np.delete(np.arange(len(walk)), frames)
    np.testing.assert_allclose(motion.root[untouched], walk.root[untouched], atol=1e-5)


def test_a_root_that_leaps_and_stays_is_brought_back():
    root = WALK.root.copy()
    root[-15:] += (4, 0, -2)
    np.testing.assert_allclose(read(replace(WALK, root=root)).root, WALK.root, atol=0.03)


def test_a_body_that_flips_for_one_frame_is_mended():
    rotations = WALK.rotations.copy()
    rotations[20] = turn("x", 170) @ rotations[20]
    motion = read(replace(WALK, rotations=rotations))
    np.testing.assert_allclose(motion.rotations, WALK.rotations, atol=0.1)


@pytest.mark.parametrize("factor", [0.01, 1 / 2.54, 2.54, 10, 100, 1000])
def test_a_root_in_other_units_than_the_bones_is_refused(factor):
    with pytest.raises(InputError, match="other units than the bones"):
        read(replace(WALK, root=WALK.root * factor))


@pytest.mark.parametrize("speed", [0, 5])
def test_walking_on_the_spot_and_gliding_are_kept(speed):
    body = performance("wave") if speed else WALK
    root = body.root * (0, 1, 0) + np.outer(np.arange(len(body)) / 24, (0, 0, speed))
    np.testing.assert_allclose(read(replace(body, root=root)).root, root, atol=1e-5)


@pytest.mark.parametrize("rename", [str, numbered()])
def test_an_animal_is_refused_and_a_person_who_plays_one_is_not(rename):
    on_feet = crawling(knees=15)
    with pytest.raises(InputError, match="goes on four legs"):
        read(on_feet, style="along x", rename=rename)
    np.testing.assert_allclose(read(on_feet, rename=rename).rotations, on_feet.rotations, atol=1e-4)


def test_an_animal_that_rears_is_known_by_its_forelegs():
    animal = crawling(knees=15)
    animal.rotations[30:, :11] = turn("x", -70) @ animal.rotations[30:, :11]
    assert len(read(animal, style="along x")) == len(animal)
    with pytest.raises(InputError, match="goes on four legs"):
        read(animal, stretched(elbow=1.5, wrist=1.6), "along x")


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ({"elbow": 6, "wrist": 6}, r"the arms are 3\.7 times as long as the legs"),
        ({"ankle": 0}, "a limb has no length"),
    ],
)
def test_limbs_that_no_person_has_are_refused(factors, message):
    with pytest.raises(InputError, match=f"not a humanoid rig: {message}"):
        read(WALK, stretched(**factors))


def test_a_rig_without_arms_is_refused():
    bones = {n: b for n, b in skeleton().items() if not n.endswith(("shoulder", "elbow", "wrist"))}
    with pytest.raises(InputError, match=r"not a humanoid rig: .* two arms and legs"):
        read(WALK, bones)


def test_limbs_posed_by_position_channels_alone_are_refused():
    capture = parse_bvh(rig_text(WALK))
    wrist, (frames, columns) = capture.names.index("left_wrist"), capture.values.shape
    angles = np.linspace(-2, 2, frames)
    circle = 25 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    channels = np.vstack([capture.channels, [(wrist, axis, columns + axis) for axis in range(3)]])
    channels = channels[np.argsort(channels[:, 0], kind="stable")]
    with pytest.raises(InputError, match="posed by position channels"):
        standardise(replace(capture, channels=channels, values=np.hstack([capture.values, circle])))


def test_no_cmu_take_is_refused_or_turned(real_data):
    for folder in ("cmu-bvh", "samples/cmu-asfamc", "samples/bvh"):
        for take in find_takes(real_data / folder):
            told = replace(take, up="z" if take.id == "fair_dab" else "y")
            np.testing.assert_array_equal(take.motion().root, told.motion().root, take.id)
