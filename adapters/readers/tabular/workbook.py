"""Excel workbooks, as one tab-separated text for each sheet."""

import csv
import io
import re
import zipfile
from string import ascii_uppercase

from python_calamine import CalamineWorkbook

from shiftfold.adapters.readers.content import normalise_text
from shiftfold.adapters.readers.limits import check_cells, check_size
from shiftfold.core.data.errors import InputError

_FILLED_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]{0,200}(?<!/)>""")


def _parse_column_letters(letters: str) -> int:
    """Return the column number: A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = number * len(ascii_uppercase) + ascii_uppercase.index(letter) + 1
    return number


def _check_extent(raw: bytes) -> None:
    """Reject oversized sheets. A sheet loads as a dense block, so one distant cell could exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        archive.getinfo("xl/workbook.xml")
        cells = 0
        for name in archive.namelist():
            if cell_references := _FILLED_CELL.findall(archive.read(name)):
                letters = max((column for column, _ in cell_references), key=lambda column: (len(column), column))
                cells += _parse_column_letters(letters.decode()) * max(int(row) for _, row in cell_references)
    check_cells(cells)


def _format_cell(cell: object) -> str:
    return f"{cell:.12g}" if isinstance(cell, float) else " ".join(str(cell).split())


def read_sheets(raw: bytes) -> dict[str, str]:
    try:
        _check_extent(raw)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        rows = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in workbook.sheet_names
        }
    except InputError, MemoryError:
        raise
    except Exception as error:  # calamine, zipfile and its decompressors raise different types
        message = "it is a damaged workbook or another kind of archive; save the table as .xlsx or CSV"
        raise InputError("bad_workbook", message) from error
    texts = {}
    for name, cells in rows.items():
        text = io.StringIO()
        csv.writer(text, delimiter="\t").writerows(map(_format_cell, row) for row in cells)
        texts[name] = normalise_text(text.getvalue())
    return texts
