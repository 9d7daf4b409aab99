"""Build the shipped tables of words and the `wordnet-glosses` dataset from the WordNet 3.0 database.

apt-get install wordnet-base
python scripts/build_wordnet.py /usr/share/wordnet
"""

import json
import lzma
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchbox_text.lexicon import inflection

OUT = Path(__file__).parent.parent / "plugins/benchbox_text/lexicon/wordnet_data"
PARTS = ("noun", "verb", "adj", "adv")
# By the number of the lexicographer file that holds a noun.
CLASSES = {"04": "act", "05": "animal", "06": "artifact", "10": "communication", "18": "person", "20": "plant"}
SHORTEST_GLOSS = 12
KINDS = {"1": "noun", "2": "verb", "3": "adj", "4": "adv", "5": "adj"}
# How close an adjective is, beside one of the same sense, if it is similar, or if both are similar to a third.
SIMILAR, SIBLING = 0.8, 0.6
# A larger cluster of adjectives lists alternatives, such as the numbers or the colours, and not words that are alike.
LARGEST_CLUSTER = 40


def lines(path: Path) -> Iterator[str]:
    # The licence at the top of each file is indented.
    return (line for line in path.read_text("ascii").splitlines() if not line.startswith(" "))


class Synset(NamedTuple):
    names: list[str]
    """Its one-word lemmas."""
    pointers: dict[str, list[str]]
    """By WordNet's symbol for a relation, the offsets of the related synsets."""


def synsets(folder: Path, part: str) -> dict[str, Synset]:
    found = {}
    for fields in map(str.split, lines(folder / f"data.{part}")):
        end = 4 + 2 * int(fields[3], 16)
        # An adjective may carry its position in brackets, as in "galore(ip)".
        names = [re.sub(r"\(\w+\)$", "", name) for name in fields[4:end:2] if "_" not in name]
        found[fields[0]] = Synset(names, pointers := defaultdict(list))
        for start in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
            pointers[fields[start]].append(fields[start + 1])
    return found


def index(folder: Path, part: str) -> dict[str, list[str]]:
    """For each lemma, the offsets of its senses, the commonest first."""
    return {fields[0]: fields[-int(fields[2]) :] for fields in map(str.split, lines(folder / f"index.{part}"))}


def senses(folder: Path, part: str) -> dict[str, str]:
    """For each one-word lemma, the one-word lemmas of its senses: spaces within a sense, bars between."""
    named = {offset: " ".join(synset.names) for offset, synset in synsets(folder, part).items()}
    return {
        lemma: "|".join(map(named.get, offsets)) for lemma, offsets in index(folder, part).items() if "_" not in lemma
    }


def usage(folder: Path, part: str) -> dict[str, dict[str, float]]:
    """For each lemma and sense, how often it was seen in WordNet's tagged corpus, and a little more by its rank."""
    counts: Counter[tuple[str, int]] = Counter()
    for key, rank, count in map(str.split, lines(folder / "cntlist.rev")):
        lemma, _, kind = key.partition("%")
        counts[lemma, int(rank)] += int(count) * (KINDS[kind[0]] == part)
    return {
        lemma: {offset: counts[lemma, rank] + 1 / rank for rank, offset in enumerate(offsets, 1)}
        for lemma, offsets in index(folder, part).items()
        if lemma.isalpha()
    }


def near(folder: Path, part: str) -> dict[str, str]:
    """For each lemma: how common it is, and then the lemmas of its common senses, each with a closeness from 0 to 9."""
    sets, table = synsets(folder, part), {}
    # A word without known forms can neither be read in a text nor put into one.
    used = {lemma: counts for lemma, counts in usage(folder, part).items() if inflection.forms(lemma, part)}
    totals = {lemma: sum(each.values()) for lemma, each in used.items()}
    for lemma, counts in used.items():
        closeness: Counter[str] = Counter()
        for offset, count in counts.items():
            best: dict[str, float] = {}
            for other, weight in _related(sets, offset):
                for name in sets[other].names:
                    # Further afield than the same sense, only words that the corpus has are worth having.
                    if name != lemma and name in used and (other == offset or totals[name] > 2.5):
                        own = used[name][other] / totals[name]
                        best[name] = max(best.get(name, 0), weight * count / totals[lemma] * (1 + own) / 2)
            closeness.update(best)
        kept = [f"{name}:{min(9, int(10 * value))}" for name, value in closeness.most_common() if value >= 0.1]
        if kept or totals[lemma] >= 2:
            table[lemma] = " ".join([str(round(totals[lemma])), *kept])
    return table


def _related(sets: dict[str, Synset], offset: str) -> Iterator[tuple[str, float]]:
    yield offset, 1
    for similar in sets[offset].pointers["&"]:
        if max(len(sets[each].pointers["&"]) for each in (offset, similar)) <= LARGEST_CLUSTER:
            yield similar, SIMILAR
            yield from ((sibling, SIBLING) for sibling in sets[similar].pointers["&"] if sets[similar].pointers["!"])


def antonyms(folder: Path) -> dict[str, str]:
    """For each lemma, those of the opposites of its senses. An adjective also has those of the ones it is like."""
    found = defaultdict(set)
    for part in PARTS:
        sets = synsets(folder, part)
        for synset in sets.values():
            heads = [synset] if synset.pointers["!"] else [sets[each] for each in synset.pointers["&"]]
            opposites = {name.lower() for head in heads for each in head.pointers["!"] for name in sets[each].names}
            for name in synset.names if opposites else ():
                found[name.lower()] |= opposites
                for opposite in opposites:
                    found[opposite].add(name.lower())
    return {lemma: " ".join(sorted(each)) for lemma, each in sorted(found.items())}


def set_phrases(folder: Path) -> list[str]:
    """The entries of two words, such as "prime minister" and "give up"."""
    return sorted({lemma for part in PARTS for lemma in index(folder, part) if re.fullmatch("[a-z]+_[a-z]+", lemma)})


def exceptions(folder: Path, part: str) -> dict[str, list[str]]:
    return {form: bases for form, *bases in map(str.split, lines(folder / f"{part}.exc")) if "_" not in form}


def glosses(folder: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {name: [] for name in CLASSES.values()}
    for line in lines(folder / "data.noun"):
        # Usage examples follow the definition, in quote marks.
        definition = line.partition(" | ")[2].partition('"')[0].strip(" ;:")
        if (name := CLASSES.get(line.split()[1])) and len(definition.split()) >= SHORTEST_GLOSS:
            found[name].append(definition)
    return found


def main(folder: Path) -> None:
    table = {part: {"senses": senses(folder, part), "exceptions": exceptions(folder, part)} for part in PARTS}
    meanings = {
        "near": {part: near(folder, part) for part in PARTS},
        "antonyms": antonyms(folder),
        "set_phrases": set_phrases(folder),
    }
    for name, content in (("synonyms", table), ("meanings", meanings), ("glosses", glosses(folder))):
        (OUT / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(content, separators=",:").encode()))
    header = (line for line in (folder / "data.noun").read_text("ascii").splitlines() if line.startswith(" "))
    (OUT / "LICENSE").write_text("".join(re.sub(r"^ +\d+ ", "", line).rstrip() + "\n" for line in header))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
