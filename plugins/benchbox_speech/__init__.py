"""The speech track. These names are its public API for plugins."""

from benchbox_speech.attacks.base import SpeechAttack
from benchbox_speech.datasets.base import Clip, SpeechDataset
from benchbox_speech.defenses.base import ScoreDetector, SpeechDefense, TransformDetector
from benchbox_speech.dsp.audio import RATE, read_audio
from benchbox_speech.models.base import Heard, Recogniser, SpeechModel
from benchbox_speech.transcripts import normalise, same_words, wer

__all__ = [
    "RATE",
    "Clip",
    "Heard",
    "Recogniser",
    "ScoreDetector",
    "SpeechAttack",
    "SpeechDataset",
    "SpeechDefense",
    "SpeechModel",
    "TransformDetector",
    "normalise",
    "read_audio",
    "same_words",
    "wer",
]
