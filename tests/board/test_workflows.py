"""The workflows' own shell commands, run here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from helpers import ROOT, save

WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.yml"))


def jobs(name):
    return yaml.safe_load((ROOT / ".github/workflows" / name).read_text())["jobs"]


def shell(command, folder, programs, **env):
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=os.environ | env | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commands(job):
    return [step["run"] for step in job["steps"] if "run" in step]


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_no_job_that_runs_commands_can_write_or_is_handed_inputs(path):
    for job in jobs(path.name).values():
        assert not any("${{" in command for command in commands(job))
        assert not commands(job) or job["permissions"] == {"contents": "read"}


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.long
def test_the_board_is_checked_and_rebuilt_in_a_new_environment_without_torch(tmp_path):
    ignored = shutil.ignore_patterns(".venv*", ".git", "runs", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, "checkout", ignore=ignored)
    subprocess.run([sys.executable, "-m", "venv", "light"], check=True)
    check, build = commands(jobs("leaderboard-check.yml")["check"]), commands(jobs("pages.yml")["build"])
    for command in dict.fromkeys([*check, *build]):
        shell(command, "checkout", tmp_path / "light/bin")
    assert "torch" not in shell("python -m pip list", ".", tmp_path / "light/bin")
    assert Path("checkout/leaderboard/index.html").read_bytes() == (ROOT / "leaderboard/index.html").read_bytes()
    # The installed wheel, away from any checkout, has its suites.
    assert "asr.yaml" in shell(
        "python -c 'import benchbox.suite.shipped as s; print(s.locate(\"asr\"))'", ".", tmp_path / "light/bin"
    )


@pytest.mark.slow
def test_a_suite_runs_into_the_job_summary(suite):
    install, *steps = commands(jobs("run-suite.yml")["run"])
    programs = Path(sys.executable).parent
    assert "Would install benchbox" in shell(
        install, ROOT, programs, PLUGIN="pytest >= 1", PIP_DRY_RUN="1", PIP_NO_DEPS="1", PIP_NO_BUILD_ISOLATION="false"
    )
    env = {
        "SUITE": save(suite | {"examples": 6}, "a; touch b.yaml"),
        "DEFENSE": "sem",
        "GITHUB_STEP_SUMMARY": "summary",
    }
    for command in steps:
        shell(command, ".", programs, **env)
    assert "| sem |" in Path("summary").read_text("utf-8")
    assert not Path("b.yaml").exists()


def test_the_test_workflow_names_real_make_targets():
    job = jobs("tests.yml")["test"]
    (command,) = commands(job)
    for target in job["strategy"]["matrix"]["target"]:
        assert "pytest" in shell(command, ROOT, Path(sys.executable).parent, TARGET=target, MAKEFLAGS="-n")


def test_make_run_installs_no_developer_tools():
    planned = shell("make --always-make --dry-run run", ROOT, Path(sys.executable).parent)
    assert "--editable '.'" in planned
    assert "dev" not in planned.replace(str(ROOT), "")
