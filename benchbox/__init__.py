"""benchbox: an adversarial-robustness benchmark. These names are the public API, for users and plugins."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchbox.compiling import compiled as compiled
    from benchbox.components import Attack as Attack
    from benchbox.components import Dataset as Dataset
    from benchbox.components import Defense as Defense
    from benchbox.components import Model as Model
    from benchbox.digests import digest as digest
    from benchbox.errors import Infeasible as Infeasible
    from benchbox.errors import InputError as InputError
    from benchbox.errors import OutOfQueries as OutOfQueries
    from benchbox.errors import WrongForm as WrongForm
    from benchbox.errors import nearest as nearest
    from benchbox.files import atomic as atomic
    from benchbox.hooks import hookimpl as hookimpl
    from benchbox.hub import Pretrained as Pretrained
    from benchbox.linear import QuickLinear as QuickLinear
    from benchbox.metrics import Results as Results
    from benchbox.metrics import load as load
    from benchbox.options import Options as Options
    from benchbox.report.previews import Panel as Panel
    from benchbox.results import Measure as Measure
    from benchbox.runner import run as run
    from benchbox.seeds import generator as generator
    from benchbox.seeds import watch as watch
    from benchbox.tables import read_table as read_table
    from benchbox.tables import unquote_cell as unquote_cell
    from benchbox.target import Target as Target
    from benchbox.task import Data as Data
    from benchbox.task import Example as Example
    from benchbox.task import Source as Source
    from benchbox.task import Task as Task
    from benchbox.training import State as State
    from benchbox.training import Training as Training

# Loaded on first use, so that `benchbox --help` and the report side never import torch.
_MODULES = {
    "compiling": ["compiled"],
    "components": ["Attack", "Dataset", "Defense", "Model"],
    "digests": ["digest"],
    "errors": ["Infeasible", "InputError", "OutOfQueries", "WrongForm", "nearest"],
    "files": ["atomic"],
    "hooks": ["hookimpl"],
    "hub": ["Pretrained"],
    "linear": ["QuickLinear"],
    "metrics": ["Results", "load"],
    "options": ["Options"],
    "report.previews": ["Panel"],
    "results": ["Measure"],
    "runner": ["run"],
    "seeds": ["generator", "watch"],
    "tables": ["read_table", "unquote_cell"],
    "target": ["Target"],
    "task": ["Data", "Example", "Source", "Task"],
    "training": ["State", "Training"],
}
_HOME = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> object:
    if name not in _HOME:
        raise AttributeError(f"module 'benchbox' has no attribute {name!r}")
    return getattr(import_module(f"benchbox.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOME)
