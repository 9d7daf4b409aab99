"""How much memory workers may take. In a container or a batch job that is less than the machine has free."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# For each version of Linux's control groups: the folder of the hierarchy, its limit, and the statistic of what is
# in use and cannot be given back. The page cache can, so it does not count.
_VERSIONS = {"": ("", "memory.max", "anon"), "memory": ("memory", "memory.limit_in_bytes", "total_rss")}


def available(root: Path = Path("/")) -> int:
    return min([psutil.virtual_memory().available, *_room_in_groups(root)])


def _room_in_groups(root: Path) -> Iterator[int]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.is_file() else []:
        _, controllers, group = line.split(":", 2)
        if version := _VERSIONS.get("memory" if "memory" in controllers.split(",") else controllers):
            hierarchy, limit, used = version
            own = Path(group.lstrip("/"))
            # The limit may be set on any group above this process's own, as Slurm sets it on the job.
            for folder in (root / "sys/fs/cgroup" / hierarchy / each for each in (own, *own.parents)):
                with suppress(OSError, ValueError):
                    yield int((folder / limit).read_text()) - _statistic(folder, used)


def _statistic(folder: Path, name: str) -> int:
    lines = (folder / "memory.stat").read_text().splitlines() if (folder / "memory.stat").is_file() else []
    return int(dict(map(str.split, lines)).get(name, 0))
