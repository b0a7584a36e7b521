import tomllib
from pathlib import Path

import jedi
import pytest

import rnktm_bench
from rnktm_bench import loaders

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]
PUBLIC = [(package, name) for package in (rnktm_bench, loaders) for name in package.__all__]


def test_every_package_is_installed_and_in_a_layer():
    folders = (ROOT / "rnktm_bench", ROOT / "generators", ROOT / "loaders")
    found = {path.parent.resolve() for folder in folders for path in folder.rglob("__init__.py")}
    names = {".".join(path.relative_to(ROOT.resolve()).parts) for path in found}
    names = {name.removeprefix("rnktm_bench").lstrip(".") for name in names} - {""}
    installed = {f"rnktm_bench.{name}" for name in names} | {"rnktm_bench"}
    assert set(PROJECT["setuptools"]["packages"]) == installed
    layers = PROJECT["importlinter"]["contracts"][0]["layers"]
    assert [n for n in names if not f"{n}.".startswith(tuple(layers))] == ["generators"]


def test_every_public_name_exists():
    assert [getattr(*public).__name__ for public in PUBLIC] == [name for _, name in PUBLIC]


@pytest.mark.skipif(not (ROOT / "rnktm_bench/loaders").is_dir(), reason="checked out without links")
@pytest.mark.parametrize(
    ("module", "name", "folder"),
    [
        ("rnktm_bench.loaders", "IXMAS", "loaders"),
        ("rnktm_bench.generators.scene.cameras", "Camera", "generators"),
        ("rnktm_bench", "Corpus", "generators"),
    ],
)
def test_an_editor_finds_a_name_in_the_checkout(module, name, folder):
    project = jedi.Project(ROOT, sys_path=[str(ROOT)])
    (found,) = jedi.Script(f"from {module} import {name}", project=project).infer()
    assert found.module_path.resolve().is_relative_to(ROOT.resolve() / folder)
