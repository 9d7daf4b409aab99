"""Registers the speech components, through the same hooks as any other plugin."""

import benchbox
from benchbox_speech.attacks.auto.attack import Auto
from benchbox_speech.attacks.cw import CarliniWagner
from benchbox_speech.attacks.precomputed import Precomputed
from benchbox_speech.attacks.psy_imp import Imperceptible
from benchbox_speech.attacks.psy_rob import Robust
from benchbox_speech.attacks.ws import WeightedSampling
from benchbox_speech.datasets.audio_files import AudioFiles
from benchbox_speech.datasets.common_voice import CommonVoice
from benchbox_speech.datasets.librispeech import LibriSpeech
from benchbox_speech.datasets.sample_speech import SampleSpeech
from benchbox_speech.defenses.entropy import Entropy
from benchbox_speech.defenses.firm import Firm
from benchbox_speech.defenses.mp3 import Mp3
from benchbox_speech.defenses.multi_asr import MultiAsr
from benchbox_speech.defenses.quantize import Quantize
from benchbox_speech.defenses.resample import Resample
from benchbox_speech.defenses.rf import RecursiveFilter
from benchbox_speech.defenses.td import TemporalDependency
from benchbox_speech.models.hf_ctc import HfCtc
from benchbox_speech.models.whisper import Whisper


@benchbox.hookimpl
def benchbox_datasets() -> dict[str, type]:
    return {
        "sample-speech": SampleSpeech,
        "librispeech": LibriSpeech,
        "common-voice": CommonVoice,
        "audio-files": AudioFiles,
    }


@benchbox.hookimpl
def benchbox_models() -> dict[str, type]:
    return {"hf-ctc": HfCtc, "whisper": Whisper}


@benchbox.hookimpl
def benchbox_attacks() -> dict[str, type]:
    return {
        "auto": Auto,
        "cw": CarliniWagner,
        "ws": WeightedSampling,
        "psy-imp": Imperceptible,
        "psy-rob": Robust,
        "precomputed": Precomputed,
    }


@benchbox.hookimpl
def benchbox_defenses() -> dict[str, type]:
    return {
        "td": TemporalDependency,
        "rf": RecursiveFilter,
        "firm": Firm,
        "mp3": Mp3,
        "resample": Resample,
        "quantize": Quantize,
        "multi-asr": MultiAsr,
        "entropy": Entropy,
    }
