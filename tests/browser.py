"""A report as Chromium shows it, with no network."""

import shutil
from typing import NamedTuple

import pytest
from playwright.sync_api import sync_playwright


class Shown(NamedTuple):
    text: str
    tags: set[str]
    tables: list[list[dict[str, str]]]
    captions: list[str]


def shown(file):
    """Checks too that every picture loads, and that the page asks for nothing else."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page, requests, complaints = browser.new_context(offline=True).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(file.as_uri())
        assert (len(requests), complaints) == (1, [])
        assert all(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)"))
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        cells = (
            "[...document.querySelectorAll('table')].map(t => [...t.rows].map(r => [...r.cells].map(c => c.innerText)))"
        )
        return Shown(
            text=page.inner_text("body"),
            tags=set(page.evaluate("[...document.body.querySelectorAll('*')].map(node => node.localName)")),
            tables=[[dict(zip(header, row, strict=True)) for row in rows] for header, *rows in page.evaluate(cells)],
            captions=page.locator("figcaption").all_inner_texts(),
        )
