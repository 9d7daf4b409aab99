"""An identity decides seeds and which results share a table, so it changes only when a method does."""

import json
from pathlib import Path

from benchbox.api.dataset import Dataset
from benchbox.suite import loader, shipped
from benchbox.suite.registry import Registry
from benchbox_speech.defenses.firm import Firm
from benchbox_text import TextDefense

PINNED = Path(__file__).with_name("identities.json")
# What a component cannot do without. Files count by their content, so these are the same on every machine.
REQUIRED = {"checkpoint": "some/model", "path": "made.csv"}


def identities():
    """Those of every built-in component at its defaults, and of every component of the shipped suites."""
    registry, found = Registry.discover(), {}
    for plugin in registry.plugins:
        if plugin.package == "benchbox-robustness" and not issubclass(plugin.cls, Dataset):
            Path("made.csv").write_text("id,text,path\n")
            required = {name: REQUIRED[name] for name, field in plugin.cls.model_fields.items() if field.is_required()}
            found[f"{plugin.task} {plugin.name}"] = plugin.cls(**required).identity()
    for name in shipped.suites():
        loaded = loader.load(name, registry)
        for label, component in (loaded.models | loaded.attacks | loaded.defenses).items():
            found[f"{name}: {label}"] = component.identity()
    return found


def test_released_identities_are_kept():
    pinned, now = json.loads(PINNED.read_bytes()), identities()
    assert {name: now.get(name) for name in pinned} == pinned, "this forks published tables; is the method new?"


def test_every_built_in_component_declares_its_name():
    built_in = [each.cls for each in Registry.discover().plugins if each.package == "benchbox-robustness"]
    assert [cls for cls in built_in if "identity_name" not in vars(cls) and not issubclass(cls, Dataset)] == []


class Cut(TextDefense):
    keep: int = 5


def test_a_renamed_class_keeps_its_identity_and_a_subclass_gets_its_own():
    class Renamed(TextDefense):
        identity_name = "Cut"
        keep: int = 5

    class MyFirm(Firm):
        pass

    assert Renamed().identity() == Cut().identity() != Renamed(keep=6).identity()
    assert MyFirm().identity() != Firm().identity()


def test_a_later_option_counts_only_where_it_changes_the_method():
    class Grown(Cut):
        identity_name = "Cut"
        later_options = {"side": "left"}  # noqa: RUF012
        side: str = "left"

    class NewDefault(Grown):
        identity_name = "Cut"
        side: str = "right"

    assert Grown().identity() == NewDefault(side="left").identity() == Cut().identity()
    assert Grown(side="right").identity() == NewDefault().identity() != Cut().identity()


def test_a_new_version_forks_the_component_and_those_built_on_it():
    def versioned(number):
        class Base(TextDefense):
            identity_version = number

        class Child(Base):
            pass

        return Base().identity(), Child().identity()

    assert not set(versioned(1)) & set(versioned(2))
    assert versioned(2) == versioned(2)
