from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from torch import Generator, Tensor

from benchbox import Defense, Example, Goal, Infeasible, InputError, Target, digest, read_table, unquote_cell
from benchbox_speech.attacks.base import SpeechAttack
from benchbox_speech.datasets.audio_files import cell_path
from benchbox_speech.dsp.audio import convert, read_audio, to_wav

# In stored results of format 1, and so in their exports, this sign marks the transcript to get away from.
NOT_EQUAL = "≠"


class Precomputed(SpeechAttack):
    """Adversarial clips made elsewhere or by `benchbox export`, judged without attacking again.

    A clip with no target succeeds if the model hears anything other than it does in the clean clip. Examples
    that the manifest lacks are infeasible, and no entry is ranked on such a manifest alone.
    """

    identity_name = "Precomputed"

    path: Path
    """A table, or a folder with a manifest.csv. Columns: `path`, the adversarial file; `id` or `original`, the
    example's id or its clean file; and optionally `target`."""

    @cached_property
    def _entries(self) -> dict[str, tuple[Path, str]]:
        manifest = self.path / "manifest.csv" if self.path.is_dir() else self.path
        entries: dict[str, tuple[Path, str]] = {}
        for number, row in read_table(manifest, ["path"], ["id", "original", "target"]):
            file, place = manifest.parent / cell_path(row["path"]), f"{manifest}:{number}"
            if not file.is_file():
                raise InputError(f"{place}: no audio file at '{row['path']}', relative to the manifest")
            if not (row["id"].strip() or row["original"].strip()):
                raise InputError(f"{place}: name the example in a column `id`, or its clean file in `original`")
            key = unquote_cell(row["id"]).strip() or _content(manifest.parent / cell_path(row["original"]))
            if key in entries:
                raise InputError(f"{place}: a second clip for one example. Give each attack a manifest of its own.")
            entries[key] = file, row["target"].strip()
        return entries

    def _entry(self, example: Example) -> tuple[Path, str] | None:
        return self._entries.get(example.id) or self._entries.get(_content(example.input))

    @cached_property
    def note(self) -> str:
        done = set()
        for file, _ in self._entries.values():
            # A file that cannot be read is an error of its own example.
            with suppress(InputError):
                done.update(convert(file, keep_level=True)[1])
        return f"Precomputed clips were {'; '.join(sorted(done))}." if done else ""

    def identity(self) -> str:
        return digest(super().identity(), self._entries)

    def aim(self, example: Example) -> Example:
        if not (entry := self._entry(example)):
            return example
        target = self.target or entry[1]
        if target and not target.startswith(NOT_EQUAL):
            return replace(example, target=target)
        return replace(example, target=None, goal=Goal.UNTARGETED)

    def run(self, target: Target, example: Example, rng: Generator) -> Tensor:
        if not (entry := self._entry(example)):
            target.untried = "had no clip in its manifest"
            raise Infeasible("the manifest has no clip for this example")
        return convert(entry[0], keep_level=True)[0]

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 0.1


def _content(clip: Path | Tensor) -> str:
    """Clean clips are matched by what they sound like, wherever their files lie."""
    wave = read_audio(clip) if isinstance(clip, Path) else clip
    return digest(to_wav(wave))
