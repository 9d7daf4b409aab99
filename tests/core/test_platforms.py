"""Containers, read-only installs and GPUs, as far as a machine without one can show them."""

import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
import torch
import yaml

from benchbox import InputError
from benchbox.cache import store
from benchbox.engine import devices
from benchbox.engine.executors import local, memory
from benchbox.engine.runner import Run
from benchbox.engine.worker import isolated
from benchbox_text import TextDefense
from helpers import ROOT, cli, run, run_lexicon, save, value

GB = 2**30


def test_a_notebooks_class_with_an_option_reaches_the_workers(suite):
    class Cut(TextDefense):
        keep: int = 999
        """An annotation brings in a function that holds the whole class."""

        def transform(self, text, rng):
            return super().transform(text[: self.keep], rng)

    assert (
        value(run_lexicon(suite, defenses={"cut": Cut(keep=0)}, jobs=2, examples=4), "cut", "none", "accuracy") == 0.5
    )


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/",
            "sys/fs/cgroup/memory.max": 3 * GB,
            "sys/fs/cgroup/memory.stat": f"anon {2 * GB}\nfile 9",
        },
        {
            "proc/self/cgroup": "0::/job/step",
            "sys/fs/cgroup/job/step/memory.max": "max",
            "sys/fs/cgroup/job/memory.max": GB,
        },
        {"proc/self/cgroup": "5:cpu:/a\n4:memory:/docker/a", "sys/fs/cgroup/memory/memory.limit_in_bytes": GB},
    ],
    ids=["container", "batch job", "older container"],
)
def test_a_control_groups_limit_is_the_memory_there_is(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{content}\n")
    assert memory.available(Path()) == GB


@pytest.mark.parametrize(("gigabytes", "gpus", "slots"), [(8, 0, (2, 2)), (500, 1, (16, 2)), (500, 4, (16, 8))])
def test_workers_fit_the_memory_and_fill_every_core_and_gpu(monkeypatch, gigabytes, gpus, slots):
    monkeypatch.setattr(memory, "available", lambda: gigabytes * GB)
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    assert tuple(local.local_slots(None, ["0"] * gpus).values()) == slots


def test_the_slurm_example_gives_each_worker_room():
    processes, gigabytes = re.search(
        r'processes=(\d+), memory="(\d+)GB"', (ROOT / "docs/running.md").read_text("utf-8")
    ).groups()
    # Dask pauses a worker at 80% of its limit.
    assert 0.8 * int(gigabytes) * 1e9 / int(processes) > local.WORKER_BYTES


def test_each_gpu_gets_workers_of_its_own():
    def slowly():
        time.sleep(0.5)
        return os.environ.get("CUDA_VISIBLE_DEVICES"), os.environ.get("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")

    with local.local(2, ["3", "5"]) as workers:
        futures = [workers.submit("cuda", slowly) for _ in range(2)]
        assert [future.result() for future in futures] == [("3", "0"), ("5", "0")]


def test_word_cnn_stays_on_the_cpu_beside_a_model_on_the_gpu(suite, monkeypatch):
    monkeypatch.setattr(devices, "find_gpus", lambda: devices.Gpus(["0"]))
    plan = Run.prepare(suite | {"models": {"word-cnn": {}, "lstm": {}}}, {}, None, None, "auto").plan
    assert plan.devices == {"word-cnn": "cpu", "lstm": "cuda"}


def test_a_card_that_torch_cannot_run_on_gives_the_cpu_and_a_note(suite, monkeypatch):
    def fail(index):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(devices, "_compute_on", fail)
    with monkeypatch.context() as card:
        card.setattr(torch.cuda, "is_available", lambda: True)
        prepared = Run.prepare(suite | {"models": {"lstm": {}}}, {}, None, None, "auto")
        with pytest.raises(InputError, match=r"no usable GPU.*no kernel image"):
            run(suite, device="cuda")
    assert prepared.plan.devices == {"lstm": "cpu"}
    assert re.search("no kernel image.*Running on the CPU", " ".join(prepared.forecast(1)))


def test_a_gpu_gets_repeatable_attention_and_the_caller_its_settings_back():
    def settings():
        cuda = torch.backends.cuda
        return (
            cuda.flash_sdp_enabled(),
            cuda.mem_efficient_sdp_enabled(),
            not torch.are_deterministic_algorithms_enabled(),
        )

    with isolated("cuda"):
        assert settings() == (False, False, False)
    assert settings() == (True, True, True)


def test_matrix_products_stay_in_float32_whatever_the_environment_says():
    code = "import torch, benchbox.engine.worker as e\nwith e.isolated(): print(torch.backends.cuda.matmul.allow_tf32)"
    environment = os.environ | {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip() == "False"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is found in another way")
def test_it_runs_where_neither_the_install_nor_the_home_folder_can_be_written(suite, monkeypatch):
    # Files stand where the folders would go, which stops root too.
    shutil.copytree(ROOT / "plugins/benchbox_text", "site/benchbox_text", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("site/benchbox_text/models/__pycache__", "home"):
        Path(name).touch()
    for name in ("BENCHBOX_CACHE", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    env = {"HOME": Path("home").absolute(), "PYTHONPATH": Path("site").absolute()}
    assert "a robust accuracy of" in cli("run", save(suite), "--jobs", 1, "--examples", 4, env=env)
    assert list(Path(".benchbox-cache/records").iterdir())
    monkeypatch.setenv("HOME", str(Path.cwd()))
    assert store.folder(None) == Path(".cache/benchbox-robustness").absolute()


def test_every_action_is_a_release_that_runs_on_node_24():
    first = {"checkout": 5, "setup-python": 6, "cache/restore": 5, "cache/save": 5, "upload-artifact": 6}
    first |= {"download-artifact": 7, "upload-pages-artifact": 5, "deploy-pages": 5}
    for path in [*(ROOT / ".github/workflows").iterdir(), ROOT / "benchbox/authoring/templates/ci.yml.jinja"]:
        for name, major in re.findall(r"uses: actions/(\S+)@[0-9a-f]{40}(?: # v(\d+))?", path.read_text()):
            assert int(major or 0) >= first[name], (path.name, name)


def test_the_workflows_cover_every_system_on_the_python_that_is_required():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"].removeprefix(">=")
    jobs = yaml.safe_load((ROOT / ".github/workflows/tests.yml").read_text())["jobs"]
    systems = [jobs["test"]["runs-on"], *jobs["quick"]["strategy"]["matrix"]["os"]]
    assert {system.partition("-")[0] for system in systems} == {"ubuntu", "macos", "windows"}
    for path in [*(ROOT / ".github/workflows").iterdir(), ROOT / "benchbox/authoring/templates/ci.yml.jinja"]:
        assert set(re.findall(r'python-version: "(.+)"', path.read_text())) <= {required}, path.name
