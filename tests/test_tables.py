import csv
import io
import json
from pathlib import Path

import pytest

from rnktm_bench import InputError, load_results, table
from rnktm_bench.evaluation.protocols import PROTOCOLS
from rnktm_bench.evaluation.results import CellResult, Result
from rnktm_bench.loaders.clips import ClipInfo, DataSummary

ROOT = Path(__file__).parents[1]
# The paper's row for dense trajectories in Table 1, in tenths of a percent.
DT = [
    939,
    642,
    818,
    276,
    876,
    664,
    752,
    224,
    700,
    830,
    739,
    533,
    755,
    770,
    670,
    348,
    421,
    258,
    633,
    488,
]
PAIRS = [f"{a}|{b}" for a in range(5) for b in range(5) if a != b]


def result(method="dt", correct=DT, **data):
    summary = {"name": "ixmas", "variant": "made up", "origin": "real", "fingerprint": "0"} | data
    return Result(
        protocol=PROTOCOLS["ixmas-pairwise"],
        method=method,
        method_settings={},
        seed=0,
        data=DataSummary(classes=["a", "b"], subjects=["s"], **summary),
        profile=None,
        versions={},
        seconds=0,
        clips=[ClipInfo(id=str(i), label=1, view=i % 5, subject="s") for i in range(5000)],
        clips_without_tracks=[],
        cells={
            pair: CellResult(predictions=[1] * count + [0] * (1000 - count), chosen=[])
            for pair, count in zip(PAIRS, correct, strict=True)
        },
    )


def rows(*arguments, **options):
    return list(csv.reader(io.StringIO(table(*arguments, format="csv", **options))))


def test_table_1_gives_the_papers_mean_and_table_2():
    assert rows([result()]) == [
        ["method", *PAIRS, "Mean"],
        ["dt", *(str(c / 10) for c in DT), "61.7"],
    ]
    assert rows([result()], by="cameras") == [
        ["method", "C0", "C1", "C2", "C3", "C4"],
        ["dt", "67.8", "66.4", "67.6", "66.8", "39.8"],
    ]


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "csv"])
def test_quoted_synthetic_and_incomplete_figures_are_marked(format):
    assert "74.1" not in table([result()], format)
    lines = table([result()], format, paper=True).splitlines()
    assert any("r-nktm (quoted)" in line and "74.1" in line for line in lines)
    assert "dt (synthetic)" in table([result(origin="synthetic")], format)
    assert "dt (incomplete)" in table([result(missing_clips=3)], format)


def test_the_best_measured_figure_is_bold():
    text = table([result(), result("flat", [500] * 20)], "markdown", by="cameras", paper=True)
    assert [word for word in text.split() if "**" in word] == [
        f"**{value}**" for value in (67.8, 66.4, 67.6, 66.8, 50.0)
    ]


def test_results_on_different_data_never_share_a_table():
    results = [result(), result("other", fingerprint="1")]
    assert table(results, by="pairs").count("Mean") == 2
    with pytest.raises(InputError, match="CSV holds one table"):
        table(results, "csv")


def test_names_stay_text():
    results = [result("=a|<b>_\\x{1}%\n&")]
    assert rows(results)[1][0] == "'=a|<b>_\\x{1}% &"
    assert r"=a\|\<b\>\_\\x\{1\}% \&" in table(results, "markdown")
    assert r"=a\textbar{}\ensuremath{<}b\ensuremath{>}\_\textbackslash{}x\{1\}\% \&" in table(
        results, "latex"
    )


def test_bad_result_files_get_one_line(tmp_path, refused):
    assert "no *.result.json" in refused("table", tmp_path)
    path = result().save(tmp_path)
    assert "choose from ixmas-pairwise" in refused("table", tmp_path, "--protocol", "other")
    content = path.read_text()
    for damaged, message in [
        (content[:100], "not valid JSON"),
        ("[]", "not an rnktm-bench result file"),
        (json.dumps(json.loads(content) | {"seed": "x"}), "seed"),
    ]:
        path.write_text(damaged)
        assert f"{path}: {message}" in refused("table", tmp_path)


def test_the_published_tables_are_those_of_the_committed_results():
    page = (ROOT / "leaderboards/README.md").read_text(encoding="utf-8")
    results = load_results(ROOT / "leaderboards")
    assert table(results, "markdown") in page
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for published in results:
        if len(published.data.subjects) == 10:
            (line,) = (
                row for row in readme.splitlines() if row.startswith(f"| `{published.method}`")
            )
            assert f" {published.mean_accuracy():.1f} " in line
