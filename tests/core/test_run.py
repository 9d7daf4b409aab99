import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import benchbox
from benchbox import InputError
from benchbox_text import TextDefense
from benchbox_text.attacks.pwws import Pwws
from helpers import COMMAND, cli, left, run, run_lexicon, save, value
from toys import Idle, Restores, Spots, reviews, write_table


def test_a_run_writes_its_pages_rows_and_provenance(suite):
    output = cli("run", save(suite), "--jobs", 1)
    assert "Rank" in output
    assert "Warning" not in output
    header = Path("runs/toy/summary.csv").read_text().splitlines()[0]
    assert header == "suite,dataset,model,defense,attack,metric,value,low,high,n"
    assert "| 1 | none |" in Path("runs/toy/README.md").read_text()
    stored = json.loads(next(Path("runs/toy/results").glob("*.json")).read_text())
    about = stored["provenance"]
    assert (stored["format"], about["seed"], about["device"]) == (2, 0, "cpu")
    assert about["model"]["options"]["batch_size"] == 64
    assert about["packages"]["torch"]
    assert len(stored["rows"]) == 120
    pd.testing.assert_frame_equal(benchbox.load("runs/toy").summary, pd.read_csv("runs/toy/summary.csv"))


@pytest.mark.slow
@pytest.mark.long
def test_results_do_not_depend_on_workers_hash_seed_or_locale(suite):
    synonyms = suite["attacks"]["pwws"]
    suite["attacks"] |= {"random": synonyms, "eot": synonyms | {"use": "pwws", "draws": 4}}
    suite["defenses"] = {"rse": synonyms, "sem": synonyms, "at": synonyms, "fgws": synonyms}
    summaries = []
    for jobs, locale in ((1, "C"), (2, "C.UTF-8")):
        env = {"PYTHONHASHSEED": jobs, "LC_ALL": locale, "PYTHONCOERCECLOCALE": 0, "PYTHONUTF8": 0}
        cli("run", save(suite), "--jobs", jobs, "--cache-dir", f"c{jobs}", "--out", f"o{jobs}", env=env)
        summaries.append(Path(f"o{jobs}/summary.csv").read_bytes())
    assert summaries[0] == summaries[1]


def test_a_larger_sample_keeps_what_is_done(suite):
    small = run(suite, examples=7).rows
    assert left(suite) == {"train": 0, "attack": 53, "judge": 106}
    large = run(suite).rows
    assert left(suite) == {"train": 0, "attack": 0, "judge": 0}
    columns = ["attack", "example", "input", "outcome"]
    assert len(small[columns].merge(large[columns])) == len(small) == 14


def test_labels_are_no_part_of_a_key_but_options_and_files_are(suite):
    run(suite)
    relabelled = suite | {"attacks": {"other": suite["attacks"]["pwws"] | {"use": "pwws", "draws": 1}}}
    assert sum(left(relabelled).values()) == 0
    assert left(suite | {"budget": {"max_substitution_rate": 0.1}})["attack"] == 60
    Path("synonyms.json").write_text('{"good": ["odd"]}')
    assert left(suite) == {"train": 0, "attack": 60, "judge": 60}
    write_table(Path("train.csv"), reviews(400, 3))
    assert left(suite)["train"] == 1


def test_the_order_of_rows_changes_nothing(suite):
    run(suite)
    write_table(Path("train.csv"), list(reviews(400, 1))[::-1])
    write_table(Path("test.csv"), sorted(reviews(200, 2)))
    assert sum(left(suite).values()) == 0


def test_a_new_defense_reuses_unaware_attacks(suite):
    suite["attacks"]["pwws"]["adaptive"] = False
    run(suite)
    assert left(suite, defenses={"new": Restores()})["attack"] == 0


def test_damaged_cache_entries_are_recomputed(suite):
    before = run(suite).summary
    files = sorted(path for path in Path("cache").rglob("*") if path.is_file())
    for index, path in enumerate(files):
        path.write_bytes(b"<html>502</html>" if index % 2 else path.read_bytes()[:100])
    assert left(suite) == {"train": 1, "attack": 60, "judge": 120}
    pd.testing.assert_frame_equal(run(suite).summary, before)


def test_dry_run_does_no_work(suite):
    output = cli("run", save(suite), "--dry-run")
    assert "attack: 0 units cached, 2 left" in output
    assert "Roughly" in output
    assert not Path("runs").exists()
    assert not Path("cache").exists()


def test_a_class_from_a_notebook_reaches_workers_and_its_edits_count(suite):
    def make(keep):
        class Cut(TextDefense):
            def transform(self, text, rng):
                return text[:keep]

        return Cut()

    assert value(run_lexicon(suite, defenses={"cut": make(999)}, jobs=2), "cut", "none", "accuracy") == 1
    assert value(run_lexicon(suite, defenses={"cut": make(0)}), "cut", "none", "accuracy") == 0.5


def test_a_sorted_file_gives_balanced_samples_that_differ_by_seed(suite):
    write_table(Path("test.csv"), sorted(reviews(100, 2), key=lambda row: row[1]))
    first, second = (run_lexicon(suite, examples=10, seed=seed, attacks=[]).rows for seed in (0, 1))
    assert first["label"].value_counts().tolist() == [5, 5]
    assert set(first["example"]) != set(second["example"])


def test_calibration_is_apart_from_the_sample(suite):
    del suite["dataset"]["train"], suite["examples"]
    rows = run_lexicon(suite, defenses={"spots": Spots()}).rows.query("defense == 'spots'")
    calibration, attacked = (set(rows.loc[rows["attack"] == name, "example"]) for name in ("calibration", "pwws"))
    assert (len(calibration), len(attacked), calibration & attacked) == (100, 100, set())
    everything = run_lexicon(suite, defenses={"spots": Spots()}, examples=200)
    assert pd.isna(value(everything, "spots", "pwws", "tpr"))
    assert value(everything, "spots", "pwws", "auc") == 1


def test_training_without_training_data_is_refused(suite):
    del suite["dataset"]["train"]
    with pytest.raises(InputError, match="'word-cnn' learns from training data"):
        run(suite)


def test_files_that_benchbox_did_not_write_are_safe(suite):
    Path("out/results").mkdir(parents=True)
    Path("out/README.md").write_text("mine")
    Path("out/results/notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run(suite)
    assert not Path("cache").exists()
    Path("out/README.md").rename("out/mine.md")
    run(suite)
    run(suite, seed=1)
    assert Path("out/mine.md").read_text() == Path("out/results/notes.txt").read_text() == "mine"


def test_a_smaller_run_does_not_erase_a_larger_one(suite, capsys):
    run_lexicon(suite, examples=10)
    full = run_lexicon(suite, defenses={"restores": Restores()}).summary
    assert not Path("out/earlier").exists()
    run_lexicon(suite, examples=10, quiet=False)
    (kept,) = Path("out/earlier").iterdir()
    assert str(kept) in capsys.readouterr().err
    pd.testing.assert_frame_equal(benchbox.load(kept).summary, full)
    assert len(benchbox.load("out").entries) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems end a terminal's output in another way")
@pytest.mark.slow
def test_a_terminal_gets_bars_with_the_time_left(suite):
    reader, writer = pytest.importorskip("pty").openpty()
    command = [*COMMAND, "run", save(suite), "--jobs", "1"]
    process = subprocess.Popen(command, stdout=writer, stderr=writer, env=os.environ | {"TERM": "xterm"})
    os.close(writer)
    shown = b""
    with pytest.raises(OSError), os.fdopen(reader, "rb", 0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert process.wait() == 0
    assert "━" in shown.decode()
    assert " s left" in shown.decode()


def test_the_cache_command_shows_and_prunes(suite):
    run(suite)
    Path("cache/blobs/thesis.pdf").write_text("mine")
    assert "trained weights               1 files" in cli("cache", "--prune", 7)
    assert sum(left(suite).values()) == 0
    assert "trained weights               0 files" in cli("cache", "--prune", 0)
    assert [path.name for path in Path("cache").rglob("*") if path.is_file()] == ["thesis.pdf"]


def test_exported_texts_are_judged_alike_without_attacking_again(suite):
    write_table(Path("test.csv"), [(f'=é, "{text}"\n', label) for text, label in reviews(60, 2)])
    first = run_lexicon(suite)
    assert "60 examples" in cli("export", "out", "exported")
    assert ",\"'=é" in Path("exported/lexicon--pwws/manifest.csv").read_text("utf-8")
    suite["attacks"] = {"pwws": {"use": "precomputed", "path": "exported/lexicon--pwws"}}
    columns = ["example", "input", "outcome", "substitution_rate"]
    pd.testing.assert_frame_equal(run_lexicon(suite, out="again").rows[columns], first.rows[columns])


def test_an_instance_does_not_remember_a_file_that_has_changed(suite):
    attack = Pwws(synonyms="synonyms.json")
    assert value(run_lexicon(suite, attacks={"a": attack}), "none", "a", "attack_success") > 0.5
    Path("synonyms.json").write_text('{"film": ["story"]}')
    assert value(run_lexicon(suite, attacks={"a": attack}), "none", "a", "attack_success") == 0


def test_old_code_in_a_notebook_cannot_fill_the_cache_for_the_edited_file(suite, monkeypatch):
    source = "from benchbox_text import TextDefense\nclass Cut(TextDefense):\n def transform(s, text, rng): return "
    monkeypatch.syspath_prepend(Path.cwd())
    Path("being_edited.py").write_text(source + "text")
    time.sleep(0.05)
    module = importlib.import_module("being_edited")
    time.sleep(0.05)
    Path("being_edited.py").write_text(source + "''")
    assert value(run_lexicon(suite, defenses={"cut": module.Cut()}), "cut", "none", "accuracy") == 1
    assert value(run_lexicon(suite, defenses={"cut": importlib.reload(module).Cut()}), "cut", "none", "accuracy") == 0.5


def test_a_model_that_does_not_load_stops_the_run_with_the_remedy():
    Path("model").mkdir()
    Path("model/config.json").write_text("<html>Sign in</html>")
    suite = {"dataset": "sample-speech", "examples": 2, "models": {"hf-ctc": {"checkpoint": "model"}}}
    with pytest.raises(InputError, match="If a file is damaged, delete it"):
        run(suite)


def test_a_question_that_cannot_be_answered_fails_only_its_own_example(suite):
    batches = []

    class Together(Idle):
        def examples_at_once(self, model, device):
            return 4

        def stepwise(self, target, example, rng):
            return (yield example)

        def answer_together(self, questions):
            batches.append(questions)
            if batches[0][1] in questions:
                raise ValueError("planted")
            return [example.input for example in questions]

    rows = run_lexicon(suite, examples=4, attacks={"together": Together()}, defenses={}).rows
    assert [len(batch) for batch in batches] == [4, 1, 1, 1, 1]
    assert rows.loc[rows["outcome"] == "error", "example"].tolist() == [batches[0][1].id]
