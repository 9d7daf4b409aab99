"""The cache. Every file is named by the digest of its content, so a damaged one is noticed and redone."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from benchbox.support import files
from benchbox.support.digests import file_digest, sha

Record = dict[str, Any]
"""What one unit of work found for one example. `file` names a blob; `error` marks a failure."""

WRITTEN = sha(b"the files that plugins write")


def folder(given: str | Path | None) -> Path:
    if name := given or os.environ.get("BENCHBOX_CACHE"):
        return Path(name).expanduser().absolute()
    usual = platformdirs.user_cache_path("benchbox-robustness")
    # In a container the home folder is often read-only. The working directory has to take the results anyway.
    nearest = next(place for place in (usual, *usual.parents) if os.path.exists(place))  # noqa: PTH110
    return usual if nearest.is_dir() and os.access(nearest, os.W_OK) else Path(".benchbox-cache").absolute()


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def downloads(self) -> Path:
        return self.root / "downloads"

    def checkpoint(self, key: str) -> Path:
        return self.root / "checkpoints" / key

    def activity(self, name: str) -> Path:
        return self.root / "running" / name

    def blob(self, name: str) -> Path:
        return self.root / "blobs" / name

    def put(self, content: bytes, suffix: str) -> str:
        name = sha(content) + suffix
        files.write(self.blob(name), content)
        return name

    def save(self, key: str, records: dict[str, Record]) -> None:
        content = json.dumps(records).encode()
        files.write(self.root / "records" / key / f"{sha(content)}.json", content)

    def records(self, key: str) -> dict[str, Record]:
        """Every sound record saved under `key`. Of two for one item, the later one holds."""
        folder = self.root / "records" / key
        saved: dict[Path, dict[str, Record]] = {}
        for path in sorted(folder.glob("*.json")):
            with suppress(FileNotFoundError):
                content = path.read_bytes()
                if sha(content) == path.stem:
                    saved[path] = json.loads(content)
        found: dict[str, Record] = {}
        for path in sorted(saved, key=lambda path: -max(each.get("at", 0) for each in saved[path].values())):
            if saved[path].keys() <= found.keys():
                with suppress(OSError):
                    path.unlink()
            found |= {item: each for item, each in saved[path].items() if item not in found and self._whole(each)}
        with suppress(OSError):
            # Marks the folder as in use, for pruning by age.
            os.utime(folder)
        return found

    def _whole(self, record: Record) -> bool:
        if "file" not in record:
            return True
        path = self.blob(record["file"])
        return path.is_file() and file_digest(path) == path.stem
