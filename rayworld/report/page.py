"""One HTML page that needs no other file, no script and no network."""

import base64
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from rayworld.base.escaping import visible
from rayworld.data.study import Record
from rayworld.report.table import Row


class Picture(NamedTuple):
    caption: str
    content: bytes  # A PNG or a GIF.

    @property
    def address(self) -> str:
        kind = "gif" if self.content.startswith(b"GIF") else "png"
        return f"data:image/{kind};base64,{base64.b64encode(self.content).decode()}"


class Table(NamedTuple):
    title: str
    rows: list[Row]
    remark: str = ""


class Chapter(NamedTuple):
    """One study."""

    name: str
    standing: str
    results: list[Table]
    pictures: list[Picture]
    omissions: list[str]
    details: list[Table]
    invocations: list[Record]


def page(chapters: Sequence[Chapter]) -> bytes:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, finalize=lambda value: visible(str(value)), trim_blocks=True
    )
    template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.render(chapters=chapters, written=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())).encode()
