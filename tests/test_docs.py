import importlib
import inspect
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import python_reference
from benchbox.engine.executors import local
from benchbox.results import audit
from benchbox.results.schema import METRICS
from benchbox.suite import loader, shipped
from benchbox.suite.registry import Registry
from benchbox_speech.task import SPEECH
from benchbox_text.task import TEXT
from helpers import ROOT, run_lexicon, save, value
from helpers import page as page_of

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_generated_pages_are_current():
    for path, content in runpy.run_path(str(ROOT / "scripts/make_reference.py"))["files"]().items():
        assert path.read_text("utf-8") == content, "run: python scripts/make_reference.py"


def test_every_public_name_is_documented():
    assert [line for line in python_reference.page() if python_reference.UNDOCUMENTED in line] == []


def test_every_python_name_that_the_docs_show_exists():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    homes = [importlib.import_module(name) for name in ("benchbox", "benchbox_speech", "benchbox_text")]
    classes = {name: getattr(home, name) for home in homes for name in dir(home) if name[0].isupper()}
    owners = classes | {home.__name__: home for home in homes} | {"target": classes["TextTarget"]}
    shown = {pair for pair in re.findall(r"`@?(\w+)\.(\w+)", text) if pair[0] in owners}

    def has(owner, name):
        declared = (inspect.get_annotations(base) for base in getattr(owner, "__mro__", ()))
        return hasattr(owner, name) or any(name in each for each in declared)

    assert len(shown) > 30
    assert [pair for pair in shown if not has(owners[pair[0]], pair[1])] == []


def test_the_schema_takes_the_shipped_suites_and_spots_mistakes():
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "suites/schema.json").read_text()))
    for path in shipped.suites().values():
        validator.validate(yaml.safe_load(path.read_text()))
    assert validator.is_valid({"dataset": "imdb", "defenses": {"a-plugin": {"size": 1}, "firm": None}})
    for mistake in ({"defenses": {"firm": {"windw": 5}}}, {"attacks": {"a": {"use": "cw", "steps": 0}}}, {"sed": 1}):
        assert not validator.is_valid({"dataset": "imdb"} | mistake)


def test_every_flag_and_metric_is_documented():
    assert [flag for flag in audit.CHECKS if f"| {flag} |" not in (ROOT / "docs/audit.md").read_text("utf-8")] == []
    names = [*METRICS, *(measure.name for task in (SPEECH, TEXT) for measure in task.measures)]
    assert [name for name in names if f"`{name}`" not in (ROOT / "docs/metrics.md").read_text("utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_example_suites(page):
    text = page.read_text("utf-8")
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
    # The tutorials' suites name their own plugins, and are run in test_tutorials.py.
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL) if page.parent.name != "tutorials" else []:
        for name in re.findall(r"[\w-]+\.csv", block):
            Path(name).touch()
        Path("example.yaml").write_text(block)
        assert loader.load("example.yaml", Registry.discover()).models


@pytest.mark.slow
def test_the_replication_tables_follow_from_the_committed_rows():
    script = [sys.executable, ROOT / "scripts/replication/update.py", "--check"]
    done = subprocess.run(script, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr


def python_blocks(name):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL)


def test_the_attack_on_labels_alone_runs(suite):
    (block,) = (each for each in python_blocks("plugins.md") if "TextAttack" in each)
    exec(block, namespace := {"__name__": "__main__"})
    results = run_lexicon(suite, attacks={"drop": namespace["Drop"]()})
    assert value(results, "none", "drop", "attack_success") > 0
    assert "drop had access to labels only" in page_of(results)


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.network
def test_the_run_from_python_works(monkeypatch):
    # A file named like the shipped suite takes its place. This one attacks one clip for two steps.
    shipped_suite = yaml.safe_load(shipped.suites()["asr"].read_text("utf-8"))
    save(shipped_suite | {"calibration": {"examples": 2}, "attacks": {"cw": {"steps": 2, "examples": 1}}}, "asr")
    monkeypatch.setattr("benchbox.engine.executors.local.local", lambda jobs, gpus, real=local.local: real(1, gpus))
    exec(python_blocks("running.md")[0], namespace := {"__name__": "__main__"})
    assert not namespace["results"].failed
    assert set(namespace["results"].rows["defense"]) == {"none", "quieter"}
