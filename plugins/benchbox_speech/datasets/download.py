"""Downloads a corpus as a gzipped tar archive."""

import gzip
import hashlib
import shutil
import tarfile
from pathlib import Path
from urllib.request import urlopen

SILENT_SECONDS = 60
"""How long a server may send nothing before the download is given up."""


def fetch_and_unpack(url: str, sha256: str | None, folder: Path) -> None:
    archive = folder / "archive"
    with urlopen(url, timeout=SILENT_SECONDS) as response, archive.open("w+b") as file:
        shutil.copyfileobj(response, file)
        file.seek(0)
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if sha256 and found != sha256.lower():
        raise ValueError(f"its SHA-256 checksum is {found}, not {sha256}")
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as members:
        members.extractall(folder, filter="data")
        # gzip checks its own checksum only at the very end, which tar does not read to.
        stream.read()
