import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import PositiveInt, field_validator
from torch import Tensor

from benchbox import Example, InputError, Pretrained, QuickLinear, State, nearest
from benchbox_text import pairs
from benchbox_text.lexicon.words import UNKNOWN
from benchbox_text.models.base import BATCH_TOKENS, TextModel

_SLOT = re.compile(r"\{(text|first|second|labels)\}")


class HfPrompt(Pretrained, TextModel):
    """Any generative model from transformers, asked to name the class.

    Nothing is generated: a class's logit is the log-probability of its label word as the answer. A model with a chat
    template gets the prompt as a user's message. Attacks change the text, and never the prompt around it.
    """

    identity_name = "HfPrompt"

    prompt: str = "{text}\n\nWhich of these describes the text above: {labels}?\nAnswer:"
    """`{text}` stands for the input, `{first}` and `{second}` for the sides of a pair, and `{labels}` for the label
    words."""
    labels: dict[str, str] = {}  # noqa: RUF012
    """The label word of each class, where that is not its name: `{pos: positive}`."""
    max_length: PositiveInt = 400
    """A text's later tokens are left out of the prompt. Each side of a pair gets half as many."""

    @field_validator("prompt")
    @classmethod
    def _has_a_text(cls, prompt: str) -> str:
        if not ("{text}" in prompt or ("{first}" in prompt and "{second}" in prompt)):
            raise ValueError("the prompt needs {text}, or both {first} and {second}")
        return prompt

    def check_examples(self, examples: Sequence[Example]) -> None:
        wants_pairs = "{first}" in self.prompt or "{second}" in self.prompt
        if wants_pairs and any(len(pairs.sides(each.input)) == 1 for each in examples):
            raise InputError("The prompt has {first} and {second}, but the texts are not pairs. Use {text}.")

    def load(self, state: State, classes: Sequence[str], device: str) -> PromptClassifier:
        for name in self.labels.keys() - set(classes):
            raise InputError(f"`labels` names the class '{name}', which the data lacks; {nearest(name, list(classes))}")
        loader = "AutoModelForSeq2SeqLM" if self.pretrained("AutoConfig").is_encoder_decoder else "AutoModelForCausalLM"
        network = self.pretrained(loader).float().to(device).eval().requires_grad_(False)
        words = [self.labels.get(name, name) for name in classes]
        return PromptClassifier(network, self.pretrained("AutoTokenizer"), self.prompt, words, self.max_length)

    def check_network(self, network: Any, examples: Iterable[Example], classes: Sequence[str]) -> None:
        """Nothing to check, since each column is made from its own class's word."""

    def seconds(self, example: Example) -> float:
        return 1e-3 * (20 + min(len(example.input) / 4, self.max_length))


class PromptClassifier:
    def __init__(self, network: Any, tokenizer: Any, prompt: str, words: Sequence[str], length: int) -> None:
        self.network, self.tokenizer, self.prompt, self.words, self.length = network, tokenizer, prompt, words, length
        self.special_tokens = list(tokenizer.all_special_tokens)
        # Only an answer that goes on from the prompt's own last line stands after a space.
        space = "" if network.config.is_encoder_decoder or tokenizer.chat_template or prompt[-1].isspace() else " "
        self._answers = [tuple(self._ids(space + word)) for word in words]
        for word, ids in zip(words, self._answers, strict=True):
            others = (each for each in self._answers if each[: len(ids)] == ids)
            if sum(1 for _ in others) > 1 or not ids or tokenizer.unk_token_id in ids:
                raise InputError(
                    f"The label word '{word}' is unknown to the model or is the start of another, so it cannot be told "
                    "apart. Choose other words with the option `labels`."
                )
        positions = getattr(network.config, "max_position_embeddings", None)
        longest = length + len(self._encode("")) + max(map(len, self._answers))
        if positions and longest > positions:
            raise InputError(
                f"With its prompt a text may take {longest} tokens, but the model has positions for "
                f"only {positions}. Lower max_length."
            )

    def span_read(self, text: str) -> tuple[int, int]:
        return 0, len(text if len(pairs.sides(text)) > 1 else self._cut(text, self.length))

    @torch.no_grad()
    def predict(self, texts: Sequence[str]) -> np.ndarray:
        rows = {text: self._encode(text) for text in texts}
        # Only prompts of one length share a pass, so that no architecture has to cope with padding.
        by_length = defaultdict(list)
        for text, row in rows.items():
            by_length[len(row)].append(text)
        found: dict[str, np.ndarray] = {}
        for length, alike in by_length.items():
            size = max(1, BATCH_TOKENS[self.network.device.type] // length)
            for batch in (alike[start : start + size] for start in range(0, len(alike), size)):
                with QuickLinear():
                    scores = self._scores(torch.tensor([rows[text] for text in batch], device=self.network.device))
                found.update(zip(batch, scores.cpu().numpy(), strict=True))
        return np.array([found[text] for text in texts], np.float32).reshape(len(texts), len(self.words))

    def _scores(self, ids: Tensor) -> Tensor:
        network, config = self.network, self.network.config
        encoded = network.get_encoder()(ids) if config.is_encoder_decoder else None
        # A pass over one answer also scores every answer that starts in the same way, as all those of one token do.
        passes: dict[tuple[int, ...], Tensor] = {}
        for answer in sorted(self._answers, key=len, reverse=True):
            if answer[:-1] in passes:
                continue
            start = [config.decoder_start_token_id] if encoded else []
            given = ids.new_tensor([*start, *answer[:-1]]).expand(len(ids), -1)
            if encoded:
                logits = network(encoder_outputs=encoded, decoder_input_ids=given, use_cache=False).logits
            else:
                logits = network(torch.cat([ids, given], dim=1), logits_to_keep=len(answer), use_cache=False).logits
            expected = logits[:, -len(answer) :].log_softmax(-1)
            passes |= {answer[:size]: expected for size in range(len(answer))}
        return torch.stack([passes[each[:-1]][:, range(len(each)), each].sum(1) for each in self._answers], dim=1)

    def _encode(self, text: str) -> list[int]:
        sides = pairs.sides(text.replace(UNKNOWN, self.tokenizer.unk_token or ""))
        cut = [self._cut(side, self.length // len(sides)) for side in sides]
        slots = {"text": "\n".join(cut), "first": cut[0], "second": cut[-1], "labels": ", ".join(self.words)}
        prompt = _SLOT.sub(lambda slot: slots[slot[1]], self.prompt)
        if not self.tokenizer.chat_template:
            return self.tokenizer(prompt)["input_ids"] or [self.tokenizer.eos_token_id]
        message = [{"role": "user", "content": prompt}]
        return self._ids(self.tokenizer.apply_chat_template(message, tokenize=False, add_generation_prompt=True))

    def _cut(self, text: str, length: int) -> str:
        # No token is shorter than a byte, but a tokenizer may add one for the start of the text.
        if len(text.encode(errors="replace")) < length:
            return text
        offsets = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"]
        return text if len(offsets) <= length else text[: offsets[length][0]].rstrip()

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False)["input_ids"]
