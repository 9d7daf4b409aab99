"""Models whose weights come from the Hugging Face hub or a folder."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, ClassVar, Self

from pydantic import Field, ValidationInfo, field_validator

from benchbox.api.data import Source
from benchbox.api.options import Options, from_suite
from benchbox.support.errors import InputError
from benchbox.support.quiet import quiet_libraries

# Speech models have this weight to mask their input while they train. The usual checkpoints leave it out.
_FOR_PRETRAINING = "masked_spec_embed"


class Pretrained(Options):
    """The options of a pretrained model. List it before the component's base class."""

    public_options: ClassVar[frozenset[str]] = frozenset({"checkpoint", "revision"})
    """A leaderboard may show a checkpoint's name on the hub, though never a folder's."""
    if_untrained: ClassVar[str] = "Choose a checkpoint that was trained for this task."
    """The advice to give when weights are missing."""

    checkpoint: str | Path
    """A name on the Hugging Face hub, or a folder."""
    revision: str | None = None
    """A branch, tag or commit on the hub. Results record the commit."""
    trust: bool = Field(default=False, exclude=True)
    """Run the checkpoint's own code, which can do anything on this machine."""

    @field_validator("checkpoint")
    @classmethod
    def _prefer_folder(cls, value: str | Path, info: ValidationInfo) -> str | Path:
        folder = from_suite(Path(value), info)
        return folder if folder.is_dir() else value

    def resolve(self, source: Source) -> Self:
        """Pin `revision` to the commit that the hub has now, so that all workers load the same weights."""
        if isinstance(self.checkpoint, Path):
            return self
        from huggingface_hub import hf_hub_download

        try:
            with quiet_libraries():
                config = hf_hub_download(self.checkpoint, "config.json", revision=self.revision)
        except Exception as error:
            raise InputError(
                f"The checkpoint '{self.checkpoint}' is no folder, and the hub did not serve it "
                f"({type(error).__name__}). Check the name and the network, or give a folder. "
                f"To fetch it for later runs offline: hf download {self.checkpoint}"
            ) from error
        return self.model_copy(update={"revision": Path(config).parent.name})

    def pretrained(self, loader: str, untrained: Callable[[Any, str], bool] | None = None, **options: Any) -> Any:
        """Call `from_pretrained` of the transformers class named `loader`, and refuse what loads only in part.

        `untrained(network, name)` says which weights the checkpoint may lack, because the caller will train them.
        """
        if "For" not in loader and "Model" not in loader:
            loaded = self._load(loader, options)
            # Without its files, transformers makes a tokenizer that knows nothing but its special tokens.
            if "Tokenizer" in loader and len(set(loaded.get_vocab()) - set(loaded.all_special_tokens)) < 2:
                raise InputError(f"{self.checkpoint} has no tokenizer. Save the one it was trained with there.")
            return loaded
        # From a pickle, such as pytorch_model.bin, only tensors are read.
        network, report = self._load(loader, options | {"weights_only": True, "output_loading_info": True})
        absent = {
            *report["missing_keys"],
            *(key if isinstance(key, str) else key[0] for key in report["mismatched_keys"]),
        }
        needed = [name for name in absent if not name.endswith(_FOR_PRETRAINING)]
        if missing := sorted(name for name in needed if not (untrained and untrained(network, name))):
            names = ", ".join(missing[:4]) + (f" and {len(missing) - 4} more" if missing[4:] else "")
            raise InputError(f"{self.checkpoint} lacks the weights {names}, which would be random. {self.if_untrained}")
        return network

    def _load(self, loader: str, options: dict[str, Any]) -> Any:
        import transformers

        # On meeting a pickle on the hub, transformers would ask a service there to convert it.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "true")
        try:
            with quiet_libraries(), _without_bars(transformers.logging):
                return getattr(transformers, loader).from_pretrained(
                    self.checkpoint, revision=self.revision, trust_remote_code=self.trust, **options
                )
        except Exception as error:
            raise InputError(f"{self.checkpoint} cannot be loaded as {loader}: {_explained(loader, error)}") from error


def _explained(loader: str, error: Exception) -> str:
    reason = str(error).strip().partition("\n")[0]
    if isinstance(error, UnpicklingError):
        return "its pickle is damaged or holds more than tensors. Save the model again with `save_pretrained`."
    if "trust_remote_code" in str(error):
        return "it needs code of its own. If you trust that code, set `trust: true`."
    if isinstance(error, ImportError):
        return reason
    lacking = " If the tokenizer's files are missing, save it there." if "Tokenizer" in loader else ""
    return f"{reason:.300}\nIf a file is damaged, delete it and run again.{lacking}"


@contextmanager
def _without_bars(switch: Any) -> Iterator[None]:
    enabled = switch.is_progress_bar_enabled()
    switch.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            switch.enable_progress_bar()
