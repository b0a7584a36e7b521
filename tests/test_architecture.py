import ast
import re
from pathlib import Path

import rnktm_bench

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/architecture.md").read_text("utf-8")
LAYERS = ["", *re.findall(r"^\| `([\w.]+)` \|", PAGE, re.M)]


def layer_of(module):
    return max(
        place for place, name in enumerate(LAYERS) if not name or re.match(rf"{name}\b", module)
    )


def imports():
    for folder in ("rnktm_bench", "generators", "loaders"):
        for path in (ROOT / folder).rglob("*.py"):
            module = ".".join(path.relative_to(ROOT).parts).removeprefix("rnktm_bench.")
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    assert not getattr(node, "level", 0), f"{path} has a relative import"
                    start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    for name in (start + alias.name for alias in node.names):
                        if name.startswith("rnktm_bench."):
                            yield module, name.removeprefix("rnktm_bench.")


def test_imports_point_one_way():
    found = [(a, b) for a, b in imports() if a not in ("__init__.py", "__main__.py")]
    assert {layer_of(module) for module, _ in found} == set(range(len(LAYERS)))
    assert [(a, b) for a, b in found if layer_of(b) > layer_of(a)] == []
    # The package's own names lead to every layer, so only the last may use them.
    assert [(a, b) for a, b in found if b in rnktm_bench.__all__ and a[:4] != "cli."] == []


def test_every_package_is_a_layer_and_every_public_name_exists():
    packages = {path.parent.name for path in ROOT.glob("rnktm_bench/*/__init__.py")}
    assert packages < set(LAYERS)
    assert [
        getattr(rnktm_bench, name).__name__ for name in rnktm_bench.__all__
    ] == rnktm_bench.__all__
