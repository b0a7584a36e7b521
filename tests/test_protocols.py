"""Each protocol from end to end, on rendered video in its dataset's layout."""

import shutil
from functools import cache

import numpy as np
import pytest
from fabricate import source

from rnktm_bench import (
    CorpusSettings,
    InputError,
    KCCASettings,
    Protocol,
    TrainingSettings,
    evaluate,
    figures,
    generate,
    render,
    table,
    train,
    write_task,
)
from rnktm_bench.evaluation.command import DataRequest
from rnktm_bench.evaluation.open_data import open_data
from rnktm_bench.evaluation.plan import Plan
from rnktm_bench.evaluation.protocols import PROTOCOLS, find_protocol
from rnktm_bench.generators.scene.cameras import cameras_at
from rnktm_bench.loaders.rendered import RENDER_FILE

IXMAS_PAIRS = [f"{a}|{b}" for a in range(5) for b in range(5) if a != b]
UWA_CELLS = ["1,2|3", "1,2|4", "1,3|2", "1,3|4", "1,4|2", "1,4|3"]
UWA_CELLS += ["2,3|1", "2,3|4", "2,4|1", "2,4|3", "3,4|1", "3,4|2"]
IN_TEST_JHMDB = ("jhmdb-splits", "jhmdb-cross-view", "jhmdb-folds")
# Layout; cells; fits; and the first fit's training and test clips, for 2 actions by 4 performers.
EXPECTED = {
    "ixmas-pairwise": ("ixmas", IXMAS_PAIRS, 5, 8, 32),
    "ixmas-pairwise-unseen-actors": ("ixmas", IXMAS_PAIRS, 10, 4, 16),
    "ixmas-same-view": ("ixmas", [f"{v}|{v}" for v in range(5)], 10, 4, 4),
    "uwa3dii-two-views": ("uwa3dii", UWA_CELLS, 6, 16, 16),
    "nucla-cross-view": ("nucla", ["1,2|3"], 1, 16, 8),
    "nucla-skeleton-tracks": ("nucla-skeletons", ["1,2|3"], 1, 16, 8),
    "ucf-sports-loo": ("ucf-sports", ["0|0"], 8, 7, 1),
    "ucf-sports-split": ("ucf-sports", ["0|0"], 1, 5, 3),
    "ntu60-cross-view": ("ntu60", ["2,3|1"], 1, 16, 8),
    "ntu60-cross-subject": ("ntu60", ["1,2,3|1,2,3"], 1, 18, 6),
    "ntu120-cross-subject": ("ntu60", ["1,2,3|1,2,3"], 1, 18, 6),
    "ntu120-cross-setup": ("ntu60", ["1,2,3|1,2,3"], 1, 12, 12),
    "own-pairwise": ("folders", ["0|1", "0|2", "1|0", "1|2", "2|0", "2|1"], 3, 8, 16),
    "own-leave-one-view-out": ("folders", ["1,2|0", "0,2|1", "0,1|2"], 3, 16, 8),
}


@pytest.fixture(scope="module")
def rendered(opengl, tmp_path_factory):
    @cache
    def make(layout):
        cameras = cameras_at((0, 80), (40, 80), (80, 60)) if layout == "folders" else None
        options = {"layout": layout, "cameras": cameras, "size": (48, 64), "workers": 2}
        root = render(source(["pick-up", "kick"], 4), tmp_path_factory.mktemp(layout), **options)
        return root / "clips.csv" if layout == "folders" else root

    return make


def test_every_protocol_is_tested_here():
    assert PROTOCOLS.keys() - EXPECTED.keys() == {
        "synthetic-angles",
        "demo-pairwise",
        "ixmas-wild",
        *IN_TEST_JHMDB,
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_a_protocol_divides_and_scores_its_dataset(rendered, name):
    layout, cells, *counts = EXPECTED[name]
    protocol = PROTOCOLS[name]
    fits = Plan(protocol, open_data(DataRequest(protocol, rendered(layout)), 1)).fits
    assert [len(fits), len(fits[0].train), len(fits[0].test)] == counts
    assert all(set(fit.train).isdisjoint(fit.test) for fit in fits)
    small = KCCASettings(p=32, landmarks=128)
    result, kcca = evaluate(name, rendered(layout), methods=["r-nktm", "kcca"], kcca=small)
    assert kcca.mean_accuracy() > 60
    assert list(result.accuracies()) == cells
    assert result.mean_accuracy() > 85
    origin = "skeleton-derived" if "skeleton" in name else "rendered in the layout of"
    assert f"Measured on synthetic data ({origin}" in table([result], paper=True)


class Nearest:
    """Someone else's method: the nearest clip by how vertical its tracks are."""

    def fit(self, training):
        self.known = [
            (self.verticality(c), label)
            for c, label in zip(training.clips, training.labels, strict=True)
        ]

    def predict(self, clips):
        return [
            min(self.known, key=lambda k: abs(k[0] - d))[1] for d in map(self.verticality, clips)
        ]

    def verticality(self, clip):
        x, y = np.ptp(clip.tracks().points, axis=1).sum(0)
        return y / (x + y)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_protocol_is_open_to_other_peoples_methods(rendered, name, tmp_path):
    layout, cells, *counts = EXPECTED[name]
    (result,) = evaluate(name, rendered(layout), methods=Nearest)
    assert list(result.accuracies()) == cells
    fits = write_task(name, rendered(layout), out=tmp_path)
    rows = [(fits[0] / f"{part}.csv").read_text().splitlines()[1:] for part in ("train", "test")]
    assert [len(fits), *map(len, rows)] == counts
    assert all((fits[0] / row.split(",")[1]).exists() for part in rows for row in part)


def test_kinect_skeletons_beside_ntus_videos_are_found_and_placed_in_the_picture(
    rendered, tmp_path
):
    """Without its marker, a rendering is read as the real dataset would be."""
    root, protocol = (
        shutil.copytree(rendered("ntu60"), tmp_path / "ntu"),
        PROTOCOLS["ntu60-cross-view"],
    )
    true = open_data(DataRequest(protocol, root), 1).poses(0, mirrored=True)
    (root / RENDER_FILE).unlink()
    sorted(root.rglob("*.skeleton"))[1].unlink()
    read = open_data(DataRequest(protocol, root), 1)
    poses = read.poses(0, mirrored=False)
    assert (read.lacks("skeletons"), read.poses(1, mirrored=False)) == (None, None)
    np.testing.assert_allclose(poses.joints[:, [0, 7, 12]], true.joints[:, [0, 1, 6]], atol=1e-5)
    x, y, z = poses.joints[5, 3]
    assert poses.places[5, 3] == pytest.approx([0.5 + 0.552 * x / z, 0.5 + 0.414 * y / z], abs=1e-4)
    shutil.rmtree(root / "nturgb+d_skeletons")
    assert "has none" in open_data(DataRequest(protocol, root), 1).lacks("skeletons")


def test_mirrored_boxes(rendered):
    clips = open_data(DataRequest(PROTOCOLS["ucf-sports-loo"], rendered("ucf-sports")), 1)
    left, top, right, bottom = clips.boxes(0, mirrored=False)[3]
    assert 0 <= left < right <= 1
    assert clips.boxes(0, mirrored=True)[3] == pytest.approx([1 - right, top, 1 - left, bottom])


def test_own_folders_keep_the_names_of_their_views(rendered, tmp_path, cli, refused):
    root = rendered("folders").parent
    command = ["evaluate", "--protocol", "own-pairwise", "--data", root, "--out", tmp_path]
    status, output, _ = cli(*command, "--pattern", "{label}/{view}/{subject}/*")
    assert (status, "cam0|cam2" in output, "motion-lift" in output) == (0, True, True)
    status, _, errors = cli(*command, "--pattern", "{label}/*/*/*")
    assert (status, "only one view" in errors.splitlines()[-1]) == (1, True)
    assert "needs your folder" in refused("evaluate", "--protocol", "own-pairwise")


def test_accuracy_falls_with_the_angle_on_motions_that_pretraining_has_not_seen(tmp_path):
    dt, r_nktm, lrcn = evaluate("synthetic-angles", methods=["dt", "r-nktm", "lrcn"])
    assert dt.accuracies()["0|0"] > dt.accuracies()["0|2"] > dt.accuracies()["0|9"]
    assert r_nktm.mean_accuracy() > dt.mean_accuracy()
    assert (lrcn.status, "needs video" in lrcn.reason) == ("skipped", True)
    assert figures([dt, lrcn], tmp_path)[-1].name.endswith(".angles.png")


def test_a_model_is_not_tested_on_the_takes_that_it_was_trained_on(tmp_path):
    settings = CorpusSettings(cameras=cameras_at((0, 90), (50, 90)), words=10)
    corpus = generate(source(["kick", "wave"], 2), tmp_path / "c", settings=settings, workers=1)
    train(corpus.folder, tmp_path / "m", TrainingSettings(epochs=1))
    (result,) = evaluate("demo-pairwise", corpus.folder, methods="r-nktm", model=tmp_path / "m")
    assert (result.status, "already seen" in result.reason) == ("skipped", True)


CLEAN = 'dataset = "ixmas"\ncells = ["0,1|4", "2|2"]\ntest_subjects = ["alba"]\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff# mine\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
        "Dataset = 'IXMAS'\nCELLS = [' 1, 0 | 4 ', '2|2',]\ntest-subjects = 'Alba'",
    ],
)
def test_a_users_protocol_file(tiny_ixmas, tmp_path, text):
    (path := tmp_path / "from above.TOML").write_bytes(text.encode())
    (result,) = evaluate(path, tiny_ixmas, methods="clip-length")
    assert (result.protocol.name, list(result.cells)) == ("from-above", ["0,1|4", "2|2"])
    tested = [result.clips[index].id for index in result.tested()["0,1|4"]]
    assert tested == ["alba1_04_cam4", "alba1_05_cam4"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"ixmas"', "ixmas", "mine.toml: Invalid value (at line 1"),
        ('"ixmas"', '"kth"', "unknown dataset 'kth'"),
        ("cells", "cell", "mine.toml: cells: Field required"),
        ("0,1|4", "0-4", "'0-4' is not like '1,2|3'"),
        ("0,1|4", "0|7", "unknown view '7'"),
        ('test_subjects = ["alba"]', "", "2|2 would test on training clips"),
        ('test_subjects = ["alba"]', 'split = "x"', "names no split"),
        ("test_", "subjects_per_fold = 2\ntest_", "only one of"),
        ("test_", 'Dataset = "nucla"\ntest_', "given twice"),
        ("test_", 'name = "ixmas-pairwise"\ntest_', "another, built-in protocol"),
        ("test_", 'name = "../up"\ntest_', "mine.toml: name"),
        ('"alba"', '"alba", "amel", "andreas", "chiara"', "too few actors"),
    ],
)
def test_a_faulty_protocol_file_gets_one_line(tiny_ixmas, tmp_path, refused, old, new, message):
    (path := tmp_path / "mine.toml").write_text(CLEAN.replace(old, new))
    assert message in refused(
        "evaluate", "--protocol", path, "--data", tiny_ixmas, "--out", tmp_path
    )


def test_a_protocol_cannot_pass_for_a_built_in_one():
    with pytest.raises(InputError, match="built-in"):
        find_protocol(Protocol(name="ixmas-pairwise", dataset="ixmas", cells=["0|1"]))
