"""`benchbox check` as a helper for a plugin's own tests."""

from typing import Any

from benchbox.api.component import Component
from benchbox.authoring.check import examine, named


def check(component: str | Component, **options: Any) -> None:
    """Raise `AssertionError` unless this component, or the registered one of this name, keeps the contract."""
    __tracebackhide__ = True
    for each in named(component, options) if isinstance(component, str) else [component]:
        if failed := [f"{name}: {problem}" for name, problem in examine(each).items() if problem]:
            raise AssertionError("\n".join(failed))
