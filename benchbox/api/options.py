"""The base of everything that a suite configures."""

import time
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

DEFINED_AT: WeakKeyDictionary[type, float] = WeakKeyDictionary()


def from_suite(path: Path, info: ValidationInfo) -> Path:
    """Resolve a path against the suite file's folder, or the working directory outside a suite."""
    return ((info.context or {}).get("folder", Path()) / path.expanduser()).absolute()


class Options(BaseModel):
    """A frozen set of options, each documented by the docstring under it.

    A `Path` option is relative to the suite file, must exist, and enters cache keys by its content.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
        use_attribute_docstrings=True,
    )

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        DEFINED_AT[cls] = time.time()

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        # For a class defined in a function, pydantic keeps all of that function's variables. They would be sent to
        # every worker along with the class, and many cannot be.
        if cls.__pydantic_complete__:
            cls.__pydantic_parent_namespace__ = None

    @field_validator("*")
    @classmethod
    def _resolve_paths(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, Path):
            value = from_suite(value, info)
            if not value.exists():
                raise ValueError(f"{value} does not exist")
        return value
