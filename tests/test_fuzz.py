"""Mocap with words and lines damaged at random gives a sound motion or one line."""

import random
import re

import numpy as np
import pytest
from fabricate import bvh_text, find_takes, performance

from rnktm_bench import InputError

pytestmark = pytest.mark.filterwarnings("error")

NUMBERS = ["0", "-1", "1e-300", "9e11", "1e400", "nan"]
WORDS = [*NUMBERS, "", "\n", "\0", "\x85", "\N{SUPERSCRIPT TWO}", *"{}#.-"]
WORDS += "ROOT JOINT OFFSET CHANNELS MOTION begin end name root dof axis :bonedata :RADIANS".split()  # noqa: SIM905


def damaged(text, rng):
    lines = text.splitlines(keepends=True)
    for _ in range(rng.choice([1, 1, 3])):
        at, words = rng.randrange(len(lines)), rng.random() < 0.5
        if words:
            pieces = re.split(r"(\s+)", lines[at])
            pieces[rng.randrange(len(pieces))] = rng.choice(WORDS)
            lines[at] = "".join(pieces)
        else:
            flattened = re.sub(r"-?\d[\d.e-]*", rng.choice(NUMBERS), lines[at])
            lines[at] = rng.choice(["", lines[at] * 2, rng.choice(lines), flattened])
    return "".join(lines)


def fuzz(folder, files, rounds=800):
    rng, refusals = random.Random(0), 0
    for _ in range(rounds):
        victim = rng.choice(list(files))
        for name, text in files.items():
            (folder / name).write_text(damaged(text, rng) if name == victim else text, "utf-8")
        (take,) = find_takes(folder)
        try:
            motion = take.motion()
        except InputError as error:
            (line,) = str(error).splitlines()
            assert line.startswith("take.")
            refusals += 1
        else:
            assert np.isfinite(motion.root).all()
            np.testing.assert_allclose(np.linalg.det(motion.rotations), 1, atol=1e-6)
    assert 0.1 < refusals / rounds < 0.95


def test_bvh(tmp_path):
    fuzz(tmp_path, {"take.bvh": bvh_text(performance()[:8])})


def test_asf_and_amc(real_data, tmp_path):
    asf, amc = (
        next((real_data / "samples").rglob(name)).read_text() for name in ("09.asf", "09_01.amc")
    )
    fuzz(tmp_path, {"take.asf": asf, "take.amc": amc[: amc.index("\n9\n") + 1]})
