"""Registers the text components, through the same hooks as any other plugin."""

import benchbox
from benchbox_text.attacks.auto.attack import Auto
from benchbox_text.attacks.bert_attack import BertAttack
from benchbox_text.attacks.misspelling import DeepWordBug, TextBugger
from benchbox_text.attacks.precomputed import Precomputed
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.attacks.random import Random
from benchbox_text.attacks.textfool import Textfool
from benchbox_text.attacks.textfooler import TextFooler
from benchbox_text.attacks.texthacker import TextHacker
from benchbox_text.datasets.corpora import AgNews, DBpedia, Imdb, Sst2, YahooAnswers
from benchbox_text.datasets.text_files import TextFiles
from benchbox_text.datasets.wordnet_glosses import WordnetGlosses
from benchbox_text.defenses.advfooler import AdvFooler
from benchbox_text.defenses.at import AdversarialTraining
from benchbox_text.defenses.confidence import Confidence
from benchbox_text.defenses.fgws import FrequencyGuided
from benchbox_text.defenses.flooding import Flooding
from benchbox_text.defenses.freelb import FreeLb
from benchbox_text.defenses.ftml import TripletLearning
from benchbox_text.defenses.ranmask import RandomMasking
from benchbox_text.defenses.rde import RobustDensity
from benchbox_text.defenses.rse import RandomSubstitution
from benchbox_text.defenses.safer import Safer
from benchbox_text.defenses.sem import SynonymEncoding
from benchbox_text.models.hf_classifier import HfClassifier
from benchbox_text.models.hf_prompt import HfPrompt
from benchbox_text.models.lstm import BiLstm, Lstm
from benchbox_text.models.word_cnn import WordCnn


@benchbox.hookimpl
def benchbox_datasets() -> dict[str, type]:
    return {
        "wordnet-glosses": WordnetGlosses,
        "imdb": Imdb,
        "sst2": Sst2,
        "ag-news": AgNews,
        "yahoo-answers": YahooAnswers,
        "dbpedia": DBpedia,
        "text-files": TextFiles,
    }


@benchbox.hookimpl
def benchbox_models() -> dict[str, type]:
    return {"lstm": Lstm, "bi-lstm": BiLstm, "word-cnn": WordCnn, "hf-classifier": HfClassifier, "hf-prompt": HfPrompt}


@benchbox.hookimpl
def benchbox_attacks() -> dict[str, type]:
    return {
        "auto": Auto,
        "random": Random,
        "textfool": Textfool,
        "pwws": Pwws,
        "textfooler": TextFooler,
        "bert-attack": BertAttack,
        "deepwordbug": DeepWordBug,
        "textbugger": TextBugger,
        "texthacker": TextHacker,
        "precomputed": Precomputed,
    }


@benchbox.hookimpl
def benchbox_defenses() -> dict[str, type]:
    return {
        "at": AdversarialTraining,
        "sem": SynonymEncoding,
        "rse": RandomSubstitution,
        "freelb": FreeLb,
        "flooding": Flooding,
        "ftml": TripletLearning,
        "ranmask": RandomMasking,
        "safer": Safer,
        "advfooler": AdvFooler,
        "fgws": FrequencyGuided,
        "confidence": Confidence,
        "rde": RobustDensity,
    }
