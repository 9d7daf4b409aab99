"""Fill the tables of docs/replication.md from the board's rows and docs/published.csv.

python scripts/replication/update.py [--check]
"""

import argparse
import re
import sys
from pathlib import Path

import firm
import rse
from benchbox.report import grids
from evidence import Evidence

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/replication.md"
# A comment that names a function, and the table that follows it.
MARKED = re.compile(r"^<!-- (firm|rse)\.(\w+) -->\n\n(?:\|.*\n)*", re.MULTILINE)


def updated(page: str) -> str:
    evidence = Evidence(ROOT)

    def fill(mark: re.Match[str]) -> str:
        header, *rows = getattr({"firm": firm, "rse": rse}[mark[1]], mark[2])(evidence)
        lines = [grids.markdown(header, rows)]
        return f"<!-- {mark[1]}.{mark[2]} -->\n\n" + "\n".join(lines) + "\n"

    return MARKED.sub(fill, page)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a table is stale")
    check, page = parser.parse_args().check, PAGE.read_text("utf-8")
    if not check:
        PAGE.write_text(updated(page), "utf-8")
    elif updated(page) != page:
        sys.exit("docs/replication.md is stale. Run: python scripts/replication/update.py")
