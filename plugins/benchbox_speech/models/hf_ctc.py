import copy
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchbox import InputError, Pretrained, State
from benchbox.toolkit import internals
from benchbox_speech.dsp.audio import RATE
from benchbox_speech.models.base import Heard, Recogniser, SpeechModel
from benchbox_speech.transcripts import normalise

SHORT_FRAMES = 400
BATCH_FRAMES, FEWEST_FRAMES = 2048, 128
OTHER_WORDS_COST = 0.5  # for each frame, in nats
SHORTEST = 400  # the samples behind one frame


class HfCtc(Pretrained, SpeechModel):
    """A character CTC recogniser from transformers that reads the raw waveform: wav2vec2, HuBERT, WavLM.

    Decoding is greedy, as in the stock pipeline. It stands in for the FIRM paper's DeepSpeech.
    """

    identity_name = "HfCtc"
    if_untrained: ClassVar[str] = "Choose a checkpoint that was fine-tuned to transcribe; hf-ctc has no `fine_tune`."
    offers: ClassVar[frozenset[str]] = frozenset({"gradients", "alignment"})
    paper: ClassVar[str] = "Baevski et al. 2020, wav2vec 2.0"

    checkpoint: str | Path = "facebook/wav2vec2-base-960h"

    def load(self, state: State, classes: Sequence[str], device: str) -> Recogniser:
        extractor = self.pretrained("AutoFeatureExtractor")
        if extractor.model_input_names[0] != "input_values" or extractor.sampling_rate != RATE:
            raise InputError(f"hf-ctc needs a model that reads raw 16 kHz audio, and {self.checkpoint} does not")
        network = self.pretrained("AutoModelForCTC").float().to(device)
        return CtcRecogniser(network, self.pretrained("AutoTokenizer"), extractor.do_normalize)


class CtcRecogniser(Recogniser):
    transformer = deterministic = True
    allows_other_words = False

    def __init__(self, network: Any, tokenizer: Any, standardise: bool) -> None:
        super().__init__(network)
        self.tokenizer, self.standardise, self.blank = tokenizer, standardise, tokenizer.pad_token_id
        config = network.config
        self.attention = internals.attention_of(network)
        # In other architectures the padding gets past the attention mask.
        leaks = getattr(config, "add_adapter", False) or getattr(config, "conv_pos_batch_norm", False)
        self.maskable = config.model_type in ("wav2vec2", "hubert", "wavlm") and not leaks
        self.ids = {token.lower(): index for token, index in tokenizer.get_vocab().items() if len(token) == 1}
        self.ids[" "] = tokenizer.convert_tokens_to_ids(tokenizer.word_delimiter_token)
        self.characters = {index: character for character, index in self.ids.items()}

    def log_probabilities(self, wave: Tensor) -> Tensor:
        self._choose_attention(self._frames(wave))
        return self.network(self._prepared(wave)).logits[0].float().log_softmax(-1).cpu()

    def decode(self, wave: Tensor) -> str:
        return str(self.tokenizer.decode(self.log_probabilities(wave).argmax(-1)))

    def listen(self, wave: Tensor, *texts: str) -> Heard:
        return self._heard(self.log_probabilities(wave), texts)

    def batch_shape(self, wave: Tensor) -> tuple[int, int]:
        # With at least one frame of padding, since transformers takes another path when nothing is masked.
        length = max(FEWEST_FRAMES, 2 ** self._frames(wave).bit_length())
        return max(1, min(BATCH_FRAMES // length, self.most_rows)) if self.maskable else 1, length

    def listen_together(self, waves: Sequence[Tensor], texts: Sequence[str]) -> list[Heard]:
        rows, length = self.batch_shape(waves[0])
        if rows == 1:
            return super().listen_together(waves, texts)
        network: Any = self.network
        # The convolutions normalise over time and would hear padding, so each wave passes them alone.
        features = [network.base_model.feature_extractor(self._prepared(wave))[0].T for wave in waves]
        padded = pad_sequence(features, batch_first=True)
        padded = functional.pad(padded, (0, 0, 0, length - padded.shape[1], 0, rows - len(waves)))
        lengths = torch.tensor([*map(len, features), *[1] * (rows - len(waves))])
        inside = (torch.arange(length) < lengths[:, None]).to(self.device)
        projected = network.base_model.feature_projection(padded)
        self._choose_attention(length)
        hidden = network.base_model.encoder(projected[0] if isinstance(projected, tuple) else projected, inside)[0]
        logits = network.lm_head(hidden).float().cpu()
        return [self._heard(logits[row, : lengths[row]].log_softmax(-1), [text]) for row, text in enumerate(texts)]

    def lenient(self) -> Self:
        # The same copy for every clip, since only questions for one model can share a batch.
        if "lenient" not in self._copies:
            twin = self._copies["lenient"] = copy.copy(self)
            twin.allows_other_words = True
        return self._copies["lenient"]

    def why_infeasible(self, wave: Tensor, text: str) -> str | None:
        text = normalise(text)
        if unknown := sorted(set(text) - set(self.ids)):
            return f"the model cannot write {' '.join(unknown)}; spell the target in its alphabet"
        frames, needed = self._frames(wave), _frames_needed(text)
        return f"the target needs {needed} frames and the clip has {frames}" if needed > frames else None

    def _frames(self, wave: Tensor) -> int:
        return internals.ctc_frames(self.network, max(SHORTEST, len(wave)))

    def _prepared(self, wave: Tensor) -> Tensor:
        wave = functional.pad(wave, (0, max(0, SHORTEST - len(wave)))).to(self.device)
        if self.standardise:
            wave = (wave - wave.mean()) / (wave.var(correction=0) + 1e-7).sqrt()
        return wave[None]

    def _choose_attention(self, frames: int) -> None:
        # Plain attention has the faster backward pass, but its memory grows with the square of the length.
        internals.set_attention(self.network, "eager" if frames <= SHORT_FRAMES else self.attention)

    def _heard(self, scores: Tensor, texts: Sequence[str]) -> Heard:
        losses = torch.stack([self._ctc(scores, text) for text in texts])
        path = scores.argmax(-1).tolist()
        frames = [self.characters.get(now, "") if now != last else "" for last, now in pairwise([-1, *path])]
        return Heard(losses.min(), normalise("".join(frames)), frames)

    def _ctc(self, scores: Tensor, text: str) -> Tensor:
        text = normalise(text)
        if _frames_needed(text) > len(scores):
            # The true loss is infinite, and its gradient would poison that of the other texts.
            return torch.tensor(torch.inf) + 0 * scores[0, 0]
        ids = [self.ids[character] for character in text if character in self.ids]
        spellings = [ids]
        if self.allows_other_words:
            # One more symbol, which matches any frame at a fixed cost, as in Star Temporal Classification
            # (Pratap et al. 2022).
            anything, space = scores.shape[1], self.ids[" "]
            scores = functional.pad(scores, (0, 1), value=-OTHER_WORDS_COST)
            spellings = [
                [*before, *ids, *after] for before in ([], [anything, space]) for after in ([], [space, anything])
            ]
            spellings = [each for each in spellings if len(each) - len(ids) + _frames_needed(text) <= len(scores)]
        frames = torch.tensor(len(scores))
        losses = [
            functional.ctc_loss(
                scores,
                torch.tensor(each, dtype=torch.long),
                frames,
                torch.tensor(len(each)),
                self.blank,
                reduction="sum",
            )
            for each in spellings
        ]
        return torch.stack(losses).min()


def _frames_needed(text: str) -> int:
    """A doubled letter needs a blank frame in between."""
    return len(text) + sum(first == second for first, second in pairwise(text))
