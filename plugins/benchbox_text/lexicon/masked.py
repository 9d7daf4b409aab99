"""What a masked language model expects at a site of a text."""

from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
import torch

from benchbox import Pretrained, QuickLinear
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.function_words import FUNCTION_WORDS
from benchbox_text.lexicon.words import Text, cased_like, token

MASKED_LM = Pretrained(checkpoint="distilbert/distilbert-base-uncased")
CONTEXT = 12
"""How many words the model reads on either side of those that it is asked about."""
STRETCH = 64
"""How many sites share one pass over the unmasked text."""
PROPOSALS = 48
REMEMBERED = 1 << 17


class MaskedModel:
    """Each answer comes from a pass of its own, so that no rounding depends on what else has been asked."""

    def __init__(self, checkpoint: Pretrained) -> None:
        self.tokenizer = checkpoint.pretrained("AutoTokenizer")
        self.network = checkpoint.pretrained("AutoModelForMaskedLM").float().eval()

    @cached_property
    def words(self) -> dict[int, str]:
        """By id, the tokens that are whole lower-case words. The rest are pieces of words, marks and special tokens."""
        spelled = [each.strip() for each in self.tokenizer.batch_decode([[id] for id in range(len(self.tokenizer))])]
        # After a space, as a word stands in a text: some tokenizers have another token for the inside of a word.
        again = self.tokenizer([f" {each}" for each in spelled], add_special_tokens=False)["input_ids"]
        return {
            id: word for id, word in enumerate(spelled) if again[id] == [id] and word.isalpha() and token(word) == word
        }

    @cached_property
    def whole_words(self) -> frozenset[str]:
        return frozenset(self.words.values())

    def first_tokens(self, words: list[str]) -> list[int]:
        rows = self.tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
        return [row[0] for row in rows]

    def masked(self, before: str, after: str) -> np.ndarray:
        """The log-probability of each token between these two texts."""
        encoded = self.tokenizer(before + self.tokenizer.mask_token + after, return_tensors="pt")
        masks = (encoded["input_ids"][0] == self.tokenizer.mask_token_id).nonzero()[:, 0]
        return self._expected(encoded, masks[[before.count(self.tokenizer.mask_token)]])[0]

    def unmasked(self, text: str, spans: list[tuple[int, int]]) -> dict[int, np.ndarray]:
        """As `masked` but with the word in view, for each of the spans that is one token, by its index."""
        encoded = self.tokenizer(text, return_tensors="pt", return_offsets_mapping=True, truncation=True)
        offsets = encoded.pop("offset_mapping")[0].tolist()
        # Some tokenizers count the space before a word as part of it.
        places = {(start + text[start:end].startswith(" "), end): place for place, (start, end) in enumerate(offsets)}
        found = {index: places[span] for index, span in enumerate(spans) if span in places}
        return dict(zip(found, self._expected(encoded, torch.tensor([*found.values()], dtype=torch.long)), strict=True))

    @torch.no_grad()
    def _expected(self, encoded: Any, places: torch.Tensor) -> np.ndarray:
        def keep_places(module: Any, inputs: Any, output: Any) -> None:
            # The head is as wide as the vocabulary, so on every token it would take a third of the time.
            output.last_hidden_state = output.last_hidden_state[:, places]

        with QuickLinear(), self.network.base_model.register_forward_hook(keep_places):
            return self.network(**encoded).logits[0].log_softmax(-1).numpy()


load = cache(MaskedModel)


def surroundings(text: Text, first: int, last: int) -> tuple[str, str]:
    """What stands before one site and after another, as far as the model reads."""
    before = "".join(text.parts[max(0, 2 * (first - CONTEXT)) : 2 * first + 1])
    after = "".join(text.parts[2 * last + 2 : 2 * (last + CONTEXT) + 3])
    # A run of marks or one endless word must not push the site past the model's length.
    return before[-16 * CONTEXT :], after[: 16 * CONTEXT]


def likeliest_in_view(checkpoint: Pretrained, text: Text, site: int) -> tuple[str, ...]:
    """The likeliest words at a site while the model sees what stands there, or none if that is several tokens."""
    first = site - site % STRETCH
    last = min(first + STRETCH, len(text.parts) // 2) - 1
    before, after = surroundings(text, first, last)
    return _proposals(checkpoint, (before, *text.parts[2 * first + 1 : 2 * last + 2], after)).get(site - first, ())


class MaskedLmSubstitutes:
    """BERT-Attack's candidates: the likeliest words at a site, less function words and antonyms."""

    version = 1
    """Raise it when the candidates change, so that new results share no table with old ones."""

    def __init__(self, checkpoint: Pretrained) -> None:
        self._checkpoint = checkpoint

    def split(self, text: str) -> Text:
        return Text.split(text)

    def at(self, text: Text, site: int) -> list[str]:
        word = text.word(site)
        if word.lower() in FUNCTION_WORDS or not word.isalpha():
            return []
        found = likeliest_in_view(self._checkpoint, text, site)
        found = found or _masked_proposals(self._checkpoint, *surroundings(text, site, site))
        left_out = {word.lower(), *wordnet.antonyms(word.lower())}
        return [cased_like(word, each) for each in found if each not in left_out and each not in FUNCTION_WORDS]


@lru_cache(maxsize=REMEMBERED // STRETCH)
def _proposals(checkpoint: Pretrained, parts: tuple[str, ...]) -> dict[int, tuple[str, ...]]:
    model = load(checkpoint)
    expected = model.unmasked("".join(parts), Text(list(parts), [], []).spans)
    return {site: _likeliest(model, each) for site, each in expected.items()}


@lru_cache(maxsize=REMEMBERED)
def _masked_proposals(checkpoint: Pretrained, before: str, after: str) -> tuple[str, ...]:
    """For a word of several tokens, which has no one place to ask about unless a mask stands for all of it."""
    model = load(checkpoint)
    return _likeliest(model, model.masked(before, after))


def _likeliest(model: MaskedModel, expected: np.ndarray) -> tuple[str, ...]:
    ids = torch.from_numpy(expected).topk(PROPOSALS).indices.tolist()
    return tuple(model.words[id] for id in ids if id in model.words)
