"""Checks a system before any work is spent on it, and tells whether it is still the one that the cache knows.

No key can cover a model behind an address. So a plugin's system is asked about a few inputs in every run, and its
answers decide this job's stamp, on which all of its later work is keyed.
"""

import copy
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import torch

from benchbox.api.answers import answer_of
from benchbox.api.example import Example
from benchbox.api.model import HasOtherClasses
from benchbox.engine import activity
from benchbox.engine.jobs.base import Job, Kind
from benchbox.engine.observer import Observer
from benchbox.engine.probe import check_count, predict
from benchbox.engine.records import Checked, Needs, SystemVersion
from benchbox.engine.system import System, unchanged
from benchbox.support import seeds
from benchbox.support.digests import digest
from benchbox.support.errors import InputError, SetupError, WriteError, WrongForm
from benchbox.support.values import plain, same

REPEATED_INPUTS, REPEATS = 4, 5
VERSIONS_KEPT = 8

Answers = dict[str, list[Any]]


@dataclass(frozen=True)
class CheckJob(Job):
    kind, returns = Kind.CHECK, Checked

    label: str
    examples: Sequence[Example]
    plugin: bool
    """Whether the last part of the system, the defense or else the model, did not come with benchbox."""
    fresh: bool = False

    def run(self, example: Example, needs: Needs) -> Checked:
        network, defense = self.system.network(needs.weights), self.system.fitted(needs.defense_state)
        questions = _Questions(self.system, network, defense)
        others = list(network.other_classes) if isinstance(network, HasOtherClasses) else []
        try:
            with unchanged(network):
                answers = questions.ask(self.examples[: self.system.task.checked], distorted=self.plugin)
                if not self.plugin:
                    return Checked(stamp="", other_classes=others, varies=self._examine(questions, others))
                return self._recognise(questions, answers, others, needs.earlier.versions if needs.earlier else [])
        except InputError as error:
            raise SetupError(f"{self.label}: {error}") from error

    def _recognise(
        self, questions: _Questions, answers: Answers, others: list[str], versions: list[SystemVersion]
    ) -> Checked:
        """Take the stamp of the earlier version that answered alike, if there is one."""
        known = next((each for each in versions if _agree(each.answers, answers)), None)
        version = known or SystemVersion(digest(answers) if answers and not self.fresh else uuid.uuid4().hex)
        sample = digest([(each.id, each.label) for each in self.examples])
        if version.examined != sample:
            version = replace(version, varies=self._examine(questions, others), examined=sample)
        version = replace(version, answers=version.answers | answers)
        versions = [version, *(each for each in versions if each is not known)][:VERSIONS_KEPT]
        return Checked(stamp=version.stamp, other_classes=others, varies=version.varies, versions=versions)

    def _examine(self, questions: _Questions, others: list[str]) -> bool:
        """Refuse a system that would be misread, and return whether it has randomness of its own."""
        system = self.system
        system.task.check_outputs([each.output for each in questions.asked], [*system.classes, *others])
        varies = self.plugin and questions.varies()
        if self.plugin and not varies:
            questions.check_batch()
        if system.defense:
            questions.check_measures()
        else:
            system.model.check_network(questions.network, questions.loaded(self.examples), system.classes)
        return varies


@dataclass(frozen=True)
class _Asked:
    example: Example
    input: Any
    seed: int
    output: Any
    drew: bool


class _Questions:
    """Asks one system. An input on which it fails is passed over here, and becomes an error row of its own later."""

    def __init__(self, system: System, network: Any, defense: Any) -> None:
        self.system, self.task, self.network, self.defense = system, system.task, network, defense
        self.asked: list[_Asked] = []

    def loaded(self, examples: Sequence[Example]) -> Iterator[Example]:
        for example in examples:
            activity.report(example.id)
            with suppress(Exception):
                yield self.task.load(example, self.network)

    def ask(self, examples: Sequence[Example], distorted: bool) -> Answers:
        answers, errors = {}, []
        for example in self.loaded(examples):
            seed = seeds.derive(self.system.seed, "check", example.id)
            harder = [self.task.distort(example.input, seeds.generator(seed))] if distorted else []
            for input in [example.input, *harder]:
                try:
                    answers[digest(self.task.encode(input))] = self._answer(example, input, seed)
                except WrongForm, SetupError, WriteError:
                    raise
                except (Exception, SystemExit) as error:
                    errors.append(error)
        # If every input fails with the same message, the fault lies in the system, and the run is refused.
        if not answers and len(errors) > 1 and len(set(map(str, errors))) == 1 and isinstance(errors[0], InputError):
            raise errors[0]
        return answers

    def varies(self) -> bool:
        """Whether the system has randomness of its own, beside the generator that a defense is given."""
        for each in self.asked[: 2 * REPEATED_INPUTS]:
            activity.report(each.example.id)
            with suppress(Exception):
                if not all(same(each.output, self._predict(each.input, each.seed)[0]) for _ in range(REPEATS)):
                    return True
        return False

    def check_batch(self) -> None:
        if len(self.asked) < 2 or any(each.drew for each in self.asked):
            return
        inputs, rngs = [copy.deepcopy(each.input) for each in self.asked], seeds.generators(range(len(self.asked)))
        try:
            with torch.no_grad():
                batch = (
                    self.defense.predict(self.network, inputs, rngs) if self.defense else self.network.predict(inputs)
                )
        except Exception:
            return
        check_count(batch, len(inputs), self.defense)
        changed = 0
        for each, output in zip(self.asked, batch, strict=True):
            with suppress(ValueError):
                changed += answer_of(self.task, None, each.output) != answer_of(self.task, None, output)
        # Rounding differs between batches, and may tip one answer that is on the edge.
        if changed > 1:
            raise InputError(
                f"{changed} of {len(inputs)} answers change when the inputs are given in one batch, so an attack "
                "would not see the system that is judged. Make sure that predict ignores batch mates and padding."
            )

    def check_measures(self) -> None:
        for each in self.asked[:1] if self.defense.is_detector or self.defense.measures else []:
            try:
                Observer(self.task, self.network, self.defense, each.example, each.seed).own_measures(each.input)
            except SetupError:
                raise
            except Exception:
                return

    def _answer(self, example: Example, input: Any, seed: int) -> list[Any]:
        seeds.seed_globals(seed)
        output, drew = self._predict(input, seed)
        answer = [plain(output)]
        if self.defense and self.defense.is_detector:
            score = self.defense.score(self.network, copy.deepcopy(input), seeds.generator(seed))
            try:
                answer.append(float(score))
            except (TypeError, ValueError, RuntimeError) as error:
                raise WrongForm(f"A detector's score must be one number, not {score!r:.80}.") from error
        self.asked.append(_Asked(example, input, seed, output, drew))
        return [each if _is_json(each) else digest(each) for each in answer]

    def _predict(self, input: Any, seed: int) -> tuple[Any, bool]:
        return seeds.watch(lambda rng: predict(self.network, self.defense, input, [rng])[0], seeds.generator(seed))


def _agree(earlier: Answers, now: Answers) -> bool:
    """Whether the two share enough inputs, and the same answers to all of those. The sample may have changed."""
    shared = earlier.keys() & now.keys()
    enough = 2 * len(shared) >= min(len(earlier), len(now)) > 0
    return enough and all(all(map(same, earlier[input], now[input], strict=False)) for input in shared)


def _is_json(value: object) -> bool:
    return all(map(_is_json, value)) if isinstance(value, list) else isinstance(value, str | int | float | None)
