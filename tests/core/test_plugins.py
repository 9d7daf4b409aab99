import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from helpers import cli, install_plugin, save

SHOUT = """
    import benchbox
    from benchbox_text import TextDefense

    class Shout(TextDefense):
        "Repeats the text."
        times: int = 1
        def transform(self, text, rng):
            return " ".join([text] * self.times)

    @benchbox.hookimpl
    def benchbox_defenses():
        return {"shout": Shout}
"""


@pytest.mark.slow
def test_a_broken_plugin_breaks_only_suites_that_use_it(suite):
    install_plugin("broken", "import a_missing_dependency")
    env = install_plugin("misspelt", SHOUT.replace("benchbox_defenses", "benchbox_defences"))
    listed = cli("list", env=env | {"HF_HUB_OFFLINE": 1})
    assert "word-cnn" in listed
    assert "broken failed to load: ModuleNotFoundError" in listed
    assert "benchbox_defences" in listed
    assert "a robust accuracy of" in cli("run", save(suite), "--jobs", 1, env=env)
    assert "a_missing_dependency" in cli("run", "suite.yaml", "--defense", "its-own", env=env, status=2)


@pytest.mark.slow
def test_one_name_in_two_packages_names_both(suite):
    install_plugin("first", SHOUT)
    env = install_plugin("second", SHOUT)
    assert "by first (first) and second (second)" in cli("run", save(suite), "--defense", "shout", env=env, status=2)
    assert "first (first) and second" in json.loads(cli("list", "--json", env=env))["problems"][0]


@pytest.mark.slow
def test_an_edited_plugin_is_never_answered_from_the_cache(suite):
    env = install_plugin("loud", SHOUT) | {"PYTHONDONTWRITEBYTECODE": 1}
    command = ["run", save(suite), "--defense", "shout", "--jobs", 1]
    assert "from loud 1.2\n\nRepeats the text." in cli("show", "shout", env=env)
    cli(*command, env=env)
    source = Path("site/loud.py")
    source.write_text(source.read_text().replace("[text] * self.times", "[]"))
    output = cli(*command, env=env)
    assert "train: 1 units cached, 0 left" in output
    summary = pd.read_csv("runs/toy/summary.csv").set_index(["defense", "attack", "metric"])["value"]
    assert summary["shout", "none", "accuracy"] == 0.5


def test_help_and_importing_load_nothing_heavy():
    code = "import sys, benchbox.cli; print(*sorted({'torch', 'pandas', 'pluggy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
    code = "import sys, benchbox.suite.registry as r; r.Registry.discover(); print('transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
    assert "leaderboard" in cli("--help")


def test_the_list_lines_up_whatever_the_length_of_a_name():
    lines = [line for line in cli("list", "suites").splitlines() if line.startswith("  ")]
    assert len({line.index(line.split(maxsplit=1)[1]) for line in lines}) == 1
