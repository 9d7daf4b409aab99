from functools import cached_property
from pathlib import Path

from torch import Generator

from benchbox import Defense, Example, Infeasible, InputError, Target, digest, read_table, unquote_cell
from benchbox_text.attacks.base import TextAttack


class Precomputed(TextAttack):
    """Adversarial texts made elsewhere or by `benchbox export`, judged without attacking again.

    Examples that the table lacks are infeasible.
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
            if not (key := row["id"].strip() or unquote_cell(row["original"]).strip()):
                raise InputError(f"{table}:{number}: name the example in a column `id`, or its text in `original`")
            if key in texts:
                raise InputError(f"{table}:{number}: a second text for one example. Give each attack its own table.")
            texts[key] = unquote_cell(row["text"])
        return texts

    def identity(self) -> str:
        return digest(super().identity(), self._texts)

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        for key in (example.id, example.input.strip()):
            if key in self._texts:
                return self._texts[key]
        raise Infeasible("the table has no text for this example")

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 0.1
