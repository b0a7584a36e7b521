"""A Dask cluster on this machine's loopback interface."""

import json
import os
import signal
import threading
import time
from unittest.mock import patch

import numpy as np
import pytest
from distributed import Client, LocalCluster
from fabricate import write_takes

from rnktm_bench import InputError, load_results, on_cluster
from rnktm_bench._support.parallel import map_processes, require_written
from rnktm_bench.generators.mocap.procedural import SCRIPTS
from rnktm_bench.methods.baselines.backbones import ResNetMaps

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "silence_logs": 50,
}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


def contents(folder):
    return {
        p.relative_to(folder): p.read_bytes()
        for p in folder.rglob("*")
        if p.is_file() and p.name != ".lock"
    }


def test_a_corpus_is_the_same_as_a_local_one_although_a_worker_is_killed(
    cluster, tmp_path, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere
    command = ["generate", "--mocap", write_takes(tmp_path / "takes", SCRIPTS), "--words", 50]
    assert cli(*command, "--out", "local", "--workers", 1)[0] == 0
    with Client(cluster, set_as_default=False) as client:
        victim, shards_then = min(client.run(os.getpid).values()), []

    def kill_midway():
        while not list(tmp_path.glob("remote/shards/shard-*")):
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        shards_then.extend(tmp_path.glob("remote/shards/shard-*"))

    threading.Thread(target=kill_midway, daemon=True).start()
    assert cli(*command, "--out", "remote", "--scheduler", cluster.scheduler_address)[0] == 0
    assert 0 < len(shards_then) < len(list(tmp_path.glob("remote/shards/*")))
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")


def test_extraction_and_evaluation_are_the_same_as_local_ones(
    cluster, tiny_ixmas, tmp_path, cli, monkeypatch
):
    for place, options in (
        ("a", ["--workers", 1]),
        ("b", ["--scheduler", cluster.scheduler_address]),
    ):
        monkeypatch.setenv("RNKTM_BENCH_HOME", str(tmp_path / place / "home"))
        cli("extract", tiny_ixmas / "alba", "--out", tmp_path / place / "rows", *options)
        evaluate = ["evaluate", "--protocol", "ixmas-pairwise", "--data", tiny_ixmas]
        cli(*evaluate, "--methods", "dt", "--out", tmp_path / place / "results", *options)
    for part, count in (("rows", 11), ("home", 40)):
        assert contents(tmp_path / "a" / part) == contents(tmp_path / "b" / part)
        assert len(contents(tmp_path / "b" / part)) >= count - 1
    (local,), (remote,) = (load_results(tmp_path / place / "results") for place in "ab")
    assert local.cells == remote.cells


def test_jobs_run_on_the_workers_and_come_back_in_order_or_with_their_fault(cluster, tmp_path):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        (tmp_path / "scheduler.json").write_text(json.dumps({"address": cluster.scheduler_address}))
        workers = set(client.run(os.getpid).values())
    with on_cluster(str(tmp_path / "scheduler.json")):
        found = map_processes(lambda job: (job, os.getpid()), range(40), None, "Working")
        with pytest.raises(InputError, match="use a shared folder"):
            map_processes(require_written, [[tmp_path / "absent"]], None, "Working")
    jobs, processes = np.transpose(found)
    assert jobs.tolist() == list(range(40))
    assert set(processes) <= workers


def test_a_scheduler_that_is_not_there_gets_one_line(tmp_path, refused, monkeypatch):
    monkeypatch.setattr("rnktm_bench._support.parallel._CONNECT_SECONDS", 0.5)
    with LocalCluster(n_workers=0, **LOOPBACK) as closed:
        address = closed.scheduler_address
    command = ["generate", "--out", tmp_path / "corpus", "--scheduler"]
    assert "no Dask scheduler answers" in refused(*command, address)
    assert "has the scheduler started" in refused(*command, tmp_path / "scheduler.json")


@pytest.mark.parametrize(
    ("wanted", "gpu", "used"),
    [("cuda:3", False, "cpu"), ("cuda:3", True, "mps"), (None, True, "mps"), ("cpu", True, "cpu")],
)
def test_a_worker_picks_its_own_device_unless_the_cpu_was_asked_for(cluster, wanted, gpu, used):
    def device_there(backbone):
        with (
            patch("torch.cuda.is_available", return_value=False),
            patch("torch.backends.mps.is_available", return_value=gpu),
        ):
            return backbone.device

    backbone = ResNetMaps(wanted_device=wanted)
    with on_cluster(cluster.scheduler_address):
        assert map_processes(device_there, [backbone], None, "Working") == [used]
