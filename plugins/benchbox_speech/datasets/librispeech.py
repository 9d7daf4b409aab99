import http.client
import sys
import tarfile
import tempfile
import zlib
from pathlib import Path
from typing import ClassVar, Literal

from benchbox import InputError, Source
from benchbox_speech.datasets.base import Clip, SpeechDataset
from benchbox_speech.datasets.download import fetch_and_unpack

OPENSLR = "https://www.openslr.org/resources/12"
CHECKSUMS = {
    "test-clean": "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
    "test-other": "d09c181bba5cf717b3dee7d4d592af11a3ee3a09e08ae025c5506f6ebe961c29",
    "dev-clean": "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
    "dev-other": "12661c48e8c3fe1de2c1caa4c3e135193bfb1811584f11f569dd12645aa84365",
}


class LibriSpeech(SpeechDataset):
    """Read English audiobooks (CC BY 4.0), from `LibriSpeech/<split>` in the data directory or else downloaded."""

    public: ClassVar[bool] = True
    public_options: ClassVar[frozenset[str]] = frozenset({"clips"})
    paper: ClassVar[str] = "Panayotov et al. 2015, Librispeech"

    split: Literal["test-clean", "test-other", "dev-clean", "dev-other"] = "test-clean"
    """Each is a download of about 350 MB."""
    mirror: str = OPENSLR
    """Where `<split>.tar.gz` is downloaded from."""
    sha256: str | None = None
    """The checksum that the download must have. The default is the official one, for an address that ends as
    OpenSLR's do, in `/resources/12`. Any other mirror may serve a part of the corpus."""

    @property
    def official_size(self) -> int:
        return {"test-clean": 2620, "test-other": 2939, "dev-clean": 2703, "dev-other": 2864}[self.split]

    def find(self, source: Source) -> list[Clip]:
        name = f"LibriSpeech/{self.split}"
        folder = source.find(name) or self._download(name, source.downloads)
        clips = []
        for listing in sorted(folder.glob("*/*/*.trans.txt")):
            for line in listing.read_text("utf-8").splitlines():
                utterance, _, text = line.partition(" ")
                if (path := listing.with_name(f"{utterance}.flac")).is_file():
                    clips.append(Clip(utterance, path, text))
        return clips

    def _download(self, name: str, downloads: Path) -> Path:
        url, folder = f"{self.mirror}/{self.split}.tar.gz", downloads / name
        official = CHECKSUMS[self.split] if self.mirror.rstrip("/").endswith("/resources/12") else None
        print(f"Downloading {url}", file=sys.stderr)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            # Unpacked aside and then renamed, so that a broken download never passes for the corpus.
            with tempfile.TemporaryDirectory(dir=downloads) as scratch:
                fetch_and_unpack(url, self.sha256 or official, Path(scratch))
                if not folder.exists():
                    Path(scratch, name).rename(folder)
        except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error, http.client.HTTPException) as error:
            raise InputError(
                f"Downloading {url} failed: {error}. Run again, or unpack the archive yourself and pass the "
                "folder that holds LibriSpeech/ as --data-dir."
            ) from error
        return folder
