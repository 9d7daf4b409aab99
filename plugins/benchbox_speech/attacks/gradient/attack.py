"""The base class of attacks that descend a recogniser's loss."""

from abc import abstractmethod
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator
from torch import Generator

from benchbox import Attack, Defense, Example, Target
from benchbox_speech.attacks.gradient import passes
from benchbox_speech.attacks.gradient.evasion import Evasion
from benchbox_speech.attacks.gradient.loop import Loop, Search
from benchbox_speech.attacks.gradient.stepped import SteppedAttack, require_feasible
from benchbox_speech.models.base import Recogniser
from benchbox_speech.models.surrogate import DAMPING
from benchbox_speech.transcripts import same_words

ADAPTIVE_STEPS = 200


class GradientAttack(SteppedAttack):
    """An attack that descends the model's loss toward a target transcript. A subclass only implements `search`.

    The base class keeps to the budget, batches clips on a GPU, and with `adaptive: true` evades the defense.
    """

    steps: PositiveInt = 150
    """Gradient steps for each clip; 200 by default when adaptive. Each counts as one query for every draw."""
    unaware_steps: PositiveInt | None = None
    """When adaptive, the steps of the unaware attack that it starts from and falls back on. The default is
    that attack's own."""
    damping: Annotated[float, Field(ge=0, le=1)] = DAMPING
    """In the search's copy of the model, the share of the gradient that passes feed-forward blocks and attention
    weights. An exact search, as under the original rule, uses no copy."""
    precision: Literal["auto", "float32"] = "auto"
    """With `auto`, the copy runs in bfloat16 where that is faster. Judging is always in float32."""
    filter_taps: PositiveInt | None = None
    """When adaptive, replace a detector's transform by this many taps of its impulse response, as the FIRM
    paper did with 21. The default is the exact gradient."""

    @model_validator(mode="after")
    def _more_steps_when_adaptive(self) -> Self:
        if self.adaptive and "steps" not in self.model_fields_set:
            object.__setattr__(self, "steps", ADAPTIVE_STEPS)
        return self

    @abstractmethod
    def search(self, target: Target, example: Example, rng: Generator) -> Search:
        """The objective, the step rule and the shape for one clip, made anew for each."""

    def stepwise(self, target: Target, example: Example, rng: Generator) -> passes.Steps:
        model: Recogniser = target.unmetered_model
        require_feasible(model, example)
        if self._only_passes_on and target.defense is None:
            if same_words(model.transcribe(target.start), example.target):
                target.claim()
            return target.start
        search = self.search(target, example, rng)
        quick = model if search.exact else model.for_search(self.damping, self.precision == "auto")
        evasion = Evasion(target, quick, search.objective, example.input, self.filter_taps) if target.defense else None
        return (yield from Loop(search, target, quick, example.input, rng, self.draws, evasion).run(self.steps))

    def prerequisite(self, defense: Defense | None) -> Attack | None:
        if self.adaptive:
            return self.variant(type(self), adaptive=False, steps=self.unaware_steps, draws=1, filter_taps=None)
        # Rooms only matter to the judge, so this attack takes the audio that it makes without them from the cache.
        return self.variant(type(self), rooms=0) if self.rooms else None

    def variant(self, kind: type[GradientAttack], **changes: object) -> GradientAttack:
        """An attack with these options, but for `changes`. It shares its cache with an equal one in the suite."""
        options = {name: getattr(self, name) for name in kind.model_fields if name in self.model_fields_set}
        options.pop("unaware_steps", None)
        return kind.model_validate({name: value for name, value in (options | changes).items() if value is not None})

    def cannot_adapt(self, defense: Defense) -> str | None:
        if defense.is_detector and not defense.overrides("evasion_loss", Defense):
            return "needs the detector to have an evasion_loss"
        return None

    @property
    def _only_passes_on(self) -> bool:
        """Whether, with no defense to adapt to, there is nothing to add to the prerequisite's result."""
        first = self.prerequisite(None)
        return first is not None and type(first) is type(self)

    @property
    def query_limit(self) -> int:
        return min(self.steps * self.draws, self.max_queries or self.steps * self.draws)

    def effort(self, example: Example, defense: Defense | None) -> float:
        if defense:
            return self.steps * (1.5 + self.draws)
        return 1 if self._only_passes_on else self.steps
