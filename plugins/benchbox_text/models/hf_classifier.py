from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from benchbox import Example, InputError, Pretrained, State, Training
from benchbox_text.models import trainer
from benchbox_text.models.base import TextModel
from benchbox_text.models.class_order import misordered
from benchbox_text.models.transformer import TransformerClassifier

USUAL_LENGTH = 512


class HfClassifier(Pretrained, TextModel):
    """Any pretrained sequence classifier from transformers.

    Its classes are matched to the data's by name, and answering one that the data lacks counts as wrong. A head of
    one logit is read as a sigmoid. If a defense in the suite trains, this model is fine-tuned for it, and the
    undefended row gets the same fine-tuning.
    """

    identity_name = "HfClassifier"
    offers: ClassVar[frozenset[str]] = TextModel.offers | {"training_step", "hidden_states"}
    if_untrained: ClassVar[str] = "Choose a checkpoint with a trained head, or set `fine_tune: true` to train one."

    labels: dict[str, str] = {}  # noqa: RUF012
    """The model's name for each of the data's classes, where the names differ: `{good: POSITIVE}`."""
    max_length: PositiveInt | None = None
    """Later tokens are not read. The default is the model's own limit, or 4,096 if it has none."""
    fine_tune: bool = False
    """Fine-tune on the training set even if no defense needs it. With other classes, a new head is learned."""
    epochs: PositiveInt = 2
    """Passes over the training set when fine-tuning."""
    batch_size: PositiveInt = 16
    """Texts in each training step."""
    learning_rate: PositiveFloat = 3e-5
    """AdamW's first rate. It falls to 0 over the epochs."""

    def retrainable(self) -> Self:
        return self.model_copy(update={"fine_tune": True})

    @property
    def needs_training_data(self) -> bool:
        return self.fine_tune

    def load(self, state: State, classes: Sequence[str], device: str) -> TransformerClassifier:
        head: dict[str, Any] = (
            {"num_labels": len(classes), "ignore_mismatched_sizes": True, "untrained": _is_head}
            if self.fine_tune
            else {}
        )
        network = self.pretrained("AutoModelForSequenceClassification", **head).float()
        names = _output_names(network.config)
        columns = list(state.get("columns", range(len(classes))))
        # An answer that the data has no class for is still the model's answer.
        others = {column: name for column, name in enumerate(names) if column not in columns}
        loaded = TransformerClassifier(
            network, self.pretrained("AutoTokenizer"), classes, columns, others, self.max_length
        )
        if weights := {name: value for name, value in state.items() if isinstance(value, Tensor)}:
            loaded.load_state_dict(weights)
        return loaded.to(device).eval().requires_grad_(False)

    def check_network(self, network: Any, examples: Iterable[Example], classes: Sequence[str]) -> None:
        """Nothing is left to check, as `train` has matched the classes."""

    def train(self, training: Training) -> State:
        config = self.pretrained("AutoConfig")
        names = _output_names(config)
        columns = self._columns(training.classes, names, one_logit=len(config.id2label) == 1)
        if not self.fine_tune:
            # Loaded first, so that missing weights or files are named before any mismatch that follows from them.
            network = self.load({"columns": columns or []}, training.classes, training.device)
            if config.problem_type == "regression":
                raise InputError(
                    f"{self.checkpoint} predicts a number, not a class. Set fine_tune to train a new head."
                )
            if columns is None:
                raise InputError(self._mismatch(training.classes, names, "do not match"))
            network.check_against_stock()
            if evidence := misordered(network, training.examples, training.classes):
                raise InputError(self._mismatch(training.classes, names, f"seem to be in another order ({evidence})"))
            return {"columns": columns}
        if columns is None or len(names) != len(training.classes):
            columns = list(range(len(training.classes)))
        network = self.load({"columns": columns}, training.classes, training.device)
        network.check_against_stock()
        network.requires_grad_(True)
        optimiser = torch.optim.AdamW(network.parameters(), self.learning_rate, fused=True)
        return {"columns": columns, **trainer.train(network, [optimiser], training, self.epochs, self.batch_size)}

    def seconds(self, example: Example) -> float:
        return 1e-3 * min(len(example.input) / 4, self.max_length or USUAL_LENGTH)

    def training_seconds(self, examples: Sequence[Example]) -> float:
        return (3 * self.epochs if self.fine_tune else 1) * sum(map(self.seconds, examples))

    def _columns(self, classes: Sequence[str], names: list[str], one_logit: bool) -> list[int] | None:
        """The model's output for each of the data's classes, if their names settle that."""
        folded, wanted = [name.lower() for name in names], [self.labels.get(c, c).lower() for c in classes]
        if one_logit:
            # The logit is that of the class which it is named after, and else of the second, as in scikit-learn.
            return None if len(classes) != 2 else [1, 0] if wanted[0] == folded[1] else [0, 1]
        columns = []
        for name in wanted:
            # A name also matches the only one that it starts or is started by, as "neg" matches NEGATIVE.
            near = [i for i, each in enumerate(folded) if each.startswith(name) or name.startswith(each)]
            columns += [folded.index(name)] if name in folded else near if len(near) == 1 else []
        if len(set(columns)) == len(classes):
            return columns
        unnamed = all(name.isdigit() for name in wanted) or all(name.startswith("label_") for name in folded)
        return list(range(len(names))) if unnamed and len(names) == len(classes) and not self.labels else None

    def _mismatch(self, classes: Sequence[str], names: list[str], reason: str) -> str:
        return (
            f"The classes of {self.checkpoint} ({', '.join(names)}) and of the data ({', '.join(classes)}) {reason}. "
            f"Match them with the model's option labels, as in {{{classes[0]}: {names[-1]}, ...}}, or set fine_tune."
        )


def _output_names(config: Any) -> list[str]:
    """Those of the logits. A head of one logit has a second output in its absence, which is put first."""
    names = [name for _, name in sorted(config.id2label.items())]
    return [f"not {names[0]}", *names] if len(names) == 1 else names


def _is_head(network: Any, weight: str) -> bool:
    # A masked language model has no pooler, which only serves the head.
    return not weight.startswith(f"{network.base_model_prefix}.") or ".pooler." in weight
