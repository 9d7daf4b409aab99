"""Renders sections as Markdown and HTML."""

import base64
from collections.abc import Sequence
from functools import cache

import jinja2

from benchbox.report import charts, downloads, escape
from benchbox.report.previews import Preview
from benchbox.report.tables import Section
from benchbox.results.io import slug

PAGES = ("README.md", "index.html")


def _data_url(content: bytes | str, media_type: str) -> str:
    raw = content.encode(errors="replace") if isinstance(content, str) else content
    return f"data:{media_type};base64,{base64.b64encode(raw).decode()}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("benchbox.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "md": lambda value: escape.markdown(str(value)),
        "data_url": _data_url,
        "slug": slug,
        "csv": downloads.csv,
        "latex": downloads.latex,
        "markdown": downloads.markdown,
        "charts": charts.charts,
        "heat_maps": charts.heat_maps,
    }
    return environment


def render(title: str, sections: list[Section], previews: Sequence[Preview] = ()) -> dict[str, bytes]:
    context = {"title": title, "sections": sections, "previews": previews}
    return {name: _templates().get_template(name).render(context).encode(errors="replace") for name in PAGES}
