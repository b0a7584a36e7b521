"""A dataset is one file and one line, and its Dataset explains itself."""

import inspect
import json
import pickle
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import jedi
import pytest
from fabricate import counting, write_video

from rnktm_bench import loaders
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.loaders.registry import LAYOUTS

ROOT = Path(__file__).parents[1]

# Run beside the copy, which Python then finds before the installed package.
SESSION = """
import contextlib, io, json, pickle, sys
from rnktm_bench.cli import main

def run(line):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        try:
            main(line.split())
        except SystemExit as stop:
            assert stop.code == 0, line
    return output.getvalue()

seen = {"list": run("list datasets") + run("list protocols"), "numpy": "numpy" in sys.modules}
seen["verify"] = run("datasets verify toy --data clips --workers 1")
seen["torch"] = "torch" in sys.modules

import torch
from rnktm_bench import evaluate
from rnktm_bench.loaders import Toy

test = pickle.loads(pickle.dumps(Toy("clips", split="test")))
assert isinstance(test, torch.utils.data.Dataset)
seen["items"] = [(clip.id, label, len(frames)) for clip, (frames, label) in zip(test.clips, test)]
seen["help"] = Toy.__doc__
(result,) = evaluate("toy-cross-view", "clips", methods="clip-length", workers=1)
seen["accuracy"] = result.mean_accuracy()
print(json.dumps(seen))
"""


def test_the_manuals_file_and_line_are_all_that_a_dataset_needs(tmp_path):
    package = tmp_path / "rnktm_bench"
    skipped = shutil.ignore_patterns("loaders", "generators")
    shutil.copytree(ROOT / "rnktm_bench", package, ignore=skipped)
    for folder in ("loaders", "generators"):
        shutil.copytree(ROOT / folder, package / folder)
    manual = (ROOT / "docs/datasets.md").read_text("utf-8")
    file, line = re.findall(r"```py\n# (\S+)\n(.*?)```", manual, re.S)
    assert line[1].count("\n") == 1
    for name, code in (file, line):
        with (package / name).open("a") as source:
            source.write(code)
    for shade, (subject, view) in enumerate(product(("ann", "bob"), "12")):
        for label, length in (("right", 5), ("up", 40)):
            frames = counting(range(shade, shade + length))
            write_video(tmp_path / f"clips/{subject}_{label}_cam{view}.avi", frames)

    done = subprocess.run([sys.executable, "-c", SESSION], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    seen = json.loads(done.stdout.splitlines()[-1])
    assert re.search(r"^toy +Toy: 2 gestures.*^toy-cross-view +Train", seen["list"], re.M | re.S)
    assert "8 clips (4 in view 1, 4 in view 2)\nNo clip is missing" in seen["verify"]
    assert not seen["numpy"] and not seen["torch"]
    assert seen["items"] == [
        ["bob_right_cam1", 0, 5],
        ["bob_right_cam2", 0, 5],
        ["bob_up_cam1", 1, 40],
        ["bob_up_cam2", 1, 40],
    ]
    assert re.search("^Two gestures.*ann_up_cam1.avi.*right, up.*sampler : ", seen["help"], re.S)
    assert seen["accuracy"] == 100

    project = jedi.Project(tmp_path, sys_path=[str(tmp_path)])
    script = jedi.Script("from rnktm_bench.loaders import Toy\nToy(", project=project)
    (signature,) = script.get_signatures()
    assert {"root", "sampler"} < {parameter.name for parameter in signature.params}


def test_no_dataset_takes_the_name_of_anothers_protocol():
    for layout in LAYOUTS.values():
        for fields in layout.protocols:
            own = layout.name, layout.skeleton_tracks, f"{layout.name}-wild"
            assert PROTOCOLS[fields["name"]].dataset in own


def test_editors_are_told_of_every_name():
    project = jedi.Project(ROOT, sys_path=[str(ROOT)])
    stub = ROOT / "loaders/__init__.pyi"
    code = stub.read_text("utf-8")
    known = {name.name for name in jedi.Script(code, path=stub, project=project).complete()}
    assert set(loaders.__all__) <= known


def test_a_layout_is_unpickled_without_torch():
    script = "import pickle, sys; pickle.load(sys.stdin.buffer); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(LAYOUTS), check=True)


@pytest.mark.parametrize("name", loaders.__all__)
def test_help_describes_every_parameter(name):
    kind = getattr(loaders, name)
    described = re.findall(r"^(\w+) : (.*)", inspect.getdoc(kind).split("Attributes\n")[0], re.M)
    assert inspect.signature(kind).parameters.keys() - {"options"} <= dict(described).keys()
    assert " : as for" not in inspect.getdoc(kind)
