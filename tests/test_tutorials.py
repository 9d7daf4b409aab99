"""The tutorials' own code and commands, run in order as a reader would."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import torch

import benchbox
from helpers import ROOT, cli, install, ranks, value

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"(?:this as `([^`]+)`:\s*)?```(\w+)\n(.*?)```", re.DOTALL)


def follow(name):
    """Save each file that the page names and run every other block. Returns what each command or script printed."""
    printed, env = [], {}
    for file, language, code in BLOCK.findall((ROOT / f"docs/tutorials/{name}.md").read_text("utf-8")):
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(code)
        elif language == "python":
            Path("script.py").write_text(code)
            done = subprocess.run([sys.executable, "script.py"], capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            printed.append(done.stdout)
        else:
            for program, *arguments in map(shlex.split, code.splitlines()):
                if program == "pip":
                    env = install(arguments[-1], "site")
                else:
                    printed.append(cli(*arguments, env=env))
    return printed


def test_an_image_task_from_outside_runs_resumes_and_ranks():
    first, second = follow("task")
    assert len(Path("bars/bars.py").read_text().splitlines()) < 100
    assert "train: 0 units cached, 2 left" in first
    assert "train: 2 units cached, 0 left" in second
    assert re.search(r"attack: [1-9]\d* units cached, 4 left", second)
    results = benchbox.load("runs/bars")
    assert not results.failed
    assert ranks(results) == {"levelled": 1, "none": 2}
    assert value(results, "none", "none", "accuracy") == 1
    assert value(results, "none", "pgd", "queries") == 10
    assert value(results, "none", "pgd", "linf") == pytest.approx(0.15)


@pytest.mark.network
@pytest.mark.long
def test_a_gradient_attack_in_twenty_lines():
    follow("attack")
    assert len(Path("low_band.py").read_text().splitlines()) <= 20
    rows = benchbox.load("runs/low-band").rows.set_index("attack")
    assert rows.loc["low-band", "outcome"] == "success"
    clean, attacked = (soundfile.read(Path("runs/low-band", rows.loc[each, "input"]))[0] for each in rows.index)
    power = torch.fft.rfft(torch.tensor(attacked - clean)).abs().square()
    assert power[len(power) // 2 + 1 :].sum() < 1e-3 * power.sum()


@pytest.mark.long
def test_a_defense_that_changes_the_training_step():
    follow("defense")
    results = benchbox.load("runs/shifted")
    assert value(results, "shifted", "worst", "robust_accuracy") > value(results, "none", "worst", "robust_accuracy")


@pytest.mark.long
def test_a_model_from_scikit_learn():
    follow("model")
    results = benchbox.load("runs/bag")
    assert not results.failed
    accuracy = [value(results, "none", attack, "accuracy") for attack in ("pwws", "labels-only", "none")]
    assert accuracy[0] < accuracy[1] < accuracy[2]
