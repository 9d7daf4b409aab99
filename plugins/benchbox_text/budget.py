"""What a text attack may change: how much, and into what."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
)

from benchbox import Options, Pretrained, Source, digest, nearest
from benchbox_text import pairs
from benchbox_text.lexicon.masked import MASKED_LM, MaskedLmSubstitutes
from benchbox_text.lexicon.natural import NaturalSubstitutes
from benchbox_text.lexicon.similarity import ENCODER
from benchbox_text.lexicon.substitutes import Substitutes, swaps_between
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.lexicon.typos import char_edits
from benchbox_text.lexicon.words import substitutions, words

_SLACK = 1e-9
_NAMES = ["any", "wordnet", "counter-fitted", "masked-lm", "natural"]
_MODELLED = ("masked-lm", "natural")


class TextBudget(Options):
    max_substitution_rate: Annotated[float, Field(ge=0, le=1)] | None = None
    """The largest share of a text's words that may change."""
    substitutes: Literal["any", "wordnet", "counter-fitted", "masked-lm", "natural"] | Path = "any"
    """Which words may stand for which: one of these names, or a file of synonyms."""
    max_char_edits: NonNegativeInt | None = None
    """The most characters that may be inserted, deleted or replaced in a text."""
    masked_lm: Pretrained = MASKED_LM
    """The model behind `masked-lm` and `natural`, as `{checkpoint: NAME}`."""
    similarity: bool | None = None
    """Whether to report how alike each success and its original are, which takes a sentence encoder. By default that
    is done under `masked-lm` and `natural`, which download a model anyway."""

    _table: UsesSynonyms | None = None
    _encoder: Pretrained = ENCODER
    _pinned: str = ""
    """A digest of the file or the model behind `substitutes`."""

    @field_validator("substitutes", mode="before")
    @classmethod
    def _name_or_file(cls, value: object, info: ValidationInfo) -> object:
        folder = (info.context or {}).get("folder", Path())
        if isinstance(value, str) and value not in _NAMES and not (folder / Path(value).expanduser()).is_file():
            raise ValueError(f"'{value}' is no file; {nearest(value, _NAMES)}")
        return value

    def resolve(self, source: Source) -> Self:
        """With its file found and its models pinned, so that whatever is missing shows before any work."""
        modelled = self.substitutes in _MODELLED
        resolved = self.model_copy(update={"masked_lm": self.masked_lm.resolve(source)} if modelled else {})
        if self.reports_similarity or self.substitutes == "natural":
            resolved._encoder = ENCODER.resolve(source)
        if self.substitutes == "masked-lm":
            resolved._pinned = digest(MaskedLmSubstitutes.version, resolved.masked_lm.model_dump())
        elif self.substitutes == "natural":
            models = resolved.masked_lm.model_dump(), resolved.encoder.model_dump()
            resolved._pinned = digest(NaturalSubstitutes.version, *models)
        elif self.substitutes not in ("any", "wordnet"):
            resolved._table = self.table.resolve(source)
            resolved._pinned = digest(resolved._table.synonyms)
        return resolved

    @property
    def reports_similarity(self) -> bool:
        return self.substitutes in _MODELLED if self.similarity is None else self.similarity

    @property
    def table(self) -> UsesSynonyms:
        """The table that `substitutes` names, or else WordNet."""
        listed = self.substitutes != "any" and self.substitutes not in _MODELLED
        return self._table or UsesSynonyms.model_validate({"synonyms": self.substitutes} if listed else {})

    @property
    def encoder(self) -> Pretrained:
        """The sentence encoder behind `natural` and the measure of similarity."""
        return self._encoder

    @property
    def allowed(self) -> Substitutes | None:
        """The words that each site may take, or None if any will do."""
        match self.substitutes:
            case "any":
                return None
            case "masked-lm":
                return MaskedLmSubstitutes(self.masked_lm)
            case "natural":
                return NaturalSubstitutes(self.masked_lm, self.encoder)
        return self.table.thesaurus

    @property
    def chars(self) -> float:
        """How many characters may change."""
        return math.inf if self.max_char_edits is None else self.max_char_edits

    def swaps(self, text: str) -> float:
        """How many of this text's words may change."""
        rate = self.max_substitution_rate
        by_rate = math.inf if rate is None else math.floor(rate * len(words(pairs.open_side(text))) + _SLACK)
        return min(by_rate, self.chars)

    def within(self, size: dict[str, float]) -> bool:
        """Whether a change with these measures is small enough."""
        rate = math.inf if self.max_substitution_rate is None else self.max_substitution_rate
        return size["substitution_rate"] <= rate + _SLACK and size["char_edits"] <= self.chars

    def permits(self, original: str, perturbed: str) -> bool:
        """Whether a change is of the right kind, whatever its size."""
        if not pairs.keeps_frozen_side(original, perturbed):
            return False
        if (allowed := self.allowed) is None:
            return True
        text = allowed.split(original)
        return swaps_between(text, perturbed, lambda site: allowed.at(text, site)) is not None

    def allows(self, original: str, perturbed: str) -> bool:
        """Whether the judge will accept this text."""
        return self.within(size_of(original, perturbed)) and self.permits(original, perturbed)

    @model_serializer(mode="wrap")
    def _as_stated(self, write: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        """Results share a table if this is the same for them, so a key that changes nothing is left out."""
        fields = type(self).model_fields
        stated = {
            name: value
            for name, value in write(self).items()
            if name == "max_substitution_rate" or getattr(self, name) != fields[name].default
        }
        if info.mode_is_json():
            # This form is published. It names no path, and leaves out what is no limit.
            stated = {name: value for name, value in stated.items() if name not in ("masked_lm", "similarity")}
            stated |= {"substitutes": "file"} if isinstance(self.substitutes, Path) else {}
        return stated | ({"substitutes_digest": self._pinned[:12]} if self._pinned else {})


def size_of(original: str, perturbed: str) -> dict[str, float]:
    rate = substitutions(original, perturbed) / max(1, len(words(pairs.open_side(original))))
    return {"substitution_rate": rate, "char_edits": char_edits(original, perturbed)}
