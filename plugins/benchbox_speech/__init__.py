"""The speech track. These names are its public API for plugins."""

from benchbox_speech.attacks.base import SpeechAttack
from benchbox_speech.attacks.gradient.attack import GradientAttack
from benchbox_speech.attacks.gradient.loop import Search
from benchbox_speech.attacks.gradient.objectives import Objective
from benchbox_speech.attacks.gradient.progress import Progress
from benchbox_speech.attacks.gradient.shapes import Shape
from benchbox_speech.attacks.gradient.step_rules import Adam, Sign, StepRule
from benchbox_speech.datasets.base import Clip, SpeechDataset
from benchbox_speech.defenses.base import ScoreDetector, SpeechDefense, TransformDetector
from benchbox_speech.dsp.audio import RATE, read_audio
from benchbox_speech.models.base import Heard, Recogniser, SpeechModel
from benchbox_speech.transcripts import contains, normalise, same_words, wer

__all__ = [
    "RATE",
    "Adam",
    "Clip",
    "GradientAttack",
    "Heard",
    "Objective",
    "Progress",
    "Recogniser",
    "ScoreDetector",
    "Search",
    "Shape",
    "Sign",
    "SpeechAttack",
    "SpeechDataset",
    "SpeechDefense",
    "SpeechModel",
    "StepRule",
    "TransformDetector",
    "contains",
    "normalise",
    "read_audio",
    "same_words",
    "wer",
]
