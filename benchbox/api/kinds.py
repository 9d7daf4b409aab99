"""The four kinds of plugin, by their names in hooks and suites."""

from benchbox.api.attack import Attack
from benchbox.api.component import Component
from benchbox.api.dataset import Dataset
from benchbox.api.defense import Defense
from benchbox.api.model import Model

KINDS: dict[str, type[Component]] = {"datasets": Dataset, "models": Model, "attacks": Attack, "defenses": Defense}
