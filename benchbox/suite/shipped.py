"""The suites that come with benchbox."""

from pathlib import Path

from benchbox.support.errors import InputError, nearest

_PACKAGE = Path(__file__).parent.parent


def suites() -> dict[str, Path]:
    # A wheel holds them inside the package, and a checkout beside it.
    folder = _PACKAGE / "suites" if (_PACKAGE / "suites").is_dir() else _PACKAGE.parent / "suites"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def locate(suite: str | Path) -> Path:
    """The file at this path, or the shipped suite of this name."""
    if Path(suite).is_file():
        return Path(suite)
    shipped = suites()
    if str(suite) in shipped:
        return shipped[str(suite)]
    raise InputError(f"{suite}: no such file or shipped suite; {nearest(Path(suite).stem, list(shipped))}")
