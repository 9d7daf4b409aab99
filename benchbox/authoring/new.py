"""`benchbox new`: a plugin package that installs, passes its own test and can be published."""

import keyword
import re
from importlib.metadata import version
from pathlib import Path

import jinja2

from benchbox.suite.registry import Registry
from benchbox.support import files
from benchbox.support.errors import InputError, nearest

KINDS = ("defense", "attack", "model")
_COMMON = Path(__file__).parent / "templates"


def create(name: str, task_name: str, kind: str, registry: Registry) -> Path:
    """Write the package into a new folder called `name`."""
    module = "benchbox_" + name.removeprefix("benchbox-").replace("-", "_")
    tasks = {plugin.task: plugin.cls.task for plugin in registry.plugins if plugin.cls.task.starters}
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise InputError("The name must be lower-case letters, digits and hyphens, such as my-filter.")
    if task_name not in tasks:
        raise InputError(f"Unknown task '{task_name}'; {nearest(task_name, list(tasks))}")
    if kind not in KINDS:
        raise InputError(f"Unknown kind '{kind}'; {nearest(kind, list(KINDS))}")
    if (folder := Path(name)).exists():
        raise InputError(f"{folder} exists already. Choose another name or another directory.")
    for plugin in registry.plugins:
        if name == plugin.name or module == plugin.cls.__module__.partition(".")[0]:
            raise InputError(f"The name '{name}' is taken by {plugin.package}. Choose another.")
    cls = "".join(word.capitalize() for word in re.split("[-_]", name))
    values = {
        "name": name,
        "kind": kind,
        "task": task_name,
        "suite": tasks[task_name].shipped_suite,
        "module": module,
        "cls": cls + kind.capitalize() if keyword.iskeyword(cls) else cls,
        "version": version("benchbox-robustness"),
    }
    sources = {
        f"{module}.py": Path(tasks[task_name].starters or "", f"{kind}.py.jinja"),
        "pyproject.toml": _COMMON / "pyproject.toml.jinja",
        "README.md": _COMMON / "README.md.jinja",
        ".gitignore": _COMMON / "gitignore.jinja",
        f"tests/test_{module}.py": _COMMON / "test.py.jinja",
        ".github/workflows/ci.yml": _COMMON / "ci.yml.jinja",
    }
    for target, source in sources.items():
        template = jinja2.Template(source.read_text("utf-8"), keep_trailing_newline=True)
        files.write(folder / target, template.render(values).encode())
    return folder
