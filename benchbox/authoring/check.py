"""`benchbox check`: tests a component against the contract, on a few examples of its task's trial suite."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from rich.console import Console

from benchbox.api.attack import Attack
from benchbox.api.component import Component
from benchbox.api.dataset import Dataset
from benchbox.api.example import Example
from benchbox.api.kinds import KINDS
from benchbox.api.task import Task
from benchbox.cache.keys import is_ours
from benchbox.engine.jobs.attack import AttackJob
from benchbox.engine.probe import probe
from benchbox.engine.records import Needs, Proposal, Role, Verdict
from benchbox.engine.runner import Run
from benchbox.engine.units import Unit
from benchbox.engine.worker import Item, in_turns, isolated
from benchbox.results import audit
from benchbox.results.schema import NONE, Outcome
from benchbox.results.summary import Results
from benchbox.suite.loader import Suite, build
from benchbox.suite.registry import Registry
from benchbox.support import seeds
from benchbox.support.errors import InputError, OutOfQueries, SetupError
from benchbox.support.values import same

LABEL = "checked"

Findings = dict[str, str | None]
"""For each check, what went wrong, or None if it passed."""


def named(name: str, options: dict[str, Any]) -> list[Component]:
    """The registered components of this name, with these options."""
    registry = Registry.discover()
    return [build(plugin.cls, options, name) for plugin in registry.named(name)]


def examine(component: Component) -> Findings:
    kind = next(kind for kind, base in KINDS.items() if isinstance(component, base))
    if isinstance(component, Dataset) or not component.task.trial_suite:
        raise InputError("check is for models, attacks and defenses of a task that has a trial suite.")
    suite = dict(component.task.trial_suite)
    if isinstance(component, Attack):
        # The attack gets no more examples and queries than the trial suite's own attack, so that the check stays short.
        own = next(iter(suite["attacks"].values()))
        component = component.model_copy(update={key: own[key] for key in ("examples", "max_queries") if key in own})
    with tempfile.TemporaryDirectory() as scratch:
        run = Run.prepare(suite, {kind: {LABEL: component}}, Path(scratch, "cache"), None, "cpu")
        try:
            results = run.execute(Path(scratch, "out"), 1, Console(quiet=True))
        except SetupError as error:
            return {"runs, with the right shapes": str(error)}
        findings: Findings = {"runs, with the right shapes": "\n".join(run.failures()) or None}
        if not results.failed:
            with isolated():
                findings |= dict(_contract(run, kind))
            findings |= _audit(results, run.plan.suite, kind)
    return findings


def _contract(run: Run, kind: str) -> Iterator[tuple[str, str | None]]:
    entry, task = run.plan.entries[-1], run.plan.suite.dataset.task
    if kind == "attacks":
        judged = entry.judged[LABEL][0]
        yield from _attack_contract(judged.needs[Role.PROPOSAL], judged)
        return
    units = entry.judged[NONE]
    system, examples = units[0].job.system, [each for unit in units for each in unit.examples.values()][:3]
    needs = _needs(units[0], examples[0])
    network, defense = system.network(needs.weights), system.fitted(needs.defense_state)
    inputs = [task.load(example, network).input for example in examples]

    def predict(batch: list[Any], rngs: list[torch.Generator]) -> Any:
        return defense.predict(network, batch, rngs) if defense else network.predict(batch)

    def call(input: Any, rng: torch.Generator) -> Any:
        return defense.score(network, input, rng) if defense and defense.is_detector else predict([input], [rng])[0]

    yield (
        "leaves its input alone",
        _unless(all(_keeps(task, call, each) for each in inputs), "it changed one in place"),
    )
    repeatable = not any(probe(lambda rng, x=x: call(copy.deepcopy(x), rng), 0).undeclared for x in inputs)  # type: ignore[misc]
    if defense:
        transform = probe(lambda rng: task.encode(defense.transform(copy.deepcopy(inputs[0]), rng)), 0)
        repeatable &= not transform.undeclared
    yield "one seed gives one result", _unless(repeatable, "draw every random number from the rng argument")
    together = predict(copy.deepcopy(inputs), seeds.generators(range(len(inputs))))
    alone = [predict([copy.deepcopy(each)], seeds.generators([seed]))[0] for seed, each in enumerate(inputs)]
    independent = len(together) == len(alone) and all(map(same, together, alone, strict=True))
    yield "ignores batch mates", _unless(independent or not repeatable, "an output changed with the batch")
    for name, agrees in task.fast_paths(network, defense, copy.deepcopy(inputs)):
        yield f"fast path: {name}", _unless(agrees, "it gives other results than the plain way")


def _attack_contract(attacked: Unit, judged: Unit) -> Iterator[tuple[str, str | None]]:
    job = attacked.job
    assert isinstance(job, AttackJob)
    task, repeatable, kept = job.system.task, True, True
    examples = [each for each in list(attacked.examples.values())[:3] if not attacked.record_for(each).infeasible]
    found = []
    for example in examples:
        first: Proposal = attacked.record_for(example)
        attack, target, loaded, rng = job.prepare(example, _needs(attacked, example))
        before = task.encode(loaded.input)
        # Under other global seeds than the harness's, which would hide the use of a global generator.
        seeds.seed_globals(1)
        again = before
        with suppress(OutOfQueries):
            again = task.encode(attack.run(target, loaded, rng))
        found.append(again)
        repeatable &= again == task.encode(job.stored_input(first))
        kept &= task.encode(loaded.input) == before
    yield "leaves its input alone", _unless(kept, "it changed one in place")
    if not job.together:
        yield "one seed gives one result", _unless(repeatable, "draw every random number from the rng argument")
    if _has_own_batches(job):
        agrees = all(map(same, _in_one_batch(attacked, examples), map(task.decode, found), strict=True))
        problem = "`stepwise` with `answer_together` found another input than `run`, or one of them ignores `rng`"
        yield "fast path: several examples at once", _unless(agrees, problem)
    verdicts: list[Verdict] = [judged.record_for(each) for each in judged.examples.values()]
    sizes = [row.measures for each in verdicts for row in each.rows if row.outcome is not Outcome.INFEASIBLE]
    inside = all(task.within(job.threat.budget, size) for size in sizes)
    yield "stays inside the budget", _unless(inside, "read the limits from target.budget")


def _has_own_batches(job: AttackJob) -> bool:
    """Whether the attack has written a batched form beside its `run`, for any device."""
    attack = job.attack
    # Benchbox's own base classes have one form, which `run` only drives. The two differ by a batch's rounding alone,
    # which a gradient search magnifies, so the model's batched pass is checked in their place.
    own = not all(is_ours(method.__module__) for method in (attack.run, attack.stepwise, attack.answer_together))
    return own and (job.together or attack.examples_at_once(job.system.model, "cuda") > 1)


def _in_one_batch(attacked: Unit, examples: list[Example]) -> list[Any]:
    assert isinstance(attacked.job, AttackJob)
    job = replace(attacked.job, together=True)
    records = dict(in_turns(job, {each.id: Item(each, _needs(attacked, each)) for each in examples}))
    made = (records[each.id] for each in examples)
    return [job.stored_input(each) if isinstance(each, Proposal) else None for each in made]


def _needs(unit: Unit, example: Example) -> Needs:
    needs = unit.needs_of(example)
    assert isinstance(needs, Needs), "only a run without failures is examined"
    return needs


def _audit(results: Results, suite: Suite, kind: str) -> Findings:
    """The flags that so short a trial could have raised. No other is reported as passed."""
    if kind == "attacks":
        return {}
    entry, flags = results.entries[-1], ["undeclared randomness", "degenerate"]
    ran = [suite.attacks[attack.label] for attack in entry.about.attacks if not attack.skipped]
    descending = [attack for attack in ran if "gradients" in attack.needs]
    # An attack finds its own way around a transform without a gradient, but follows a detector's loss as it is.
    if any(kind == "models" or (attack.adaptive and entry.about.detector) for attack in descending):
        flags.append("flat gradients")
    return {f"audit: {flag}": _unless(not audit.CHECKS[flag](entry), "see docs/audit.md") for flag in flags}


def _keeps(task: Task, call: Callable[[Any, torch.Generator], Any], input: Any) -> bool:
    given = copy.deepcopy(input)
    call(given, seeds.generator(0))
    return task.encode(given) == task.encode(input)


def _unless(passed: bool, problem: str) -> str | None:
    return None if passed else problem
