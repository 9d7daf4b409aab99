import gzip
import hashlib
import http.server
import io
import json
import threading
from pathlib import Path

import pandas as pd
import pytest

from benchbox import InputError, Source
from benchbox_text.attacks.pwws import Pwws
from benchbox_text.datasets.corpora import AgNews, DBpedia, Imdb, YahooAnswers
from benchbox_text.datasets.text_files import TextFiles
from benchbox_text.datasets.wordnet_glosses import WordnetGlosses
from benchbox_text.lexicon.vectors import read_vectors
from helpers import cli, save
from toys import reviews, write_table

NOWHERE = Source(0, None, Path("downloads"))


def load(train, test, **options):
    paths = {"train": write_table(Path("a.csv"), train), "test": write_table(Path("b.csv"), test)}
    return TextFiles(**paths, **options).load(NOWHERE)


def test_labels_may_be_numbers_from_anywhere():
    data = load([("a", 1), ("b", "2.0"), ("c", 10)], [("d", " 10 "), ("e", 2)])
    assert data.classes == ("1", "2", "10")
    assert {example.input: example.label for example in data.test} == {"d": 2, "e": 1}


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ([("x", "pos"), ("y", "neutral")], "b.csv:3: training never saw the label 'neutral'"),
        ([("x", "")], "b.csv:2: the label is empty"),
        ([("x", "Pos")], "b.csv:2: the label 'Pos' is elsewhere spelled 'pos'"),
        ([("x", "pos.")], "b.csv:2: the label 'pos.' is elsewhere spelled 'pos'"),
        ([("", "pos")], "b.csv: the table has no rows with a text"),
        ([("x" * 200_001, "pos")], "b.csv:2: a text may have at most 200,000"),
        ([("a", "pos"), ("b", "neg")], "Every training text is also a test text"),
        ([], "b.csv: the table has no rows"),
    ],
)
def test_bad_rows_are_named(test, message):
    with pytest.raises(InputError, match=message):
        load([("a", "pos"), ("b", "neg")], test)


def test_column_names_are_options():
    path = write_table(Path("t.csv"), [("a", "x"), ("b", "y")], header=("Review", "Stars"))
    assert len(TextFiles(test=path, text_column="review", label_column="stars").load(NOWHERE).test) == 2


def test_the_splits_share_no_text():
    data = load([*reviews(100, 0), *reviews(10, 1)], reviews(10, 1))
    train, validation, test = ({e.input for e in part} for part in (data.train, data.validation, data.test))
    assert (len(train), len(validation), len(train | validation | test)) == (90, 10, 110)


def test_the_embedded_glosses():
    data = WordnetGlosses().load(NOWHERE)
    assert data.classes == ("act", "animal", "artifact", "communication", "person", "plant")
    assert 18_000 < len(data.train) + len(data.validation) + len(data.test) < 22_000
    assert min(len(example.input.split()) for example in data.test) == 12


@pytest.mark.parametrize(("kind", "classes", "tests"), [(Imdb, 2, 25_000), (AgNews, 4, 7600), (DBpedia, 14, 7600)])
def test_real_corpora(data_dir, kind, classes, tests):
    data = kind().load(Source(0, data_dir, Path("downloads")))
    assert (len(data.classes), len(data.test)) == (classes, tests)


@pytest.fixture
def hub():
    """A hub on loopback that serves one dataset, and whose files a test may spoil."""
    files = {}
    for split, seed in (("train", 1), ("test", 2)):
        buffer = io.BytesIO()
        rows = [(text, int(label == "pos")) for text, label in reviews(40, seed)]
        pd.DataFrame(rows, columns=["text", "label"]).to_parquet(buffer)
        files[f"plain_text/{split}-00000-of-00001.parquet"] = buffer.getvalue()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if "/tree/" in self.path:
                listing = [
                    {
                        "type": "file",
                        "path": name,
                        "size": len(files[name]),
                        "oid": hashlib.sha1(files[name]).hexdigest(),
                    }
                    for name in files
                ]
                body = json.dumps(listing).encode()
            elif self.path.startswith("/api/"):
                about = {"id": "stanfordnlp/imdb", "sha": "a" * 40, "siblings": [{"rfilename": name} for name in files]}
                body = json.dumps(about).encode()
            else:
                body = files["/".join(self.path.split("/")[-2:])]
            self.send_response(200)
            for name, value in {
                "Content-Length": len(body),
                "ETag": hashlib.sha1(body).hexdigest(),
                "X-Repo-Commit": "a" * 40,
            }.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", files
        server.shutdown()


@pytest.mark.slow
def test_a_corpus_that_is_not_in_the_data_directory_comes_from_the_hub(hub):
    address, files = hub
    command = ["run", save({"dataset": "imdb", "models": {"lstm": {}}}), "--data-dir", ".", "--jobs", 1]
    assert "40 examples" in cli(*command, env={"HF_ENDPOINT": address, "HF_HOME": "home"})
    files.update(dict.fromkeys(files, b"<html>Sign in</html>"))
    output = cli(*command, env={"HF_ENDPOINT": address, "HF_HOME": "other"}, status=2)
    assert "into a folder imdb in --data-dir" in output


def labelled(*strays, names=(0, 1), count=40):
    return [
        *((f"text {n}", names[n % len(names)]) for n in range(count)),
        *((f"odd {n}", each) for n, each in enumerate(strays)),
    ]


def load_test_only(rows, **options):
    return TextFiles(test=write_table(Path("b.csv"), rows), **options).load(NOWHERE)


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        *((labelled(stray), 42) for stray in (-1, "n/a", "NaN", "?", "label", 11, "unknown")),
        (labelled(-1, count=8), 10),
        (labelled(*["N/A"] * 30, names=("neg", "pos")), 42),
        (labelled("postive", names=("negative", "positive")), 42),
    ],
)
def test_a_stray_label_is_named_with_its_line(rows, line):
    with pytest.raises(InputError, match=rf"b\.csv:{line}: the label '.*' .* looks like a slip"):
        load_test_only(rows)


@pytest.mark.parametrize("names", [(-1, 1), (-1, 0, 1), ("none", "racism", "sexism"), ("eu", "na", "sa")])
def test_such_labels_are_classes_where_the_data_shows_it(names):
    assert load_test_only(labelled(names=names, count=42)).classes == tuple(map(str, names))


def test_listed_classes_settle_it():
    assert load_test_only(labelled(-1), classes=[0, 1, -1]).classes == ("0", "1", "-1")
    with pytest.raises(InputError, match=r"b\.csv:42: `classes` does not list the label '-1'"):
        load_test_only(labelled(-1), classes=[0, 1])


def test_yahoos_spelled_out_line_breaks_are_line_breaks():
    Path("yahoo_answers").mkdir()
    for split in ("train", "test"):
        row = {"text": rf"why {split}?\nsince then", "label": 0}
        Path(f"yahoo_answers/{split}.jsonl.gz").write_bytes(gzip.compress(json.dumps(row).encode()))
    assert YahooAnswers().load(Source(0, Path(), Path())).test[0].input == "why test?\nsince then"


def test_several_synonyms_in_one_cell_are_several_synonyms():
    Path("s.csv").write_text(
        'word,synonym\ngood,"fine, great"\nbad,poor;awful\nthousand,"1,000"\ncafe\u0301,bar\n', "utf-8"
    )
    found = Pwws(synonyms="s.csv").thesaurus
    assert [found[word] for word in ("good", "bad", "thousand", "café")] == [
        ("fine", "great"),
        ("poor", "awful"),
        ("1,000",),
        ("bar",),
    ]


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz", "tabs.txt"])
def test_vectors_may_be_gzipped_or_tab_separated(name):
    content = b"good 0.5 1\n. . . 0 0\nbad 2 -1e-1\n".replace(b" ", b"\t" if name == "tabs.txt" else b" ")
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert read_vectors(Path(name), ["good", "bad"]).flatten().tolist() == pytest.approx([0.5, 1, 2, -0.1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"good 0.1 0.2\nbad 0.3 0.4 0.5\n", r"v\.txt:2: expected a word and 2 numbers"),
        ("v.gz", b"good 1", "cannot be read"),
    ],
)
def test_bad_vectors_are_refused_with_the_cause(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(Path(name), ["good", "bad"])
