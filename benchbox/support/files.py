"""Writing files so that a kill or a full disk never leaves half of one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchbox.support.errors import WriteError

TEMPORARY = ".benchbox-tmp-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` once the block has finished."""
    temporary = path.with_name(TEMPORARY + uuid.uuid4().hex)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def write(path: Path, content: bytes) -> None:
    try:
        with atomic(path) as temporary:
            temporary.write_bytes(content)
    except OSError as error:
        raise WriteError(
            f"Cannot write {path}: {error.strerror}. Finished work is kept: fix this and run again."
        ) from error
