"""A fold's report, in Chromium."""

import io
from contextlib import contextmanager

import matplotlib.image
import pytest
from fold_samples import format_distances, make_fragment
from playwright.sync_api import expect, sync_playwright
from support import require_program

import shiftfold

MARKUP = "<b id=injected>&amp;<!--<script>"


@pytest.fixture(scope="module")
def report_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    rows = [(205, "CA", 207, "CA", 2.5), (205, "HA", 208, "H", 4.5)]  # no chain can satisfy the first
    table = make_fragment(source=f"{MARKUP}.tab", chain="</script>")
    shiftfold.fold(table, restraints=[(f"{MARKUP}.csv", format_distances(rows))], models=2, output=directory)
    return directory / "report.html"


@contextmanager
def open_report(path, *browser_arguments):
    """Yield the page, and then check that it raised no error and requested nothing but itself."""
    executable, events = require_program("chromium", "install Debian's chromium"), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable, args=browser_arguments).new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.on("console", lambda message: message.type == "error" and events.append(message.text))
        page.goto(path.as_uri())
        yield page
    assert events == [path.as_uri()]


def count_colored_pixels(png):
    pixels = matplotlib.image.imread(io.BytesIO(png))[..., :3]
    return (pixels.max(axis=-1) - pixels.min(axis=-1) > 0.2).sum()


def test_structure_is_drawn_and_responds_to_the_pointer_and_the_controls(report_path):
    with open_report(report_path) as page:
        expect(page.locator("#no-viewer")).to_be_hidden()
        viewer = page.locator("#viewer")
        pictures = [viewer.screenshot()]
        viewer.hover()
        viewer.drag_to(viewer, target_position={"x": 50, "y": 50})
        pictures.append(viewer.screenshot())
        for label in ("Side chains", "All 2 models"):
            page.get_by_label(label).check()
            pictures.append(viewer.screenshot())
    assert len(set(pictures)) == 4
    assert min(map(count_colored_pixels, pictures)) > 2000


def test_without_webgl_a_message_replaces_the_viewer_and_user_text_stays_text(report_path):
    with open_report(report_path, "--disable-3d-apis") as page:
        expect(page.locator("#no-viewer")).to_be_visible()
        expect(page.locator("#viewer")).to_be_hidden()
        assert page.locator("#figure").evaluate("image => image.naturalWidth") > 0
        expect(page.locator("h1")).to_have_text(f"{MARKUP}.tab")
        expect(page.locator("td").first).to_have_text(f"{MARKUP}.csv:2")
        expect(page.locator("#injected")).to_have_count(0)
