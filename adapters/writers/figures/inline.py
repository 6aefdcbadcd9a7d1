"""A prediction's figure split into a legend and rows, as `svg` elements for the interactive report."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from shiftfold.adapters.writers.figures.layout import LEFT_MARGIN, Heading, TrackStack
from shiftfold.adapters.writers.figures.prediction import build_sheet, render_prediction
from shiftfold.core.data.prediction import Prediction

_LEGEND_MARGIN = 4.0  # points
_SVG, _XLINK = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}"


class InlineFigure(NamedTuple):
    legend: str
    rows: list[tuple[slice, str]]  # each row's residue indices and SVG
    left: float  # where the residues start, as a fraction of the width
    step: float  # from one residue to the next, likewise


def render_inline_figure(prediction: Prediction) -> InlineFigure:
    """Return the legend and rows, without the title and conditions, which the page shows itself."""
    sheet = build_sheet([prediction])
    (heading,) = [block for block in sheet.blocks if isinstance(block, Heading)]
    stacks = [block for block in sheet.blocks if isinstance(block, TrackStack)]
    root = ElementTree.fromstring(render_prediction(prediction, "svg"))

    # The legend takes what belongs to no row. Ids are global to a page, so the rows can use its clip paths.
    parts: list[list[ElementTree.Element]] = [[] for _ in sheet.blocks]
    for element in [*root.iterfind(f"{_SVG}g/*"), *root.iterfind(f"{_SVG}defs[{_SVG}clipPath]")]:
        name = element.get("id", "")
        row = re.match(r"row(\d+)-", name)
        if not name.startswith(("row0-title", "row0-remark")):
            parts[int(row[1]) if row else 0].append(element)

    top, bottom = heading.legend_extent
    legend = _serialise_svg(parts[0], sheet.width, top, bottom - top + _LEGEND_MARGIN)
    rows, top = [], heading.height
    for stack, elements in zip(stacks, parts[1:], strict=True):
        rows.append((stack.row.span, _serialise_svg(elements, sheet.width, top, stack.height)))
        top += stack.height
    return InlineFigure(legend, rows, LEFT_MARGIN / sheet.width, stacks[0].row.step / sheet.width)


def _serialise_svg(elements: list[ElementTree.Element], width: float, top: float, height: float) -> str:
    """Serialise for HTML: without namespaces, and without group ids, which would recur in the next figure."""
    svg = ElementTree.Element("svg", {"viewBox": f"0 {top:.2f} {width:.2f} {height:.2f}", "stroke-linejoin": "round"})
    svg.extend(elements)
    for element in svg.iter():
        element.tag = element.tag.removeprefix(_SVG)
        element.attrib = {name.removeprefix(_XLINK): value for name, value in element.attrib.items()}
        element.tail = None
        if element.tag == "g":
            element.attrib.pop("id", None)
    return ElementTree.tostring(svg, encoding="unicode")
