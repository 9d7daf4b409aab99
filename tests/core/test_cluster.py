import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster

from benchbox import InputError
from helpers import cli, install_plugin, run, save

pytestmark = [pytest.mark.slow, pytest.mark.long]

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "worker_dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "silence_logs": 50,
}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as running:
        yield running


def test_a_cluster_gives_the_local_summary_though_a_worker_is_killed(suite, cluster):
    suite |= {"examples": 200, "defenses": dict.fromkeys(["rse", "sem"], suite["attacks"]["pwws"])}
    local = run(suite, out="local", cache_dir="local-cache")
    victim, records = psutil.Process(cluster.workers[0].pid), Path("cache/records").absolute()

    def kill_midway():
        while len(list(records.glob("*/*.json"))) < 6:
            time.sleep(0.01)
        victim.kill()

    threading.Thread(target=kill_midway, daemon=True).start()
    remote = run(suite, scheduler=cluster.scheduler_address)
    assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
    assert (remote.folder / "summary.csv").read_bytes() == (local.folder / "summary.csv").read_bytes()


def test_workers_without_the_plugin_are_refused_before_any_work(suite, cluster):
    env = install_plugin(
        "only_here",
        """
        import benchbox, benchbox_text

        class Plain(benchbox_text.TextDefense):
            pass

        @benchbox.hookimpl
        def benchbox_defenses():
            return {"plain": Plain}
        """,
    )
    output = cli("run", save(suite), "--defense", "plain", "--scheduler", cluster.scheduler_address, env=env, status=2)
    assert "it lacks only_here.Plain" in output
    assert not Path("cache/records").exists()


def test_workers_with_several_threads_are_refused(suite):
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as threaded,
        pytest.raises(InputError, match="--nthreads 1"),
    ):
        run(suite, scheduler=threaded.scheduler_address, device="cpu")


def test_a_scheduler_that_goes_away_gives_one_message_and_what_had_finished(suite):
    program, address = str(Path(sys.executable).with_name("dask")), Path("scheduler.json")
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        address,
    ]
    commands = [["scheduler", "--port", "0"], ["worker", "--nthreads", "1", "--no-nanny"]]
    scheduler, worker = (subprocess.Popen([program, *each, *shared], stderr=subprocess.DEVNULL) for each in commands)

    def kill_midway():
        while len(list(Path("cache/records").glob("*/*.json"))) < 6:
            time.sleep(0.01)
        scheduler.kill()

    try:
        while not (address.exists() and address.read_text().endswith("}")):
            time.sleep(0.1)
        threading.Thread(target=kill_midway, daemon=True).start()
        suite |= {"examples": 200, "defenses": dict.fromkeys(["rse", "sem", "at"], suite["attacks"]["pwws"])}
        output = cli("run", save(suite), "--scheduler", json.loads(address.read_text())["address"], status=1)
    finally:
        scheduler.kill()
        worker.kill()
    assert output.count("went away") == 1, output
    assert "Traceback" not in output, output
    assert "Results are in" in output
    assert "train: 0 units cached" not in cli("run", "suite.yaml", "--dry-run")
