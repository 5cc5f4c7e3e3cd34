"""Builds one HTML page that needs no other file, no script and no network."""

import base64
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from importlib.resources import files
from itertools import count
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from honor_training.campaign.tables import Table
from honor_training.evaluation.qos_rule import Qos

FIGURE_INCHES = (4.4, 3.6)
"""With text of 10 points, that is still 11 pixels on a phone 390 pixels wide."""

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_LONGEST_NUMBER = 20
_PLOT_STYLE: dict[Any, object] = {
    "text.parse_math": False,  # A dollar sign in a user's name stays text.
    "svg.hashsalt": "honor",  # The same results give the same bytes.
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e7ec",
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "font.size": 10,
}


class Page:
    """All text is escaped here, so callers pass it plain."""

    def __init__(self, title: str) -> None:
        self.figure_files: dict[str, bytes] = {}
        """Each figure as SVG and as PDF, by file name."""
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def findings(self, sentences: Iterable[str]) -> None:
        if items := "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences):
            self._parts.append(f'<ul class="findings">{items}</ul>')

    def listing(self, text: str) -> None:
        self._parts.append(f"<pre>{escape(text)}</pre>")

    def table(self, caption: str, table: Table) -> None:
        head = "".join(f'<th scope="col">{escape(title)}</th>' for title in table.header)
        body = "\n".join(_row(table.header, row) for row in table.rows)
        self._parts.append(
            f'<p class="caption">{escape(caption)}</p><div class="table">'
            f'<table aria-label="{escape(caption)}"><thead><tr>{head}</tr></thead>'
            f"<tbody>\n{body}\n</tbody></table></div>"
        )

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """What is added inside the block shows once the reader opens it."""
        self._parts.append(f"<details><summary>{escape(title)}</summary>")
        yield
        self._parts.append("</details>")

    @contextmanager
    def figure(self, caption: str, name: str = "") -> Iterator[Figure]:
        """Draw one plot inside the block. Its files are called `name`, or after the caption."""
        svg, pdf = io.BytesIO(), io.BytesIO()
        with matplotlib.rc_context(_PLOT_STYLE):
            figure = Figure(FIGURE_INCHES, layout="constrained")
            yield figure
            figure.savefig(svg, format="svg", metadata={"Date": None})
            figure.set_layout_engine("none")  # It is laid out now.
            figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        stem = self._free_stem(name or caption)
        self.figure_files |= {f"{stem}.svg": svg.getvalue(), f"{stem}.pdf": pdf.getvalue()}
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
        self._parts.append(
            f'<figure><img alt="{escape(caption)}" src="{source}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )

    def html(self) -> str:
        style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            f"<title>{self._title}</title><style>{style}</style></head><body>\n"
            f"{''.join(self._parts)}\n</body></html>\n"
        )

    def _free_stem(self, name: str) -> str:
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:80].strip("-") or "figure"
        stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(stem for stem in stems if f"{stem}.svg" not in self.figure_files)


def _row(header: Sequence[str], cells: Sequence[str]) -> str:
    others = "".join(map(_cell, header[1:], cells[1:]))
    return f'<tr><th scope="row">{escape(cells[0])}</th>{others}</tr>'


def _cell(title: str, text: str) -> str:
    content = escape(text)
    if isinstance(text, Qos):
        content = f'<span class="{text.replace(" ", "-")}">{content}</span>'
    kind = ' class="words"' if len(text) > _LONGEST_NUMBER else ""
    return f'<td data-label="{escape(title)}"{kind}>{content}</td>'
