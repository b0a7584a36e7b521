"""A fingerprint of the code that a method runs, blind to comments, layout and unrelated code."""

import ast
import importlib.util
import symtable
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

from rnktm_bench._support.storage import fingerprint

Wanted = tuple[str, str]  # a module, and a name in it or "*" for all of it

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def is_installed(path: str | Path) -> bool:
    """Whether a file belongs to Python or to an installed library."""
    path = Path(path)
    in_library = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_library) or path.is_relative_to(_STANDARD_LIBRARY)


class OwnCode:
    """The modules of a class's own package, and any others that are not installed libraries."""

    def __init__(self, kind: type) -> None:
        self.package = kind.__module__.partition(".")[0]
        self.has = cache(self._has)

    def _has(self, module: str | None) -> bool:
        top = (module or "").partition(".")[0]
        if top in (self.package, "__main__"):
            return True
        spec = _find(top) if top not in ("", "rnktm_bench", *sys.stdlib_module_names) else None
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
        return any(place and not is_installed(place) for place in places)

    def fingerprint(self, wanted: Iterable[Wanted]) -> str:
        """Of these names' statements, and of all that those use in turn."""
        todo, done, used = list(wanted), set(), defaultdict(set)
        statements_of = cache(lambda module: _statements(_source(module)))
        while todo:
            module, name = need = todo.pop()
            if need in done or not self.has(module):
                continue
            done.add(need)
            for number, statement in enumerate(statements_of(module)):
                if name == "*" or statement.sets & {name, "*"}:
                    used[module].add((number, statement.text))
                    todo += [(module, read) for read in statement.reads]
                    todo += statement.imports(module)
        # Without the modules' names, as one file is both "__main__" and "my_method".
        return fingerprint(sorted([text for _, text in sorted(each)] for each in used.values()))


@cache
def builtin_code(kind: type) -> str:
    """The fingerprint of one of our own methods."""
    return OwnCode(kind).fingerprint([(kind.__module__, kind.__name__)])


def unsaved_code(module: str, code: CodeType) -> str:
    """A fingerprint of a function that its file does not hold: typed in a notebook, or edited
    since it was imported. For any other it is empty.
    """
    if code in _compiled(_source(module)):
        return ""
    return fingerprint([(c.co_code.hex(), c.co_names, _constants(c)) for c in nested(code)])


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of every function, class and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


class _Statement:
    """One at the top level of a module."""

    def __init__(self, node: ast.stmt) -> None:
        self.text = ast.unparse(node)
        table = symtable.symtable(self.text, "statement", "exec")
        self.reads = set(_globals_read(table))
        self.sets = {s.get_name() for s in table.get_symbols() if s.is_local()}
        if not isinstance(node, _DEFINITIONS):
            self.sets |= set(_changed_in_place(node))
        self._imports = [n for n in ast.walk(node) if isinstance(n, ast.Import | ast.ImportFrom)]
        if any(alias.name == "*" for each in self._imports for alias in each.names):
            self.sets.add("*")  # it may set any name

    def imports(self, module: str) -> Iterator[Wanted]:
        for node in self._imports:
            if isinstance(node, ast.Import):
                yield from ((alias.name, "*") for alias in node.names)
                continue
            with suppress(ImportError):  # a relative import outside a package
                package = spec.parent if (spec := _find(module)) else None
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:  # either a name in the module, or a module below it
                    yield from ((base, alias.name), (f"{base}.{alias.name}", "*"))


@lru_cache(1024)
def _statements(source: bytes) -> list[_Statement]:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:  # it cannot be what is running
        return []
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, *_DEFINITIONS)) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
    return [_Statement(part) for node in tree.body for part in _parts(node)]


def _parts(node: ast.stmt) -> Iterator[ast.stmt]:
    """An import is one statement for each name, so that an unrelated name counts for nothing."""
    if isinstance(node, ast.Import):
        yield from (ast.Import([alias]) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")):
        yield node


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    is_function = isinstance(table, symtable.Function)
    for symbol in table.get_symbols():  # in a class, `rate = rate` reads the module's
        if symbol.is_referenced() and (symbol.is_global() or not is_function):
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals_read(child)


def _changed_in_place(statement: ast.stmt) -> Iterator[str]:
    """The `a` of `a.b = 1`, `a[0] = 1` and `a.b(1)`."""
    for node in ast.walk(statement):
        target = None
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            target = node.value
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            target = getattr(node.value.func, "value", None)
        while isinstance(target, ast.Attribute | ast.Subscript):
            target = target.value
        if isinstance(target, ast.Name):
            yield target.id


def _constants(code: CodeType) -> list[str]:
    plain = (constant for constant in code.co_consts if not isinstance(constant, CodeType))
    return [repr(sorted(map(repr, c)) if isinstance(c, frozenset) else c) for c in plain]


@lru_cache(1024)
def _compiled(source: bytes) -> set[CodeType]:
    try:
        return set(nested(compile(source, "source", "exec", dont_inherit=True)))
    except SyntaxError, ValueError:
        return set()


def _source(module: str) -> bytes:
    file = getattr(sys.modules.get(module), "__file__", None)
    file = file or getattr(_find(module), "origin", None)
    return Path(file).read_bytes() if file and file.endswith(".py") and Path(file).exists() else b""


def _find(module: str) -> ModuleSpec | None:
    """Without importing anything."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    if "." not in module:
        return importlib.util.find_spec(module)
    parent, _, name = module.rpartition(".")
    places = getattr(_find(parent), "submodule_search_locations", None)
    if parent in sys.modules:
        return importlib.util.find_spec(module) if places else None
    found = PathFinder.find_spec(name, places) if places else None
    if found:
        found.name = module
    return found
