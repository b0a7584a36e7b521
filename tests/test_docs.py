"""Every example in the manual is run, on small stand-ins for the files that it names."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil
import sys
from itertools import takewhile
from pathlib import Path
from textwrap import dedent

import pytest
from fabricate import moving_patch, touch, write_examples, write_takes, write_video
from typer.main import get_command

import rnktm_bench
from rnktm_bench import evaluate, loaders
from rnktm_bench.cli import app
from rnktm_bench.generators.scene.cameras import read_cameras
from rnktm_bench.loaders import ClipCSV

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "CHANGELOG.md", "leaderboards/README.md"]
PAGES += sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))
# What a page's Python examples must have made by their end.
OUTCOMES = {
    "README.md": "descriptor.shape == (1280,)",
    "docs/evaluation.md": "len(results) == 2",
    "docs/generate.md": "len(corpus) == 11",
    "docs/kcca.md": "moved.shape == (2000, 64)",
    "docs/loaders.md": "(len(train), first.shape[1]) == (16, 100)",
    "docs/motion-lift.md": "descriptor.any()",
    "docs/own-method.md": "not faults and min(r.mean_accuracy() for r in results + sweep) > 90",
    "docs/own-videos.md": "answer.label == 'right'",
    "docs/r-nktm.md": "len(model.card.epochs) == 2",
    "docs/render.md": "calibration[:2, 2].tolist() == [47.5, 35.5]",
    "docs/tables.md": "len(paths) == 3",
    "docs/tracking.md": "len(arrays['trajectory']) > 0",
}
# The first that matches a command gives the options that make it quick.
SMALLER = {
    "generate --for motion-lift": "--clips 4",
    "generate --for nktm": "",
    "generate": "--words 20",
    "train": "--epochs 1",
    "render": "--limit 2 --size 48x64",
    "study .*--protocol": "--kcca p=32,landmarks=128 --largest-p 64 --runs 1 --actors alba",
    "evaluate .*kcca": "--kcca p=32,landmarks=128",
}
NEEDS_OPENGL = ("docs/kcca.md", "docs/render.md", "leaderboards/README.md")
# They reach other machines, so here they are only parsed. Their own tests use local servers.
ONLY_PARSED = re.compile("datasets download|--scheduler")


def blocks(page, language):
    text = (ROOT / page).read_text("utf-8")
    return [dedent(code) for code in re.findall(rf"```{language}\n(.*?) *```", text, re.S)]


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    found = (re.match(r"(?:\w+=\S+ )?((?:rnktm-bench|python) .*)", line) for line in lines)
    return [match[1] for match in found if match]


@pytest.fixture(scope="module")
def results(tiny_ixmas, tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    evaluate("ixmas-pairwise", tiny_ixmas, out=folder)
    return folder


@pytest.fixture
def desk(page, tiny_ixmas, small_corpus, results, tmp_path, monkeypatch, request):
    """A working folder with what the page takes for granted, and the files that it lists."""
    if page in NEEDS_OPENGL:
        request.getfixturevalue("opengl")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_video(tmp_path / "clip.avi", moving_patch(lambda t: (t / 96, 0), range(20)))
    write_examples(tmp_path / "examples")
    write_takes(tmp_path / "cmu-bvh", ["kick", "walk", "wave"])
    (tmp_path / "ixmas").symlink_to(tiny_ixmas)
    (tmp_path / "rnktm_bench/assets/r-nktm").mkdir(parents=True)
    (tmp_path / "rnktm_bench/assets/r-nktm/left-out.txt").write_text("wave")
    for name in ("ixmas-pairwise", "ixmas-wild", "synthetic-angles"):
        shutil.copytree(results, tmp_path / "leaderboards/results" / name)
    shutil.copytree(results, tmp_path / "results")
    if page not in ("README.md", "docs/generate.md"):
        shutil.copytree(small_corpus.folder, tmp_path / "corpus")
    for code in blocks(page, "(?:python|toml)"):
        if listed := re.match(r"# (\S+\.\w+)\n", code):
            (tmp_path / listed[1]).write_text(code)
    if page == "docs/own-method.md":  # one of its files imports another
        sys.path.append(str(tmp_path))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(page, desk):
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(code, names)
    assert eval(OUTCOMES[page], names)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)])
def test_the_commands_run(page, desk, cli):
    for line in commands(page):
        program, *words = takewhile(lambda w: w not in "|>", shlex.split(line, comments=True))
        if program == "python":
            runpy.run_path(*words)
        elif ONLY_PARSED.search(line):
            command = get_command(app)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            command.make_context("example", words)
        else:
            smaller = [more for start, more in SMALLER.items() if re.match(start, " ".join(words))]
            status, _, errors = cli(*words, *"".join(smaller[:1]).split())
            assert status == 0, f"{line}\n{errors}"


def public_names():
    """Every exported class and function, and each method of such a class that is our own."""
    for package in (rnktm_bench, loaders):
        for name in package.__all__:
            yield name, (found := getattr(package, name))
            for method, member in inspect.getmembers(found) if inspect.isclass(found) else ():
                is_method = inspect.isfunction(member) or inspect.ismethod(member)
                is_ours = is_method and (getattr(member, "__module__", "") or "").startswith(
                    "rnktm_bench"
                )
                if method[0] != "_" and is_ours:
                    yield f"{name}.{method}", member


def test_help_names_every_parameter():
    faults = []
    for name, found in public_names():
        if name in ("Clip", "Result", "Result.upgraded", "InputError"):  # which no user calls
            continue
        text = inspect.getdoc(found) or ""
        section = text.partition("Parameters\n---")[2]
        entries = " ".join(re.findall(r"^([*\w, ]+?)(?: :.*)?$", section, re.M))
        named = {"self", "cls", *re.findall(r"\w+", entries)}
        parameters = getattr(found, "model_fields", None) or inspect.signature(found).parameters
        if missing := [each for each in parameters if each not in named] or not text:
            faults.append((name, missing))
    assert faults == []


@pytest.mark.parametrize("page", ["docs/render.md"])  # whose folder has all that they use
def test_the_examples_in_docstrings_run(page, desk):
    names = {name: found for name, found in public_names() if "." not in name}
    texts = {inspect.getdoc(found) or "": name for name, found in public_names()}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for text, name in sorted(texts.items(), key=lambda item: item[1]):
        runner.run(doctest.DocTestParser().get_doctest(text, dict(names), name, None, None))
    assert (runner.failures, runner.tries > 30) == (0, True)


def test_the_sample_files_are_read(tmp_path):
    (tmp_path / "cameras.json").write_text(*blocks("docs/generate.md", "json"))
    assert [camera.roll for camera in read_cameras(tmp_path / "cameras.json")] == [0, 10]
    (tmp_path / "clips.csv").write_text(*blocks("docs/datasets.md", "csv"))
    clips = ClipCSV(touch(tmp_path, ["videos/0001.mp4", "videos/0002.mp4"]) / "clips.csv")
    assert (len(clips), clips.classes) == (2, ("walk",))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", (ROOT / page).read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
