"""A change to anything that decides a result recomputes it, and no other change does."""

import http.server
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import types
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pydantic import Field, PrivateAttr

import benchbox
from benchbox.cache import packages
from benchbox.cache.keys import Dependencies
from benchbox.engine import worker
from benchbox_text import TextDefense
from benchbox_text.defenses.rse import RandomSubstitution
from helpers import ROOT, cli, install_plugin, left, run, run_lexicon, save, value
from toys import Lexicon

SCRIPT = """
import functools, pathlib, re, torch
import benchbox_text, pydantic
import helper

WORDS = {"film", "plot", "story", "cast"}
WEIGHTS = torch.tensor([1.0, 2.0])
PATTERN = re.compile("a+")

class Mixin:
    def cut(self, text):
        return text[:50]

@functools.lru_cache
def shout(text, times=1):
    return "!".join([text] * times) + "".join(sorted(text, reverse=False))

class Mine(Mixin, benchbox_text.TextDefense):
    "What it does."
    hidden: int = pydantic.Field(default=1, exclude=True)
    _private: int = 1

    @property
    def size(self):
        return 3

    def transform(self, text, rng):
        # A comment.
        table = (pathlib.Path(__file__).parent / "beside.txt").read_text() + open("here.txt").read()
        parts = [self.cut(text), helper.clean(text), shout(text), WORDS, WEIGHTS, PATTERN, table, self.size]
        return super().transform(str(parts), rng)
"""
FILES = {
    "code/mine.py": SCRIPT,
    "code/helper.py": "import deeper\ndef clean(text):\n    return deeper.clean(text)\n",
    "code/deeper.py": "def clean(text):\n    # A comment.\n    return text.lower()\n",
    "code/beside.txt": "one",
    "code/notes.txt": "one",
    "here.txt": "one",
}
COUNTS = [
    ("code/helper.py", "deeper.clean(text)", "text"),
    ("code/deeper.py", "lower", "upper"),
    ("code/beside.txt", "one", "two"),
    ("here.txt", "one", "two"),
    ("code/mine.py", "[:50]", "[:5]"),
    ("code/mine.py", "default=1", "default=2"),
    ("code/mine.py", "_private: int = 1", "_private: int = 2"),
    ("code/mine.py", "return 3", "return 4"),
    ("code/mine.py", "times=1", "times=2"),
    ("code/mine.py", "reverse=False", "key=False"),
    ("code/mine.py", '"cast"', '"actor"'),
    ("code/mine.py", "2.0]", "3.0]"),
    ("code/mine.py", "a+", "b+"),
]
DOES_NOT_COUNT = [
    ("code/mine.py", "# A comment.", "# Another,\n        # and a longer one."),
    ("code/mine.py", "What it does.", "What it really does."),
    ("code/mine.py", "class Mixin:", "\n\nclass Mixin:"),
    ("code/deeper.py", "# A comment.", "'A docstring.'"),
    ("code/notes.txt", "one", "two"),
]


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
        # As if written before this process started, so that it cannot be running an older form of them.
        os.utime(name, (0, 0))


@pytest.fixture(params=["script", "module"])
def key(request, monkeypatch):
    """Loads the files anew, as a new process would, and gives the digest of all that `Mine` depends on."""
    monkeypatch.syspath_prepend(str(Path("code").absolute()))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(files):
        write(files)
        sys.path_importer_cache.clear()
        try:
            if request.param == "module":
                return Dependencies().of(__import__("mine").Mine())
            script = types.ModuleType("__main__")
            script.__file__ = "code/mine.py"
            exec(compile(files["code/mine.py"], script.__file__, "exec"), vars(script))
            return Dependencies().of(script.Mine())
        finally:
            for name in ("mine", "helper", "deeper"):
                sys.modules.pop(name, None)

    return load


def test_what_counts_and_what_does_not(key):
    first = key(FILES)
    for edits, same in ((COUNTS, False), (DOES_NOT_COUNT, True)):
        for name, old, new in edits:
            assert old in FILES[name]
            assert (key(FILES | {name: FILES[name].replace(old, new)}) == first) == same, (name, old)


@pytest.mark.slow
@pytest.mark.long
def test_a_script_resumes_in_another_process_until_its_helper_changes(suite):
    ending = f"\nimport benchbox\nbenchbox.run({suite!r}, examples=6, jobs=2, defenses=dict(mine=Mine()))"

    def output(seed, files):
        write(files | {"code/mine.py": files["code/mine.py"] + ending})
        environment = os.environ | {"PYTHONHASHSEED": seed, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run([sys.executable, "code/mine.py"], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stderr

    output("1", FILES)
    assert "attack: 2 units cached, 0 left" in output("2", FILES | {"code/mine.py": "# A comment." + SCRIPT})
    assert "attack: 1 units cached, 1 left" in output("1", FILES | {"code/deeper.py": "clean = str.upper"})


@pytest.mark.slow
@pytest.mark.long
def test_files_beside_an_installed_one_file_plugin_count(suite):
    source = """
        import pathlib, benchbox, benchbox_text, beside

        class Swap(benchbox_text.TextDefense):
            def transform(self, text, rng):
                return text.replace(pathlib.Path(__file__).with_suffix(".txt").read_text(), beside.NEW)

        @benchbox.hookimpl
        def benchbox_defenses():
            return {"swap": Swap}
        """
    env = install_plugin("swapper", source) | {"PYTHONDONTWRITEBYTECODE": 1}
    command = ["run", save(suite), "--defense", "swap", "--jobs", 1, "--examples", 6]
    files = {"site/beside.py": "NEW = 'x'", "site/swapper.txt": "film"}
    write(files)
    cli(*command, env=env)
    for change, work in (({}, 0), ({"site/beside.py": "NEW = 'y'"}, 1), ({"site/swapper.txt": "plot"}, 1)):
        write(files | change)
        assert f"attack: {2 - work} units cached, {work} left" in cli(*command, "--dry-run", env=env)


def test_state_that_the_caller_gives_an_instance_reaches_the_run_and_the_key(suite):
    class Cut(TextDefense):
        _keep: int = PrivateAttr(999)
        start: int = Field(default=0, exclude=True)

        def transform(self, text, rng):
            return text[self.start : self._keep]

    private = Cut()
    private._keep = 0
    figures = [
        value(run_lexicon(suite, defenses={"d": each}), "d", "none", "accuracy")
        for each in (Cut(), private, Cut(start=999))
    ]
    assert figures == [1, 0.5, 0.5]


def test_equal_tensors_and_functions_as_options_have_one_identity():
    class Holds(TextDefense):
        held: object

    first, second = (lambda text: text[:5]), (lambda text: text[:5])
    assert (
        Holds(held=torch.ones(3)).identity()
        == Holds(held=torch.ones(3)).identity()
        != Holds(held=torch.zeros(3)).identity()
    )
    assert Holds(held=first).identity() == Holds(held=second).identity() != Holds(held=lambda text: text[:6]).identity()


def test_the_report_side_is_no_part_of_a_key(monkeypatch):
    shutil.copytree(ROOT / "benchbox", "copy/benchbox", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(benchbox, "__path__", ["copy/benchbox"])
    first = Dependencies().of_class(RandomSubstitution)
    for name, counts in {
        "report/templates/page.css": False,
        "report/tables.py": False,
        "engine/jobs/judge.py": True,
    }.items():
        with Path("copy/benchbox", name).open("a") as file:
            file.write("\nchanged = True\n")
        assert (Dependencies().of_class(RandomSubstitution) != first) == counts


def test_nothing_that_computes_imports_what_a_key_leaves_out():
    modules = packages.read("benchbox").modules
    # The judge reads the names of the columns, and nothing else, from the results' side.
    covered = {*modules, "benchbox.results.schema"}
    reached, waiting = (
        set(),
        {
            "benchbox.engine.worker",
            "benchbox.engine.jobs.check",
            "benchbox.toolkit.pretrained",
            "benchbox.toolkit.tables",
        },
    )
    while waiting := waiting - reached:
        reached.add(name := waiting.pop())
        waiting |= (
            {each for each in modules[name][1].imports if each.startswith("benchbox.")} if name in modules else set()
        )
    assert reached <= covered


@pytest.fixture
def service():
    """A model on loopback. A test redeploys it by changing `state`."""
    state = {"ignored": "", "calls": 0}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            state["calls"] += len(texts)
            logits = Lexicon().predict([re.sub(state["ignored"], "", text) for text in texts])
            self.send_response(200)
            self.end_headers()
            # As on a GPU, the last digits differ from call to call.
            self.wfile.write(json.dumps((logits * (1 + state["calls"] % 7 * 1e-7)).tolist()).encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield Remote(address=f"http://127.0.0.1:{server.server_port}"), state
        server.shutdown()


class Remote(Lexicon):
    address: str

    def predict(self, texts):
        with urllib.request.urlopen(self.address, json.dumps(list(texts)).encode()) as response:
            return np.array(json.load(response))


def test_a_model_behind_an_address_is_asked_again_before_its_cache_is_trusted(suite, service, capsys):
    model, state = service

    def accuracy_and_calls(**options):
        state["calls"] = 0
        return value(run(suite, models={"m": model}, quiet=False, **options), "none", "none", "accuracy"), state[
            "calls"
        ]

    assert accuracy_and_calls(examples=30)[1] > 500
    assert accuracy_and_calls(examples=30) == (1, 32)
    assert left(suite, models={"m": model})["attack"] == 30
    assert "answers differently" not in capsys.readouterr().err
    state["ignored"] = "great|good|lovely"
    accuracy, calls = accuracy_and_calls(examples=30)
    assert (accuracy < 1, calls > 500) == (True, True)
    assert "m answers differently" in capsys.readouterr().err
    state["ignored"] = ""
    assert accuracy_and_calls(examples=30) == (1, 32)


def test_fresh_recomputes_what_no_check_can_see_and_later_runs_keep_to_it(suite, service):
    model, state = service
    before = value(run(suite, models={"m": model}, examples=20), "none", "pwws", "robust_accuracy")
    # Only the attack ever writes this word.
    state["ignored"] = "cheeky"
    assert value(run(suite, models={"m": model}, examples=20), "none", "pwws", "robust_accuracy") == before
    run(suite, models={"m": model}, examples=10, fresh=True)
    assert left(suite | {"examples": 20}, models={"m": model})["attack"] == 10


@pytest.mark.slow
def test_fresh_ignores_the_cache_and_refills_it(suite):
    first = run(suite, examples=6)
    assert "train: 0 units cached, 1 left" in cli("run", save(suite), "--examples", 6, "--fresh", "--dry-run")
    again = run(suite, examples=6, fresh=True)
    assert not first.rows["seconds"].equals(again.rows["seconds"])
    pd.testing.assert_frame_equal(run(suite, examples=6).rows, again.rows)


def test_a_file_named_by_plain_text_counts_and_a_log_does_not(suite):
    class FromFile(Lexicon):
        file: str
        log: str = "calls.txt"

        def load(self, state, classes, device):
            weight = float(Path(self.file).read_text())
            with Path(self.log).open("a") as log:
                log.write("loaded\n")
            return types.SimpleNamespace(predict=lambda texts: Lexicon().predict(texts) + np.array([0, weight]))

    model = FromFile(file="weight.txt")
    Path("weight.txt").write_text("0")
    assert value(run(suite, models={"m": model}), "none", "none", "accuracy") == 1
    assert sum(left(suite, models={"m": model}).values()) == 0
    Path("weight.txt").write_text("99")
    assert value(run(suite, models={"m": model}), "none", "none", "accuracy") == 0.5


def test_a_new_numeric_library_recomputes_and_provenance_names_what_computed(suite, monkeypatch):
    def pretend(name, version):
        Path(f"{name}-{version}.dist-info").mkdir()
        Path(f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(Path.cwd())
        worker.packages.cache_clear()

    old = run(suite, examples=6).entries[0].about.packages
    try:
        monkeypatch.setattr("platform.python_version", lambda: "3.99.0")
        pretend("rich", "99")
        assert run(suite, examples=6).entries[0].about.packages == old
        assert run(suite, examples=8).entries[0].about.packages["python"] == f"{old['python']}, 3.99.0"
        pretend("torch", "99")
        assert left(suite)["train"] == 1
        new = run(suite, examples=6).entries[0].about.packages
        assert (new["torch"], new["python"]) == ("99", "3.99.0")
    finally:
        worker.packages.cache_clear()
