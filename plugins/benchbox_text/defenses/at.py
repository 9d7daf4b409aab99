from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import Field

from benchbox import Source, State, ThreatModel, Training, digest, generator
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.budget import TextBudget
from benchbox_text.defenses.base import TextDefense
from benchbox_text.lexicon.synonyms import UsesSynonyms
from benchbox_text.target import TextTarget

SAVE_EVERY = 200


class AdversarialTraining(UsesSynonyms, TextDefense):
    """AT: attacks part of the training set with PWWS, adds the results, and trains a new model on the union.

    One static round, as in the RSE paper. Texts that the attack left unchanged are not added twice.
    """

    identity_name = "AdversarialTraining"
    paper: ClassVar[str] = "Goodfellow et al. 2015, set up as in Wang and Wang 2020"

    share: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The share of the training set to attack."""
    budget: TextBudget = TextBudget()
    """The budget of that attack. The paper's has none."""

    def resolve(self, source: Source) -> Self:
        return super().resolve(source).model_copy(update={"budget": self.budget.resolve(source)})

    def train(self, training: Training) -> State:
        order = sorted(training.examples, key=lambda example: digest(training.seed, "at", example.id))
        chosen = order[: max(1, round(self.share * len(order)))]
        attack = Pwws(synonyms=self.synonyms, max_synonyms=self.max_synonyms)
        threat = ThreatModel(self.task.goal, self.budget)
        texts = (training.resume("attacked") or {"texts": []})["texts"]
        for example in chosen[len(texts) :]:
            rng = generator(training.seed, example.id)
            texts.append(attack.run(TextTarget(self.task, training.baseline, None, threat, rng), example, rng))
            if len(texts) % SAVE_EVERY == 0 or len(texts) == len(chosen):
                training.save("attacked", {"texts": texts})
        pairs = zip(chosen, texts, strict=True)
        extra = [replace(each, id=f"{each.id}+", input=text) for each, text in pairs if text != each.input]
        return training.retrain([*training.examples, *extra])
