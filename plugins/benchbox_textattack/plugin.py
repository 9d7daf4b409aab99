"""The `textattack` attack. TextAttack itself is imported only when it runs."""

from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import ClassVar, Literal, Self, get_args

from pydantic import field_validator
from torch import Generator

import benchbox
from benchbox import Defense, Example, InputError, Source, Target
from benchbox_text import TextAttack, TextTarget
from benchbox_text.lexicon import wordnet

# TextAttack's other recipes attack translation models, need a model's embedding gradients, or are listed below.
RECIPES = Literal["checklist", "deepwordbug", "faster-alzantot", "iga", "leap", "pruthi", "pso", "pwws"]
NOT_OFFERED = dict.fromkeys(
    ["alzantot", "bae", "bert-attack", "clare", "textbugger", "textfooler"], "it needs a TensorFlow model"
) | dict.fromkeys(
    ["input-reduction", "kuleshov"], "it does not aim at a wrong answer, so a text that survives it proves nothing"
)


class Recipe(TextAttack):
    """A TextAttack recipe, held to the suite's budget and judged by benchbox.

    Its cache of outputs is off against a randomized system. Nothing is downloaded: a missing asset gives the
    command that fetches it.
    """

    identity_name = "Recipe"
    identity_version = 2
    paper: ClassVar[str] = "Morris et al. 2020, TextAttack"

    recipe: RECIPES = "pwws"
    """The recipe's name in TextAttack."""
    version: str | None = None
    """The release of TextAttack that must be installed. Results record it."""

    @field_validator("recipe", mode="before")
    @classmethod
    def _offered(cls, recipe: object) -> object:
        if reason := NOT_OFFERED.get(str(recipe)):
            raise ValueError(f"{recipe} is not offered: {reason}. Choose from: {', '.join(get_args(RECIPES))}")
        return recipe

    def mismatch(self, examples: Sequence[Example]) -> str | None:
        # The other recipes make typos, which any language has.
        if self.recipe not in ("deepwordbug", "pruthi") and not wordnet.are_english(each.input for each in examples):
            return "had nothing to swap: its words are English and these texts are not"
        return None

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
