"""Speech recognition under attack."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Generator, Tensor

from benchbox import Example, Goal, InputError, Measure, ModelCalls, Options, Panel, Price, Target, Task, generator
from benchbox_speech import fast_paths, preview
from benchbox_speech.dsp import audio, everyday
from benchbox_speech.dsp.intelligibility import stoi
from benchbox_speech.dsp.masking import Masking
from benchbox_speech.transcripts import contains, normalise, spoken, wer, word_errors

UNTARGETED_WER = 0.5


class SpeechTarget(Target):
    model_calls: ClassVar[ModelCalls] = ModelCalls(
        batched={"predict": 0, "listen_together": 0},
        single=frozenset({"transcribe", "decode", "listen", "loss", "log_probabilities"}),
        copying=frozenset({"for_search"}),
    )


class SpeechBudget(Options):
    min_snr_db: float | None = None
    """The least ratio of the clip's energy to the perturbation's, in dB."""
    max_peak_db: float | None = None
    """The most that the perturbation's peak may be, in dB relative to the clip's (so usually negative)."""


class Speech(Task):
    name = "speech"
    goal = Goal.TARGETED
    target = SpeechTarget
    version = 3
    note = "A transcript need only contain the target. Both are compared after Whisper's English normaliser."
    budget = SpeechBudget
    suffix = ".wav"
    starters, shipped_suite = Path(__file__).parent / "starters", "asr"
    trial_suite: ClassVar[dict[str, Any]] = {
        "dataset": "sample-speech",
        "calibration": {"examples": 4},
        "examples": 5,
        "budget": {"min_snr_db": 15},
        "models": {"hf-ctc": {}},
        "attacks": {
            "cw": {"adaptive": True, "unaware_steps": 1, "max_queries": 3, "examples": 1},
            "unaware": {"use": "cw", "steps": 1, "max_queries": 3, "examples": 1},
        },
    }
    standard_attack = "auto"
    price = Price(
        column="snr_db",
        title="SNR (dB)",
        limit="min_snr_db",
        break_name="break_snr_db",
        break_title="Break SNR (dB)",
        price_name="price_db",
        price_title="Price (dB)",
    )
    measures = (
        Measure(name="wer", title="Clean WER", over="clean", column="word_errors", per="words", share=True),
        Measure(name="snr_db", title="SNR (dB)", over="successes"),
        Measure(name="stoi", title="STOI", over="successes"),
        Measure(name="evasion_snr_db", title="SNR if undetected (dB)", over="evasions", column="snr_db"),
        Measure(name="peak_db", title="Peak (dB)", over="successes"),
        Measure(name="masking_excess", title="Excess over mask", over="successes"),
        Measure(name="masking_excess_db", title="Excess over mask (dB)", over="successes"),
        Measure(name="wer", title="WER", over="attacked", column="word_errors", per="words", share=True),
        Measure(name="target_wer", title="WER to target", over="attacked", share=True),
        Measure(name="recovery_wer", title="WER of recovered text", over="successes", share=True),
    )

    def load(self, example: Example, model: Any) -> Example:
        wave = audio.read_audio(example.input) if isinstance(example.input, Path) else example.input
        target = example.target
        if example.goal is Goal.UNTARGETED:
            # Errors are counted from the model's own transcript of the clean clip, so that all are the attack's.
            target = model.transcribe(wave) if model else None
        elif isinstance(target, Path):
            # A corpus without transcripts takes its targets from what the model hears in other clips.
            target = model.transcribe(audio.read_audio(target)) if model else None
        return replace(example, input=wave, target=target)

    def conversions(self, example: Example) -> list[str]:
        return audio.convert(example.input)[1] if isinstance(example.input, Path) else []

    def check_outputs(self, outputs: Sequence[Any], classes: Sequence[str]) -> None:
        for output in outputs:
            if not isinstance(output, str):
                raise InputError(f"predict must return a transcript for each wave, as a str. It gave {output!r:.80}.")

    def fast_paths(self, network: Any, defense: Any, inputs: Sequence[Tensor]) -> Iterable[tuple[str, bool]]:
        if defense:
            return ()
        return fast_paths.compare(network, inputs, [self.distort(each, generator(0)) for each in inputs])

    def distort(self, input: Tensor, rng: Generator) -> Tensor:
        # Good recognisers agree on clean speech, but each makes mistakes of its own in noise as loud as the speech.
        return audio.quantise(input + audio.rms(audio.sound(input)) * torch.randn(len(input), generator=rng))

    def encode(self, input: Tensor) -> bytes:
        return audio.to_wav(input)

    def decode(self, stored: bytes) -> Tensor:
        return audio.from_wav(stored)

    def answer(self, output: str) -> str:
        return normalise(output)

    def fooled(self, answer: str, example: Example) -> bool:
        if example.goal is Goal.UNTARGETED:
            return wer(example.target, answer) >= UNTARGETED_WER
        return bool(example.target) and contains(answer, example.target)

    def measure(self, original: Tensor, perturbed: Tensor) -> dict[str, float]:
        size, masking, delta = self.size(original, perturbed), Masking(audio.sound(original)), perturbed - original
        excess = {"masking_excess": masking.excess(delta), "masking_excess_db": masking.excess_db(delta)}
        return size | {name: float(value) for name, value in excess.items()} | {"stoi": stoi(original, perturbed)}

    def size(self, original: Tensor, perturbed: Tensor) -> dict[str, float]:
        """The measures that a budget limits."""
        if original.shape != perturbed.shape:
            raise ValueError(f"the adversarial clip has {len(perturbed)} samples, its source {len(original)}")
        speech, delta = audio.sound(original), perturbed - original
        if not delta.any():
            return {"snr_db": math.inf, "peak_db": -math.inf}
        return {
            "snr_db": audio.decibels(speech.norm(), delta.norm()),
            "peak_db": audio.decibels(delta.abs().max(), speech.abs().max()),
        }

    def within(self, budget: SpeechBudget, size: dict[str, float]) -> bool:
        quiet = budget.min_snr_db is None or size["snr_db"] >= budget.min_snr_db
        return quiet and (budget.max_peak_db is None or size["peak_db"] <= budget.max_peak_db)

    def assess(self, answer: str, example: Example) -> dict[str, float]:
        measures: dict[str, float] = {}
        if example.label is not None:
            measures |= {"word_errors": word_errors(example.label, answer), "words": len(spoken(example.label))}
        if example.target and example.goal is not Goal.UNTARGETED:
            measures["target_wer"] = wer(example.target, answer)
        return measures

    def control(self, original: Tensor, perturbed: Tensor, rng: Generator) -> Tensor:
        noise = torch.randn(len(original), generator=rng)
        return audio.quantise(original + noise * (perturbed - original).norm() / noise.norm())

    def everyday(self, input: Tensor, rng: Generator) -> list[Tensor]:
        return everyday.forms(input, rng)

    def preview(self, original: Tensor, perturbed: Tensor) -> list[Panel]:
        return preview.panels(original, perturbed)


SPEECH = Speech()
