"""How a task shows an adversarial example on a run's page, which knows only media types."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Panel:
    """One view of an adversarial example."""

    title: str
    """The heading of this view."""
    media: Sequence[tuple[str, bytes]] = ()
    """Each a media type (`image/...` or `audio/...`) with its content."""
    spans: Sequence[tuple[Literal["same", "removed", "added"], str]] = ()
    """Text, in pieces that are marked as a diff."""
