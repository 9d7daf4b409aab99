import random
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

import toys
from helpers import COMMAND, cli, install_plugin, run, save

resource = pytest.importorskip("resource", reason="these tests use the signals and limits of Unix")
pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A suite file, the summary of an unbroken run, and how long its work takes."""
    folder = tmp_path_factory.mktemp("unbroken")
    suite = toys.suite(folder) | {"examples": 120, "models": {"word-cnn": {"epochs": 6}}}
    suite["defenses"] = dict.fromkeys(["rse", "at"], suite["attacks"]["pwws"])
    path = save(suite, folder / "suite.yaml")
    began = time.monotonic()
    run(path, out=folder / "out", cache_dir=folder / "cache")
    return path, (folder / "out/summary.csv").read_bytes(), time.monotonic() - began


def start(path, *arguments):
    process = subprocess.Popen(
        [*COMMAND, "run", path, *arguments],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        # A shell's background job ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stderr.readline()
    return process


def workers_of(process, cache="cache"):
    while not list(Path(cache).glob("*/*")):
        assert process.poll() is None
        time.sleep(0.05)
    return [child for child in psutil.Process(process.pid).children() if "popen_loky" in " ".join(child.cmdline())]


def gone(processes):
    _, alive = psutil.wait_procs(processes, timeout=5)
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_a_kill_at_any_moment_loses_nothing(unbroken):
    path, summary, seconds = unbroken
    rng, killed = random.Random(0), 0
    while killed < 4:
        folder = Path(f"try-{rng.getrandbits(32)}")
        process = start(path, "--jobs", "1", "--cache-dir", folder / "cache", "--out", folder / "out")
        time.sleep(rng.uniform(0, 1.5 * seconds))
        process.kill()
        killed += process.wait() == -signal.SIGKILL
        run(path, cache_dir=folder / "cache", out=folder / "out")
        assert (folder / "out/summary.csv").read_bytes() == summary


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_run(unbroken, how):
    path, summary, _ = unbroken
    process = start(path, "--jobs", "2")
    workers = workers_of(process)
    process.send_signal(how)
    assert process.wait(20) in (130, -signal.SIGKILL)
    assert workers
    assert gone(workers)
    assert how == signal.SIGKILL or "Traceback" not in process.stderr.read()
    assert (run(path).folder / "summary.csv").read_bytes() == summary


def test_a_killed_worker_is_replaced(unbroken):
    path, summary, _ = unbroken
    process = start(path, "--jobs", "2", "--out", "out")
    workers_of(process)[0].kill()
    assert process.wait(120) == 0
    assert Path("out/summary.csv").read_bytes() == summary


def test_two_runs_share_a_cache(unbroken):
    path, summary, _ = unbroken
    processes = [subprocess.Popen([*COMMAND, "run", path, "--jobs", "1", "--out", name]) for name in "ab"]
    assert [process.wait(120) for process in processes] == [0, 0]
    assert Path("a/summary.csv").read_bytes() == Path("b/summary.csv").read_bytes() == summary


def test_a_disk_that_takes_no_more_stops_the_run_with_a_message(unbroken):
    path, summary, _ = unbroken
    output = cli(
        "run", path, "--jobs", 1, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2)
    )
    assert "Cannot write" in output
    assert "Traceback" not in output
    assert not list(Path("cache").rglob(".benchbox-tmp-*"))
    assert (run(path).folder / "summary.csv").read_bytes() == summary


def test_a_plugin_that_exits_its_process_fails_and_the_rest_is_kept(suite):
    env = install_plugin(
        "quitter",
        """
        import os, benchbox, benchbox_text

        class Quits(benchbox_text.TextDefense):
            def transform(self, text, rng):
                os._exit(3)

        @benchbox.hookimpl
        def benchbox_defenses():
            return {"quits": Quits}
        """,
    )
    output = cli("run", save(suite), "--defense", "quits", "--jobs", 2, "--examples", 10, env=env, status=1)
    assert "its worker died" in output
    assert "| – | quits |" in Path("runs/toy/README.md").read_text("utf-8")
    assert "| 1 | none |" in Path("runs/toy/README.md").read_text("utf-8")
