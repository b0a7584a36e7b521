"""The baselines, against their papers' equations and on rendered video."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch
import trimesh
from fabricate import moving_patch, source, write_video
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hankel
from scipy.spatial.transform import Rotation
from torchvision.ops import box_iou, nms

from rnktm_bench import InputError, KCCASettings, evaluate, render
from rnktm_bench._support.paths import SHIPPED_CODEBOOK
from rnktm_bench.generators.corpus.manifest import CorpusSettings
from rnktm_bench.generators.corpus.sequence import SequenceRenderer
from rnktm_bench.generators.mocap.motion import JOINT, Motion
from rnktm_bench.generators.mocap.procedural import SCRIPTS, ProceduralTake
from rnktm_bench.generators.mocap.sources import builtin_source
from rnktm_bench.generators.scene.bodies import load_bodies
from rnktm_bench.generators.scene.cameras import cameras_at
from rnktm_bench.methods.baselines import (
    action_tubes,
    aog,
    backbones,
    hankelets,
    ncte,
    virtual_path,
)
from rnktm_bench.methods.baselines.cells import CellHistograms
from rnktm_bench.methods.baselines.cvp import CVP
from rnktm_bench.methods.baselines.dvv import DVV
from rnktm_bench.methods.baselines.heads import pool_regions
from rnktm_bench.methods.baselines.ncte_database import SearchBase
from rnktm_bench.methods.baselines.pose_mining import mine_poses
from rnktm_bench.methods.baselines.proposals import Proposals, overlaps
from rnktm_bench.methods.registry import METHODS
from rnktm_bench.tracking.appearance import TrackDescriptors
from rnktm_bench.tracking.codebook import Codebook
from rnktm_bench.video.decode import Video

ACTIONS = ["check-watch", "sit-down", "get-up", "punch", "kick", "pick-up"]
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)

RIDGE = ncte.NCTESettings().ridge


def score(result):
    if "could not be had from huggingface.co" in result.reason:
        pytest.skip(result.reason)
    return result.mean_accuracy()


@pytest.fixture(scope="module")
def nucla(opengl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nucla")
    return render(source(ACTIONS, 2), folder, layout="nucla-frames", size=(96, 96), workers=2)


@pytest.mark.parametrize("method", METHODS)
def test_a_method_reaches_three_times_chance_across_views(nucla, method):
    mocap = builtin_source(performers=1, repetitions=1)
    (result,) = evaluate("nucla-cross-view", nucla, methods=method, mocap=mocap)
    assert score(result) >= 3 * 100 / len(ACTIONS)


def test_a_backbone_that_cannot_be_fetched_is_named(monkeypatch):
    def offline(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(InputError, match=r"timm/other: could not be had .*no route"):
        backbones.ResNetMaps.on(torch.device("cpu"), repository="timm/other")


@pytest.mark.parametrize("frames", [1, 2, 20])
def test_features_of_a_still_or_very_short_video(tmp_path, frames):
    video = Video(write_video(tmp_path / "v.avi", moving_patch(lambda t: (0, 0), range(frames))))
    assert TrackDescriptors().compute(video)["hof"].shape == (0, 108)
    boxes = Proposals().compute(video)["boxes"]
    assert (boxes[..., 2:] > boxes[..., :2]).all()
    assert CellHistograms().compute(video)["cells"][..., 8:].max() < 0.02


def test_cells_and_proposals_follow_what_moves(tmp_path):
    video = Video(write_video(tmp_path / "v.avi", moving_patch(lambda t: (0, t / 96), range(20))))
    flow = CellHistograms().compute(video)["cells"][..., 8:].astype(float).sum((0, 1, 2))
    assert flow.argmax() == 2  # a quarter turn from x, which is down
    boxes = Proposals().compute(video)["boxes"][:, 0]
    assert boxes[-1, 1] > boxes[0, 1]
    assert (boxes[:, 2] - boxes[:, 0]).max() < 0.8
    sampled = TrackDescriptors(most_tracks=5).compute(video)["hog"]
    everything = TrackDescriptors(most_tracks=10**6).compute(video)["hog"]
    assert len(sampled) == 5 < len(everything)
    assert set(map(bytes, sampled)) < set(map(bytes, everything))


@given(seeds)
def test_hankelets_give_the_papers_dissimilarity_whatever_the_sign_and_scale(rng):
    def gram(shape):
        stacked = np.vstack([hankel(v[:8], v[7:]) for v in shape.reshape(15, 2).T])
        return stacked @ stacked.T / np.linalg.norm(stacked @ stacked.T)

    p, q = shapes = rng.normal(size=(2, 30)).astype(np.float32)
    first, second = hankelets.hankelets(shapes * np.float32([[1], [-3]]))
    expected = 2 - np.linalg.norm(gram(p) + gram(q))
    assert hankelets.dissimilarity(first @ second) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("kind", [DVV, CVP])
def test_the_short_descriptor_has_the_dot_products_of_the_whole_path(kind):
    rng, method = np.random.default_rng(0), object.__new__(kind)
    ends = rng.normal(size=(2, 4, 9)) + 1
    first, last = ends = ends / np.linalg.norm(ends, axis=2, keepdims=True)
    if kind is DVV:
        path = np.array([(1 - r) * first + r * last for r in np.linspace(0, 1, 12)])
        path /= np.linalg.norm(path, axis=2, keepdims=True)
    else:
        t, places = np.arccos((first * last).sum(1))[:, None], np.arange(0.5, 1000) / 1000
        path = np.array([np.sin((1 - r) * t) * first + np.sin(r * t) * last for r in places])
        path /= np.sin(t)
    samples = rng.normal(size=(5, 9))
    whole = samples @ path.reshape(-1, 9).T
    method.ends = torch.tensor(ends[None], dtype=torch.float32)
    short = method.project(torch.tensor(samples).float())[0].numpy()
    np.testing.assert_allclose(short @ short.T, whole @ whole.T / len(path), atol=1e-4)


@pytest.mark.parametrize("kind", [DVV, CVP])
def test_learning_the_path_raises_the_mutual_information(kind):
    rng, method = np.random.default_rng(0), object.__new__(kind)
    positive = torch.tensor(np.arange(300) % 3 == np.arange(3)[:, None]).float()
    clips, target = torch.tensor(rng.normal(size=(2, 300, 200))).float()
    clips[:, :3] += positive.T
    gains = []
    for steps in (0, 10):
        method.settings = virtual_path.PathSettings(steps=steps)
        method._learn_ends(clips, positive, target)
        described = method.project(clips)
        gains.append(virtual_path.information(described, positive, 1 - positive, 0.1))
    assert (gains[1] > gains[0]).all()

    def spread(rows):
        return np.linalg.slogdet(np.cov(described[0][rows].T, ddof=0) + 0.1 * np.eye(60))[1]

    inside = positive[0] > 0
    expected = spread(slice(None)) - spread(inside) / 3 - 2 * spread(~inside) / 3
    assert gains[1][0].item() == pytest.approx(expected, abs=1e-3)


def test_the_circulant_search_finds_excerpts_wherever_they_lie():
    rng = np.random.default_rng(0)
    takes = [(n, rng.normal(size=(3, steps, 40))) for n, steps in enumerate([20, 500, 64, 130])]
    places = [(1, 2, 0), (1, 0, 57), (1, 1, 485), (0, 1, 3), (3, 2, 100)]
    queries = [takes[take][1][view, step : step + 15] for take, view, step in places]
    queries.append(np.vstack([np.zeros((4, 40)), takes[2][1][0, :11]]))
    noisy = [query + 0.5 * rng.normal(size=query.shape) for query in queries]
    assert ncte.best_matches(noisy, takes, RIDGE) == [(t, step) for t, _, step in places] + [
        (2, -4)
    ]


def test_the_database_matches_another_body_and_camera_and_is_built_once(home):
    mocap, codebook = builtin_source(1, 1), Codebook.load(SHIPPED_CODEBOOK)
    base = SearchBase.build(mocap, codebook, 1)
    settings = CorpusSettings(cameras=cameras_at((100, 70), (10, 80), (200, 35)), density=120)
    scenes = [
        SequenceRenderer(ProceduralTake(a, "other", 1), "female-tall-slim", settings)
        for a in SCRIPTS
    ]
    queries = [base.describe(scene.tracks(view)) for scene in scenes for view in range(3)]
    matches = ncte.best_matches(queries, [take for shard in base for take in shard], RIDGE)
    found = np.reshape([take.label for take, _ in matches], (-1, 3))
    assert np.mean(list(SCRIPTS) == found.T) > 4 / len(SCRIPTS)

    written = {path: path.stat().st_mtime_ns for path in base.folder.glob("*.safetensors")}
    (lost := max(written)).unlink()
    SearchBase.build(mocap, codebook, 1)
    assert [path for path in written if path.stat().st_mtime_ns != written[path]] == [lost]


def test_cylinders_are_closed_and_sized_by_their_bones():
    (body,) = load_bodies("cylinders").values()
    parts = trimesh.Trimesh(body.vertices, body.faces, process=False).split()
    assert [part.is_volume for part in parts] == [True] * 13
    length = np.linalg.norm(body.joints[JOINT["left_hip"]] - body.joints[JOINT["left_knee"]])
    frustum = np.pi * length**3 * (1 / 25 + 1 / 30 + 1 / 36) / 3
    assert parts[3].volume == pytest.approx(frustum * 3 / np.pi)  # a 12-gon in its circle


@given(st.floats(-180, 180))
def test_facing_forward_undoes_any_heading(degrees):
    motion = ProceduralTake("walk", "someone", 1).motion()[:20].facing_forward()
    turn = Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    again = Motion(turn @ motion.rotations, motion.root @ turn.T, 24).facing_forward()
    np.testing.assert_allclose(again.root, motion.root, atol=1e-9)
    assert again.rotations[0, 0] @ (1, 0, 0) == pytest.approx([1, 0, 0], abs=0.1)


def test_mining_finds_a_pose_that_only_two_limbs_together_give_away():
    rng = np.random.default_rng(0)
    states = rng.integers(2, size=(5, 600))
    labels = states[1] ^ states[3]
    poses = mine_poses([limb[:, None].astype(float) for limb in states], labels, seed=0)
    assert [labels[frames].mean() for frames in poses] == [0, 0, 0, 1, 1, 1]


def test_an_unseen_view_gets_its_neighbours_templates_by_angle():
    views = aog.view_rotations(0)
    assert np.linalg.det(views) == pytest.approx(1)
    assert views[0].round(6).tolist() == [[1, 0, 0], [0, -1, 0], [0, 0, -1]]
    seen, patches = views[None, [0, 2, 4], 2], np.array([[0.0, 10, 77]])
    blended = aog.blend_views(patches, seen, np.array([[9, 9, 0]]), views[:4, 2], blur=25)
    assert blended[0] == pytest.approx([0, 5, 10, 10], abs=0.02)


@given(seeds)
def test_a_pose_scores_its_best_view_with_parts_at_their_best_places(rng):
    responses = rng.normal(size=(5, 4, 2 * 3 * 2)).astype(np.float32)
    stiffness, shifts = rng.random((2, 12), np.float32), rng.integers(-1, 2, (2, 3, 2, 2))

    def part(channel, x, y):
        return max(
            responses[v, u, channel] - stiffness[:, channel] @ np.square([u - x, v - y])
            for u, v in product(range(4), range(5))
            if max(abs(u - x), abs(v - y)) <= 2
        )

    channels = np.arange(12).reshape(2, 3, 2)
    expected = [
        max(sum(part(channels[p, v, k], *shifts[p, v, k] + 2) for k in range(2)) for v in range(3))
        for p in range(2)
    ]
    assert aog.pose_scores(responses, stiffness, shifts)[2, 2] == pytest.approx(expected, abs=1e-5)


@given(seeds)
def test_tubes_are_torchvisions_survivors_linked_by_the_best_of_all_paths(rng):
    corners = rng.random((4, 5, 2))
    boxes = np.concatenate([corners, corners + 0.6 + rng.random((4, 5, 2))], -1)
    scores, as_torch = rng.normal(size=(4, 5, 2)), torch.from_numpy
    np.testing.assert_allclose(overlaps(*boxes[:2]), box_iou(*as_torch(boxes[:2])))
    kept = [
        nms(as_torch(b), as_torch(s[:, 1]), 0.3).tolist()
        for b, s in zip(boxes, scores, strict=True)
    ]
    best = max(
        sum(
            scores[t, a, 1] + scores[t + 1, b, 1] + overlaps(boxes[t], boxes[t + 1])[a, b]
            for t, (a, b) in enumerate(pairwise(path))
        )
        for path in product(*kept)
    )
    found = action_tubes.best_tubes(action_tubes.suppress(scores, boxes), boxes)
    assert found[1] == pytest.approx(best / 4)


def test_a_region_is_pooled_by_the_area_that_it_covers():
    maps = np.arange(36, dtype=np.float16).reshape(1, 6, 6, 1)
    whole, strip = pool_regions(maps, np.array([[[0, 0, 1, 1], [0, 0, 0.75, 0.5]]]))[0]
    assert whole.tolist() == pytest.approx([3.5, 5.5, 7.5, 15.5, 17.5, 19.5, 27.5, 29.5, 31.5])
    assert strip[:4].tolist() == pytest.approx([1 / 3, 5 / 3, 10 / 3, 6 + 1 / 3], abs=1e-5)


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"aog"}))
def test_a_method_copes_with_two_clips_in_which_nothing_moves(tmp_path, method, request):
    if "pairs" in METHODS[method].needs:
        request.getfixturevalue("opengl")
    for label, view in product("ab", "01"):
        frames = moving_patch(lambda t: (0, 0), range(1 + 17 * int(view)), 48, 48)
        write_video(tmp_path / label / view / "v.avi", frames)
    options = {"pattern": "{label}/{view}/*", "mocap": source(["kick"]), "workers": 1}
    options["kcca"] = KCCASettings(p=16)
    (result,) = evaluate("own-pairwise", tmp_path, methods=method, **options)
    assert score(result) == 50
