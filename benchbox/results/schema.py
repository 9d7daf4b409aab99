"""What a result holds: its provenance, and the columns of its rows."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from benchbox.api.measure import Measure, Price
from benchbox.support.digests import digest

MAX_EXAMPLES = 100_000
LEAST_PRICE = 1.0
"""On the scale of a task's price, which for speech is in dB. A smaller difference may be the search's own doing."""
FALSE_ALARMS = 0.05
"""The share of calibration examples that may score above a detector's threshold."""
NONE, WORST, CALIBRATION = RESERVED = "none", "worst", "calibration"


class Outcome(StrEnum):
    """How an attack on one example ended. docs/metrics.md has the definitions."""

    SUCCESS = "success"
    FAILURE = "failure"
    ALREADY_WRONG = "already_wrong"
    INFEASIBLE = "infeasible"
    OUT_OF_BUDGET = "out_of_budget"
    ERROR = "error"


KEYS = ["attack", "example", "source", "outcome"]
SCORES = ["score", "selection_score", "clean_score", "noise_score"]
SHARES = [
    "accuracy",
    "majority",
    "selection",
    "clean_accuracy",
    "abstained",
    "certified",
    "certificate_confidence",
    "passed",
    "everyday_flagged",
]
NUMBERS = [
    "trial",
    *SHARES,
    "draws",
    "undeclared",
    *SCORES,
    "queries",
    "found_at",
    "flat_steps",
    "flat_score",
    "late_gain",
    "misled",
    "approximated",
    "noisy_score",
    "untried",
    "query_limit",
    "exhausted",
    "answer_id",
    "label_id",
    "seconds",
]
CONTENT = ["label", "target", "answer", "input", "note"]
"""The columns that can hold a user's text or paths."""
COLUMNS = {*KEYS, *NUMBERS, *CONTENT}

# The metrics of every task, each with its title and whether it is a share that reads best as a percentage.
METRICS = {
    "auc": ("AUC", False),
    "eer": ("EER", True),
    "tpr": ("Detected", True),
    "tpr_at_1": ("Detected at 1% false alarms", True),
    "fpr": ("False alarms", True),
    "noise_fpr": ("False alarms on noise", True),
    "everyday_fpr": ("Everyday false alarms", True),
    "evasion_rate": ("Evaded", True),
    "threshold": ("Threshold", False),
    "accuracy": ("Accuracy", True),
    "robust_accuracy": ("Robust accuracy", True),
    "certified_accuracy": ("Certified accuracy", True),
    "abstention_rate": ("Abstained", True),
    "accuracy_shift": ("Accuracy shift", True),
    "attack_success": ("Attack success", True),
    "queries": ("Queries", False),
}


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class TaskInfo(_Strict):
    name: str
    suffix: Annotated[str, Field(pattern=r"^(\.[a-z0-9]+)?$")]
    classifier: bool
    measures: list[Measure]
    price: Price | None = None

    @property
    def changed_share(self) -> Measure | None:
        """For a classifier, the measure of how much of an input an attack changed."""
        found = (measure for measure in self.measures if measure.over == "attacked" and measure.share)
        return next(found, None) if self.classifier else None


class Part(_Strict):
    """A component as it was run. Equal `identity` means the same class with the same options and files."""

    label: str
    use: str = ""
    options: dict[str, Any] = {}
    private: list[str] = []
    """The options that hold a user's own text or paths."""
    identity: str = ""
    package: str = ""
    version: str = ""
    paper: str = ""
    note: str = ""


class AttackPart(Part):
    adaptive: bool
    examples: int
    ranked: bool
    skipped: str = ""


class Provenance(_Strict):
    suite: str
    task: TaskInfo
    dataset: Part
    public_ids: bool
    training_examples: int
    data_digest: str
    calibration_digest: str
    examples: int
    seed: int
    budget: dict[str, Any]
    model: Part
    defense: Part
    detector: bool
    defense_measures: list[Measure] = []
    attacks: list[AttackPart]
    device: str
    packages: dict[str, str]

    def setting(self) -> str:
        """Equal for results that share data, sample, seed, budget and model."""
        return digest(self.data_digest, self.dataset.identity, self.seed, self.budget, self.model.identity)

    def attack_set(self) -> set[tuple[str, str, int]]:
        return {(attack.label, attack.identity, attack.examples) for attack in self.attacks}
