"""What a model or a defense is given to learn from, and how the outcome is stored."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.torch
import torch

from benchbox.api.example import Example
from benchbox.support import files, seeds
from benchbox.support.digests import digest
from benchbox.support.errors import WriteError

if TYPE_CHECKING:
    from benchbox.api.defense import Defense
    from benchbox.api.model import Model

State = dict[str, Any]
"""Tensors and JSON values by name."""

_JSON = "__json__"


@dataclass(frozen=True)
class Training:
    """The data and context for `Model.train`, `Defense.fit` and `Defense.train`."""

    model: Model
    """The suite's model, as a component."""
    examples: Sequence[Example]
    """What to learn from, with the inputs in memory."""
    validation: Sequence[Example]
    """Held-out examples, to choose a checkpoint by. There may be none."""
    classes: Sequence[str]
    """The names of the classes, in the order of their labels."""
    seed: int
    """The suite's seed. The global generators have been set to it."""
    device: str
    """`cpu` or `cuda`."""
    checkpoint: Path
    """The folder that `save` and `resume` use."""
    baseline: Any = None
    """The undefended network, ready to query."""
    defense: Defense | None = None
    """The defense whose transform the model must be trained and validated through."""
    adversarial: Sequence[Example] = ()
    """The examples on which a defense's `training_attack` succeeded, each with the adversarial input as its own."""

    def retrain(self, examples: Sequence[Example] | None = None, through: Defense | None = None) -> State:
        """Train the model from the start, on other examples or through a defense's transform."""
        examples = examples or self.examples
        # Each round of training gets a folder for its checkpoints, so that a second cannot resume from the first.
        content = digest([(each.id, each.input, each.label) for each in examples], through and through.identity())
        seeds.seed_globals(self.seed)
        return self.model.train(replace(self, examples=examples, defense=through, checkpoint=self.checkpoint / content))

    def save(self, name: str, state: State) -> None:
        """Keep progress under `name`, for `resume` to find after an interruption."""
        try:
            files.write(self.checkpoint / name, dump_state(state))
        except WriteError as error:
            # Another run that shares the cache clears this folder when it finishes the same training.
            if not isinstance(error.__cause__, FileNotFoundError):
                raise

    def resume(self, name: str) -> State | None:
        """What `save` last kept under `name` in an interrupted run, or None."""
        try:
            return load_state((self.checkpoint / name).read_bytes())
        except FileNotFoundError, safetensors.SafetensorError:
            return None


def dump_state(state: State) -> bytes:
    tensors = {
        name: value.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, value in state.items()
        if isinstance(value, torch.Tensor)
    }
    rest = json.dumps({name: value for name, value in state.items() if name not in tensors}).encode()
    return safetensors.torch.save({**tensors, _JSON: torch.frombuffer(bytearray(rest), dtype=torch.uint8)})


def load_state(content: bytes) -> State:
    tensors = safetensors.torch.load(content)
    return {**json.loads(tensors.pop(_JSON).numpy().tobytes()), **tensors}
