from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from torch import Generator

from benchbox import Defense, Example, Infeasible, InputError, Target, digest, read_table, unquote_cell
from benchbox_text.attacks.base import TextAttack


class Precomputed(TextAttack):
    """Adversarial texts made elsewhere or by `benchbox export`, judged without attacking again.

    Examples that the table lacks are infeasible, and no entry is ranked on such a table alone.
    """

    identity_name = "Precomputed"

    adaptive: bool = False
    path: Path
    """A table, or a folder with a manifest.csv. Columns: `text`, the adversarial text, and `id` or `original`,
    the example's id or its clean text."""

    @cached_property
    def _texts(self) -> dict[str, str]:
        table = self.path / "manifest.csv" if self.path.is_dir() else self.path
        texts = {}
        for number, row in read_table(table, ["text"], ["id", "original"]):
            if not (key := row["id"].strip() or _as_read(unquote_cell(row["original"]))):
                raise InputError(f"{table}:{number}: name the example in a column `id`, or its text in `original`")
            if key in texts:
                raise InputError(f"{table}:{number}: a second text for one example. Give each attack its own table.")
            if not row["text"].strip():
                raise InputError(f"{table}:{number}: the text is empty. Where an attack failed, give the original.")
            texts[key] = unquote_cell(row["text"])
        return texts

    def identity(self) -> str:
        return digest(super().identity(), self._texts)

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        for key in (example.id, _as_read(example.input)):
            if key in self._texts:
                return self._texts[key]
        target.untried = "had no text in its table"
        raise Infeasible("the table has no text for this example")

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 0.1


def _as_read(text: str) -> str:
    """As `text-files` reads it, so that a text is found whichever program saved it."""
    return normalize("NFC", text).replace("\r\n", "\n").strip()
