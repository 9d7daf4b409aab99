from pathlib import Path
from typing import ClassVar, Literal

from benchbox import InputError, Source, read_table
from benchbox_speech.datasets.base import Clip, SpeechDataset


class CommonVoice(SpeechDataset):
    """Mozilla's crowd-read sentences (CC0), from `common_voice` in the data directory.

    Both layouts are read: version 1 (`cv-valid-test.csv`) and current releases (`test.tsv` and `clips/`).
    It comes from Mozilla Data Collective, which asks you to accept its terms, so benchbox does not download it.
    """

    public: ClassVar[bool] = True
    public_options: ClassVar[frozenset[str]] = frozenset({"clips"})
    paper: ClassVar[str] = "Mozilla and its contributors, Common Voice"

    split: Literal["test", "dev", "train"] = "test"
    """Which list of clips to read."""
    path: Path | None = None
    """The folder with that list, if it is not in the data directory."""

    def find(self, source: Source) -> list[Clip]:
        folder = self.path or source.find("common_voice")
        if folder and (current := folder / f"{self.split}.tsv").is_file():
            rows = read_table(current, ["path", "sentence"], quoted=False)
            listed = [(folder / "clips" / row["path"], row["sentence"]) for _, row in rows]
        elif folder and (first := folder / f"cv-valid-{self.split}.csv").is_file():
            listed = [(folder / row["filename"], row["text"]) for _, row in read_table(first, ["filename", "text"])]
        else:
            raise InputError(
                f"Common Voice was not found. Download it from Mozilla Data Collective "
                f"(datacollective.mozillafoundation.org), and set `path` to the folder that holds {self.split}.tsv, "
                "or name that folder common_voice in --data-dir."
            )
        return [Clip(path.stem, path, text) for path, text in listed if path.is_file()]
