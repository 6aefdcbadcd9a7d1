import subprocess
from dataclasses import replace

import numpy as np
import pytest
import support
from playwright.sync_api import expect, sync_playwright
from synthetic import make_prediction

import shiftfold

# The mean (phi, psi) of the Ramachandran plot's darkest band.
DENSEST = """canvas => {
    const copy = new OffscreenCanvas(500, 500).getContext("2d");
    copy.drawImage(canvas, -74, -14);
    const {data} = copy.getImageData(0, 0, 500, 500), found = [];
    for (let p = 0; p < 250000; p++) if (data[4 * p] === 94 && data[4 * p + 1] === 60) found.push(p);
    const mean = (part) => found.reduce((sum, p) => sum + part(p), 0) / found.length * 0.72;
    return [mean((p) => p % 500) - 180, 180 - mean((p) => p / 500)];
}"""


@pytest.fixture(scope="module")
def chromium_browser():
    path = support.require_program("chromium", "install Debian's chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(chromium_browser, tmp_path):
    """Opens a report, and checks afterwards that it raised no error and made no other request."""
    page, path, events = chromium_browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    for event_type in ("pageerror", "console", "dialog"):
        page.on(event_type, events.append)

    def open_report(predictions):
        shiftfold.write(predictions, path)
        page.goto(path.as_uri())
        expect(page.locator(".cursor")).to_have_count(len(predictions))
        return page

    yield open_report
    page.close()
    assert events == [path.as_uri()]


def hover_residue(page, position, row=0):
    target = page.locator(".row").nth(row)
    left, step = (float(page.locator("figure").first.get_attribute(f"data-{name}")) for name in ("left", "step"))
    x = (left + step * (position + 0.5)) * target.bounding_box()["width"]
    target.hover(position={"x": x, "y": 60})


def find_density_peak(page):
    page.wait_for_timeout(150)  # the density is inflated, then drawn
    return page.locator("canvas").evaluate(DENSEST)


def test_hovering_shows_a_residue_and_its_angles(open_page, ubiquitin_prediction):
    page = open_page([ubiquitin_prediction])
    for position, title in ((27, "A28 · helix"), (3, "F4 · strand")):
        hover_residue(page, position)
        expect(page.locator("aside h3")).to_have_text(title)
        expect(page.locator(".shifts")).to_contain_text(f"CA{ubiquitin_prediction.table.ppm[position, 3]:.2f}"[:-1])
        angles = [ubiquitin_prediction.torsions.phi[position], ubiquitin_prediction.torsions.psi[position]]
        assert find_density_peak(page) == pytest.approx(angles, abs=12)


def test_a_residue_can_be_pinned_moved_and_searched(open_page, ubiquitin_table):
    double = shiftfold.ShiftTable.from_sequence(
        ubiquitin_table.sequence * 2, ubiquitin_table.ppm[[*range(76)] * 2], first_residue=201
    )
    page = open_page([shiftfold.predict(double)])
    title = page.locator("aside h3")
    hover_residue(page, 2, row=1)
    page.mouse.down()
    page.mouse.up()
    hover_residue(page, 40)
    expect(title).to_contain_text("T283")
    page.keyboard.press("ArrowRight")
    expect(title).to_contain_text("L284")
    page.locator("input").fill("i244")
    expect(title).to_contain_text("I244")


def test_each_chain_has_a_section_and_a_method_may_lack_angles(open_page, ubiquitin_table):
    page = open_page([shiftfold.predict(replace(ubiquitin_table, chain=chain), method="csi") for chain in "AB"])
    expect(page.locator("h2")).to_have_text(["Chain A", "Chain B"])
    expect(page.locator("aside").last).to_contain_text("predicts no backbone angles")


def test_user_text_is_escaped(open_page, ubiquitin_table):
    words = '"><!--<script>alert(1)</script><img src=x>'
    ids = (*ubiquitin_table.residue_ids[:27], words, *ubiquitin_table.residue_ids[28:])
    notes = (shiftfold.Note("a", words), shiftfold.Note("b", words, words))
    named = replace(
        ubiquitin_table, source="<img src=x>.tab", list_name=words, chain=words, residue_ids=ids, notes=notes
    )
    page = open_page([shiftfold.predict(named)])
    page.locator("button").filter(has_text="script").first.click()
    for selector in ("h2", ".warnings", "aside h3", ".remarks"):
        expect(page.locator(selector)).to_contain_text(words)
    expect(page.locator("h1")).to_have_text("<img src=x>.tab")
    expect(page.locator("img")).to_have_count(0)


def test_a_residue_is_found_by_any_name_and_a_wrong_one_shows_no_residue(open_page):
    page = open_page([make_prediction()])
    title, search = page.locator("aside h3"), page.locator("input")
    for query, expected_heading in (("His17", "H17"), ("leu 6", "L6"), ("8 Arg", "R8"), ("k9", "K9"), ("14", "V14")):
        search.fill(query)
        expect(title).to_contain_text(expected_heading)
    for key, expected_heading in (("ArrowRight", "T15"), ("ArrowDown", "V16"), ("ArrowLeft", "T15")):
        page.keyboard.press(key)
        expect(title).to_contain_text(expected_heading)
    for query, message in (("150", "No residue 150: this chain runs from 1 to 23."), ("Ala17", "Residue 17 is HIS.")):
        search.clear()
        search.press_sequentially(query)
        expect(page.locator(".search-error")).to_have_text(message)
        expect(title).to_be_hidden()
        expect(page.locator(".detail")).to_be_hidden()


def test_the_arrow_keys_work_without_a_click(open_page):
    page = open_page([make_prediction()])
    hover_residue(page, 5)
    page.keyboard.press("ArrowRight")
    expect(page.locator("aside h3")).to_contain_text("A7")


def test_the_index_leads_to_each_list(open_page):
    page = open_page([make_prediction(list_name=name) for name in ("free", "bound")])
    page.locator("nav button", has_text="bound").click()
    expect(page.locator("h2").last).to_be_in_viewport()
    page.keyboard.press("ArrowRight")
    expect(page.locator("aside h3")).to_have_text(["K2 · helix", "C3 · helix"])


def test_a_narrow_window_keeps_the_figure_legible_and_the_residue_visible(open_page):
    page = open_page([make_prediction()])
    for width in (700, 390):
        page.set_viewport_size({"width": width, "height": 700})
        hover_residue(page, 3)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".row").bounding_box()["width"] >= 660
        expect(page.locator("aside h3")).to_be_in_viewport()
        expect(page.locator(".detail tr").first).to_be_in_viewport()


def test_every_list_is_printed_completely(open_page, tmp_path):
    pdftotext = support.require_program("pdftotext", "install Debian's poppler-utils")
    page = open_page([make_prediction(list_name=name) for name in ("free", "bound")])
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    pdf_text = subprocess.run([pdftotext, tmp_path / "report.pdf", "-"], capture_output=True, text=True).stdout
    assert pdf_text.count("KCEELARKL") >= 2
    assert pdf_text.count("Referencing errors") == 2


def test_the_panel_has_the_side_chain_and_the_peptide_bond(open_page):
    p_cis = np.where(np.arange(23) == 11, 0.93, 0.0)
    page = open_page([make_prediction().annotated(p_chi1=np.tile([0.1, 0.7, 0.2], (23, 1)), p_cis=p_cis)])
    page.locator("input").fill("P12")
    for text in ("χ1180°", "10% · 70% · 20%", "P(cis)0.93", "cisyes"):
        expect(page.locator(".detail")).to_contain_text(text)
    expect(page.locator("section")).to_contain_text("Cis peptide bonds: G11-P12 (93% likely)")


def test_each_chunk_of_a_long_chain_has_its_own_angles(open_page):
    page = open_page([make_prediction("H" * 510 + "E" * 10)])
    for residue, phi in (("515", -120), ("15", -63)):
        page.locator("input").fill(residue)
        assert find_density_peak(page)[0] == pytest.approx(phi, abs=12)
