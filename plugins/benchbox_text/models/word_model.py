"""What the paper's three models share: a vocabulary of words, their embeddings, and training."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Generator, Tensor, nn

from benchbox import Example, State, Training, generator
from benchbox_text.capabilities import NeedsWords
from benchbox_text.lexicon.vectors import read_vectors
from benchbox_text.lexicon.words import UNKNOWN, tokens
from benchbox_text.models import trainer
from benchbox_text.models.base import Classifier, Ids, TextModel

PADDING_ID, UNKNOWN_ID = 0, 1
WIDTH = 100
DROPOUT = 0.5


class WordClassifier(Classifier):
    """A classifier with one token for each word, which lets attacks score single-word edits cheaply."""

    shortest: ClassVar[int] = 1
    """Shorter texts are filled up with padding, the same whatever the batch."""

    def __init__(self, vocabulary: Sequence[str], classes: Sequence[str], length: int, widths: Sequence[int]) -> None:
        super().__init__(classes)
        self.index = {word: number for number, word in enumerate(vocabulary, 2)}
        self.words_read = length
        # Sparse gradients: a step touches a few thousand rows of tens of thousands.
        self.tables = nn.ModuleList(
            nn.Embedding.from_pretrained(torch.zeros(len(vocabulary) + 2, width), False, PADDING_ID, sparse=True)
            for width in widths
        )
        self._shift: Tensor | None = None

    def token_embeddings(self, ids: Tensor) -> Tensor:
        """The vector of each id: those of all tables, side by side."""
        return torch.cat([table(ids) for table in self.tables], dim=-1)

    def word_embeddings(self, words: Sequence[str]) -> Tensor:
        """The vector of each word. All words outside the vocabulary share one."""
        ids = [self.index.get(word, UNKNOWN_ID) for word in words]
        return self.token_embeddings(torch.tensor(ids, dtype=torch.long, device=next(self.parameters()).device))

    def forward_shifted(self, ids: Tensor, lengths: Tensor, shift: Tensor) -> Tensor:
        """`forward`, with `shift` added to the token embeddings."""
        self._shift = shift
        try:
            return self(ids, lengths)
        finally:
            self._shift = None

    def embed(self, ids: Tensor) -> Tensor:
        """What `forward` starts from: the token embeddings, with a defense's shift and with dropout in training."""
        vectors = self.token_embeddings(ids)
        if self._shift is not None:
            vectors = vectors + self._shift
        if not self.training:
            return vectors
        # One mask for each text rather than each word: drawing the latter takes as long as the rest of a step.
        return vectors * nn.functional.dropout(torch.ones_like(vectors[:, :1]), DROPOUT)

    def encode_words(self, words: Sequence[str]) -> list[int]:
        """The ids of these lower-case words, cut to the model's length."""
        index = self.index
        ids = [index.get(word, UNKNOWN_ID) for word in words[: self.words_read]]
        return ids + [PADDING_ID] * (self.shortest - len(ids))

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.encode_words(tokens(text)) for text in texts]

    def word_logits(self, texts: Iterable[Sequence[str]]) -> np.ndarray:
        """Logits for texts that are given as lists of lower-case words."""
        return self.logits([self.encode_words(words) for words in texts])

    def edited_logits(self, words: Sequence[str], edits: Sequence[tuple[int, str]]) -> np.ndarray:
        """The logits of `words` under each single edit, equal to a forward pass over each edited text."""
        ids, index = self.encode_words(words), self.index
        distinct: dict[tuple[int, int], int] = {}
        unedited, rows = (0, ids[0]), []
        for place, word in edits:
            new = index.get(word, UNKNOWN_ID)
            edit = (place, new) if place < self.words_read and new != ids[place] else unedited
            rows.append(distinct.setdefault(edit, len(distinct)))
        return self.score_edits(ids, np.array(list(distinct), np.int64))[rows]

    def score_edits(self, ids: Ids, edits: np.ndarray) -> np.ndarray:
        """Logits for each row (place, new id). This is plain batching, for a network with no better way."""
        return self.logits([(*ids[:place], new, *ids[place + 1 :]) for place, new in edits.tolist()])

    def summaries(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, the pooled vector that the last linear layer reads."""
        return self.read_inside(texts, self._last_layer, lambda inputs, output: inputs[0])

    def predict_noisy(self, texts: Sequence[str], sigma: float, rngs: Sequence[Generator]) -> np.ndarray:
        """The logits with noise on the pooled vector. Only a linear layer follows, so the noise can pass it alone."""
        weight = self._last_layer.weight.detach().cpu()
        noise = torch.stack([torch.randn(weight.shape[1], generator=rng) for rng in rngs])
        return self.predict(texts) + sigma * (noise[:, None] * weight).sum(-1).numpy()

    @property
    def _last_layer(self) -> nn.Linear:
        return [each for each in self.modules() if isinstance(each, nn.Linear)][-1]


class WordModel(TextModel):
    """A model that the harness trains from the start. The epoch with the best validation accuracy is kept."""

    paper: ClassVar[str] = "Sized as in Wang and Wang 2020"
    offers: ClassVar[frozenset[str]] = TextModel.offers | {"training_step", "hidden_states"}
    extra_widths: ClassVar[tuple[int, ...]] = ()
    """The widths of further embedding tables, which are always learned."""
    token_seconds: ClassVar[tuple[float, float]]
    """Rough times for one token, in a query and in a training step."""

    epochs: PositiveInt | None = None
    """Passes over the training set. The default is 5, or for a small set as many as make 1,500 steps, up to 50."""
    max_length: PositiveInt = 300
    """Later words are not read."""
    vocabulary: PositiveInt = 80_000
    """The most words to know. A word must also occur twice in training."""
    batch_size: PositiveInt = 64
    """Texts in each training step."""
    learning_rate: PositiveFloat = 0.002
    """Adam's first rate. It falls to 0 over the epochs."""
    vectors: Path | None = None
    """Word vectors in GloVe's text format, kept frozen. Without them the embedding is learned."""

    @abstractmethod
    def build(self, vocabulary: Sequence[str], classes: Sequence[str], widths: Sequence[int]) -> WordClassifier:
        """The untrained network."""

    def load(self, state: State, classes: Sequence[str], device: str) -> WordClassifier:
        network = self.build(state["vocabulary"], classes, state["widths"])
        network.load_state_dict({name: value for name, value in state.items() if isinstance(value, Tensor)})
        return network.to(device).eval().requires_grad_(False)

    def check_network(self, network: Any, examples: Iterable[Example], classes: Sequence[str]) -> None:
        """Nothing to check, since the order of its columns comes from the labels that it is trained on."""

    def train(self, training: Training) -> State:
        vocabulary = self._vocabulary(training)
        given = read_vectors(self.vectors, vocabulary) if self.vectors else None
        widths = [WIDTH if given is None else given.shape[1], *self.extra_widths]
        network = self.build(vocabulary, training.classes, widths)
        tables = [table.weight for table in network.tables if isinstance(table, nn.Embedding)]
        for table in tables:
            table.data[UNKNOWN_ID:].normal_(std=0.1)
        if given is not None:
            tables[0].requires_grad_(False)[UNKNOWN_ID + 1 :] = given
        network.to(training.device)
        named = [(name, value) for name, value in network.named_parameters() if value.requires_grad]
        sparse = [value for name, value in named if name.startswith("tables")]
        dense = [value for name, value in named if not name.startswith("tables")]
        optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(dense, self.learning_rate, fused=True)]
        optimisers += [torch.optim.SparseAdam(sparse, self.learning_rate)] if sparse else []
        weights = trainer.train(network, optimisers, training, self._epochs(training.examples), self.batch_size)
        return {"vocabulary": vocabulary, "widths": widths, **weights}

    def seconds(self, example: Example) -> float:
        return 5e-5 + self.token_seconds[0] * min(len(example.input) / 6, self.max_length)

    def training_seconds(self, examples: Sequence[Example]) -> float:
        words = sum(min(len(example.input) / 6, self.max_length) for example in examples)
        return self._epochs(examples) * self.token_seconds[1] * words

    def _epochs(self, examples: Sequence[Example]) -> int:
        return self.epochs or min(max(5, round(1500 * self.batch_size / len(examples))), 50)

    def _vocabulary(self, training: Training) -> list[str]:
        counts = Counter(word for example in training.examples for word in tokens(example.input))
        if defense := training.defense:
            # The model must also know the words that the defense brings in.
            rng = generator(training.seed, "vocabulary")
            counts |= Counter(w for example in training.examples for w in tokens(defense.transform(example.input, rng)))
        del counts[UNKNOWN.lower()]
        ranked = sorted(counts, key=lambda word: (-counts[word], word))[: self.vocabulary]
        known = [word for word in ranked if counts[word] > 1]
        needed = defense.words_needed(known) if isinstance(defense, NeedsWords) else ()
        return list(dict.fromkeys([*known, *needed]))[: self.vocabulary]
