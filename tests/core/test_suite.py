from pathlib import Path

import pytest

from benchbox import InputError
from benchbox.suite import loader, shipped
from benchbox.suite.registry import Registry
from helpers import cli

REGISTRY = Registry.discover()
BASE = "dataset: wordnet-glosses\nmodels:\n  word-cnn: {}\n"


def load(text, **options):
    Path("s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return loader.load("s.yaml", REGISTRY, **options)


def mistakes(text, **options):
    with pytest.raises(InputError) as caught:
        load(text, **options)
    return str(caught.value).splitlines()


@pytest.mark.parametrize("name", shipped.suites())
def test_shipped_suites_are_valid(name):
    assert loader.load(name, REGISTRY).name == name


def test_all_mistakes_come_at_once_with_line_key_and_nearest_name():
    found = mistakes(
        "dataset: sample-speech\nexamles: 3\nbudget: {min_snr: 3}\nmodels:\n  hf-ctc: {}\nattacks:\n"
        "  cw: {step: 3}\n  cw: {}\n  pwws: {}\ndefenses:\n  frim: {}\n  firm:\n    window: 4\n  none: {use: td}\n"
    )
    assert found == [
        "s.yaml:2: examles: unknown key; did you mean 'examples'?",
        "s.yaml:3: budget.min_snr: unknown key; did you mean 'min_snr_db'?",
        "s.yaml:7: attacks.cw.step: unknown key; did you mean 'steps'?",
        "s.yaml:8: attacks.cw: duplicate key, first given on line 7",
        "s.yaml:9: attacks.pwws: the attack 'pwws' is for text, but the dataset is speech",
        "s.yaml:11: defenses.frim: unknown defense 'frim'; did you mean 'firm'?",
        "s.yaml:13: defenses.firm.window: the window must be odd, such as 3 or 5",
        "s.yaml:14: defenses.none: this label is reserved for rows that every run adds",
    ]


def test_an_impossible_pair_is_rejected():
    (found,) = mistakes("dataset: sample-speech\nmodels: {whisper: {}}\nattacks: {ws: {}}")
    assert "needs alignment, which the model 'whisper' does not offer" in found


def test_values_mean_what_people_mean():
    loaded = load(
        "name: 007\ndataset: wordnet-glosses\nmodels:\n  no: {use: lstm, learning_rate: 1e-3}\n  off: word-cnn\n"
        "attacks:\n  pwws: {adaptive: no}\n  random:\n"
    )
    assert loaded.name == "007"
    assert list(loaded.models) == ["no", "off"]
    assert loaded.models["no"].learning_rate == 0.001
    assert (loaded.attacks["pwws"].adaptive, loaded.attacks["random"].adaptive) == (False, True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_saved_on_windows(encoding):
    assert load(BASE.replace("\n", "\r\n").encode(encoding)) == load(BASE)


def test_anchors_and_merges():
    loaded = load(BASE + "attacks:\n  a: &a {use: pwws, draws: 4}\n  b: {<<: *a, draws: 8, adaptive: false}")
    assert (loaded.attacks["a"].draws, loaded.attacks["b"].draws) == (4, 8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dataset: imdb\nmodels:\n\tlstm: {}", "s.yaml:3: invalid YAML: a tab"),
        ("dataset: imdb\nmodels:\n   lstm: {}\n  word-cnn: {}", "s.yaml:4: invalid YAML"),
        ("", "a suite is a mapping"),
        ("dataset: imdb", "needs at least one model"),
        (BASE + "attacks: [pwws]", "s.yaml:4: attacks: input should be a valid dictionary"),
        (BASE + "attacks:\n  pwws: {synonyms: gone.json}", "gone.json does not exist"),
        (BASE + "attacks:\n  pwws: {budget: {max_rate: 1}}", "max_substitution_rate"),
        (BASE + "name: caf\xe9\x00", "not text in UTF-8"),
    ],
)
def test_bad_files_name_the_cause(text, message):
    assert message in "\n".join(mistakes(text))


def test_a_suite_cannot_run_code():
    assert "not allowed" in str(mistakes(BASE + "name: !!python/object/apply:os.mkdir [made]"))
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "text",
    [
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 30}x]\n" for n in range(9)),
        "a: &a [*a]",
        "a: " + "[" * 5000,
        "#" * 1_000_001,
    ],
    ids=["aliases", "cycle", "depth", "size"],
)
def test_files_past_a_limit_are_refused(text):
    (found,) = mistakes(text)
    assert "more than" in found or "at most" in found


def test_paths_are_relative_to_the_suite(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/t.csv").touch()
    (tmp_path / "deep/s.yaml").write_text("dataset: {use: text-files, test: t.csv}\nmodels: {lstm: {}}")
    assert loader.load("deep/s.yaml", REGISTRY).dataset.test == tmp_path / "deep/t.csv"


def test_picking_labels_and_registered_names():
    text = BASE + "defenses:\n  mine: {use: rse, votes: 3}\n  sem: {}"
    picked = load(text, selections={"defenses": ["mine", "fgws"]}).defenses
    assert list(picked) == ["mine", "fgws"]
    assert picked["mine"].votes == 3
    assert "did you mean 'mine'?" in mistakes(text, selections={"defenses": ["mien"]})[0]


def test_validate_reports_every_file_and_exits_with_2():
    Path("a.yaml").write_text("dataset: imbd\nmodels: {lstm: {}}")
    output = cli("validate", "asr", "a.yaml", "b.yaml", status=2)
    assert "asr: valid" in output
    assert "did you mean 'imdb'?" in output
    assert "b.yaml: no such file" in output
    assert "Traceback" not in output
