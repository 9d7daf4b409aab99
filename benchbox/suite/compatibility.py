"""Whether an attack or a defense can work with a suite's models, as far as their declarations tell."""

from collections.abc import Iterator, Mapping

from benchbox.api.attack import Attack
from benchbox.api.defense import Defense
from benchbox.api.model import Model
from benchbox.api.threat import Access
from benchbox.results.schema import COLUMNS, METRICS


def problems(component: Attack | Defense, models: Mapping[str, Model | None]) -> Iterator[str]:
    """Each is the end of a sentence about the component. A model is None if its own options are at fault."""
    valid = {name: model for name, model in models.items() if model}
    if isinstance(component, Attack):
        yield from _attack_problems(component, valid)
    else:
        yield from _defense_problems(component, valid)


def _attack_problems(attack: Attack, models: Mapping[str, Model]) -> Iterator[str]:
    if denied := [level for level in Access if level in attack.needs and not attack.access.includes(level)]:
        yield f"needs {denied[-1]}, but its access is '{attack.access}'"
    for name, model in models.items():
        if missing := attack.needs - model.offers - {Access.LABELS}:
            yield f"needs {', '.join(sorted(missing))}, which the model '{name}' does not offer"


def _defense_problems(defense: Defense, models: Mapping[str, Model]) -> Iterator[str]:
    for name, model in models.items():
        if defense.trains and not model.retrainable().trains:
            yield f"retrains the model, but '{name}' cannot be trained"
        elif reason := defense.cannot_defend(model):
            yield f"cannot defend '{name}': it {reason}"
    if attack := defense.training_attack():
        if not (defense.fits or defense.trains):
            yield "has a training_attack, but neither fit nor train to learn from it"
        yield from (f"has a training_attack that {problem}" for problem in _attack_problems(attack, models))
    taken = {*COLUMNS, *METRICS, *(name for each in defense.task.measures for name in (each.name, each.column))}
    for measure in defense.measures:
        if clashes := [name for name in (measure.name, measure.column, measure.per) if name and name in taken]:
            yield f"declares the measure '{clashes[0]}', which is one of the judge's. Rename it"
