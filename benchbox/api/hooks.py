"""The pluggy hooks. A plugin is a module in the entry-point group `benchbox` that implements any of them."""

from collections.abc import Mapping

import pluggy

hookspec = pluggy.HookspecMarker("benchbox")
hookimpl = pluggy.HookimplMarker("benchbox")


@hookspec
def benchbox_models() -> Mapping[str, type] | None:
    """Return `{name: class}` for subclasses of `benchbox.Model`."""


@hookspec
def benchbox_attacks() -> Mapping[str, type] | None:
    """Return `{name: class}` for subclasses of `benchbox.Attack`."""


@hookspec
def benchbox_defenses() -> Mapping[str, type] | None:
    """Return `{name: class}` for subclasses of `benchbox.Defense`."""


@hookspec
def benchbox_datasets() -> Mapping[str, type] | None:
    """Return `{name: class}` for subclasses of `benchbox.Dataset`."""
