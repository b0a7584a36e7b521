import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from fabricate import contents
from made_up import DT, result
from selenium import webdriver
from selenium.webdriver.common.by import By

from rnktm_bench import Protocol, build_leaderboard, evaluate, load_results
from rnktm_bench._support.storage import fingerprint
from rnktm_bench.evaluation.results import Cost

ROOT = Path(__file__).parents[1]
HOSTILE = "</td><script>document.title='owned'</script>[a](b)\n```|$x$ " + "w" * 60


def saved(folder, *results):
    for each in results:
        each.save(folder)
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root, classes = tmp_path_factory.mktemp("leaderboard"), {"classes": ["a", HOSTILE]}
    clips = {"added_clips": 30, "tested_clips": 330, "workers": 2, "model_bytes": 0}
    timed = {"cost": Cost(add_class_seconds=3, test_seconds=9, **clips), "command": ["evaluate"]}
    claims = {"pretraining": HOSTILE, "source": HOSTILE, "command": ["x; rm y", HOSTILE]}
    saved(
        root / "results",
        result(facts=timed, **classes),
        result("flat", [700] * 20, {"needs": ["target view"]}, **classes),
        result(HOSTILE, [90] * 20, claims | {"needs": [HOSTILE]}, **classes),
        result("aog", facts={"status": "skipped", "reason": HOSTILE}, **classes),
        result("partial", [990] * 20, fingerprint="1", missing_clips=7),
        result("rendered", [1000] * 20, fingerprint="2", origin="synthetic", variant=HOSTILE),
    )
    build_leaderboard(root / "results", root / "site", HOSTILE)
    return root / "site"


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not ((program and driver) or os.environ.get("CI")):
        pytest.skip("there is no chromium with its driver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


def show(browser, page, width=1200):
    screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get(page.as_uri())


def texts(browser, selector):
    return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]


def test_the_ranking_sorts_by_any_column(browser, site):
    show(browser, site / "index.html")
    browser.find_element(By.CSS_SELECTOR, ".card").click()
    means = "#ranking td:nth-child(2)"
    assert texts(browser, means) == ["70.0", "61.7", "9.0"]
    buttons = {b.text: b for b in browser.find_elements(By.CSS_SELECTOR, "#ranking button")}
    for column, order in [
        ("worst cell", ["70.0", "61.7", "9.0"]),
        ("worst cell", ["9.0", "61.7", "70.0"]),
        ("Mean", ["70.0", "61.7", "9.0"]),
        ("method", ["9.0", "61.7", "70.0"]),
    ]:
        buttons[column].click()
        assert texts(browser, means) == order
    assert texts(browser, "#ranking .rank") == ["3", "2", "1"]


def test_a_method_leads_to_its_heat_map_and_command(browser, site):
    show(browser, site / "ixmas-pairwise.html")
    assert "unlabelled clips of the target view" in texts(browser, "#method-1")[0]
    browser.find_element(By.LINK_TEXT, "dt").click()
    browser.find_element(By.CSS_SELECTOR, "#method-2[open]")
    cells = texts(browser, "#method-2 td")
    assert cells[::6] == ["\N{EN DASH}"] * 5
    assert [cell for place, cell in enumerate(cells) if place % 6] == [str(n / 10) for n in DT]
    best, *_, worst = browser.find_elements(By.CSS_SELECTOR, "#method-2 tr:first-child .heat")
    reds = [
        int(re.findall(r"\d+", c.value_of_css_property("background-color"))[0])
        for c in (best, worst)
    ]
    assert reds[0] < reds[1] - 80
    assert texts(browser, "#method-2 pre") == ["rnktm-bench evaluate"]
    assert texts(browser, "#cost td")[:2] == ["3.0", "9.0"]


@pytest.mark.parametrize("width", [360, 1200])
def test_pages_fit_the_screen_fetch_nothing_and_keep_names_as_text(browser, site, width):
    for page in site.glob("*.html"):
        show(browser, page, width)
        run = browser.execute_script
        assert run("return document.documentElement.scrollWidth") <= width
        assert run("return performance.getEntriesByType('resource').length") == 0
        assert run("return document.scripts.length") == 1
        assert "<script>" in browser.title
        assert browser.get_log("browser") == []
    show(browser, site / "ixmas-pairwise.html", width)
    assert " ".join(HOSTILE.split()) in texts(browser, "#ranking a")
    if width < 400:
        first_mean = browser.find_element(By.CSS_SELECTOR, "#ranking td").rect
        assert first_mean["x"] + first_mean["width"] < width


def test_quoted_incomplete_and_synthetic_rows_are_kept_apart(site):
    pages = {path.name: path.read_text("utf-8") for path in site.glob("ixmas*.md")}
    measured, quoted = pages.pop("ixmas-pairwise.md").split("## Quoted from the paper")
    assert not re.search("partial|rendered|quoted", measured)
    assert re.search(r"r-nktm \(quoted\) +\| +74\.1", quoted)
    assert "flat" not in quoted
    firsts = [re.search(r"^\|:.*\n\| (.*?) +\|", page, re.M)[1] for page in pages.values()]
    assert sorted(firsts) == ["partial (incomplete)", "rendered (synthetic)"]


def test_markdown_keeps_names_as_text_and_commands_as_one_command(site):
    for page in site.glob("*.md"):
        prose = re.sub(r"^    .*|\\.", "", page.read_text("utf-8"), flags=re.M)
        assert not re.search(r"[<`$]|\[a\]", prose)
    (line,) = re.findall(r"^    rnktm-bench '.*", (site / "ixmas-pairwise.md").read_text(), re.M)
    assert shlex.split(line) == ["rnktm-bench", "x; rm y", " ".join(HOSTILE.split())]


def test_a_page_has_what_it_takes_to_reproduce_a_row(tiny_ixmas, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    protocol = Protocol(name="index", dataset="ixmas", cells=["0,1|4"], test_subjects=["amel"])
    evaluate(protocol, tiny_ixmas, methods="dt", actors=["alba", "amel"], seed=2, out="first")
    (page,) = (p for p in build_leaderboard("first", "site") if p.match("index.*.md"))
    *definition, command = re.findall(r"^    (.*)", page.read_text(), re.M)
    Path("index.toml").write_text("\n".join(definition))
    Path("DATA").symlink_to(tiny_ixmas)
    assert cli(*shlex.split(command)[1:])[0] == 0
    assert contents(Path("results")).keys() == contents(Path("first")).keys()


def leave_out_a_clip(content):
    content["left_out"] = [4999]
    for source in range(4):
        content["cells"][f"{source}|4"]["predictions"].pop()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda r: r["cells"].pop("1|4"), "cells are not those of ixmas-pairwise"),
        (lambda r: r["protocol"].update(subjects_per_fold=2), "another, built-in protocol"),
        (lambda r: r["clips"][0].update(label=0), "has other clips, labels"),
        (lambda r: r["clips"][0].update(id="1"), "lists a clip twice"),
        (lambda r: r.update(test_only=list(range(5000))), "test clips are not those"),
        (lambda r: r["cells"]["0|1"]["predictions"].pop(), "one prediction for each"),
        (leave_out_a_clip, "no known copy"),
        (lambda r: r.update(accuracy=99), "accuracy: Extra inputs"),
    ],
)
def test_a_doctored_result_is_named(tmp_path, refused, edit, message):
    content = json.loads(result().save(tmp_path).read_text())
    del content["checksum"]
    edit(content)
    (tmp_path / "z.result.json").write_text(
        json.dumps(content | {"checksum": fingerprint(content)})
    )
    line = refused("leaderboard", "build", tmp_path, "--out", tmp_path / "site")
    assert "z.result.json: " in line
    assert message in line
    assert not (tmp_path / "site").exists()


def test_a_rebuild_replaces_its_own_pages_and_no_others(tmp_path, refused):
    site, both = tmp_path / "site", saved(tmp_path / "both", result(), result(fingerprint="1"))
    pages = build_leaderboard(both, site)
    (site / "CNAME").touch()
    fewer = build_leaderboard(saved(tmp_path / "one", result()), site)
    assert {site / name for name in contents(site)} - set(fewer) == {
        site / "CNAME",
        site / "leaderboard.json",
    }
    min(set(pages) - set(fewer)).write_text("mine")
    assert "not a page of an earlier build" in refused("leaderboard", "build", both, "--out", site)


def test_the_published_pages_are_those_of_the_committed_results(tmp_path):
    def markdown(folder):
        return {path.name: path.read_text("utf-8") for path in folder.glob("*.md")}

    build_leaderboard(ROOT / "leaderboards/results", tmp_path)
    stale = "run: rnktm-bench leaderboard build leaderboards/results --out leaderboards/pages"
    assert markdown(ROOT / "leaderboards/pages") == markdown(tmp_path), stale


def test_the_readme_has_their_headlines():
    rows = re.findall(
        r"^\| `(\S+)`[^|]*\| (\S+) \| (\S+) \|", (ROOT / "README.md").read_text("utf-8"), re.M
    )
    assert len(rows) > 3
    for column, name in enumerate(("ixmas-pairwise", "ixmas-pairwise-unseen-actors"), 1):
        results = {r.method: r for r in load_results(ROOT / "leaderboards/results" / name)}
        assert [row[column] for row in rows] == [
            f"{results[row[0]].mean_accuracy():.1f}" for row in rows
        ]
