"""Build the shipped synonym table and the `wordnet-glosses` dataset from the WordNet 3.0 database.

apt-get install wordnet-base
python scripts/build_wordnet.py /usr/share/wordnet
"""

import json
import lzma
import re
import sys
from collections.abc import Iterator
from pathlib import Path

OUT = Path(__file__).parent.parent / "plugins/benchbox_text/lexicon/wordnet_data"
PARTS = ("noun", "verb", "adj", "adv")
# By the number of the lexicographer file that holds a noun.
CLASSES = {"04": "act", "05": "animal", "06": "artifact", "10": "communication", "18": "person", "20": "plant"}
SHORTEST_GLOSS = 12


def lines(path: Path) -> Iterator[str]:
    # The licence at the top of each file is indented.
    return (line for line in path.read_text("ascii").splitlines() if not line.startswith(" "))


def senses(folder: Path, part: str) -> dict[str, str]:
    """For each one-word lemma, the one-word lemmas of its senses: spaces within a sense, bars between."""
    synsets = {}
    for fields in map(str.split, lines(folder / f"data.{part}")):
        names = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
        # An adjective may carry its position in brackets, as in "galore(ip)".
        synsets[fields[0]] = " ".join(re.sub(r"\(\w+\)$", "", name) for name in names if "_" not in name)
    entries = (fields for fields in map(str.split, lines(folder / f"index.{part}")) if "_" not in fields[0])
    return {fields[0]: "|".join(synsets[offset] for offset in fields[-int(fields[2]) :]) for fields in entries}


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
    for name, content in (("synonyms", table), ("glosses", glosses(folder))):
        (OUT / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(content, separators=",:").encode()))
    header = (line for line in (folder / "data.noun").read_text("ascii").splitlines() if line.startswith(" "))
    (OUT / "LICENSE").write_text("".join(re.sub(r"^ +\d+ ", "", line).rstrip() + "\n" for line in header))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
