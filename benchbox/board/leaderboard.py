"""A leaderboard: a folder of results that hold ids and numbers only, and the pages made from them."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from benchbox.report import pages, tables
from benchbox.results import summary
from benchbox.results.io import ResultFile, read_folder, slug
from benchbox.results.metrics import entries
from benchbox.results.schema import CONTENT, Part, Provenance
from benchbox.support import files
from benchbox.support.digests import digest
from benchbox.support.errors import InputError
from benchbox.support.outdir import OutDir

TITLE = "benchbox leaderboard"
WITHHELD = "(withheld)"


def build(board: Path, runs: Sequence[Path] = ()) -> list[str]:
    """Bring the runs' results in, all or none, rebuild the pages, and say what happened to each result."""
    OutDir(board).check(pages.PAGES)
    added = [entry.result for run in runs for entry in summary.load(run).entries]
    with OutDir(board).locked() if added or board.exists() else nullcontext():
        return _rebuild(board, added)


def _rebuild(board: Path, added: list[ResultFile]) -> list[str]:
    held, notes = read_folder(board / "results"), []
    before = dict(held)
    # The entries of a table are paired by id, so all of them must hide their ids in the same way.
    private = {result.about.setting() for result in added if not result.about.public_ids}
    held |= {path: _numbered(result) for path, result in held.items() if result.about.setting() in private}
    for new in map(_shareable, added):
        notes.append(f"{new.about.model.label} + {new.about.defense.label}: {_place(board, held, new)}")
    for path, result in held.items():
        if before.get(path) is not result:
            files.write(path, result.dump())
    for path in before.keys() - held.keys():
        path.unlink()
    OutDir(board).replace(_pages(board, held))
    return notes


def check(board: Path) -> list[str]:
    """What is wrong with the board, if anything."""
    try:
        wanted = _pages(board, read_folder(board / "results"))
    except InputError as error:
        return [str(error)]
    stale = [board / name for name, page in wanted.items() if _content(board / name) != page]
    return [f"{path} is stale. Run: benchbox leaderboard {board}" for path in stale]


def _content(path: Path) -> bytes | None:
    # Git on Windows may check text files out with CRLF.
    return path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else None


def _pages(board: Path, held: dict[Path, ResultFile]) -> dict[str, bytes]:
    if not held:
        raise InputError(f"{board / 'results'} holds no results. Add some with: benchbox leaderboard --add RUN")
    for path, result in held.items():
        if shown := [name for name in CONTENT if name in result.rows]:
            raise InputError(f"{path} holds the column '{shown[0]}'. Bring results in with --add, which drops it.")
    return pages.render(TITLE, tables.sections(entries(held[path] for path in sorted(held))))


def _place(board: Path, held: dict[Path, ResultFile], new: ResultFile) -> str:
    about = new.about
    outcome = "added"
    for path, old in list(held.items()):
        if (old.about.setting(), old.about.defense.label) != (about.setting(), about.defense.label):
            continue
        if old.about.defense.identity != about.defense.identity:
            raise InputError(
                f"{path} already has the label '{about.defense.label}' for a defense with other options. "
                "Give yours another label, or delete that file."
            )
        newer = new.covers(old) and about.defense.version != old.about.defense.version
        if old.covers(new) and not newer:
            return "the board's result is as complete or more, and was kept"
        if new.covers(old):
            del held[path]
            outcome = "replaced a less complete or older result"
    attacks = digest([(attack.identity, attack.examples) for attack in about.attacks], about.calibration_digest)
    path = board / "results" / f"{slug(about.suite)}-{about.setting()[:8]}" / attacks[:8] / new.file_name
    if path in held:
        raise InputError(
            f"{path} has results that this run lacks, and the reverse. Finish the run, or delete that file."
        )
    held[path] = new
    return outcome


def _shareable(result: ResultFile) -> ResultFile:
    """The result without any text, audio or path of the user's."""
    about = result.about
    rows = (result if about.public_ids else _numbered(result)).rows.drop(columns=CONTENT, errors="ignore")
    parts = {name: _without_private(getattr(about, name), about) for name in ("dataset", "model", "defense")}
    attacks = [_without_private(attack, about) for attack in about.attacks]
    return ResultFile(about.model_copy(update=parts | {"attacks": attacks, "public_ids": True}), rows)


def _numbered(result: ResultFile) -> ResultFile:
    """With each example's place in the sample as its id. A digest would let anyone confirm a guessed text."""
    ids = {name: [f"{code + 1:06}" for code in pd.factorize(result.rows[name])[0]] for name in ("example", "source")}
    return ResultFile(result.about, result.rows.assign(**ids))


def _without_private(part: Part, about: Provenance) -> Any:
    # The keys of a mapping are the user's own words too, unless they are those of a budget.
    keyed = [name for name, value in part.options.items() if _keys(value) - about.budget.keys()]
    return part.model_copy(update={"options": part.options | dict.fromkeys([*part.private, *keyed], WITHHELD)})


def _keys(value: object) -> set[str]:
    if isinstance(value, dict):
        return {*value, *_keys(list(value.values()))}
    return {key for each in value for key in _keys(each)} if isinstance(value, list) else set()
