"""Downloads a corpus as a gzipped tar archive."""

import gzip
import hashlib
import shutil
import tarfile
from pathlib import Path, PureWindowsPath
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
        for member in members:
            _extract(members, member, folder)
        # gzip checks its own checksum only at the very end, which tar does not read to.
        stream.read()


def _extract(members: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """Plain files only, and only inside the folder. Python before 3.11.4 has no filter for that."""
    # Read in the way of Windows, which takes both kinds of slash and knows drives.
    name = PureWindowsPath(member.name)
    if name.anchor or ".." in name.parts:
        raise ValueError(f"the archive holds {member.name}, which lies outside its folder")
    if member.isfile() and (content := members.extractfile(member)):
        path = folder.joinpath(*name.parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
