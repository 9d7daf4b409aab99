"""One adversarial example as a run's page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchbox.api.panel import Panel


@dataclass(frozen=True)
class Preview:
    title: str
    facts: dict[str, str]
    panels: Sequence[Panel]
