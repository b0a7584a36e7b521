"""Faults that users of similar tools have reported, each met through our own interfaces."""

import errno
import fcntl
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import requires
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from fabricate import (
    counting,
    find_takes,
    levels_of,
    moving_patch,
    performance,
    set_rotation,
    touch,
    write_pictures,
    write_takes,
    write_video,
)
from rigs import rig_text, with_cmu_legs
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from rnktm_bench import Camera, CorpusSettings, InputError, generate, verify
from rnktm_bench.generators.mocap.bvh import parse_bvh
from rnktm_bench.loaders import (
    IXMAS,
    NUCLA,
    UWA3DII,
    ClipFolder,
    StereoPairs,
    SyntheticCorpus,
    SyntheticStream,
    UCFSports,
    Uniform,
    Window,
)

TWO_CAMERAS = CorpusSettings(
    cameras=[Camera(azimuth=a, zenith=80) for a in (0, 90)], words=10, density=200
)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_forked_workers_share_no_hdf5_handle(small_corpus):
    dataset = SyntheticCorpus(small_corpus.folder)
    dataset[0]
    loader = DataLoader(dataset, 16, num_workers=4, multiprocessing_context="fork", timeout=60)
    rows = torch.cat([batch for batch, _ in loader])
    np.testing.assert_array_equal(rows, small_corpus.histograms().reshape(len(dataset), -1))


@pytest.mark.parametrize("start_method", ["fork", "spawn", "forkserver"])
def test_workers_give_the_parents_samples_after_it_has_read(small_corpus, tiny_ixmas, start_method):
    crop = v2.Compose([v2.RandomCrop(32), v2.RandomHorizontalFlip()])

    def build():
        few = {"subjects": "alba", "views": [0, 1]}
        parts = [
            IXMAS(tiny_ixmas, **few, sampler=Window(4, random=True), transform=crop),
            IXMAS(tiny_ixmas, **few, sampler=Uniform(2, random=True), output="flow"),
            IXMAS(tiny_ixmas, **few, output="histogram"),
            StereoPairs(IXMAS(tiny_ixmas, **few), sampler=Window(4, random=True), transform=crop),
            SyntheticCorpus(small_corpus.folder, subjects=1, views_per_item=2, output="tracks"),
        ]
        for part in parts:
            part[0]
        return torch.utils.data.ConcatDataset(pickle.loads(pickle.dumps(parts)))

    alone = DataLoader(build(), None)
    workers = DataLoader(
        build(),
        None,
        num_workers=2,
        multiprocessing_context=start_method,
        persistent_workers=start_method != "fork",
        timeout=120,
    )
    first, second = list(alone), list(alone)
    torch.testing.assert_close([list(workers), list(workers)], [first, second], rtol=0, atol=0)
    assert not all(torch.equal(a[0], b[0]) for a, b in zip(first[:4], second, strict=False))


def test_a_corpus_is_written_and_read_where_there_are_no_locks(tmp_path, monkeypatch, caplog):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    takes = write_takes(tmp_path / "takes", ["kick", "walk"])
    with monkeypatch.context() as patch:
        patch.setattr(fcntl, "flock", no_locks)
        corpus = generate(takes, tmp_path / "corpus", settings=TWO_CAMERAS, workers=1)
    assert "no locks, so start only one run here" in caplog.text
    # HDF5 asks for its locks in C, so here they are made to fail by being taken.
    with next(corpus.folder.rglob("*.h5")).open() as shard:
        fcntl.flock(shard, fcntl.LOCK_EX)
        assert len(list(SyntheticStream(corpus.folder))) == 4


def test_forked_workers_do_not_hang_on_large_frames_once_opencv_has_threads(tmp_path):
    write_video(tmp_path / "a/v.avi", moving_patch(lambda t: (t / 200, 0), range(3), 720, 1280))
    script = """if True:
        import cv2, sys, torch
        from rnktm_bench.loaders import ClipFolder
        cv2.setNumThreads(4)
        dataset = ClipFolder(sys.argv[1], output="flow")
        own = dataset[0][0]
        loader = torch.utils.data.DataLoader(
            dataset, None, num_workers=1, multiprocessing_context="fork", timeout=60
        )
        assert torch.equal(next(iter(loader))[0], own) and cv2.getNumThreads() == 4
    """
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, timeout=180)


@pytest.mark.parametrize(
    ("cos", "sin", "corner"), [(0, 1, (0, -1)), (-1, 0, (-1, -1)), (0, -1, (-1, 0))]
)
def test_phone_video_comes_upright(tmp_path, cos, sin, corner):
    frame = np.zeros((32, 48), np.uint8)
    frame[0, 0] = 255
    set_rotation(write_video(tmp_path / "a/v.mov", [frame] * 4), cos, sin)
    for upright in ClipFolder(tmp_path, sampler=Uniform(2))[0][0][:, 0]:
        assert upright.shape == ((48, 32) if sin else (32, 48))
        assert upright[corner] == 255


def test_a_variable_rate_is_sampled_and_paired_by_time(tmp_path):
    times = np.r_[np.arange(0, 10) / 10, 1 + np.arange(20) / 20, 2 + np.arange(15) / 30]
    varying = write_video(tmp_path / "a/v.mov", counting(np.rint(100 * times)), times=times)
    steady = write_video(tmp_path / "steady.avi", counting(range(0, 200, 20)), fps=5)
    left, right = StereoPairs([varying, steady])[0][0]
    assert levels_of(left) == levels_of(right) == list(range(0, 200, 20))
    steady.unlink()
    assert levels_of(ClipFolder(tmp_path, sampler=Window(25, fps=10))[0][0]) == [*range(0, 250, 10)]
    assert levels_of(ClipFolder(tmp_path, sampler=Uniform(5))[0][0]) == [20, 70, 125, 175, 227]


def test_a_false_frame_count_in_the_header_is_ignored(tmp_path):
    path = write_video(tmp_path / "a/v.avi", counting(range(8)))
    content = bytearray(path.read_bytes())
    for chunk, offset in ((b"avih", 24), (b"strh", 40)):
        at = content.index(chunk) + offset
        content[at : at + 4] = (10**9).to_bytes(4, "little")
    path.write_bytes(content)
    with av.open(path) as container:
        assert container.streams.video[0].frames == 10**9
    assert levels_of(ClipFolder(tmp_path, sampler=Uniform(4))[0][0]) == [1, 3, 5, 7]


def test_clips_with_sound_or_few_frames_batch_at_the_exact_length(tmp_path):
    for frames in (1, 4, 5, 6):
        write_video(tmp_path / f"a/{frames}.avi", counting(range(frames)))
    with av.open(tmp_path / "a/sound.mkv", "w") as container:
        sound, video = container.add_stream("pcm_s16le", 8000), container.add_stream("ffv1", 24)
        codec = video.codec_context
        codec.height, codec.width, codec.pix_fmt = 32, 32, "gray"
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 9000), np.int16), "s16", "mono")
        silence.sample_rate = 8000
        container.mux(sound.encode(silence))
        for pixels in counting(range(9)):
            container.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(video.encode())
    ((clips, _),) = DataLoader(ClipFolder(tmp_path, sampler=Window(5)), 5)
    assert list(map(levels_of, clips)) == [
        [0, 0, 0, 0, 0],
        [0, 1, 2, 3, 3],
        [0, 1, 2, 3, 4],
        [0, 1, 2, 3, 4],
        [2, 3, 4, 5, 6],
    ]


def test_each_bvh_joint_keeps_its_own_rotation_order_and_channel_count():
    capture = parse_bvh(
        """HIERARCHY
        ROOT a { OFFSET 0 0 0
          CHANNELS 3 Zrotation Yrotation Xrotation
          JOINT b { OFFSET 0 1 0
            CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
            End Site { OFFSET 0 1 0 } } }
        MOTION
        Frames: 1
        Frame Time: 1
        0 90 90  0 1 0  0 90 90"""
    )
    # The root takes +Y to +Z and on to +X. The joint takes it to +Z, and the root that to -Y.
    np.testing.assert_allclose(capture.pose([1, 2])[0], [[(1, 0, 0), (1, -1, 0)]], atol=1e-12)


def test_a_cmu_take_at_60_hz_does_not_play_at_double_speed(tmp_path):
    motion = performance().resampled(60)
    for name in ("79_01", "02_01"):
        text = rig_text(replace(motion, fps=120), with_cmu_legs())
        (tmp_path / f"{name}.bvh").write_text(text.replace(": 0.00", ": .00"))
    fast, slow = (take.motion().length_at(24) for take in find_takes(tmp_path))
    assert slow == pytest.approx(len(performance()), abs=1)
    assert fast == pytest.approx(slow / 2, abs=1)


def test_an_amc_may_have_blank_lines_and_a_fault_is_named_by_file_and_line(real_data, tmp_path):
    source = real_data / "samples/cmu-asfamc"
    for name in ("09.asf", "02.asf"):
        shutil.copy(next(source.rglob(name)), tmp_path)
    text = next(source.rglob("09_01.amc")).read_text()
    (tmp_path / "09_01.amc").write_text(text.replace("\n", "\n\n# a remark\n") + "\n\n")
    (tmp_path / "09_02.amc").write_text(text.replace("lowerback", "tail", 1))
    spaced, broken = find_takes(tmp_path)
    (clean,) = find_takes(next(source.rglob("09_01.amc")))
    np.testing.assert_array_equal(spaced.motion().rotations, clean.motion().rotations)
    with pytest.raises(InputError, match=r"09_02\.amc: line 6: .* 'tail'"):
        broken.motion()


def test_nucla_has_its_published_counts_and_labels_across_the_gaps_in_its_ids(real_data):
    root = real_data / "nucla-skeletons"
    train, test = (NUCLA(root, split=split, output="skeleton") for split in ("train", "test"))
    assert (len(train), len(test)) == (516 + 504, 464)
    labels = {clip.id[:3]: clip.label for clip in test.clips}
    assert [labels[action] for action in ("a06", "a08", "a09", "a11", "a12")] == [5, 6, 7, 8, 9]
    assert np.bincount([c.label for c in test.clips]).tolist() == [
        48,
        50,
        45,
        49,
        47,
        47,
        43,
        43,
        47,
        45,
    ]
    verification = verify("N-UCLA", root, workers=1)
    assert verification.ok
    assert verification.clips_by_view == {"1": 516, "2": 504, "3": 464}
    assert train.catalog.summary().fingerprint != test.catalog.summary().fingerprint


def test_ucf_sports_is_read_as_downloaded_with_its_published_split(tmp_path):
    folders = {
        **{"Diving-Side": 14, "Golf-Swing-Back": 5, "Golf-Swing-Front": 8, "Golf-Swing-Side": 5},
        **{"Kicking-Front": 10, "Kicking-Side": 10, "Lifting": 6, "Riding-Horse": 12},
        **{"Run-Side": 13, "SkateBoarding-Front": 12, "Swing-Bench": 20, "Swing-SideAngle": 13},
        "Walk-Front": 22,
    }
    root = tmp_path / "ucf_sports_actions/ucf action"
    clips = [f"{folder}/{n + 1:03}" for folder, count in folders.items() for n in range(count)]
    touch(root, [f"{clip}/2538-5_70133.avi" for clip in clips[1:]])
    write_pictures(root / clips[0], ["7608-9_70(2)99.jpg", "7608-9_70(2)100b.jpg"])
    everything, test = UCFSports(tmp_path), UCFSports(tmp_path, split="test")
    numbers = {clip.id: number for number, clip in enumerate(everything.clips, 1)}
    spans = [(1, 4), (15, 20), (33, 38), (53, 54), (59, 62), (71, 74), (84, 87), (96, 101)]
    spans += [(116, 119), (129, 135)]
    assert [numbers[c.id] for c in test.clips] == [n for a, b in spans for n in range(a, b + 1)]
    assert len(UCFSports(tmp_path, split="train")) == 103
    assert np.bincount([c.label for c in everything.clips]).tolist() == [
        14,
        18,
        20,
        6,
        12,
        13,
        12,
        20,
        13,
        22,
    ]
    assert levels_of(everything[0][0]) == [0, 1]


def test_uwa3dii_says_how_to_get_it_and_nothing_stands_in(home, refused):
    with pytest.raises(InputError, match=r"ask its authors.*a01_s01_v01_e01/001,\.jpg"):
        UWA3DII()
    line = refused("datasets", "download", "UWA3DII")
    assert "staffhome.ecm.uwa.edu.au" in line
    assert f"{home / 'datasets/uwa3dii'}, at any depth, as UWA3D-RGB/" in line
    assert not home.exists()


def test_ixmas_as_distributed_is_read_like_its_lossless_copy(real_data):
    (raw,) = IXMAS(real_data / "samples/ixmas-raw")
    assert raw[0].shape == (45, 3, 64, 48)
    assert torch.equal(raw[0], IXMAS(real_data / "ixmas")[0][0])


def test_importing_a_loader_brings_in_little_beyond_torch():
    script = "import sys; from rnktm_bench.loaders import *; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "torch" in loaded
    extras = {"torchvision", "pyrender", "OpenGL", "pyarrow", "datasets", "trimesh", "anny"}
    assert not loaded & (extras | {"numba", "scipy", "sklearn", "h5py", "cv2", "av", "matplotlib"})


def test_only_the_headless_opencv_is_asked_for_and_it_neither_shows_nor_decodes():
    assert [r.split(">")[0] for r in requires("rnktm-bench") if "opencv" in r] == [
        "opencv-python-headless"
    ]
    root = Path(__file__).parents[1]
    files = [
        f for name in ("rnktm_bench", "generators", "loaders") for f in (root / name).rglob("*.py")
    ]
    calls = {call for f in files for call in re.findall(r"cv2\.(\w+)", f.read_text("utf-8"))}
    assert "resize" in calls
    assert not calls & {"imshow", "waitKey", "namedWindow", "VideoCapture", "VideoWriter"}


def test_a_corpus_needs_no_opengl_and_its_words_do_not_depend_on_threads(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrender", None)
    takes, words = write_takes(tmp_path / "takes", ["kick", "walk"]), []
    for threads in (1, 4):
        with threadpool_limits(threads):
            corpus = generate(takes, tmp_path / str(threads), settings=TWO_CAMERAS, workers=1)
        words.append(corpus.codebook.fingerprint())
    assert words == [corpus.manifest.codebook] * 2


def test_osmesa_with_pyrenders_own_pyopengl_stops_a_render_with_the_cure(opengl, tmp_path):
    command = [sys.executable, "-m", "rnktm_bench", "render", "--limit", "1", "--size", "48x48"]
    done = subprocess.run(
        ["env", "PYOPENGL_PLATFORM=osmesa", *command], cwd=tmp_path, capture_output=True, text=True
    )
    if done.returncode == 0:
        pytest.skip("OSMesa works here")
    (line,) = done.stderr.splitlines()
    assert "pip install --upgrade PyOpenGL" in line
    assert not list(tmp_path.iterdir())
