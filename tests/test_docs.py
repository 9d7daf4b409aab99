import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from benchbox.results import audit
from benchbox.results.schema import METRICS
from benchbox.suite import loader, shipped
from benchbox.suite.registry import Registry
from benchbox_speech.task import SPEECH
from benchbox_text.task import TEXT
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_generated_pages_are_current():
    for path, content in runpy.run_path(str(ROOT / "scripts/make_reference.py"))["files"]().items():
        assert path.read_text("utf-8") == content, "run: python scripts/make_reference.py"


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
    for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        for name in re.findall(r"[\w-]+\.csv", block):
            Path(name).touch()
        Path("example.yaml").write_text(block)
        assert loader.load("example.yaml", Registry.discover()).models


@pytest.mark.slow
def test_the_replication_tables_follow_from_the_committed_rows():
    script = [sys.executable, ROOT / "scripts/replication/update.py", "--check"]
    done = subprocess.run(script, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
