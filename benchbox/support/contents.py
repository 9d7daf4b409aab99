"""Digests of live Python objects, for the classes of scripts and notebooks, which no file stands for.

A pickle will not do. It holds line numbers, addresses and the order of sets, so equal objects give different ones.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any


def is_loose(definition: Any) -> bool:
    """Whether a class or function comes from a notebook, a script or a function, so that it cannot be imported."""
    module = definition.__module__ or ""
    file = getattr(sys.modules.get(module), "__file__", None)
    if module.partition(".")[0] in sys.stdlib_module_names:
        return False
    return module == "__main__" or "<locals>" in definition.__qualname__ or not file


class Contents:
    """Walks objects. It stops at whatever can be imported, and notes that module for the caller to cover."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self.strings: set[str] = set()
        """Every text met on the way. Some may name files."""
        self.scripts: set[Path] = set()
        """The files of the functions that use `__file__`, and so may read what lies beside them."""
        # Each object is kept beside its digest, since a freed object's id is given out again.
        self._met: dict[int, tuple[object, str]] = {}

    def digest(self, value: Any) -> str:
        if isinstance(value, str | PurePath):
            self.strings.add(str(value))
            return repr(str(value))
        if value is None or type(value) in (bool, int, float, complex):
            return repr(value)
        if id(value) not in self._met:
            self._met[id(value)] = value, "a circular reference"
            total = hashlib.sha256(type(value).__qualname__.encode())
            for part in self._parts(value):
                total.update(part.encode(errors="backslashreplace") if isinstance(part, str) else part)
                total.update(b"\0")
            self._met[id(value)] = value, total.hexdigest()[:32]
        return self._met[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, bytes | bytearray):
            yield value
        elif type(value) in (list, tuple):
            yield from map(self.digest, value)
        elif type(value) in (set, frozenset):
            yield from sorted(map(self.digest, value))
        elif type(value) is dict:
            yield from sorted(self.digest(key) + self.digest(each) for key, each in list(value.items()))
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            yield value.__name__
        elif isinstance(value, CodeType):
            yield from self._code(value)
        elif isinstance(value, type | FunctionType):
            yield from self._definition(value)
        elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            dense = value.detach().cpu().to_dense()
            dense = dense.dequantize() if dense.is_quantized else dense
            yield from (f"{dense.dtype} {dense.shape}", dense.contiguous().flatten().view(torch.uint8).numpy())
        else:
            yield self.digest(_state(value))

    def _definition(self, value: type | FunctionType) -> Iterator[str]:
        yield value.__qualname__
        if not is_loose(value):
            self.modules.add(value.__module__)
            yield value.__module__
        elif isinstance(value, type):
            members = {name: member for name, member in vars(value).items() if _is_own(name, member)}
            yield self.digest([value.__bases__, members])
        else:
            used = {name: value.__globals__[name] for name in _globals(value.__code__) if name in value.__globals__}
            if file := used.pop("__file__", None):
                self.scripts.add(Path(file).absolute())
            yield self.digest([value.__code__, value.__defaults__, value.__kwdefaults__, used])
        if isinstance(value, FunctionType):
            # A decorator's wrapper holds the function that it wraps here.
            yield self.digest([each for cell in value.__closure__ or () for each in _held(cell)])

    def _code(self, code: CodeType) -> Iterator[str]:
        """What the code does, apart from the lines that it stands on and its docstring."""
        yield repr((code.co_varnames, code.co_argcount, code.co_kwonlyargcount, code.co_exceptiontable))
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.modules.add(step.argval)
            constant = step.opcode in dis.hasconst
            yield step.opname + (self.digest(code.co_consts[step.arg or 0]) if constant else repr(step.argval))


def _globals(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _globals(inner)


def _held(cell: Any) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _is_own(name: str, member: object) -> bool:
    """Whether a class's author wrote this member. Python, abc and pydantic add others."""
    if isinstance(member, FunctionType):
        return not name.startswith("__annotate")
    return not (name.startswith(("__", "_abc")) or name in ("model_config", "model_fields", "model_computed_fields"))


def _state(value: Any) -> object:
    if isinstance(value, property):
        return value.fget
    if isinstance(value, cached_property):
        return value.func
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, staticmethod | classmethod) or type(value).__name__ == "_lru_cache_wrapper":
        return value.__wrapped__
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:
        # A lock, a socket or the like. What lies behind one shows in the system's answers, which are compared too.
        return type(value)
    return (
        recipe if isinstance(recipe, str) else [list(each) if isinstance(each, Iterator) else each for each in recipe]
    )
