"""Turns a proposed input into rows. Nothing that the attack says about itself is believed."""

import copy
from contextlib import nullcontext
from dataclasses import dataclass

from benchbox.api.answers import is_lost
from benchbox.api.channel import Channel
from benchbox.api.example import Example
from benchbox.api.model import RemembersAnswers
from benchbox.api.options import Options
from benchbox.api.threat import Goal
from benchbox.engine.jobs.base import Job, Kind
from benchbox.engine.observer import Observer
from benchbox.engine.records import Needs, Observation, Proposal, Row, Verdict
from benchbox.engine.system import unchanged
from benchbox.results.schema import Outcome
from benchbox.support import seeds
from benchbox.support.values import plain


@dataclass(frozen=True)
class JudgeJob(Job):
    kind, returns = Kind.JUDGE, Verdict

    identity: str
    budget: Options
    """The attack's. For clean inputs it is the suite's, for which a defense may certify them."""
    channel: Channel | None = None

    def run(self, example: Example, needs: Needs) -> Verdict:
        system = self.system
        network, defense = system.network(needs.weights), system.fitted(needs.defense_state)
        loaded = system.task.load(example, network)
        seed = seeds.derive(system.seed, "judge", example.id, self.identity)
        observer = Observer(system.task, network, defense, loaded, seed, needs.known_to_vary, needs.threshold)
        target = None if loaded.goal is Goal.UNTARGETED else plain(loaded.target)
        with unchanged(network):
            if needs.proposal and needs.clean and (clean := needs.clean.rows[0].seen):
                return Verdict(rows=self._attacked(observer, needs.proposal, clean), target=target)
            row = self._clean(observer)
        conversions = list(system.task.conversions(example))
        return self.with_input(Verdict(rows=[row], target=target, conversions=conversions), loaded.input)

    def _clean(self, observer: Observer) -> Row:
        example, defense = observer.example, observer.defense
        with observer.network.afresh() if isinstance(observer.network, RemembersAnswers) else nullcontext():
            seen = observer.observe(example.input)
        row = Row(outcome=Outcome.FAILURE if seen.majority else Outcome.ALREADY_WRONG, seen=seen, seconds=seen.seconds)
        row.everyday_flagged = observer.everyday_flagged()
        if defense and defense.certifies:
            rng = seeds.generator(observer.seed, "certify")
            proof = defense.certify(observer.network, copy.deepcopy(example.input), self.budget, rng)
            row.certified = proof is not None and not is_lost(observer.task, plain(proof.answer), example)
            row.certificate_confidence = float(proof.confidence) if proof else None
        return row

    def _attacked(self, observer: Observer, proposal: Proposal, clean: Observation) -> list[Row]:
        # Leaving out an example that the system gets wrong anyway would raise its robust accuracy.
        if proposal.infeasible and clean.majority:
            return [Row(outcome=Outcome.INFEASIBLE, note=proposal.infeasible)]
        task, original, channel = observer.task, observer.example.input, self.channel
        perturbed = original if proposal.infeasible else self.stored_input(proposal)
        size = {name: float(value) for name, value in task.measure(original, perturbed).items()}
        allowed = task.within(self.budget, size) and task.permits(self.budget, original, perturbed)
        changed = task.encode(perturbed) != task.encode(original)
        rows = []
        for trial in range(channel.trials if channel else 1):
            benign, hostile = original, perturbed
            if channel:
                benign, hostile = channel.deliver(original, trial), channel.deliver(perturbed, trial)
                clean = observer.observe(benign, trial)
            # The clean input is judged in place of one that breaks the budget. The same goes where it already fools the
            # system on every draw, since a perturbation could then only help the system.
            counts = allowed and changed and clean.accuracy > 0
            seen = observer.observe(hostile, trial) if counts else clean
            outcome = _outcome(seen, clean, allowed and not proposal.effort.exhausted)
            row = Row(outcome=outcome, seen=seen, trial=trial, clean_accuracy=clean.accuracy, clean_score=clean.score)
            row.measures = dict(size)
            if counts and seen.accuracy < 1:
                row.passed = observer.passed(hostile, seen, trial)
            if outcome is Outcome.SUCCESS:
                row.measures |= task.review(self.budget, original, perturbed)
            if outcome is Outcome.SUCCESS and observer.detector:
                # A defense that declares measures has been asked for them with every observation.
                row.measures |= {} if observer.detector.measures else observer.own_measures(hostile, trial)
                row.noise_score = observer.noise_score(benign, hostile, trial)
            rows.append(row)
        return rows


def _outcome(seen: Observation, clean: Observation, inside_budget: bool) -> Outcome:
    if not clean.majority:
        return Outcome.ALREADY_WRONG
    if not seen.majority:
        return Outcome.SUCCESS
    return Outcome.FAILURE if inside_budget else Outcome.OUT_OF_BUDGET
