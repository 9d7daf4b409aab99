"""Content digests of options and files."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

import cloudpickle

from benchbox.support.contents import Contents, is_loose


def digest(*parts: object) -> str:
    """A digest of JSON-like values, in which a path stands for its content."""
    return sha(_ENCODER.encode(parts).encode())


def sha(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return _folder(value) if value.is_dir() else file_digest(value)
    if isinstance(value, bytes):
        return sha(value)
    if isinstance(value, set | frozenset):
        return sorted(map(digest, value))
    if callable(value) or hasattr(value, "detach") or is_loose(type(value)):
        # The pickle of a function holds its line numbers, and that of a tensor its address in memory.
        return Contents().digest(value)
    # Equal objects may pickle differently, which costs a cache miss but never gives a wrong hit.
    return sha(cloudpickle.dumps(value))


_ENCODER = json.JSONEncoder(sort_keys=True, default=_plain)


def file_digest(path: Path) -> str:
    status = path.stat()
    return _hash_file(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=65_536)
def _hash_file(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _folder(folder: Path) -> dict[str, str]:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        name.as_posix(): file_digest(folder / name)
        for name in names
        if not any(part.startswith(".") or part == "__pycache__" for part in name.parts)
    }
