"""benchbox: an adversarial-robustness benchmark. These names are the public API, for users and plugins."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchbox.api.answers import ABSTAINED as ABSTAINED
    from benchbox.api.attack import Attack as Attack
    from benchbox.api.certificate import Certificate as Certificate
    from benchbox.api.channel import Channel as Channel
    from benchbox.api.data import Data as Data
    from benchbox.api.data import Source as Source
    from benchbox.api.dataset import Dataset as Dataset
    from benchbox.api.defense import Defense as Defense
    from benchbox.api.example import Example as Example
    from benchbox.api.hooks import hookimpl as hookimpl
    from benchbox.api.measure import Measure as Measure
    from benchbox.api.measure import Price as Price
    from benchbox.api.meter import ModelCalls as ModelCalls
    from benchbox.api.model import Model as Model
    from benchbox.api.options import Options as Options
    from benchbox.api.panel import Panel as Panel
    from benchbox.api.target import Target as Target
    from benchbox.api.task import Task as Task
    from benchbox.api.threat import Access as Access
    from benchbox.api.threat import Goal as Goal
    from benchbox.api.threat import ThreatModel as ThreatModel
    from benchbox.api.training import State as State
    from benchbox.api.training import Training as Training
    from benchbox.engine.runner import run as run
    from benchbox.results.summary import Results as Results
    from benchbox.results.summary import load as load
    from benchbox.support.digests import digest as digest
    from benchbox.support.errors import AccessDenied as AccessDenied
    from benchbox.support.errors import Infeasible as Infeasible
    from benchbox.support.errors import InputError as InputError
    from benchbox.support.errors import OutOfQueries as OutOfQueries
    from benchbox.support.errors import WrongForm as WrongForm
    from benchbox.support.errors import nearest as nearest
    from benchbox.support.files import atomic as atomic
    from benchbox.support.seeds import generator as generator
    from benchbox.support.seeds import watch as watch
    from benchbox.toolkit.compiling import compiled as compiled
    from benchbox.toolkit.linear import QuickLinear as QuickLinear
    from benchbox.toolkit.pretrained import Pretrained as Pretrained
    from benchbox.toolkit.tables import read_table as read_table
    from benchbox.toolkit.tables import unquote_cell as unquote_cell

# Loaded on first use, so that `benchbox --help` and the report side never import torch.
_MODULES = {
    "api.answers": ["ABSTAINED"],
    "api.attack": ["Attack"],
    "api.certificate": ["Certificate"],
    "api.channel": ["Channel"],
    "api.data": ["Data", "Source"],
    "api.dataset": ["Dataset"],
    "api.defense": ["Defense"],
    "api.example": ["Example"],
    "api.hooks": ["hookimpl"],
    "api.measure": ["Measure", "Price"],
    "api.meter": ["ModelCalls"],
    "api.model": ["Model"],
    "api.options": ["Options"],
    "api.panel": ["Panel"],
    "api.target": ["Target"],
    "api.task": ["Task"],
    "api.threat": ["Access", "Goal", "ThreatModel"],
    "api.training": ["State", "Training"],
    "engine.runner": ["run"],
    "results.summary": ["Results", "load"],
    "support.digests": ["digest"],
    "support.errors": ["AccessDenied", "Infeasible", "InputError", "OutOfQueries", "WrongForm", "nearest"],
    "support.files": ["atomic"],
    "support.seeds": ["generator", "watch"],
    "toolkit.compiling": ["compiled"],
    "toolkit.linear": ["QuickLinear"],
    "toolkit.pretrained": ["Pretrained"],
    "toolkit.tables": ["read_table", "unquote_cell"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> object:
    if name not in _HOME:
        raise AttributeError(f"module 'benchbox' has no attribute {name!r}")
    return getattr(import_module(f"benchbox.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOME)
