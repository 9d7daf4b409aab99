"""`benchbox cache`: what the cache holds, and pruning it."""

import json
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchbox.cache.store import Store
from benchbox.support import files

DAY = 86_400
# Only what is named as benchbox names it is ever removed: the cache may be a folder with other things in it.
_OURS = re.compile(rf"[0-9a-f]{{32}}(\.\w+)?|{re.escape(files.TEMPORARY)}[0-9a-f]{{32}}")


def usage(store: Store) -> dict[str, tuple[int, int]]:
    """The number of files and their bytes, by kind."""
    blobs = list(_ours(store.root / "blobs"))
    kinds = {
        "results of units": list(_ours(store.root / "records")),
        "trained weights": [path for path in blobs if path.suffix == ".safetensors"],
        "stored inputs": [path for path in blobs if path.suffix != ".safetensors"],
        "unfinished training": list(_ours(store.root / "checkpoints")),
        "downloaded corpora": [store.downloads],
    }
    found = {kind: [each for path in paths for each in _sizes(path)] for kind, paths in kinds.items()}
    return {kind: (len(sizes), sum(sizes)) for kind, sizes in found.items()}


def remove_unused(store: Store, days: float) -> int:
    """Remove what no run has used for so many days, but no download. Returns the bytes freed."""
    cutoff = time.time() - days * DAY

    def stale(folder: str) -> list[Path]:
        return [path for path in _ours(store.root / folder) if path.stat().st_mtime <= cutoff]

    freed = sum(map(_remove, [*stale("records"), *stale("checkpoints"), *stale("running")]))
    needed = set()
    for path in (store.root / "records").glob("*/*.json"):
        with suppress(OSError, ValueError):
            needed |= {record.get("file") for record in json.loads(path.read_bytes()).values()}
    return freed + sum(_remove(path) for path in stale("blobs") if path.name not in needed)


def _ours(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("*") if _OURS.fullmatch(path.name))


def _sizes(path: Path) -> list[int]:
    return [each.stat().st_size for each in [path, *path.rglob("*")] if each.is_file()]


def _remove(path: Path) -> int:
    size = sum(_sizes(path))
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
    return size
