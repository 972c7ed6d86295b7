"""Tables for terminals and notebooks. Whatever goes into the HTML stays text."""

from collections.abc import Sequence
from html import escape

Rows = Sequence[Sequence[str]]


def html_table(caption: str, heads: Sequence[str], rows: Rows) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    head = f"<thead>{line('th', heads)}</thead>" if heads else ""
    body = "".join(line("td", row) for row in rows)
    return f"<table><caption>{escape(caption)}</caption>{head}<tbody>{body}</tbody></table>"


def html_listing(caption: str, text: str) -> str:
    return f"<div><small>{escape(caption)}</small><pre>{escape(text)}</pre></div>"


def text_table(caption: str, heads: Sequence[str], rows: Rows) -> str:
    widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (heads, *rows))
    return "\n".join([*lines, caption])


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} us"
