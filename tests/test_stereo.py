import numpy as np
import pytest
import torch
from fabricate import counting, levels_of, touch, write_pictures, write_video
from torch.utils.data import DataLoader
from torchvision.transforms import v2

from rnktm_bench import InputError
from rnktm_bench.loaders import IXMAS, NUCLA, StereoPairs, Uniform, Window


def pairs_of(dataset):
    return [[levels_of(side) for side in pair] for pair, _ in dataset]


@pytest.mark.parametrize(
    "names",
    [
        ("lab_left.avi", "lab_right.avi"),
        ("lab_L.avi", "lab_R.mkv"),
        ("left/lab.avi", "right/lab.avi"),
        ("lab/cam9", "lab/cam10"),
        ("drive/image_02/data", "drive/image_03/data"),
    ],
)
def test_two_cameras_are_paired_by_name(tmp_path, names):
    for level, name in enumerate(names):
        if "." in name:
            write_video(tmp_path / name, counting([level]))
        else:
            write_pictures(tmp_path / name, ["0.png"], counting([level]))
    assert pairs_of(StereoPairs(tmp_path)) == [[[0], [1]]]


@pytest.mark.parametrize("first", "lr")
@pytest.mark.parametrize(
    ("code", "pack"),
    [
        ("sbs", lambda a, b: [np.hstack([a, b])]),
        ("sbs2", lambda a, b: [np.hstack([a[:, ::2], b[:, ::2]])]),
        ("ab", lambda a, b: [np.vstack([a, b])]),
        ("tb2", lambda a, b: [np.vstack([a[::2], b[::2]])]),
        ("ir", lambda a, b: [np.where(np.arange(48)[:, None] % 2, b, a)]),
        ("ic", lambda a, b: [np.where(np.arange(32) % 2, b, a)]),
        ("a", lambda a, b: [a, b]),
    ],
)
def test_packed_video_gives_both_eyes_at_their_true_size(tmp_path, code, pack, first):
    eyes = [counting([10 + n, 200 + n], 48, 32)[:: 1 if first == "l" else -1] for n in range(3)]
    path = write_video(tmp_path / "v.avi", [frame for pair in eyes for frame in pack(*pair)])
    (((left, right), _),) = StereoPairs(path, packing=code + first)
    assert left.shape == right.shape == (3, 3, 48, 32)
    assert left.unique().tolist() + right.unique().tolist() == [10, 11, 12, 200, 201, 202]


def test_neighbours_in_a_list_are_aligned_by_their_start_times(tmp_path):
    """A frame's grey level is the true time in tenths of a second."""
    cameras = [
        write_video(tmp_path / "a.avi", counting(range(0, 8)), fps=10),
        write_video(tmp_path / "b.avi", counting(range(3, 20)), fps=10),
        write_video(tmp_path / "c.avi", counting(range(13, 25, 2)), fps=5),
    ]
    dataset = StereoPairs(cameras, start_times=[0, 0.3, 1.3])
    assert pairs_of(dataset) == [[[3, 4, 5, 6, 7]] * 2, [[13, 15, 17, 19]] * 2]
    with pytest.raises(InputError, match="shares no time"):
        StereoPairs(cameras, start_times=[0, 60, 60])[0]
    assert [label for _, label in StereoPairs([cameras, cameras[:2]])] == [0, 0, 1]


def test_both_views_get_one_draw(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 255, (20, 32, 32), np.uint8))
    path = write_video(tmp_path / "v.avi", noise)
    transform = v2.Compose([v2.RandomResizedCrop(16), v2.ColorJitter(0.5)])
    dataset = StereoPairs([path, path], sampler=Window(4, random=True), transform=transform)
    first, second = dataset[0][0], dataset[0][0]
    assert torch.equal(*first)
    assert torch.equal(*second)
    assert not torch.equal(first[0], second[0])


def test_ixmas_gives_neighbouring_cameras_with_its_labels(tiny_ixmas):
    clips = IXMAS(tiny_ixmas, subjects="alba", views=[0, 1, 4])
    dataset = StereoPairs(clips, metadata=True)
    (((left, right), labels, _, facts),) = DataLoader(dataset, 4, collate_fn=dataset.collate)
    assert (facts["views"], labels.tolist()) == ([(0, 1), (1, 4)] * 2, [3, 3, 4, 4])
    assert torch.equal(left[1], clips[1][0])
    assert torch.equal(right[1], clips[2][0])


def test_real_cameras_are_paired(real_data):
    (((left, right), _, facts),) = StereoPairs(
        real_data / "samples/two-cameras", sampler=Uniform(2), metadata=True
    )
    assert left.shape == right.shape == (2, 3, 1920, 1080)
    assert (facts["views"], facts["frames"].tolist()) == ((1, 2), [25, 75])


def test_what_cannot_be_paired_is_named(tmp_path):
    def fault(names, source=None):
        root = touch(tmp_path / names[0].replace("/", ""), names)
        with pytest.raises(InputError) as caught:
            StereoPairs(source(root) if source else root)
        return str(caught.value)

    assert "b_left.mp4: has no other camera" in fault(["a_left.mp4", "a_right.mp4", "b_left.mp4"])
    assert "does not say which camera" in fault(["film.mp4"])
    assert "give its packing" in fault(["sbs.mp4"], lambda root: root / "sbs.mp4")
    assert "filmed in step" in fault(["a01/v01_s01_e00.avi", "a01/v02_s01_e00.avi"], NUCLA)
