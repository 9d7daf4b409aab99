import json
import re
import shutil
from pathlib import Path

import pytest

import benchbox
from benchbox import InputError, digest
from benchbox.board import leaderboard
from benchbox.results import ranking
from benchbox.results.io import FORMAT, ResultFile, read_folder
from benchbox.results.metrics import Entry
from helpers import cli, run_lexicon
from toys import Idle, Restores, Spots

BOARD = Path("leaderboard")


def standings():
    """For each table, its entries' ranks."""
    groups = ranking.groups([Entry(result) for result in read_folder(BOARD / "results").values()])
    return [{s.entry.about.defense.label: s.rank for kind in (True, False) for s in g.standings(kind)} for g in groups]


def edit(label, change):
    (path,) = BOARD.rglob(f"*--{label}--*.json")
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))


@pytest.fixture
def board(suite):
    suite["attacks"]["weak"] = {"use": "random", "synonyms": "synonyms.json", "max_synonyms": 1}
    run_lexicon(suite, defenses={"restores": Restores(), "spots": Spots()})
    leaderboard.build(BOARD, [Path("out")])
    return suite


def test_pages_are_rebuilt_byte_for_byte_and_checked(board):
    pages = {path: path.read_bytes() for path in (BOARD / "README.md", BOARD / "index.html")}
    assert standings() == [{"spots": 1, "restores": 1, "none": 2}]
    assert "benchbox-robustness 0." in pages[BOARD / "README.md"].decode()
    (BOARD / "index.html").write_text("old")
    assert "index.html is stale" in cli("leaderboard", "--check", status=1)
    cli("leaderboard", env={"PYTHONHASHSEED": 7})
    assert {path: path.read_bytes() for path in pages} == pages
    assert "up to date" in cli("leaderboard", "--check")


def test_only_ids_and_numbers_are_carried_over(board, tmp_path):
    stored = "".join(path.read_text("utf-8") for path in BOARD.rglob("*") if path.is_file())
    rows = benchbox.load("out").rows
    for private in (
        rows["input"].iloc[0],
        rows["example"].iloc[0],
        '"pos"',
        "synonyms.json",
        "train.csv",
        str(tmp_path),
    ):
        assert private not in stored
    shutil.copytree("out/results", BOARD / "results/by-hand")
    assert "holds the column" in leaderboard.check(BOARD)[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stored: stored.update(format=3), "unknown format version 3"),
        (lambda stored: stored["rows"].append(stored["rows"][0]), "a repeated row"),
        (lambda stored: stored["rows"][0].__setitem__(stored["columns"].index("accuracy"), 7), "outside 0 to 1"),
        (lambda stored: stored["rows"][0].__setitem__(stored["columns"].index("accuracy"), "x"), "malformed"),
        (lambda stored: stored["rows"][0].__setitem__(3, "robust"), "an unknown outcome"),
        (lambda stored: stored["provenance"].pop("seed"), "malformed provenance: seed"),
        (lambda stored: stored.pop("rows"), "malformed"),
    ],
)
def test_malformed_files_fail_the_check(board, change, message):
    edit("restores", change)
    assert message in leaderboard.check(BOARD)[0]


@pytest.mark.parametrize("declared", [True, False])
def test_deleting_the_hardest_attack_cannot_improve_a_rank(board, declared):
    def delete(stored):
        stored["rows"] = [row for row in stored["rows"] if row[0] != "pwws"]
        if not declared:
            del stored["provenance"]["attacks"][0]

    edit("none", delete)
    leaderboard.build(BOARD)
    assert standings() == [{"spots": 1, "restores": 1, "none": None}]
    assert "incomplete: results for pwws are missing" in (BOARD / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    "change",
    [{"seed": 1}, {"examples": 30}, {"budget": {}}, {"attacks": {"pwws": {"synonyms": "synonyms.json", "draws": 2}}}],
)
def test_only_comparable_results_share_a_table(board, change):
    run_lexicon(board | change, out="other", defenses={"new": Restores()})
    leaderboard.build(BOARD, [Path("other")])
    assert sorted(map(sorted, standings())) == [["new", "none"], ["none", "restores", "spots"]]


def test_adaptive_attacks_and_then_larger_tables_lead_the_board(suite):
    cases = [("a-unaware", 30, False, 1), ("b-small", 10, True, 1), ("c-large", 20, True, 1), ("d-full", 20, True, 2)]
    for seed, (name, examples, adaptive, entries) in enumerate(cases):
        attacks = {"pwws": {"synonyms": "synonyms.json", "adaptive": adaptive}}
        changed = suite | {"name": name, "examples": examples, "attacks": attacks, "seed": seed}
        run_lexicon(changed, out=name, defenses={f"restores-{each}": Restores() for each in range(entries)})
        leaderboard.build(BOARD, [Path(name)])
    titles = re.findall(r"^## ([\w-]+):", (BOARD / "README.md").read_text("utf-8"), re.MULTILINE)
    assert titles == ["d-full", "c-large", "b-small", "a-unaware"]


def test_a_changed_default_never_shares_a_table(suite):
    for default in (1, 2):

        class Stepped(Idle):
            step: int = default

        run_lexicon(suite, attacks={"stepped": Stepped()}, out=f"run{default}")
    leaderboard.build(BOARD, [Path("run1"), Path("run2")])
    assert len(standings()) == 2


def test_a_less_complete_result_replaces_nothing_and_a_more_complete_one_does(board):
    run_lexicon(board, attacks=["weak"], defenses={"restores": Restores(), "late": Restores()}, out="part")
    assert "lexicon + restores: the board's result is as complete" in "\n".join(
        leaderboard.build(BOARD, [Path("part")])
    )
    assert standings() == [{"spots": 1, "restores": 1, "none": 2, "late": None}]
    run_lexicon(board, defenses={"late": Restores()}, out="whole")
    assert "late: replaced" in "\n".join(leaderboard.build(BOARD, [Path("whole")]))
    assert standings() == [{"spots": 1, "late": 1, "restores": 1, "none": 3}]


def test_a_label_cannot_be_taken_over(board):
    run_lexicon(board, defenses={"restores": Spots()}, out="other")
    with pytest.raises(InputError, match="another label"):
        leaderboard.build(BOARD, [Path("other")])


def test_someone_elses_page_is_never_replaced(suite):
    run_lexicon(suite)
    BOARD.mkdir()
    (BOARD / "README.md").write_text("mine")
    assert "did not write" in cli("leaderboard", "--add", "out", status=2)
    assert [path.name for path in BOARD.iterdir()] == ["README.md"]


@pytest.mark.parametrize("release", sorted((Path(__file__).parent / "released").iterdir()), ids=lambda path: path.name)
def test_results_of_earlier_releases_open_whole(release):
    (path,) = (release / "results").iterdir()
    (entry,) = benchbox.load(release).entries
    opened, stored = json.loads(entry.result.dump()), json.loads(path.read_bytes())
    if stored["format"] == 1:
        price = opened["provenance"]["task"].pop("price")
        assert bool(price) == (stored["provenance"]["task"]["name"] == "speech")
    assert opened == stored | {"format": FORMAT}
    leaderboard.build(BOARD, [release])
    assert leaderboard.check(BOARD) == []


def test_the_keys_of_an_option_are_withheld_but_those_of_a_budget_are_not(suite):
    class Weighted(Restores):
        weights: dict[str, int]
        nested: list[dict[str, int]]

    suite["attacks"]["pwws"]["budget"] = {"max_substitution_rate": 0.25}
    run_lexicon(suite, defenses={"d": Weighted(weights={"hiv_positive": 2}, nested=[{"hiv_negative": 1}])})
    leaderboard.build(BOARD, [Path("out")])
    assert "hiv_" not in "".join(path.read_text("utf-8") for path in BOARD.rglob("*") if path.is_file())
    assert benchbox.load(BOARD).entries[0].about.attacks[0].options["budget"] == {"max_substitution_rate": 0.25}


def test_private_ids_say_nothing_of_the_texts(board):
    for entry in benchbox.load(BOARD).entries:
        assert entry.rows["none"]["example"].tolist() == [f"{place:06}" for place in range(1, 61)]


def test_entries_whose_ids_are_digests_still_pair_with_new_ones(board):
    for path, result in read_folder(BOARD / "results").items():
        hidden = result.rows[["example", "source"]].map(lambda name: digest(name)[:12])
        path.write_bytes(ResultFile(result.about, result.rows.assign(**hidden)).dump())
    run_lexicon(board, defenses={"late": Restores()}, out="late")
    leaderboard.build(BOARD, [Path("late")])
    assert standings() == [{"spots": 1, "late": 1, "restores": 1, "none": 3}]
    assert benchbox.load(BOARD).rows["example"].str.fullmatch(r"\d{6}").all()
