"""Workers fail alone and visibly."""

import math
import os
import threading
import time
import warnings
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path

import pytest

import benchbox
from benchbox.engine import progress
from benchbox.support.errors import Disconnected
from benchbox_text import TextDefense
from helpers import run, run_lexicon
from toys import Idle, Lexicon, reviews, write_table


def errors(results):
    return results.rows[results.rows["outcome"] == "error"]


@pytest.mark.slow
@pytest.mark.parametrize("place", [3, 330], ids=["among those checked", "late"])
def test_one_text_that_kills_its_worker_is_one_error_which_names_it(suite, place, capsys):
    write_table(Path("test.csv"), reviews(400, 2))
    example, text = run_lexicon(suite, attacks=[], examples=400).rows.loc[place, ["example", "input"]]
    scores = Lexicon().predict

    class Dies(Lexicon):
        def predict(self, texts):
            return os._exit(1) if text in texts else scores(texts)

    results = run(suite, models={"m": Dies()}, attacks=[], examples=400, jobs=2, quiet=False)
    assert len(results.rows) == 400
    ((name, note),) = errors(results)[["example", "note"]].to_numpy()
    assert (name, text[:40] in note) == (example, True)
    assert text[:40] in capsys.readouterr().err


@pytest.mark.slow
def test_a_crash_does_not_end_the_run_where_there_is_room_for_one_worker_only(suite, monkeypatch):
    class Dies(Idle):
        def run(self, target, example, rng):
            os._exit(1)

    monkeypatch.setattr("benchbox.engine.executors.memory.available", lambda: 1)
    results = run_lexicon(suite, attacks={"dies": Dies()}, jobs=None)
    assert set(errors(results)["attack"]) == {"dies"}
    assert set(errors(results)["note"].str[:32]) == {"its worker died on every example"}


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_the_log_names_the_example_that_hangs(suite, jobs, monkeypatch, capsys):
    stuck = run_lexicon(suite, attacks=[], examples=6).rows["example"][4]
    release, log = Path("release").absolute(), []

    class Hangs(Idle):
        def run(self, target, example, rng):
            while example.id == stuck and not release.exists():
                time.sleep(0.02)
            return example.input

    def release_once_named():
        deadline = time.monotonic() + 90
        while time.monotonic() < deadline and f"attack hangs on lexicon, example {stuck}" not in "".join(log):
            log.append(capsys.readouterr().err)
            time.sleep(0.05)
        release.touch()

    monkeypatch.setattr(progress, "LOG_SECONDS", 0.2)
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0.5)
    threading.Thread(target=release_once_named, daemon=True).start()
    run_lexicon(suite, attacks={"hangs": Hangs()}, examples=6, jobs=jobs, quiet=False)
    assert f"attack hangs on lexicon, example {stuck}" in "".join(log)


class Warns(TextDefense):
    def transform(self, text, rng):
        warnings.warn("planted", stacklevel=1)
        return text


@pytest.mark.parametrize("verbose", [False, True])
def test_verbose_shows_the_warnings_that_a_normal_run_hides(suite, verbose, recwarn):
    run_lexicon(suite, defenses={"d": Warns()}, examples=2, verbose=verbose)
    assert any(str(each.message) == "planted" for each in recwarn) == verbose


@pytest.mark.slow
def test_verbose_reaches_the_workers(suite, capfd):
    class WarnsThere(TextDefense):
        def transform(self, text, rng):
            warnings.warn("planted", stacklevel=1)
            return text

    run_lexicon(suite, defenses={"d": WarnsThere()}, examples=2, jobs=2, verbose=True)
    assert "planted" in capfd.readouterr().err


def test_runs_that_end_at_once_in_one_folder_lose_nothing(suite):
    from benchbox.report import folder

    runs = [run_lexicon(suite, seed=seed, examples=6, out=f"own{seed}").entries for seed in range(6)]
    threads = [
        threading.Thread(target=folder.write, args=(benchbox.Results(each, Path("out")), {}, [])) for each in runs
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    kept = [benchbox.load(each) for each in ("out", *Path("out/earlier").iterdir())]
    assert sorted(entry.about.seed for each in kept for entry in each.entries) == list(range(6))


def test_other_labels_under_the_same_ids_do_not_replace_a_result(suite):
    rows = list(reviews(20, 2))
    write_table(Path("test.csv"), rows)
    first = run_lexicon(suite).summary
    write_table(Path("test.csv"), [(rows[0][0], "pos"), *rows[1:]])
    run_lexicon(suite)
    (kept,) = Path("out/earlier").iterdir()
    assert benchbox.load(kept).summary.equals(first)


@pytest.mark.slow
def test_what_cannot_be_sent_to_a_worker_is_refused_with_the_cause(suite):
    lock = threading.Lock()

    class Locks(TextDefense):
        def transform(self, text, rng):
            with lock:
                return text

    with pytest.raises(benchbox.InputError, match=r"cannot be sent to a worker process.*lock.*--jobs 1"):
        run(suite, defenses={"locks": Locks()}, jobs=2, examples=2)


def test_a_unit_whose_future_never_ends_does_not_hide_that_the_workers_are_gone(suite, monkeypatch):
    class Vanishing:
        gone_at = math.inf

        def slots(self):
            if time.monotonic() > self.gone_at:
                raise Disconnected("the workers went away")
            return {"cpu": 1, "cuda": 1}

        def submit(self, *arguments):
            self.gone_at = time.monotonic() + 0.5
            return Future()

    monkeypatch.setattr("benchbox.engine.executors.local.local", lambda *arguments: nullcontext(Vanishing()))
    assert set(run_lexicon(suite, examples=4).rows["note"]) == {"the workers went away"}
