"""Writes a run's folder."""

from collections.abc import Mapping
from pathlib import Path

from benchbox.report import escape, pages, tables
from benchbox.report.previews import Preview
from benchbox.results.io import ResultFile
from benchbox.results.summary import SUMMARY, Results
from benchbox.support.digests import digest
from benchbox.support.errors import InputError
from benchbox.support.outdir import OutDir


def check(folder: Path) -> None:
    """Fail before the work, not after it, if the folder holds someone else's pages."""
    OutDir(folder).check([*pages.PAGES, "summary.csv"])


def write(results: Results, inputs: Mapping[str, Path], previews: list[Preview]) -> list[str]:
    """Write the folder, and return what the user must be told about it."""
    out = OutDir(results.folder)
    rows = {f"results/{entry.result.file_name}": entry.result for entry in results.entries}
    stored = {name: result.dump() for name, result in rows.items()}
    summary = escape.csv_text([SUMMARY, *results.summary.itertuples(index=False)]).encode()
    page = pages.render(results.entries[0].about.suite, tables.sections(results.entries), previews)
    notes = []
    with out.locked():
        earlier = [name for name in sorted(out.owned()) if name.startswith("results/") and (out.root / name).exists()]
        changed = [name for name in earlier if (out.root / name).read_bytes() != stored.get(name)]
        if not all(name in rows and _supersedes(rows[name], out.root / name) for name in changed):
            kept = out.root / "earlier" / digest([out.root / name for name in earlier])[:8]
            out.copy_to(OutDir(kept))
            notes.append(f"{out.root} held results that this run does not repeat. They are kept in {kept}.")
        out.replace({**inputs, **stored, "summary.csv": summary, **page})
    return notes


def _supersedes(new: ResultFile, path: Path) -> bool:
    try:
        return new.repeats(ResultFile.read(path))
    except InputError:
        return False
