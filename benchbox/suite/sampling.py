"""Chooses the examples to attack and the benign ones that fix thresholds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchbox.api.data import Data, Source
from benchbox.api.example import Example
from benchbox.results.schema import MAX_EXAMPLES
from benchbox.suite.schema import Suite
from benchbox.support.digests import digest
from benchbox.support.errors import InputError

CALIBRATION = 100
VALIDATION_CALIBRATION = 1000
MEANINGS: dict[str | None, str] = {
    "proportional": "The sample keeps the data's shares of the classes.",
    "balanced": "The sample is balanced: it has equally many examples of each class.",
}


@dataclass
class Sample:
    data: Data
    test: list[Example]
    calibration: list[Example]
    meaning: str
    """What an average over this sample stands for, as every page states it."""
    available: int = 0
    """The most examples that a sample could have."""
    notes: list[str] = field(default_factory=list)


def fingerprint(example: Example) -> str:
    return digest(example.id, example.input, example.label, example.target, *filter(None, [example.goal]))


def data_digest(examples: Sequence[Example]) -> str:
    """A digest of these rows, in no particular order."""
    return digest(sorted(map(fingerprint, examples)))


def ordered(examples: Sequence[Example], seed: int, sampling: str | None = None) -> list[Example]:
    """One seeded order that ignores how the examples arrived. Samples are its prefixes.

    With `sampling`, the classes take turns: equally often, or as often as their sizes call for.
    """
    shuffled = sorted(examples, key=lambda example: (digest(seed, example.source or example.id), example.id))
    if not sampling:
        return shuffled
    sizes = Counter(example.label for example in examples)
    taken: Counter[object] = Counter()
    turn = {}
    for example in shuffled:
        turn[example.id] = (taken[example.label] + 0.5) / (sizes[example.label] if sampling == "proportional" else 1)
        taken[example.label] += 1
    return sorted(shuffled, key=lambda example: turn[example.id])


def draw(suite: Suite, source: Source) -> Sample:
    data = suite.dataset.load(source)
    if not data.test:
        raise InputError("The dataset has no examples. Check its options.")
    if repeated := [name for name, count in Counter(e.id for e in data.test).items() if count > 1]:
        raise InputError(f"The dataset has several examples with the id '{repeated[0]}'.")
    sampling = suite.sampling if data.classes else None
    order, sizes = ordered(data.test, suite.seed, sampling), Counter(example.label for example in data.test)
    # A balanced sample ends with its smallest class. Beyond that, its accuracy would come to mean something else.
    most = len(sizes) * min(sizes.values()) if sampling == "balanced" else len(order)
    sample = Sample(data, order[:most][: suite.examples], [], MEANINGS.get(sampling, ""), most)
    if suite.examples and suite.examples > most:
        kind = "A balanced sample" if most < len(order) else "The dataset"
        sample.notes.append(f"{kind} has only {most} of the {suite.examples} examples asked for.")
    fitted_on_calibration = not data.train and any(attack.fits for attack in suite.attacks.values())
    if fitted_on_calibration or any(defense.is_detector or defense.fits for defense in suite.defenses.values()):
        _calibrate(sample, order, suite, source)
    rows = (len(sample.test[: each.examples]) * each.channel.trials for each in suite.attacks.values() if each.channel)
    if max(len(sample.test), len(sample.calibration), *rows) > MAX_EXAMPLES:
        raise InputError(f"A run may judge at most {MAX_EXAMPLES:,} inputs for each attack. Lower `examples`.")
    return sample


def _calibrate(sample: Sample, order: list[Example], suite: Suite, source: Source) -> None:
    count = suite.calibration_examples
    if suite.calibration:
        pool = ordered(suite.calibration.load(source).test, suite.seed)
    elif sample.data.validation:
        pool = ordered(sample.data.validation, suite.seed)
        count = count or VALIDATION_CALIBRATION
    else:
        # From the far end of the order, so that a larger sample keeps the same thresholds for long.
        count = count or min(CALIBRATION, len(order) // 2)
        pool, sample.available = order[::-1], min(sample.available, len(order) - count)
        if suite.examples is None:
            sample.test = sample.test[: max(1, len(order) - count)]
    taken = {digest(example.input) for example in sample.test}
    for example in pool:
        if len(sample.calibration) == count:
            break
        if (content := digest(example.input)) not in taken:
            taken.add(content)
            sample.calibration.append(example)
    if not sample.calibration:
        sample.notes.append(
            "No benign examples are left to fix thresholds, so detectors have an AUC but no TPR or FPR. "
            "Lower `examples` or set `calibration`."
        )
