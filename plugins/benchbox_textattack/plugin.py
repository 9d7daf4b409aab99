"""The `textattack` attack. TextAttack itself is imported only when it runs."""

from importlib.metadata import PackageNotFoundError, version
from typing import ClassVar, Literal, Self

from torch import Generator

import benchbox
from benchbox import Defense, Example, InputError, Source, Target
from benchbox_text import TextAttack, TextTarget

# TextAttack's other recipes attack translation models or need a model's embedding gradients.
RECIPES = Literal[
    "alzantot",
    "bae",
    "bert-attack",
    "checklist",
    "clare",
    "deepwordbug",
    "faster-alzantot",
    "iga",
    "input-reduction",
    "kuleshov",
    "leap",
    "pruthi",
    "pso",
    "pwws",
    "textbugger",
    "textfooler",
]


class Recipe(TextAttack):
    """A TextAttack recipe, held to the suite's budget and judged by benchbox.

    Its cache of outputs is off against a randomized system. Nothing is downloaded: a missing asset gives the
    command that fetches it.
    """

    identity_name = "Recipe"
    paper: ClassVar[str] = "Morris et al. 2020, TextAttack"

    recipe: RECIPES = "pwws"
    """The recipe's name in TextAttack."""
    version: str | None = None
    """The release of TextAttack that must be installed. Results record it."""

    def resolve(self, source: Source) -> Self:
        try:
            installed = version("textattack")
        except PackageNotFoundError as error:
            raise InputError("textattack needs an extra. In a clone, run: pip install '.[textattack]'") from error
        if self.version not in (None, installed):
            raise InputError(f"The suite asks for TextAttack {self.version}, but {installed} is installed.")
        return self.model_copy(update={"version": installed})

    def run(self, target: Target, example: Example, rng: Generator) -> str:
        from benchbox_textattack import adapter, offline

        assert isinstance(target, TextTarget)
        with offline.no_downloads(self.recipe):
            return adapter.attack(self.recipe, target, example)

    def effort(self, example: Example, defense: Defense | None) -> float:
        return 50 * len(example.input.split()) * self.draws


@benchbox.hookimpl
def benchbox_attacks() -> dict[str, type]:
    return {"textattack": Recipe}
