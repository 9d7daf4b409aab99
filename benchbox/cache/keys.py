"""Finds all that decides a component's results besides its options: code, libraries, files and hidden state."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Set
from functools import cache
from importlib import metadata
from itertools import islice
from pathlib import Path

import psutil

from benchbox.api.component import Component
from benchbox.api.options import DEFINED_AT, Options
from benchbox.cache import packages
from benchbox.support.contents import Contents, is_loose
from benchbox.support.digests import digest, file_digest
from benchbox.support.outdir import LEDGER

# These libraries move data about and compute none of it, so upgrading one redoes nothing.
_PLUMBING = """cloudpickle distributed filelock huggingface_hub jinja2 loky openpyxl pandas PIL platformdirs pluggy
psutil pyarrow pydantic pytest rich safetensors tabulate typer wrapt yaml""".split()  # noqa: SIM905
MOST_FOLDER_FILES = 1000
LONGEST_PATH = 250
LARGEST_HASHED = 2**28

_distributions = cache(metadata.packages_distributions)
# For each loaded module, its spec (which a reload replaces) and the code that its file held when it was first seen.
_first_seen: dict[str, tuple[object, str]] = {}


class Dependencies:
    """Reads each package once, so make a new one for each run."""

    def __init__(self, written: Set[str] = frozenset()) -> None:
        self._written = written
        self._read = cache(packages.read)
        self._version = cache(_version)
        # A suite often has many components of the same class, whose code then needs to be read only once.
        self._of_code = cache(self._of_code_and_data)

    def of(self, component: Component) -> str:
        """A digest that changes with anything, other than its identity, on which the component's results rest."""
        contents = Contents()
        try:
            live = contents.digest([type(component), _hidden_state(component)])
        except RecursionError:
            # The component's objects are nested too deeply to digest. A new value in each run keeps the cache unused.
            live = str(time.time_ns())
        named = self._contents(_named(contents.strings, contents.scripts))
        return digest(live, named, self._of_code(type(component), frozenset(contents.modules)))

    def of_class(self, cls: type) -> str:
        """The code and the libraries behind an importable class, to compare between machines."""
        return digest(self._code(cls, [])[0])

    def _of_code_and_data(self, cls: type, modules: frozenset[str]) -> str:
        code, files = self._code(cls, modules)
        return digest(code, self._contents(files), _running(cls, code))

    def _code(self, cls: type, more: Iterable[str]) -> tuple[dict[str, str], set[Path]]:
        """The digest of each module and the version of each library that can be reached, and their data files."""
        own = {_top(base.__module__) for base in cls.__mro__ if issubclass(base, Options) and not is_loose(base)}
        code: dict[str, str] = {}
        files: set[Path] = set()
        waiting, done = {*own, *map(_top, more)}, {"", "__main__", "os.path", *sys.stdlib_module_names, *_PLUMBING}
        while waiting := waiting - done:
            done.add(name := waiting.pop())
            if name not in own and (version := self._version(name, frozenset(own))):
                code[name] = version
                continue
            package = self._read(name)
            files.update(package.data)
            for dotted, (path, module) in package.modules.items():
                code[dotted] = module.digest
                waiting |= set(map(_top, module.imports))
                if not is_ours(name):
                    files |= _named(module.strings, [path] if module.uses_own_path else [])
        return code, files

    def _contents(self, files: set[Path]) -> list[tuple[str, str]]:
        found = []
        for path in files:
            if path.is_file() and (size := path.stat().st_size) and not self._is_output(path):
                found.append((path.name, file_digest(path) if size < LARGEST_HASHED else f"{path.stat().st_mtime}"))
        return sorted(found)

    def _is_output(self, path: Path) -> bool:
        """Whether a plugin or benchbox itself writes this file. A log in the key would redo every run."""
        return os.path.realpath(path) in self._written or any((up / LEDGER).is_file() for up in path.parents[:2])


def _hidden_state(component: Component) -> dict[str, object]:
    """What the identity does not cover. Options of plain text are here too, as they may name files."""
    values = {name: getattr(component, name) for name in type(component).model_fields}
    covered = {name for name in values if not type(component).model_fields[name].exclude and _has_path(values[name])}
    hidden = {name: value for name, value in values.items() if name not in covered and name != "examples"}
    return hidden | (component.__pydantic_private__ or {})


def _has_path(value: object) -> bool:
    # A path stands for its content in the identity, and moving the file must redo nothing.
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return isinstance(value, Path) or any(map(_has_path, inner))


def _named(strings: Iterable[str], modules: Iterable[Path]) -> set[Path]:
    """The files that these texts may name, from the working directory or from beside one of the modules."""
    names = [each for each in strings if 0 < len(each) < LONGEST_PATH and each.isprintable() and each.strip("./\\")]
    files = {Path(name).absolute() for name in names if os.path.isfile(name)}  # noqa: PTH113
    for folder in {module.parent for module in modules}:
        for name in names:
            files.update(islice(_beside(folder, name), MOST_FOLDER_FILES))
    return {path for path in files if path.suffix != ".py"}


def _beside(folder: Path, name: str) -> Iterator[Path]:
    if os.path.isfile(folder / name):  # noqa: PTH113
        yield folder / name
    elif os.path.isdir(folder / name) and not Path(name).is_absolute():  # noqa: PTH112
        yield from packages.files_under(folder / name)
    elif name[0] in ".*_-" and (ending := name.lstrip("*")).replace(".", "").strip("_-").isalnum() and "." in name:
        # Only the end of the name is written out, as in f"{language}.txt" or glob("*.txt").
        yield from sorted(folder.glob(f"*{ending}"))


def _running(cls: type, code: dict[str, str]) -> list[object]:
    """What sets this process apart if it may run older code than the files hold, as a notebook does after an edit.

    Its results must then not pass for those of the new code.
    """
    marks: list[object] = []
    defined = {_top(base.__module__): DEFINED_AT[base] for base in reversed(cls.__mro__) if base in DEFINED_AT}
    # The system rounds this time down to the second.
    started = psutil.Process().create_time() + 1
    for name, now in sorted(code.items()):
        if not (file := getattr(module := sys.modules.get(name), "__file__", None)):
            continue
        spec = getattr(module, "__spec__", None)
        if name not in _first_seen or _first_seen[name][0] is not spec:
            loaded_at = defined.get(_top(name), started)
            edited = os.path.exists(file) and loaded_at < Path(file).stat().st_mtime <= time.time()  # noqa: PTH110
            _first_seen[name] = spec, f"{now} or older, in {loaded_at}" if edited else now
        if _first_seen[name][1] != now:
            marks.append((name, _first_seen[name][1]))
    return marks


def _version(name: str, own: frozenset[str]) -> str:
    """The version of an installed library, or nothing for code that has to be read: the user's own, or a plugin's."""
    places = packages.locations(name)
    installed = all(place.is_dir() and place.parent.name in ("site-packages", "dist-packages") for place in places)
    if not places or not installed or is_ours(name):
        return ""
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        plugins = {each for top in own for each in _distributions().get(top, [])}
        owners = set(_distributions().get(name, []))
        return "" if owners & plugins else " ".join(map(metadata.version, sorted(owners)))


def is_plugin(component: Component) -> bool:
    return not is_ours(type(component).__module__)


def is_ours(module: str) -> bool:
    """Whether a module came with benchbox. Such code reads no file and asks no service that its options do not pin."""
    return _top(module) in _own_packages()


@cache
def _own_packages() -> list[str]:
    return [_top(point.module) for point in metadata.distribution("benchbox-robustness").entry_points]


def _top(module: str) -> str:
    top = module.partition(".")[0]
    # A module that was loaded by its path may have a dotted name with no package behind it.
    return module if module in sys.modules and not getattr(sys.modules.get(top), "__path__", None) else top
