"""One source of synonyms for attacks and defenses alike."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self
from unicodedata import normalize

from pydantic import PositiveInt, TypeAdapter

from benchbox import InputError, Options, Source, digest, read_table
from benchbox_text.lexicon import wordnet
from benchbox_text.lexicon.words import PHRASE, Text, cased_like, is_short_phrase, is_unspaced, token

_LISTS = TypeAdapter(dict[str, list[str]])
# People list several synonyms in one cell. A comma between digits is part of a number.
_SEPARATOR = re.compile(r"[;|；，、\n]|,(?!\d)|(?<!\d),")
# A smaller table was written for the user's own texts, and has too few words to tell its language by.
LARGE_TABLE = 1000
NEIGHBOURS = "https://github.com/robinjia/certified-word-sub/raw/42006fe9/data/counterfitted_neighbors.json"


class Thesaurus(dict[str, tuple[str, ...]]):
    """A lower-case word's synonyms, the most similar first. Each is looked up once."""

    def __init__(self, find: Callable[[str], Iterable[str]], listed: Collection[str] | None) -> None:
        self._find, self._listed = find, listed

    @cached_property
    def is_english(self) -> bool:
        return self._listed is None or (len(self._listed) > LARGE_TABLE and wordnet.is_english(self._listed))

    def split(self, text: str) -> Text:
        """The text with a site for each word. Without spaces, people differ on where words end, so there the
        table's own words are sites too, even across the ends that a dictionary sees.
        """
        split = Text.split(text)
        if not (self._listed and is_unspaced(text)):
            return split
        spans: list[tuple[int, int]] = []
        start = 0
        while start < len(text):
            ends = range(min(len(text), start + self._longest), start, -1)
            end = next((end for end in ends if text[start:end] in self._unspaced), None)
            spans += [(start, end)] if end else []
            start = end or start + 1
        taken = {place for start, end in spans for place in range(start, end)}
        spans += [span for span in split.spans if taken.isdisjoint(range(*span))]
        edges = [0, *(edge for span in sorted(spans) for edge in span), len(text)]
        return Text.of([text[start:end] for start, end in pairwise(edges)])

    def at(self, text: Text, site: int) -> Sequence[str]:
        return self.like(text.word(site))

    def like(self, word: str) -> Sequence[str]:
        """The synonyms of a word in any letter case, in that case."""
        found = self[word.lower()]
        return [cased_like(word, each) for each in found] if word[:1].isupper() else found

    @cached_property
    def _unspaced(self) -> set[str]:
        return set(filter(is_unspaced, self._listed or ()))

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._unspaced), default=0)

    def __missing__(self, word: str) -> tuple[str, ...]:
        self[word] = found = tuple(self._find(word))
        return found


class UsesSynonyms(Options):
    """The options of a component that needs synonyms. List it before the component's base class."""

    synonyms: Literal["wordnet", "counter-fitted"] | Path = "wordnet"
    """`wordnet`, `counter-fitted` (from the data directory), or a file: JSON that maps each word to a list, or a
    table with the columns `word` and `synonym`. The most similar come first."""
    max_synonyms: PositiveInt | None = None
    """Use only the first so many synonyms of each word."""

    def resolve(self, source: Source) -> Self:
        """Find and read the table of synonyms, so that a mistake in it shows before any work."""
        resolved = self
        if self.synonyms == "counter-fitted":
            folder = source.find("counter_fitted")
            if not (file := folder and next(iter(sorted(folder.glob("*neighbors.json*"))), None)):
                raise InputError(
                    "The counter-fitted neighbours were not found in a folder counter_fitted in --data-dir. To get "
                    f"them, run there: curl -L --create-dirs -o counter_fitted/neighbors.json {NEIGHBOURS}"
                )
            resolved = self.model_copy(update={"synonyms": file})
        resolved._lookup(phrases=True)
        return resolved

    @cached_property
    def thesaurus(self) -> Thesaurus:
        """Synonyms, which may be short phrases."""
        return self._lookup(phrases=True)

    @cached_property
    def word_thesaurus(self) -> Thesaurus:
        """Synonyms that are single lower-case words."""
        return self._lookup(phrases=False)

    def _lookup(self, phrases: bool) -> Thesaurus:
        return _thesaurus(self.synonyms, digest(self.synonyms), self.max_synonyms, phrases)


@lru_cache(maxsize=8)
def _thesaurus(source: str | Path, content: str, limit: int | None, phrases: bool) -> Thesaurus:
    listed = _read(source) if isinstance(source, Path) else None

    def find(word: str) -> list[str]:
        found = wordnet.synonyms(word) if listed is None else listed.get(word, [])
        return (found if phrases else [each for each in map(token, found) if each])[:limit]

    return Thesaurus(find, listed)


def _read(path: Path) -> dict[str, list[str]]:
    if ".json" in map(str.lower, path.suffixes):
        pairs = _json_pairs(path)
    else:
        rows = (row for _, row in read_table(path, ["word", "synonym"]))
        pairs = [(row["word"], each) for row in rows for each in _SEPARATOR.split(row["synonym"])]
    # Texts are read in this form, and a word only matches in the same one.
    pairs = [(normalize("NFC", word), normalize("NFC", synonym)) for word, synonym in pairs]
    table = defaultdict(list)
    for word, synonym in dict.fromkeys((word.strip().lower(), synonym.strip()) for word, synonym in pairs):
        if synonym and not is_short_phrase(synonym):
            raise InputError(f"{path}: the synonym '{synonym:.60}' has more than {PHRASE} words and marks")
        if synonym and synonym.lower() != word:
            table[word].append(synonym)
    if not table:
        raise InputError(f"{path}: the file holds no synonyms")
    return dict(table)


def _json_pairs(path: Path) -> list[tuple[str, str]]:
    try:
        content = path.read_bytes()
        listed = json.loads(gzip.decompress(content) if path.suffix == ".gz" else content)
        return [(word, each) for word, found in _LISTS.validate_python(listed).items() for each in found]
    except (OSError, EOFError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f'{path}: expected JSON such as {{"good": ["fine", "great"]}}: {reason}') from error
