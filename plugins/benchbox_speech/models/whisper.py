from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional

from benchbox import Example, InputError, Pretrained, State
from benchbox.toolkit import internals
from benchbox_speech.dsp import audio
from benchbox_speech.dsp.audio import RATE
from benchbox_speech.models.base import Heard, Recogniser, SpeechModel
from benchbox_speech.transcripts import normalise

# This allows far more tokens than anyone can speak, yet ends the repetitions that noise can set off.
TOKENS_PER_SECOND = 12
SPARE_TOKENS = 24
BATCH_CLIPS = 8
LONGEST_SECONDS = 30
MULTILINGUAL_VOCABULARY = 51_865
"""The English-only checkpoints have fewer tokens."""


class Whisper(Pretrained, SpeechModel):
    """OpenAI's attention encoder-decoder, for clips of up to 30 seconds.

    Success is judged by free greedy decoding. It stands in for the FIRM paper's Lingvo.
    """

    identity_name = "Whisper"
    offers: ClassVar[frozenset[str]] = frozenset({"gradients"})
    paper: ClassVar[str] = "Radford et al. 2022, Robust Speech Recognition via Large-Scale Weak Supervision"

    checkpoint: str | Path = "openai/whisper-tiny"
    language: str = "en"
    """The code of the language to transcribe. It is fixed, so that an attack cannot switch it."""

    def load(self, state: State, classes: Sequence[str], device: str) -> Recogniser:
        network = self.pretrained("WhisperForConditionalGeneration").float().to(device)
        extractor, tokenizer = self.pretrained("AutoFeatureExtractor"), self.pretrained("AutoTokenizer")
        return WhisperRecogniser(network, extractor, tokenizer, self.language)

    def check_examples(self, examples: Sequence[Example]) -> None:
        for path in {
            each for example in examples for each in (example.input, example.target) if isinstance(each, Path)
        }:
            if (seconds := audio.seconds(path)) > LONGEST_SECONDS:
                raise InputError(
                    f"{path} lasts {seconds:.1f} s, and Whisper hears at most {LONGEST_SECONDS} seconds. "
                    f"Set the dataset's max_seconds to {LONGEST_SECONDS}."
                )

    def check_network(self, network: Any, examples: Iterable[Example], classes: Sequence[str]) -> None:
        # Told the wrong language, Whisper translates, which the stock pipeline would not do.
        if "language" not in self.model_fields_set and network.task:
            heard = {network.evident_language(example.input) for example in examples}
            if len(heard) == 1 and heard - {None, self.language}:
                raise InputError(f"Whisper hears another language than English. Set `language: {heard.pop()}`.")

    def seconds(self, example: Example) -> float:
        return 0.5


class WhisperRecogniser(Recogniser):
    transformer = deterministic = True

    def __init__(self, network: Any, extractor: Any, tokenizer: Any, language: str) -> None:
        super().__init__(network)
        self.extractor, self.tokenizer, config = extractor, tokenizer, network.generation_config
        _complete(config, tokenizer, network.config.vocab_size)
        self.english = language == "en"
        self.prompt, self.task = [config.decoder_start_token_id, config.no_timestamps_token_id], {}
        if config.is_multilingual:
            if f"<|{language}|>" not in config.lang_to_id:
                raise InputError(f"Whisper knows no language with the code '{language}'")
            self.prompt[1:1] = [config.lang_to_id[f"<|{language}|>"], config.task_to_id["transcribe"]]
            self.task = {"language": language, "task": "transcribe"}
        elif not self.english:
            raise InputError(
                f"This Whisper knows only English, and not '{language}'. Choose a multilingual checkpoint."
            )
        self.bands = torch.tensor(extractor.mel_filters.T, dtype=torch.float32)
        self.end = tokenizer.eos_token_id
        self.banned = list(config.suppress_tokens or [])
        self.banned_first = list(config.begin_suppress_tokens or [])
        self.longest = network.config.max_target_positions - len(self.prompt) - 1

    def log_mel(self, wave: Tensor) -> Tensor:
        """The stock front end, written in torch so that gradients pass."""
        size, hop, length = self.extractor.n_fft, self.extractor.hop_length, self.extractor.n_samples
        if len(wave) > length:
            raise InputError(f"Whisper hears at most {length // RATE} seconds; set the dataset's max_seconds")
        # Frames that hold nothing but padding have no power, so they need no transform.
        padded = functional.pad(wave, (0, min(2 * size, length - len(wave))))
        spectrum = torch.stft(padded, size, hop, window=torch.hann_window(size), return_complex=True)
        mel = self.bands @ (spectrum.real.square() + spectrum.imag.square())
        levels = functional.pad(mel, (0, length // hop - mel.shape[1])).clamp_min(1e-10).log10()
        return (torch.maximum(levels, levels.max() - 8) + 4) / 4

    @torch.no_grad()
    def evident_language(self, wave: Tensor) -> str | None:
        """The code of the language that Whisper hears, if it is all but sure."""
        network: Any = self.network
        ids = network.generation_config.lang_to_id
        start = torch.tensor([self.prompt[:1]], device=self.device)
        logits = self.network(encoder_outputs=(self._encode(wave),), decoder_input_ids=start).logits[0, -1]
        chance, best = logits[list(ids.values())].softmax(-1).max(-1)
        return list(ids)[best].strip("<|>") if chance > 0.9 else None

    def decode(self, wave: Tensor) -> str:
        return str(self.tokenizer.decode(self._greedy(wave), clean_up_tokenization_spaces=False))

    def listen(self, wave: Tensor, *texts: str) -> Heard:
        return self._heard(self._encode(wave), texts)

    def batch_shape(self, wave: Tensor) -> tuple[int, int]:
        return min(BATCH_CLIPS, self.most_rows), self.extractor.n_samples

    def listen_together(self, waves: Sequence[Tensor], texts: Sequence[str]) -> list[Heard]:
        encoded = self._encode(*waves, *[torch.zeros(1)] * (self.batch_shape(waves[0])[0] - len(waves)))
        return [self._heard(encoded[row : row + 1], [text]) for row, text in enumerate(texts)]

    def log_probabilities(self, wave: Tensor) -> Tensor:
        return self._forced(self._encode(wave), [*self._greedy(wave.detach()), self.end])

    def why_infeasible(self, wave: Tensor, text: str) -> str | None:
        needed, limit = len(self._tokens(text)), self._limit(wave)
        return f"the target needs {needed} tokens and this clip may have {limit}" if needed > limit else None

    def _heard(self, encoded: Tensor, texts: Sequence[str]) -> Heard:
        options = []
        for text in texts:
            tokens = [*self._tokens(text), self.end]
            scores = self._forced(encoded, tokens)
            options.append((-scores[range(len(tokens)), tokens].sum(), scores.argmax(-1).tolist() == tokens, text))
        loss, reached, text = min(options, key=lambda option: option[0].item())
        return Heard(loss, normalise(text) if reached else "")

    def _tokens(self, text: str) -> list[int]:
        # Any spelling counts as a success, so aim at the one that Whisper finds most natural.
        if text.isupper() or text.islower():
            words = (word.capitalize() if word.split("'")[0] == "i" else word for word in normalise(text).split())
            text = " ".join(words)
            text = text[:1].upper() + text[1:] + "."
        tokens = self.tokenizer.encode(" " + text.strip(), add_special_tokens=False)
        return [token for token in tokens if token not in self.banned]

    def _limit(self, wave: Tensor) -> int:
        # Other scripts take several tokens for one letter, so a limit for English would cut their transcripts.
        rate = TOKENS_PER_SECOND * (1 if self.english else 5)
        return min(self.longest, SPARE_TOKENS + rate * len(wave) // RATE)

    def _features(self, wave: Tensor) -> Tensor:
        return self.log_mel(wave)[None].to(next(self.network.parameters()))

    def _encode(self, *waves: Tensor) -> Tensor:
        network: Any = self.network
        return network.model.encoder(torch.cat([self._features(wave) for wave in waves]))[0]

    def _forced(self, encoded: Tensor, tokens: list[int]) -> Tensor:
        """The log-probabilities at each of `tokens`, given those before it."""
        ids = torch.tensor([self.prompt + tokens[:-1]], device=self.device)
        logits = self.network(encoder_outputs=(encoded,), decoder_input_ids=ids, use_cache=False).logits
        # What decoding suppresses gets a large finite penalty, so that products with probabilities stay defined.
        penalty = torch.zeros(len(tokens), logits.shape[-1])
        penalty[:, self.banned] = penalty[0, self.banned_first] = -1e4
        return (logits[0, -len(tokens) :].float().cpu() + penalty).log_softmax(-1)

    def _greedy(self, wave: Tensor) -> list[int]:
        network: Any = self.network
        limit = self._limit(wave)
        greedy = {"num_beams": 1, "do_sample": False, "return_timestamps": False}
        tokens = network.generate(self._features(wave), max_new_tokens=limit, **greedy, **self.task)[0].tolist()
        return [token for token in tokens if token < self.end]


def _complete(config: Any, tokenizer: Any, vocabulary: int) -> None:
    """Fill in what a fine-tune lacks if it was saved without generation_config.json. The tokenizer knows it all."""
    from transformers.models.whisper.tokenization_whisper import LANGUAGES

    ids = tokenizer.get_vocab()
    known = {
        "is_multilingual": vocabulary >= MULTILINGUAL_VOCABULARY,
        "no_timestamps_token_id": ids["<|notimestamps|>"],
    }
    if known["is_multilingual"]:
        known["lang_to_id"] = {token: ids[token] for token in (f"<|{code}|>" for code in LANGUAGES) if token in ids}
        known["task_to_id"] = {task: ids[f"<|{task}|>"] for task in ("transcribe", "translate")}
    for name, value in known.items():
        if getattr(config, name, None) is None:
            setattr(config, name, value)
    internals.keep_settings(config)
