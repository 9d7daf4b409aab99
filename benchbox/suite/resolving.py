"""Finds and pins what a suite names outside itself, such as models on the hub and tables in the data directory."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from benchbox.api.component import Component
from benchbox.api.data import Source
from benchbox.suite.schema import Suite
from benchbox.support.errors import InputError


def resolve(suite: Suite, places: Source) -> Suite:
    """The suite ready to run, or one `InputError` that lists all that is missing."""
    problems: list[str] = []

    def attempt[T](step: Callable[[], T], otherwise: T) -> T:
        try:
            return step()
        except InputError as error:
            problems.append(str(error))
            return otherwise

    def resolved(components: Mapping[str, Component]) -> dict[str, Any]:
        return {label: attempt(partial(each.fresh().resolve, places), each) for label, each in components.items()}

    def pinned(budget: Any) -> Any:
        return attempt(partial(suite.dataset.task.resolve, budget, places), budget)

    budget = pinned(suite.budget)
    budgets = {
        label: budget if attack.budget is None else pinned(suite.budget_of(attack))
        for label, attack in suite.attacks.items()
    }
    attacks = {label: attack.under(budgets[label]) for label, attack in suite.attacks.items()}
    parts: dict[str, Any] = {
        "models": resolved(suite.models),
        "attacks": resolved(attacks),
        "defenses": resolved(suite.defenses),
    }
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return replace(suite, budget=budget, **parts)
