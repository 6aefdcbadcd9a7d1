"""TopSpin's `peaklist.xml`, and the errors for other XML documents, such as CARA's projects."""

import re
from xml.parsers import expat

from shiftfold.adapters.readers.peaks.assignments import Peak, build_shift_list, parse_label
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular.intensities import select_intensity
from shiftfold.core.data.errors import InputError

_FIRST_ELEMENT = re.compile(r"<([A-Za-z][\w.:-]*)")
_PEAK_ELEMENT = re.compile(r"peak\dd", re.IGNORECASE)
_AXIS_ATTRIBUTE = re.compile(r"f\d")
_TRUNCATION_ERRORS = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


def _parse_topspin_peaks(text: str, start: int) -> list[Peak]:
    """Parse the document whose root element is at `start`. The prolog is skipped, so it declares no entities."""
    peaks: list[Peak] = []
    parser = expat.ParserCreate()

    def add_peak(element: str, raw_attributes: dict[str, str]) -> None:
        if _PEAK_ELEMENT.fullmatch(element):
            attributes = {name.lower(): value.strip() for name, value in raw_attributes.items()}
            positions = [attributes[name] for name in sorted(attributes) if _AXIS_ATTRIBUTE.fullmatch(name)]
            label, intensity = attributes.get("annotation", ""), select_intensity(attributes.items())
            peaks.append(Peak(parse_label(label), positions, parser.CurrentLineNumber, label, intensity))

    parser.StartElementHandler = add_peak
    try:
        parser.Parse("\n" * text.count("\n", 0, start) + text[start:], True)
    except expat.ExpatError as error:
        cause = expat.errors.messages[error.code]
        code = "truncated" if cause in _TRUNCATION_ERRORS else "bad_row"
        message = f"this TopSpin peak list is truncated or damaged ({cause}); copy or export it again"
        raise InputError(code, message, line=error.lineno) from None
    return peaks


def parse_xml(text: str) -> list[ShiftList]:
    root = _FIRST_ELEMENT.search(text)
    name = root[1].lower() if root else ""
    if root and name.startswith("peaklist"):
        return [build_shift_list(_parse_topspin_peaks(text, root.start()))]
    if name == "repository":
        hint = "export its atom list (.prot) and its sequence (.seq), or a peak list with the peaks' labels"
        raise InputError("no_shifts", f"this is a CARA project, which is not read; {hint}")
    if name == "sparky":
        hint = "export its resonance list or an assigned peak list"
        raise InputError("no_shifts", f"this is a Sparky project or save file, which is not read; {hint}")
    hint = "export the assigned shifts as NEF, NMR-STAR or a table"
    raise InputError("unknown_format", f"this is XML (<{name}>), but not a TopSpin peak list; {hint}")
