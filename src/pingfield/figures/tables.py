"""A table's rows as CSV, LaTeX, Markdown and HTML.

Text stays text, but for three marks that each format sets in its own way: `code`, **bold** and
$mathematics$.
"""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from math import floor, inf, log10
from numbers import Integral, Real
from statistics import median
from typing import Any

from pingfield.figures.cells import Estimate, numbers
from pingfield.io.csv import csv_text

Grid = Sequence[Sequence[Any]]
"""The headings, and then the rows. A cell is text, a number or an `Estimate`."""

_MARKED = re.compile(r"(`[^`]+`|\*\*.+?\*\*|\$\S(?:[^$]*\S)?\$(?!\d))")
_NUMBER = re.compile(r"[−+-]?[\d.]+(e[+-]?\d+)?")
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",  # After the end of a row, LaTeX would read these two as its options.
    "*": "{*}",
    "–": "--",
    **{sign: f"${sign}$" for sign in "<>|"},
    "−": "$-$",
    "±": r"$\pm$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "‖": r"$\|$",
}


def as_csv(rows: Grid) -> str:
    """Numbers in full. A column of estimates becomes three: the value, and its interval's ends."""
    columns: list[list[Any]] = []
    for heading, *cells in zip(*rows, strict=True):
        if any(isinstance(cell, Estimate) for cell in cells):
            triples = (cell if isinstance(cell, Estimate) else (cell, "", "") for cell in cells)
            headings = heading, f"{heading} low", f"{heading} high"
            columns += map(list, zip(headings, *triples, strict=True))
        else:
            columns.append([heading, *cells])
    return csv_text([_unmarked(cell) for cell in row] for row in zip(*columns, strict=True))


def as_markdown(rows: Grid) -> str:
    lines = [[re.sub(r"([|<])", r"\\\1", cell) for cell in row] for row in _texts(rows)]
    lines.insert(1, ["---"] * len(rows[0]))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def as_latex(rows: Grid) -> str:
    """A `tabular` for the booktabs package, with the columns of numbers set to the right."""
    texts = _texts(rows)
    alignment = "".join(
        "r" if all(_NUMBER.match(cell.strip("*±")) for cell in cells if cell.strip("–")) else "l"
        for _, *cells in zip(*texts, strict=True)
    )
    heading, *body = (" & ".join(map(_latex, row)) + r" \\" for row in texts)
    lines = r"\toprule", heading, r"\midrule", *body, r"\bottomrule"
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}", ""])


def as_html(rows: Grid) -> str:
    """The rows of a `<table>`."""
    heading, *body = ([*map(_html, row)] for row in _texts(rows))
    lines = ["<tr>" + "".join(f"<td>{cell}" for cell in row) for row in body]
    return "\n".join([f"<thead><tr>{''.join(f'<th>{cell}' for cell in heading)}</thead>", *lines])


FORMATS = {"csv": as_csv, "tex": as_latex, "md": as_markdown}


def shown(cell: Any) -> str:
    """A cell for a reader. A number has four figures."""
    if isinstance(cell, bool) or not isinstance(cell, Real):
        return " ".join(str(cell).split())
    if cell != cell:
        return "–"
    whole = isinstance(cell, Integral) or 1e3 <= abs(float(cell)) < 1e7
    return re.sub("^-", "−", f"{cell:.0f}" if whole else f"{float(cell):z.4g}")


def _texts(rows: Grid) -> list[list[str]]:
    return [list(row) for row in zip(*map(_column, zip(*rows, strict=True)), strict=True)]


def _column(cells: Sequence[Any]) -> Iterator[str]:
    """Estimates share the decimals that give their median interval's width two figures."""
    widths = [cell.high - cell.low if isinstance(cell, Estimate) else 0 for cell in cells]
    usual = median([width for width in widths if 0 < width < inf] or [1])
    for cell, width in zip(cells, widths, strict=True):
        if 0 < width < inf:
            decimals = max(0, 1 - floor(log10(usual)), -floor(log10(width)))
            yield "{} ({} to {})".format(*numbers(cell, decimals))
        else:
            yield shown(cell.value if isinstance(cell, Estimate) else cell)


def _unmarked(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell if cell == cell else ""
    text = _MARKED.sub(lambda marked: marked[0].strip("`*"), cell)
    return text.replace("−", "-") if _NUMBER.fullmatch(text) else text


def _html(text: str) -> str:
    coded = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
    return re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", coded)


def _latex(text: str) -> str:
    parts = _MARKED.split(text)
    for index, part in enumerate(parts):
        if index % 2 == 0:
            parts[index] = "".join(map(_latex_sign, part))
        elif part[0] != "$":
            inner = "".join(map(_latex_sign, part.strip(part[0]))).replace("--", "-{}-")
            parts[index] = rf"\{'texttt' if part[0] == '`' else 'textbf'}{{{inner}}}"
    return "".join(parts)


def _latex_sign(sign: str) -> str:
    """pdfLaTeX reads Latin letters with accents, but no Greek."""
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(sign, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return rf"$\{name if greek[1] == 'SMALL' else name.capitalize()}$"
    return _LATEX.get(sign, sign)
