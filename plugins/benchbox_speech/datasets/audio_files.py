from pathlib import Path

from benchbox import InputError, Source, read_table
from benchbox_speech.datasets.base import Clip, SpeechDataset
from benchbox_speech.dsp import audio


class AudioFiles(SpeechDataset):
    """Your own clips: a manifest, or a folder of audio files.

    Audio of any rate, depth and number of channels becomes 16 kHz mono. Without transcripts, targets come from
    what the model hears in the other clips, and no clean WER is reported.
    """

    path: Path
    """A folder, or a table with the columns `path` (relative to it) and optionally `text` and `target`."""
    path_column: str = "path"
    """The name of the manifest's column of files."""
    text_column: str = "text"
    """The name of the manifest's column of transcripts."""

    def find(self, source: Source) -> list[Clip]:
        if not self.path.is_dir():
            named = "text_column" in self.model_fields_set
            return read_manifest(self.path, self.path_column, self.text_column, require_text=named)
        names = sorted(path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file())
        return [
            Clip(name.as_posix(), self.path / name)
            for name in names
            if name.suffix.lower() in audio.SUFFIXES and not any(part.startswith(".") for part in name.parts)
        ]


def cell_path(cell: str) -> Path:
    """A path as a manifest from any system spells it."""
    return Path(cell.strip().replace("\\", "/")).expanduser()


def read_manifest(manifest: Path, path: str = "path", text: str = "text", require_text: bool = False) -> list[Clip]:
    clips: dict[str, Clip] = {}
    for number, row in read_table(manifest, [path, text] if require_text else [path], [text, "target"]):
        file = cell_path(row[path])
        if not (manifest.parent / file).is_file():
            raise InputError(f"{manifest}:{number}: no audio file at '{row[path]}', relative to the manifest")
        # A clip listed again is attacked again, with that row's target.
        name, repeat = file.as_posix(), 1
        while name in clips:
            repeat += 1
            name = f"{file.as_posix()}@{repeat}"
        said, target = row[text].strip() or None, row["target"].strip() or None
        clips[name] = Clip(name, manifest.parent / file, said, target, source=file.as_posix())
    return list(clips.values())
