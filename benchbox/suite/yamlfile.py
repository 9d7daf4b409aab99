"""Reads YAML as plain values, and remembers the line of every key."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from benchbox.support.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}

Key = tuple[str | int, ...]


@dataclass
class Document:
    """A YAML file's content and the mistakes found in it so far."""

    name: str
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    mistakes: list[tuple[int, str]] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Document:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a suite may be at most {MAX_BYTES:,} bytes")
        try:
            # The file is only parsed into YAML's nodes, so that none of its tags can build a Python object.
            root = yaml.compose(path.read_bytes(), yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            problem = "a tab; indent with spaces" if "'\\t'" in str(error.problem) else error.problem
            raise InputError(f"{path}:{line}: invalid YAML: {problem}") from error
        except yaml.YAMLError as error:
            raise InputError(f"{path}: not text in UTF-8; save it with that encoding") from error
        except RecursionError as error:
            raise InputError(f"{path}: nested more than {MAX_DEPTH} levels deep") from error
        document = cls(str(path))
        document.value = document._convert(root, ()) if root else None
        return document

    def complain(self, key: Key, message: str) -> None:
        line = next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), 0)
        place = f"{self.name}:{line}" if line else self.name
        self.mistakes.append((line, ": ".join(filter(None, [place, ".".join(map(str, key)), message]))))

    def raise_mistakes(self) -> None:
        if self.mistakes:
            raise InputError("\n".join(message for _, message in sorted(set(self.mistakes))))

    def _convert(self, node: yaml.Node, key: Key) -> Any:
        if len(self.lines) > MAX_VALUES or len(key) > MAX_DEPTH:
            raise InputError(f"{self.name}: expands to more than {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        self.lines.setdefault(key, node.start_mark.line + 1)
        if node.tag not in _PLAIN_TAGS:
            self.complain(key, f"the tag {node.tag} is not allowed: a suite holds plain values only")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*key, index)) for index, item in enumerate(node.value)]
        return _scalar(node)

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for name_node, value in node.value:
            name = str(name_node.value) if isinstance(name_node, yaml.ScalarNode) else "?"
            first, self.lines[*key, name] = self.lines.get((*key, name)), name_node.start_mark.line + 1
            if name in mapping:
                self.complain((*key, name), f"duplicate key, first given on line {first}")
            else:
                mapping[name] = self._convert(value, (*key, name))
        bases = mapping.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if isinstance(base, dict):
                mapping = base | mapping
            else:
                self.complain((*key, "<<"), "only a mapping can be merged")
        return mapping


def _scalar(node: Any) -> Any:
    """Type a value as JSON would. The rest (`no`, `007`) stays text until an option's type reads it."""
    if node.style:
        return node.value
    if node.value in ("", "~"):
        return None
    try:
        return json.loads(node.value, parse_constant=str)
    except ValueError:
        return node.value
