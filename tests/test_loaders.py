"""What every Dataset of clips does alike."""

import random

import numpy as np
import pytest
import torch
from fabricate import counting, levels_of, moving_patch, write_pictures, write_video
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from rnktm_bench import RNKTM, InputError
from rnktm_bench.loaders import IXMAS, ClipFolder, UCFSports, Uniform, Window
from rnktm_bench.video import footage


@pytest.fixture(scope="module")
def sliding(tmp_path_factory):
    """A patch that moves two pixels to the right in each frame."""
    root = tmp_path_factory.mktemp("sliding")
    write_video(root / "slide/v.avi", moving_patch(lambda t: (t / 48, 0), range(-9, 9)))
    return root


def test_clips_are_chosen_by_view_subject_or_split(tiny_ixmas):
    def chosen(**options):
        return {(clip.view, clip.subject) for clip in IXMAS(tiny_ixmas, **options).clips}

    assert len(IXMAS(tiny_ixmas, subjects="development")) == 40
    assert chosen(views=np.array([3]), subjects=["Alba", "amel"]) == {(3, "alba"), (3, "amel")}
    assert chosen(protocol="0, 2|4", split="train", subjects="alba") == {(0, "alba"), (2, "alba")}
    assert chosen(protocol="0,2|4", split="test", subjects="alba") == {(4, "alba")}
    assert IXMAS(tiny_ixmas, views=3, subjects="alba").catalog.missing_clips == 33 - 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": [5]}, "unknown view 5; choose from 0, 1, 2, 3, 4"),
        ({"subjects": "held-out"}, "no clips of the chosen"),
        ({"split": "train"}, r"needs a protocol; give .* '0\|4'"),
        ({"protocol": "0|1"}, "split must be 'train' or 'test'"),
        ({"protocol": "0,1|1", "split": "test"}, "on both sides"),
        ({"output": "depth"}, "choose from frames"),
        ({"output": "skeleton"}, "no skeletons"),
        ({"output": "tracks", "sampler": Uniform(4)}, "takes no sampler"),
        ({"sampler": 16}, r"Uniform\(16\)"),
        ({"sampler": lambda times, rng: [99]}, "frame numbers from 0 to 18"),
        ({"output": "flow", "transform": v2.ToDtype(torch.float32)}, "keep them uint8"),
    ],
)
def test_a_wrong_argument_says_what_would_be_right(tiny_ixmas, options, message):
    with pytest.raises(InputError, match=message):
        IXMAS(tiny_ixmas, **options)[0]


@pytest.mark.parametrize(
    ("output_format", "shape"),
    [("TCHW", (20, 3, 64, 48)), ("THWC", (20, 64, 48, 3)), ("CTHW", (3, 20, 64, 48))],
)
def test_clips_of_unequal_length_are_padded_into_a_batch(tiny_ixmas, output_format, shape):
    dataset = IXMAS(
        tiny_ixmas, views=3, subjects=["alba", "amel"], output_format=output_format, metadata=True
    )
    ((clips, labels, lengths, facts),) = DataLoader(dataset, 4, collate_fn=dataset.collate)
    assert (clips.shape[1:], clips.dtype, labels.dtype) == (shape, torch.uint8, torch.int64)
    assert (labels.tolist(), lengths.tolist()) == ([3, 4, 3, 4], [19, 19, 20, 20])
    kept, padding = clips[0].split(19, output_format.index("T"))
    assert torch.equal(kept, dataset[0][0])
    assert not padding.any()
    assert (facts["id"][2], facts["view"], facts["subject"][2]) == (
        "amel1_04_cam3",
        [3] * 4,
        "amel",
    )
    assert dataset.class_to_idx["sit-down"] == 3


def test_plain_callables_transform_the_input_and_the_label(tiny_ixmas):
    dataset = IXMAS(tiny_ixmas, transform=len, target_transform=str)
    assert dataset[0] == (19, "3")
    dataset.transform = torch.numel
    assert dataset[0][0] == 19 * 3 * 64 * 48


def test_a_transform_is_drawn_once_a_clip_and_anew_at_each_visit(tmp_path):
    still = np.arange(32 * 32).reshape(32, 32).astype(np.uint8)
    write_video(tmp_path / "a/v.avi", [still] * 6)

    def visits(dataset, count):
        clips = [dataset[0][0] for _ in range(count)]
        assert all(torch.equal(clip[0], frame) for clip in clips for frame in clip)
        return [clip[0, 0, 0, 0].item() for clip in clips]

    first, same, other = (
        ClipFolder(tmp_path, transform=v2.RandomCrop(8), seed=seed) for seed in (0, 0, 1)
    )
    drawn = visits(first, 6)
    assert len(set(drawn)) > 3
    assert drawn != visits(other, 6)
    same.set_epoch(4)
    assert visits(same, 2) == drawn[4:]


def random_pixel(clip):
    return torch.rand(1, 1, 1, 1)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_rank_that_resumes_draws_as_one_that_went_on(tiny_ixmas, workers):
    def draws(epochs):
        dataset = IXMAS(tiny_ixmas, views=0, sampler=Uniform(1), transform=random_pixel)
        sampler = torch.utils.data.DistributedSampler(dataset, num_replicas=3, rank=1)
        loader = DataLoader(dataset, 2, sampler=sampler, drop_last=True, num_workers=workers)
        dataset.set_epoch(epochs[0])
        for epoch in epochs:
            sampler.set_epoch(epoch)
            yield [clips.tolist() for clips, _ in loader]

    whole = list(draws(range(4)))
    assert list(draws(range(2, 4))) == whole[2:]
    assert len(np.unique(whole)) == 4 * 2


def test_reading_leaves_the_users_generators_alone(tiny_ixmas):
    def draw(clip=None):
        return torch.rand(1).item(), np.random.rand(), random.random()  # noqa: NPY002

    def after(action):
        torch.manual_seed(1), np.random.seed(1), random.seed(1)  # noqa: NPY002
        action()
        return draw()

    assert after(lambda: IXMAS(tiny_ixmas, transform=draw)[0]) == after(lambda: None)
    assert IXMAS(tiny_ixmas, transform=draw)[0] == IXMAS(tiny_ixmas, transform=draw)[0]


@given(st.integers(1, 300), st.integers(1, 40), st.sampled_from([12, 25, 29.97]))
def test_uniform_takes_the_middle_of_equal_stretches(length, frames, fps):
    times, rng = np.arange(length) / fps, np.random.default_rng(0)
    assert Uniform(frames)(times, rng).tolist() == [
        (2 * k + 1) * length // (2 * frames) for k in range(frames)
    ]
    anywhere, k = Uniform(frames, random=True)(times, rng), np.arange(frames)
    assert ((k * length // frames <= anywhere) & (anywhere * frames < (k + 1) * length)).all()


@given(st.integers(1, 40), st.integers(1, 8), st.integers(1, 4))
def test_a_random_window_reaches_every_place_that_it_fits(length, frames, stride):
    rng, span = np.random.default_rng(0), (frames - 1) * stride + 1
    windows = [Window(frames, stride, random=True)(np.arange(length) / 25, rng) for _ in range(500)]
    assert {window[0] for window in windows} == set(range(max(length - span, 0) + 1))
    for window in windows[:5]:
        assert window.tolist() == [min(window[0] + stride * k, length - 1) for k in range(frames)]


@pytest.mark.parametrize(
    ("transform", "dx"), [(None, 2), (v2.RandomHorizontalFlip(1), -2), (v2.Resize((192, 256)), 4)]
)
def test_flow_is_that_of_the_transformed_frames(sliding, transform, dx):
    flow, _ = ClipFolder(sliding, output="flow", sampler=Window(3, 2), transform=transform)[0]
    _, _, height, width = flow.shape
    assert flow.dtype == torch.float32
    np.testing.assert_allclose(flow[:, :, height // 2, width // 2], [[dx, 0]] * 3, atol=0.2)


def test_tracks_histograms_and_features_are_those_of_encode(sliding):
    tracks, counts, features = (
        ClipFolder(sliding, output=output)[0][0] for output in ("tracks", "histogram", "features")
    )
    assert tracks.diff(dim=1).median(0)[0].mean(0).tolist() == pytest.approx([2, 0, 1], abs=0.1)
    assert (counts.shape, counts.dtype, counts.sum()) == ((2000,), torch.float32, len(tracks))
    np.testing.assert_array_equal(features, RNKTM.pretrained().encode(sliding / "slide/v.avi"))


def test_boxes_follow_the_frames_through_a_transform(tmp_path):
    frame = np.zeros((40, 60), np.uint8)
    frame[4:12, 10:30] = 255
    folder = write_pictures(tmp_path / "Lifting/001", ["1.jpg"], [frame])
    (folder / "gt").mkdir()
    (folder / "gt/1.tif.txt").write_text("10\t4\t20\t8\tlift")
    transform = v2.Compose([v2.RandomHorizontalFlip(1), v2.CenterCrop((36, 50))])
    dataset = UCFSports(tmp_path, output="frames-and-boxes", transform=transform)
    (((frames, boxes), _, _),) = DataLoader(dataset, collate_fn=dataset.collate)
    assert boxes.tolist() == [[[25, 2, 45, 10]]]
    assert frames[0, 0, 0, 2:10, 25:45].all()
    assert frames[0, 0, 0].count_nonzero() == 8 * 20


def test_a_whole_clip_past_the_limit_is_refused_and_a_sample_of_it_is_not(tmp_path, monkeypatch):
    write_video(tmp_path / "a/v.avi", counting(range(10)))
    monkeypatch.setattr(footage, "MAX_CLIP_BYTES", 5 * 32 * 32 * 3)
    assert levels_of(ClipFolder(tmp_path, sampler=Uniform(2))[0][0]) == [2, 7]
    with pytest.raises(InputError, match=r"v\.avi: 10 frames .* give a sampler"):
        ClipFolder(tmp_path)[0]


def test_a_bad_picture_is_named(tmp_path):
    folder = write_pictures(tmp_path / "a/clip", ["1.png", "2.png"])
    (folder / "2.png").write_bytes((folder / "2.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"2\.png: cannot be read"):
        ClipFolder(tmp_path)[0]
    write_pictures(folder, ["2.png"], counting([0], 40))
    with pytest.raises(InputError, match=r"2\.png: not the same size"):
        ClipFolder(tmp_path)[0]
