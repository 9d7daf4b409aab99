"""An output folder in which benchbox only ever replaces or removes files that it wrote itself."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from benchbox.support import files
from benchbox.support.errors import InputError, WriteError

LEDGER = ".benchbox"
LOCK = ".benchbox-lock"


@dataclass(frozen=True)
class OutDir:
    root: Path

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out while this one reads the folder and rewrites it."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(self.root / LOCK).acquire()
        except OSError as error:
            raise WriteError(f"Cannot write {self.root}: {error.strerror}. Fix this and run again.") from error
        with held:
            yield

    def owned(self) -> set[str]:
        ledger = self.root / LEDGER
        try:
            names = set(json.loads(ledger.read_bytes())) if ledger.is_file() else set()
            # The ledger may have come from someone else, so it cannot point outside the folder.
            return {name for name in names if (self.root / name).resolve().is_relative_to(self.root.resolve())}
        except (TypeError, ValueError) as error:
            raise InputError(f"{ledger} is damaged. Choose another folder.") from error

    def check(self, names: Iterable[str]) -> None:
        """Refuse to go on if any of these files is someone else's."""
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root} is a file. Choose a folder.")
        for name in sorted(set(names) - self.owned()):
            if (self.root / name).exists():
                raise InputError(
                    f"benchbox did not write {self.root / name} and will not replace it. Choose another folder."
                )

    def replace(self, contents: Mapping[str, bytes | Path]) -> None:
        """Make these the folder's benchbox files. A `Path` is copied."""
        self.check(contents)
        before = self.owned()
        self._record(before | set(contents))
        for name, content in contents.items():
            files.write(self.root / name, content.read_bytes() if isinstance(content, Path) else content)
        for name in before - set(contents):
            (self.root / name).unlink(missing_ok=True)
        self._record(set(contents))

    def copy_to(self, other: OutDir) -> None:
        other.replace({name: self.root / name for name in self.owned() if (self.root / name).is_file()})

    def _record(self, names: set[str]) -> None:
        files.write(self.root / LEDGER, json.dumps(sorted(names), indent=0).encode())
