import os
import subprocess
from pathlib import Path

import pytest

# Before any kernel is declared. Each test's own home would otherwise have them compiled again.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache/kernels"))
# Two processes run the tests, and idle threads that spin would starve the other one.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# The hub's client overflows on a timeout of over 24 days, which some machines set to mean "none".
if float(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 10**6:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(10**6)

from fabricate import write_ixmas
from filelock import FileLock
from hypothesis import HealthCheck, settings

from rnktm_bench import Camera, CorpusSettings, InputError, generate
from rnktm_bench.cli import main
from rnktm_bench.generators.labelled_video import stereo_set
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.generators.renderers.opengl import require_opengl

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever reads the real data runs with `-m slow`."""
    for item in items:
        if "real_data" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep the tests out of the user's own datasets and caches."""
    os.environ["RNKTM_BENCH_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("RNKTM_BENCH_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def real_data(tmp_path_factory, worker_id):
    """IXMAS, CMU and format samples, which may not be redistributed."""
    if not (SHARED / "unpack").exists():
        pytest.skip("the real data is not beside the checkout")
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "real"  # one for both processes
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            subprocess.run(["bash", SHARED / "unpack", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    cameras = [Camera(azimuth=a, zenith=z) for z in (50, 90) for a in range(0, 360, 30)]
    return generate(
        builtin_source(performers=2, repetitions=1),
        tmp_path_factory.mktemp("corpus"),
        settings=CorpusSettings(cameras=cameras, words=100, density=100, validation_share=0.25),
        workers=1,
    )


@pytest.fixture(scope="session")
def tiny_ixmas(tmp_path_factory):
    return write_ixmas(tmp_path_factory.mktemp("ixmas"))


@pytest.fixture(scope="session")
def opengl():
    try:
        require_opengl()
    except InputError as error:
        pytest.skip(str(error))
    stereo_set.TAKES = 4  # to render for kcca


@pytest.fixture
def cli(capsys):
    """Run the command; returns its exit status, output and errors."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def refused(cli):
    """Run a command that must fail with one line; returns the line."""

    def run(*arguments):
        status, _, errors = cli(*arguments)
        assert status == 1
        (line,) = errors.splitlines()
        return line

    return run
