import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from matplotlib.image import imread

from rnktm_bench import NKTM, RNKTM, MotionLift, load_results
from rnktm_bench._support import progress
from rnktm_bench._support.storage import atomic_path
from rnktm_bench.loaders.registry import LAYOUTS
from rnktm_bench.methods.registry import METHODS

ROOT = Path(__file__).parents[1]


def test_demo(home, tmp_path, cli):
    status, output, _ = cli("demo", "--out", tmp_path / "demo")
    assert status == 0
    assert "Measured on synthetic data" in output
    assert imread(tmp_path / "demo/bodies-and-tracks.png").std() > 0.05
    dt, r_nktm = load_results(tmp_path / "demo/results")
    assert len(dt.data.classes) == 11
    assert 3 * 100 / 11 < dt.mean_accuracy() < r_nktm.mean_accuracy()
    assert not home.exists()


def test_published_results_come_from_the_shipped_models():
    ours = [result for result in load_results(ROOT / "leaderboards") if result.method in METHODS]
    models = {result.method_settings.get("model") for result in ours}
    assert models == {
        None,
        *(kind.pretrained().fingerprint() for kind in (RNKTM, NKTM, MotionLift)),
    }


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("generate --help", ["--mocap"]),
        ("list protocols", ["ixmas-pairwise-unseen-actors "]),
        ("list methods", ["dt ", "r-nktm "]),
        ("list datasets", [f"{name} " for name in LAYOUTS]),
    ],
)
def test_help_and_list_import_nothing_heavy(arguments, expected):
    command = [sys.executable, "-X", "importtime", "-m", "rnktm_bench", *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(text in done.stdout for text in expected)
    assert not re.search(r"\| +(torch|numba|numpy)$", done.stderr, re.M)


def test_a_command_that_has_loaded_triton_exits_in_silence():
    if not find_spec("triton"):
        pytest.skip("this torch has no Triton")
    code = "import triton; from rnktm_bench.cli import main; main(['--version'])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


def test_long_work_reports_the_time_left(monkeypatch, capsys):
    clock = iter(range(0, 1000, 30))
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    assert list(progress.with_progress("abc", "Working", 3)) == ["a", "b", "c"]
    assert "Working: 1 of 3, about 0:01:00 left" in capsys.readouterr().err


def test_a_failed_write_names_the_users_file_and_keeps_its_old_contents(tmp_path):
    path = tmp_path / "kept"
    path.write_text("old")
    with pytest.raises(OSError, match="kept"), atomic_path(path) as partial:
        partial.write_text("new")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
