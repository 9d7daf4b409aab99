from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor

from benchbox import Example, InputError, Pretrained, QuickLinear, State, Training
from benchbox_text.models import trainer
from benchbox_text.models.base import Classifier, Ids, TextModel
from benchbox_text.models.first_token import first_token_only
from benchbox_text.words import UNKNOWN

LONGEST = 512


class HfClassifier(Pretrained, TextModel):
    """Any pretrained sequence classifier from transformers.

    Its classes are matched to the data's by name. If a defense in the suite trains, this model is fine-tuned
    for it, and the undefended row gets the same fine-tuning.
    """

    identity_name = "HfClassifier"

    labels: dict[str, str] = {}  # noqa: RUF012
    """The model's name for each of the data's classes, where the names differ: `{good: POSITIVE}`."""
    max_length: PositiveInt | None = None
    """Later tokens are not read. The default is the model's own limit, up to 512."""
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

    def load(self, state: State, classes: Sequence[str], device: str) -> "TransformerClassifier":
        head = {"num_labels": len(classes), "ignore_mismatched_sizes": True} if self.fine_tune else {}
        network = self.pretrained("AutoModelForSequenceClassification", **head).float()
        columns = state.get("columns", range(len(classes)))
        loaded = TransformerClassifier(network, self.pretrained("AutoTokenizer"), classes, columns, self.max_length)
        if weights := {name: value for name, value in state.items() if isinstance(value, Tensor)}:
            loaded.load_state_dict(weights)
        return loaded.to(device).eval().requires_grad_(False)

    def train(self, training: Training) -> State:
        names = [name for _, name in sorted(self.pretrained("AutoConfig").id2label.items())]
        columns = self._columns(training.classes, names)
        if not self.fine_tune:
            if columns is None:
                raise InputError(self._mismatch(training.classes, names, "do not match"))
            self._check_order(self.load({"columns": columns}, training.classes, training.device), training, names)
            return {"columns": columns}
        if columns is None or len(names) != len(training.classes):
            columns = list(range(len(training.classes)))
        network = self.load({"columns": columns}, training.classes, training.device).requires_grad_(True)
        optimiser = torch.optim.AdamW(network.parameters(), self.learning_rate, fused=True)
        return {"columns": columns, **trainer.train(network, [optimiser], training, self.epochs, self.batch_size)}

    def seconds(self, example: Example) -> float:
        return 1e-3 * min(len(example.input) / 4, self.max_length or LONGEST)

    def training_seconds(self, examples: Sequence[Example]) -> float:
        return (3 * self.epochs if self.fine_tune else 1) * sum(map(self.seconds, examples))

    def _columns(self, classes: Sequence[str], names: list[str]) -> list[int] | None:
        """The model's output for each of the data's classes, if their names settle that."""
        folded, wanted = [name.lower() for name in names], [self.labels.get(c, c).lower() for c in classes]
        columns = []
        for name in wanted:
            # "neg" is NEGATIVE.
            near = [i for i, each in enumerate(folded) if each.startswith(name) or name.startswith(each)]
            columns += [folded.index(name)] if name in folded else near if len(near) == 1 else []
        if len(set(columns)) == len(classes):
            return columns
        unnamed = all(name.isdigit() for name in wanted) or all(name.startswith("label_") for name in folded)
        return list(range(len(names))) if unnamed and len(names) == len(classes) and not self.labels else None

    def _check_order(self, network: Classifier, training: Training, names: list[str]) -> None:
        """Refuse a matching under which the model is clearly worse than under another."""
        from scipy.optimize import linear_sum_assignment

        counts = np.zeros((len(training.classes),) * 2)
        answers = network.predict([example.input for example in training.examples]).argmax(axis=1)
        np.add.at(counts, ([example.label for example in training.examples], answers), 1)
        now, best = counts.trace(), counts[linear_sum_assignment(counts, maximize=True)].sum()
        if best - now > 2 * np.sqrt(best + now):
            reason = f"seem to be in another order ({now:.0f} of {counts.sum():.0f} right, against {best:.0f})"
            raise InputError(self._mismatch(training.classes, names, reason))

    def _mismatch(self, classes: Sequence[str], names: list[str], reason: str) -> str:
        return (
            f"The classes of {self.checkpoint} ({', '.join(names)}) and of the data ({', '.join(classes)}) {reason}. "
            f"Match them with the model's option labels, as in {{{classes[0]}: {names[-1]}, ...}}, or set fine_tune."
        )


class TransformerClassifier(Classifier):
    def __init__(
        self, network: Any, tokenizer: Any, classes: Sequence[str], columns: Sequence[int], length: int | None
    ) -> None:
        super().__init__(classes)
        self.network, self.tokenizer, self.columns = network, tokenizer, list(columns)
        self.length = length or min(tokenizer.model_max_length, LONGEST)
        if network.config.pad_token_id is None:
            network.config.pad_token_id = tokenizer.pad_token_id or tokenizer.eos_token_id

    def encode(self, texts: Sequence[str]) -> Sequence[Ids]:
        texts = [text.replace(UNKNOWN, self.tokenizer.unk_token or "") for text in texts]
        rows = self.tokenizer(texts, truncation=True, max_length=self.length)["input_ids"]
        return [row or [self.network.config.pad_token_id] for row in rows]

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        inside = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
        ids = ids.where(inside, self.network.config.pad_token_id)
        with QuickLinear(), first_token_only(self.network):
            return self.network(input_ids=ids, attention_mask=inside.long()).logits[:, self.columns]
