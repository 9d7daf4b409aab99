"""Reads a package, or a single module, for what it does: its code without comments, its imports and its data."""

import ast
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from benchbox.support.digests import sha

# These parts of the core only present what the cache holds, so an edit to one of them redoes nothing.
_PRESENTING = {"authoring", "board", "cli", "report", "results", "suites", "testing"}
_FOR_READERS = {".css", ".scss", ".md", ".rst", ".pyi", ".pyc", ".typed", ".ipynb"}


@dataclass(frozen=True)
class Module:
    digest: str
    imports: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset()
    uses_own_path: bool = False


@dataclass
class Package:
    modules: dict[str, tuple[Path, Module]] = field(default_factory=dict)
    data: list[Path] = field(default_factory=list)


def locations(name: str) -> list[Path]:
    """The folders or the file that a top-level name is imported from, found without importing it."""
    if module := sys.modules.get(name):
        folders, file = getattr(module, "__path__", None), getattr(module, "__file__", None)
    elif spec := find_spec(name):
        folders, file = spec.submodule_search_locations, spec.origin
    else:
        return []
    return [Path(place).absolute() for place in folders or [file] if place and Path(place).exists()]


def read(name: str) -> Package:
    package = Package()
    for root in locations(name):
        for path in files_under(root) if root.is_dir() else [root]:
            if name == "benchbox" and Path(path.relative_to(root).parts[0]).stem in _PRESENTING:
                continue
            if path.suffix == ".py":
                inner = path.relative_to(root).with_suffix("").parts if path != root else ()
                package.modules[".".join([name, *inner]).removesuffix(".__init__")] = path, _parse(path.read_bytes())
            elif path.suffix.lower() not in _FOR_READERS:
                package.data.append(path)
    return package


def files_under(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name != "__pycache__")
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


@lru_cache(maxsize=4096)
def _parse(source: bytes) -> Module:
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:
        return Module(sha(source))
    imports, strings = set(), set()
    # Editing a docstring redoes nothing, like editing a comment, unless the module reads `__doc__`.
    keep_docstrings = b"__doc__" in source
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imports.add(node.module)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            strings.add(node.value)
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and not keep_docstrings:
            node.body = [line for line in node.body if not _is_docstring(line)]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", getattr(node.func, "id", "")) == "import_module":
            named = (each.value for each in node.args if isinstance(each, ast.Constant))
            imports |= {name for name in named if isinstance(name, str)}
    return Module(sha(ast.dump(tree).encode()), frozenset(imports), frozenset(strings), b"__file__" in source)


def _is_docstring(line: ast.stmt) -> bool:
    return isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
