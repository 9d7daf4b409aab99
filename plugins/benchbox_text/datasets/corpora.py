"""The public corpora. Each is read from the data directory if it is there, and else from the Hugging Face hub."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from benchbox import InputError, Source, read_table
from benchbox_text.datasets.base import Corpus, Rows, TextDataset

ZHANG = "Zhang, Zhao and LeCun 2015, Character-level Convolutional Networks for Text Classification"
UNOFFICIAL = "This copy of the corpus is not the official split, so the table is closed to new entries."


class HubCorpus(TextDataset):
    public: ClassVar[bool] = True
    sizes: ClassVar[tuple[int, int]]
    """The number of training and test rows in the official copy."""
    folder: ClassVar[str]
    repository: ClassVar[str]
    classes: ClassVar[str]
    text_columns: ClassVar[tuple[str, ...]] = ("text",)
    label_column: ClassVar[str] = "label"
    test_split: ClassVar[str] = "test"
    per_class: ClassVar[dict[str, int]] = {}
    """For each split of the hub's copy, how many of each class's first rows to use, if not all."""

    def read(self, source: Source) -> Corpus:
        if folder := source.find(self.folder):
            names = folder / "labels.txt"
            classes = names.read_text("utf-8-sig").strip().splitlines() if names.is_file() else self.classes.split(",")
            train, test = (_local(folder / f"{split}.jsonl.gz", len(classes)) for split in ("train", "test"))
            return Corpus(classes, train, test, "" if (len(train), len(test)) == self.sizes else UNOFFICIAL)
        return Corpus(self.classes.split(","), self._from_hub("train"), self._from_hub(self.test_split))

    def _from_hub(self, split: str) -> Rows:
        import pandas as pd
        from huggingface_hub import snapshot_download

        pattern = f"*/{split}-*.parquet"
        try:
            root = Path(snapshot_download(self.repository, repo_type="dataset", allow_patterns=pattern))
            columns = [*self.text_columns, self.label_column]
            table = pd.concat(pd.read_parquet(path, columns=columns) for path in sorted(root.glob(pattern)))
        except Exception as error:
            raise InputError(
                f"{self.repository} could not be read from the hub ({type(error).__name__}). Check the network, or "
                f"put train.jsonl.gz and test.jsonl.gz into a folder {self.folder} in --data-dir."
            ) from error
        table = table.groupby(self.label_column).head(self.per_class.get(split, len(table)))
        return [(" ".join(map(str.strip, parts)).strip(), label) for *parts, label in table.itertuples(index=False)]


def _local(path: Path, classes: int) -> Rows:
    valid = {str(label): label for label in range(classes)}
    rows = []
    for number, row in read_table(path, ["text", "label"]):
        if row["label"] not in valid:
            raise InputError(f"{path}:{number}: the label must be a number from 0 to {classes - 1}")
        rows.append((row["text"].strip(), valid[row["label"]]))
    return rows


def _edited(corpus: Corpus, edit: Callable[[str], str]) -> Corpus:
    train, test = ([(edit(text), label) for text, label in rows] for rows in (corpus.train, corpus.test))
    return corpus._replace(train=train, test=test)


class Imdb(HubCorpus):
    """Film reviews, negative or positive: 25,000 to train on and 25,000 to test."""

    paper = "Maas et al. 2011, Learning Word Vectors for Sentiment Analysis"
    folder, repository, classes = "imdb", "stanfordnlp/imdb", "neg,pos"
    sizes = 25_000, 25_000


class Sst2(HubCorpus):
    """Sentences from film reviews, negative or positive. The test texts are the 872 of the validation split, which
    the field attacks, as the real test labels are not public. The hub's copy also trains on phrases.
    """

    paper = "Socher et al. 2013, Recursive Deep Models for Semantic Compositionality over a Sentiment Treebank"
    folder, repository, classes = "sst2", "stanfordnlp/sst2", "negative,positive"
    text_columns, test_split = ("sentence",), "validation"
    sizes = 67_349, 872

    def read(self, source: Source) -> Corpus:
        # The treebank writes a bracket as a word, which an attack would count and could change.
        return _edited(super().read(source), lambda text: text.replace("-lrb-", "(").replace("-rrb-", ")"))


class AgNews(HubCorpus):
    """Titles and summaries of news in four topics: 120,000 to train on and 7,600 to test."""

    paper = ZHANG
    folder, repository, classes = "ag_news", "fancyzhx/ag_news", "World,Sports,Business,Sci/Tech"
    sizes = 120_000, 7_600


class DBpedia(HubCorpus):
    """Wikipedia abstracts in 14 classes."""

    paper = ZHANG
    folder, repository, text_columns = "dbpedia_14", "fancyzhx/dbpedia_14", ("title", "content")
    sizes = 560_000, 70_000
    classes = (
        "Company,EducationalInstitution,Artist,Athlete,OfficeHolder,MeanOfTransportation,Building,NaturalPlace,"
        "Village,Animal,Plant,Album,Film,WrittenWork"
    )


class YahooAnswers(HubCorpus):
    """Questions with their best answers in ten topics, cut to the RSE paper's 150,000 and 5,000."""

    paper = ZHANG
    folder, repository, label_column = "yahoo_answers", "community-datasets/yahoo_answers_topics", "topic"
    text_columns = ("question_title", "question_content", "best_answer")
    sizes = 150_000, 5_000
    per_class: ClassVar[dict[str, int]] = {"train": 15_000, "test": 500}
    classes = (
        "Society & Culture,Science & Mathematics,Health,Education & Reference,Computers & Internet,Sports,"
        "Business & Finance,Entertainment & Music,Family & Relationships,Politics & Government"
    )

    def read(self, source: Source) -> Corpus:
        # The corpus writes a line break as a backslash and an n, which would join the next word.
        return _edited(super().read(source), lambda text: text.replace("\\n", "\n").strip())
