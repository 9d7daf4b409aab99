"""A transformers classifier that gives each text the logits that the stock pipeline gives it alone."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor

from benchbox import InputError, QuickLinear
from benchbox_text import pairs
from benchbox_text.lexicon.words import UNKNOWN
from benchbox_text.models.base import Classifier, Ids, token_mask
from benchbox_text.models.fast.first_token import first_token_only
from benchbox_text.models.fast.layers import after_attention

# These are known to ignore masked padding on the right. Others read the last position (XLNet), or mix all positions
# (FNet), so their texts share a pass only with texts of the same length.
PADDABLE = {"albert", "bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"}
LONGEST_UNSTATED = 4096
NO_LIMIT = 10**9
"""A tokenizer without a limit states one far above this."""
TYPE_STEP = 1 << 24
"""A token's type, which tells the sides of a pair apart, is kept in its id as a multiple of this."""
TRIAL_TEXTS = ("A good story.", "The film was long, and in the end it was not as good as the book.", "Bad plot again.")


class TransformerClassifier(Classifier):
    def __init__(
        self,
        network: Any,
        tokenizer: Any,
        classes: Sequence[str],
        columns: Sequence[int],
        others: Mapping[int, str],
        length: int | None,
    ) -> None:
        """`columns` has the network's output for each class, and `others` the names of its remaining outputs."""
        super().__init__(classes)
        self.network, self.tokenizer, self.columns = network, tokenizer, [*columns, *others]
        self.other_classes, self.special_tokens = list(others.values()), list(tokenizer.all_special_tokens)
        positions = _positions(network)
        if length and positions and length > positions:
            raise InputError(f"max_length is {length}, but the model has positions for only {positions} tokens.")
        stated = [limit for limit in (tokenizer.model_max_length, positions) if limit and limit < NO_LIMIT]
        self.length = length or min(stated, default=LONGEST_UNSTATED)
        config = network.config
        self.paddable = config.model_type in PADDABLE and config.pad_token_id is not None
        if config.pad_token_id is None:
            # A decoder takes no batch without a padding id, and reads the last token that is not that one.
            config.pad_token_id = -1

    def encode(self, texts: Sequence[str]) -> Sequence[Ids]:
        texts = [text.replace(UNKNOWN, self.tokenizer.unk_token or "") for text in texts]
        split = [pairs.sides(text) for text in texts]
        rows: dict[tuple[str, ...], Ids] = {}
        for count in {len(each) for each in split}:
            alike = [each for each in split if len(each) == count]
            encoded = self.tokenizer(*map(list, zip(*alike, strict=True)), truncation=True, max_length=self.length)
            types = encoded.get("token_type_ids", [[]] * len(alike))
            rows.update(zip(alike, map(_with_types, encoded["input_ids"], types, strict=True), strict=True))
        return [rows[each] or [self.tokenizer.eos_token_id or 0] for each in split]

    def span_read(self, text: str) -> tuple[int, int]:
        """The start and the end of the part of the text that is left when it is cut to the model's length."""
        (whole,) = self.encode([text])
        if len(whole) < self.length or len(pairs.sides(text)) > 1:
            return 0, len(text)
        from_end = self.tokenizer.truncation_side == "left"

        def suffices(size: int) -> bool:
            return self.encode([text[len(text) - size :] if from_end else text[:size]])[0] == whole

        size = bisect_left(range(len(text)), True, key=suffices)
        return (len(text) - size, len(text)) if from_end else (0, size)

    def token_embeddings(self, ids: Tensor) -> Tensor:
        return self.network.get_input_embeddings()(ids % TYPE_STEP)

    def word_embeddings(self, words: Sequence[str]) -> Tensor:
        # After a space, as a word stands in a text: some tokenizers give the first word other ids.
        rows = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        ids, lengths = self.padded([row or [self.tokenizer.unk_token_id or 0] for row in rows])
        inside = token_mask(ids, lengths)
        return (self.token_embeddings(ids) * inside[..., None]).sum(1) / lengths[:, None]

    def forward_shifted(self, ids: Tensor, lengths: Tensor, shift: Tensor) -> Tensor:
        return self(ids, lengths, shift)

    def forward(self, ids: Tensor, lengths: Tensor, shift: Tensor | None = None) -> Tensor:
        if self.paddable:
            inside = token_mask(ids, lengths)
            return self._pass(ids.where(inside, self.network.config.pad_token_id), inside, shift)
        # BART and T5 also insist that all texts of a batch have equally many end tokens.
        ends = (ids == self.tokenizer.eos_token_id).sum(1) if self.tokenizer.eos_token_id else 0
        kinds = lengths * (ids.shape[1] + 1) + ends
        groups = [(kinds == kind).nonzero()[:, 0] for kind in kinds.unique()]
        passes = []
        for rows in groups:
            part = rows, slice(int(lengths[rows[0]]))
            passes.append(self._pass(ids[part], torch.ones_like(ids[part]), None if shift is None else shift[part]))
        return torch.cat(passes)[torch.cat(groups).argsort()]

    def summaries(self, texts: Sequence[str]) -> np.ndarray:
        """For each text, the last layer's state of the first token."""
        self._attention_blocks()
        return self.read_inside(texts, self.network.base_model, lambda inputs, output: output[0][:, 0])

    def predict_noisy(self, texts: Sequence[str], sigma: float, rngs: Sequence[Generator]) -> np.ndarray:
        """The logits with noise on the first token's state after the attention of every layer."""
        rows, blocks = self.encode(texts), self._attention_blocks()
        shape = len(blocks), self.network.config.hidden_size

        def run(batch: list[int]) -> Tensor:
            with ExitStack() as hooks:
                for block, each in zip(blocks, noise[batch].unbind(1), strict=True):
                    hooks.enter_context(block.register_forward_hook(partial(_add_to_first_token, each)))
                return self.run_batch([rows[index] for index in batch])

        noise = sigma * torch.stack([torch.randn(shape, generator=rng) for rng in rngs])
        return self.in_batches(rows, run)

    def _attention_blocks(self) -> list[torch.nn.Module]:
        if not (self.paddable and (layers := after_attention(self.network))):
            raise InputError(
                f"The hidden states of a {self.network.config.model_type} model cannot be reached. Those of BERT, "
                "DistilBERT, RoBERTa and XLM-RoBERTa can."
            )
        return [parts[-1] for parts in layers]

    @torch.no_grad()
    def check_against_stock(self) -> None:
        """Refuse an architecture for which this class's way of batching is wrong."""
        device = next(self.parameters()).device
        cut = {"truncation": True, "max_length": self.length, "return_tensors": "pt"}
        stock = [self.network(**self.tokenizer(text, **cut).to(device)).logits for text in TRIAL_TEXTS]
        ours = self.run_batch(self.encode(TRIAL_TEXTS))
        if not torch.allclose(ours, self._ordered(torch.cat(stock)), rtol=1e-3, atol=1e-3):
            raise InputError(
                f"This {self.network.config.model_type} model gives other logits here than in its stock pipeline, "
                "so its results would not be its own. Wrap the pipeline in a TextModel (docs/plugins.md)."
            )

    def _pass(self, ids: Tensor, inside: Tensor, shift: Tensor | None) -> Tensor:
        inputs = {"input_ids": ids % TYPE_STEP}
        if self.paddable or "attention_mask" in self.tokenizer.model_input_names:
            inputs["attention_mask"] = inside.long()
        if (types := ids // TYPE_STEP).any():
            inputs["token_type_ids"] = types
        with QuickLinear(), first_token_only(self.network), _shifted(self.network, shift):
            return self._ordered(self.network(**inputs).logits)

    def _ordered(self, logits: Tensor) -> Tensor:
        both = torch.nn.functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
        return both[:, self.columns]


def _add_to_first_token(noise: Tensor, block: Any, inputs: Any, states: Tensor) -> None:
    states[:, 0] += noise.to(states)


@contextmanager
def _shifted(network: Any, shift: Tensor | None) -> Iterator[None]:
    """A context in which `shift` is added to the network's token embeddings."""
    if shift is None:
        yield
        return
    used = []

    def add(module: Any, inputs: Any, vectors: Tensor) -> Tensor:
        used.append(module)
        return vectors + shift

    with network.get_input_embeddings().register_forward_hook(add):
        yield
    if not used:
        raise InputError(f"The embeddings of a {network.config.model_type} model cannot be shifted in training.")


def _positions(network: Any) -> int | None:
    """How many tokens the network has positions for, if it has a limit."""
    positions = getattr(network.config, "max_position_embeddings", None)
    table = getattr(getattr(network.base_model, "embeddings", None), "position_embeddings", None)
    # RoBERTa and its relatives count positions from just after the padding's index.
    padding = getattr(table, "padding_idx", None)
    return None if not positions or positions < 0 else positions - (0 if padding is None else padding + 1)


def _with_types(ids: list[int], types: list[int]) -> list[int]:
    return [id + TYPE_STEP * type for id, type in zip(ids, types, strict=True)] if any(types) else ids
