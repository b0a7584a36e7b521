import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from fabricate import RIGS, bvh_text, contents, performance, touch, write_takes

from rnktm_bench import Camera, Corpus, CorpusSettings, InputError, generate
from rnktm_bench._support.storage import claim_folder
from rnktm_bench.generators.mocap.procedural import SCRIPTS
from rnktm_bench.generators.scene.cameras import project

SMALL = CorpusSettings(cameras=[Camera(azimuth=a, zenith=70) for a in (0, 90, 200)], words=20)


@pytest.fixture
def takes(tmp_path):
    return write_takes(tmp_path / "takes", ["kick", "walk", "sit-down"])


def test_the_seed_decides_the_corpus_and_the_workers_do_not(takes, tmp_path):
    one = generate(takes, tmp_path / "one", settings=SMALL, workers=1)
    two = generate(takes, tmp_path / "two", settings=SMALL, workers=2)
    other = generate(
        takes, tmp_path / "other", settings=SMALL.model_copy(update={"seed": 1}), workers=1
    )
    assert contents(one.folder) == contents(two.folder)
    assert not np.array_equal(one.histograms(), other.histograms())
    assert [s.split for s in one.sequences] == [s.split for s in other.sequences]


def test_a_killed_run_resumes_to_the_same_corpus(tmp_path, cli):
    takes, killed = write_takes(tmp_path / "takes", SCRIPTS), tmp_path / "killed"
    arguments = ["generate", "--mocap", takes, "--words", "20", "--out"]
    run = subprocess.Popen([sys.executable, "-m", "rnktm_bench", *arguments, killed])
    while run.poll() is None and not list(killed.glob("shards/shard-*")):
        time.sleep(0.01)
    run.kill()
    run.wait()
    with pytest.raises(InputError, match="unfinished"):
        Corpus(killed)
    first = next(killed.glob("shards/shard-*"))
    written = first.stat().st_mtime_ns
    assert cli(*arguments, killed)[0] == cli(*arguments, tmp_path / "whole")[0] == 0
    assert contents(killed) == contents(tmp_path / "whole")
    assert first.stat().st_mtime_ns == written


def test_bad_short_repeated_and_excluded_takes_are_reported_and_skipped(takes, tmp_path, cli):
    (takes / "broken.bvh").write_text((takes / "kick.bvh").read_text()[:-40])
    (takes / "brief.bvh").write_text(bvh_text(performance()[:10]))
    (takes / "stroll.bvh").write_text(bvh_text(performance("walk"), RIGS["unreal"], "YXZ", 1.0))
    (tmp_path / "skip.txt").write_bytes(b"\xef\xbb\xbf# noisy\r\n\r\n sit-down \r\n")
    out = tmp_path / "corpus"
    status, output, errors = cli(
        "generate",
        "--mocap",
        takes,
        "--out",
        out,
        "--words",
        20,
        "--exclude",
        tmp_path / "skip.txt",
    )
    assert status == 0
    assert "broken.bvh: line" in errors
    assert "1 unreadable" in output.splitlines()[-1]
    corpus = Corpus(out)
    assert [sequence.id for sequence in corpus.sequences] == ["kick", "stroll"]
    assert {take.id: take.reason for take in corpus.manifest.skipped} == {
        "brief": "too short",
        "broken": "unreadable",
        "sit-down": "excluded",
        "walk": "repeat",
    }


def test_other_formats_are_counted_and_an_up_axis_is_obeyed(takes, tmp_path, cli):
    touch(takes, ["a.c3d", "more/b.C3D", "c.fbx", "README.txt"])
    out, cameras = tmp_path / "corpus", tmp_path / "cameras.json"
    cameras.write_text('[{"azimuth": 0, "zenith": 80}]')
    _, output, _ = cli(
        "generate", "--mocap", takes, "--out", out, "--cameras", cameras, "--codebook",
        "pretrained", "--up", "kick=-Y", "--workers", 1,
    )  # fmt: skip
    assert "passed over 2 .c3d, 1 .fbx" in output.splitlines()[-1]
    heads = [np.sign(np.diff(Corpus(out).joints(n)[0, [0, 4], 1])).item() for n in range(3)]
    assert heads == [-1, 1, 1]


def test_without_mocap_it_says_that_it_uses_the_built_in_motions(home, tmp_path, cli):
    cameras = tmp_path / "cameras.json"
    cameras.write_text('[{"azimuth": 10, "zenith": 80}, {"Azimuth": 0, "Zenith": 0, "roll": 5}]')
    out = tmp_path / "corpus"
    _, output, _ = cli(
        "generate", "--out", out, "--limit", 2, "--cameras", cameras, "--codebook", "pretrained",
        "--visibility", "hidden-point-removal", "--workers", 1,
    )  # fmt: skip
    assert "built-in" in output.splitlines()[0]
    corpus = Corpus(out)
    assert corpus.manifest.source.kind == "built-in"
    assert corpus.cameras[1] == Camera(azimuth=0, zenith=0, roll=5)
    assert corpus.histograms().shape == (2, 2, 2000)
    assert corpus.histograms().any(2).all()


def test_stored_tracks_are_the_counted_ones_and_lie_on_the_body(takes, tmp_path):
    settings = SMALL.model_copy(update={"stored_tracks": None, "track_budget": 300})
    corpus = generate(takes, tmp_path / "corpus", settings=settings, workers=1)
    histograms = corpus.histograms().astype(int)
    assert histograms.sum(2).max() == 300
    for sequence, view in np.ndindex(3, 3):
        tracks = corpus.tracks(sequence, view)
        # Steps are stored in half precision, which can move a track to the next word.
        assert np.abs(corpus.codebook.histogram(tracks) - histograms[sequence, view]).sum() <= 2
        joints = project(corpus.joints(sequence), corpus.projections(sequence)[view])
        gaps = np.linalg.norm(joints[tracks.start + 15] - tracks.points[:, -1:], axis=2).min(1)
        assert gaps.max() < 25


def test_by_default_only_a_sample_of_tracks_is_stored(small_corpus):
    walk = next(i for i, s in enumerate(small_corpus.sequences) if s.label == "walk")
    assert len(small_corpus.tracks(walk, 0)) == 128 < small_corpus.histograms()[walk, 0].sum()


def test_a_folder_with_other_contents_is_left_alone(takes, tmp_path):
    out = generate(takes, tmp_path / "corpus", settings=SMALL, workers=1).folder
    before = contents(tmp_path)
    for folder, options, message in [
        (takes, {"settings": SMALL}, "holds other files"),
        (out, {"settings": SMALL.model_copy(update={"seed": 1})}, "different seed"),
        (out, {"settings": SMALL, "limit": 2}, "different takes"),
        (out, {"settings": SMALL, "codebook": Corpus(out).codebook}, "different codebook"),
    ]:
        with pytest.raises(InputError, match=message):
            generate(takes, folder, workers=1, **options)
    with claim_folder(out, "manifest.json"), pytest.raises(InputError, match="another run"):
        generate(takes, out, settings=SMALL)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("change", ["version", "up"])
def test_takes_standardised_in_two_ways_never_share_a_corpus(takes, tmp_path, monkeypatch, change):
    options = {"settings": SMALL, "limit": 1, "workers": 1}
    with monkeypatch.context() as earlier:
        if change == "version":
            earlier.setattr("rnktm_bench.generators.mocap.takes.VERSION", 1)
        generate(takes, tmp_path / "corpus", up="z" if change == "up" else None, **options)
    with pytest.raises(InputError, match=r"different takes \(or an earlier version's reading"):
        generate(takes, tmp_path / "corpus", **options)


def test_a_damaged_or_newer_corpus_is_refused(small_corpus, tmp_path):
    folder = shutil.copytree(small_corpus.folder, tmp_path / "copy")
    shard = folder / "shards/shard-00001.h5"
    shard.write_bytes(shard.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"shard-00001\.h5: missing or damaged"):
        Corpus(folder).histograms()
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="format version 2"):
        Corpus(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mocap", "absent"], "absent: no such file"),
        (["--mocap", "cameras.json"], "no BVH or AMC"),
        (["--mocap", "empty.bvh"], "empty.bvh: not a complete BVH"),
        (["--mocap", "empty.zip"], "not a complete zip"),
        (["--cameras", "cameras.json"], "cameras.json: camera 1: zenith"),
        (["--cameras", "empty.bvh"], "empty.bvh: not valid JSON"),
        (["--exclude", "absent.txt"], "absent.txt: No such file"),
        (["--fps", "kick"], "such as 79_01=60"),
        (["--fps", "kick=60"], "take 'kick'"),
        (["--up", "z"], "an up axis is for motion capture files"),
        (["--up", "z", "--up", "kick=y"], "one axis for all takes"),
        (["--limit", "0"], "at least 1"),
        (["--words", "0"], "words"),
        (["--limit", "1", "--words", "20000"], "too few"),
    ],
)
def test_bad_input_gets_one_line(home, tmp_path, monkeypatch, refused, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cameras.json").write_text('[{"azimuth": 0, "zenith": 200}]')
    (tmp_path / "empty.bvh").touch()
    (tmp_path / "empty.zip").touch()
    assert message in refused("generate", *arguments)
