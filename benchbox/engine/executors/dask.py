"""Runs units on a Dask cluster, after checking that its workers can do the same work as this process."""

import gc
import logging
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

from benchbox.cache.keys import Dependencies
from benchbox.engine import devices
from benchbox.engine.executors.local import Workers
from benchbox.engine.executors.sending import packed
from benchbox.engine.plan import Plan
from benchbox.support import files
from benchbox.support.contents import is_loose
from benchbox.support.errors import Disconnected, InputError

CONNECT_SECONDS = 10
WAIT_SECONDS = 600


@contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs an extra. In a clone, run: pip install '.[dask]'") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with _without_client_log(), client:
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"No worker joined {address} within {WAIT_SECONDS} seconds.") from error
        yield client


@contextmanager
def _without_client_log() -> Iterator[None]:
    """When the scheduler goes away, Dask, tornado and asyncio log pages of tracebacks. The run says so in one line."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        # asyncio logs a failed task only when it is freed, which would otherwise happen later.
        gc.collect()
        logging.disable(before)


def find_gpus(address: str) -> devices.Gpus:
    """The cluster's GPUs, which count only if every worker has one."""
    with _client(address) as client:
        found = list(client.run(devices.find_gpus).values())
    problems = sorted({problem for each in found for problem in each.problems})
    return devices.Gpus(found[0].usable if all(each.usable for each in found) else [], problems)


@contextmanager
def workers(address: str, plan: Plan) -> Iterator[Workers]:
    with _client(address) as client:
        _check(client, plan)
        yield _Cluster(client, address)


class _Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address, self._executor = client, address, client.get_executor(pure=False)

    def slots(self) -> dict[str, int]:
        # The workers are counted anew each time, since a batch queue such as Slurm delivers them one by one.
        with self._connected():
            return dict.fromkeys(("cpu", "cuda"), max(1, len(self._client.nthreads())))

    def submit(self, device: str, call: Callable[..., Any], *args: Any) -> Future[Any]:
        work = packed(call, *args)
        with self._connected():
            return self._executor.submit(work)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        message = f"the Dask scheduler at {self._address} went away. Finished work is kept: run again to resume"
        if self._client.status != "running":
            raise Disconnected(message)
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) or self._client.status != "running":
                raise Disconnected(message) from error
            raise


def _check(client: Any, plan: Plan) -> None:
    if any(threads != 1 for threads in client.nthreads().values()):
        raise InputError("Start each Dask worker with --nthreads 1: units in one process would share its random state.")
    suite = plan.suite
    components = [*suite.models.values(), *suite.attacks.values(), *suite.defenses.values()]
    classes = {type(component) for component in components if not is_loose(type(component))}
    code = {(cls.__module__, cls.__qualname__): plan.dependencies.of_class(cls) for cls in classes}
    token = plan.store.root / f"{files.TEMPORARY}{uuid.uuid4().hex}"
    values = [plan.sample.test[0].input, *(value for each in components for value in each.model_dump().values())]
    files.write(token, b"")
    try:
        reports = client.run(_lacking, code, token, [v for v in values if isinstance(v, Path)], on_error="return")
    finally:
        token.unlink()
    if problems := [f"The worker {worker} cannot be used: {found}" for worker, found in reports.items() if found]:
        raise InputError("\n".join(problems))


def _lacking(code: dict[tuple[str, str], str], token: Path, paths: list[Path]) -> str:
    if not token.exists():
        return f"it does not see the cache at {token.parent}. Put --cache-dir on shared storage."
    for path in paths:
        if not path.exists():
            return f"it does not see {path}. Put the data on shared storage."
    dependencies = Dependencies()
    for (module, name), wanted in code.items():
        try:
            cls = attrgetter(name)(import_module(module))
        except ImportError, AttributeError:
            return f"it lacks {module}.{name}. Install the same plugins there."
        if dependencies.of_class(cls) != wanted:
            return f"its {module.partition('.')[0]} or a library differs from this one. Install the same versions."
    return ""
