"""The peak lists of NMRPipe and NMRView."""

from collections.abc import Iterator
from dataclasses import replace

from shiftfold.adapters.readers.formats import talos
from shiftfold.adapters.readers.nomenclature.labels import split_peak
from shiftfold.adapters.readers.peaks.assignments import (
    Peak,
    build_shift_list,
    make_short_row_error,
    make_unassigned_error,
)
from shiftfold.adapters.readers.peaks.program_rows import (
    TitledRow,
    is_deleted,
    iter_pipe_rows,
    iter_xpk_rows,
    list_pipe_positions,
    list_xpk_axes,
    parse_xpk_label,
)
from shiftfold.adapters.readers.rows import ShiftList
from shiftfold.adapters.readers.tabular.intensities import select_intensity


def _convert_pipe_row(row: TitledRow) -> Peak:
    if "ASS" not in row.titles:
        raise make_unassigned_error()
    if "ASS" not in row.cells:
        raise make_short_row_error(row.line)
    label = row.cells["ASS"]
    return Peak(split_peak(label), list_pipe_positions(row), row.line, label, select_intensity(row.cells.items()))


def parse_nmrpipe(text: str) -> list[ShiftList]:
    """Parse a table with `X_PPM` and `ASS` columns, and an optional `DATA SEQUENCE`."""
    molecules = dict(zip("A", talos.parse_declared_sequence(text), strict=False))
    return [replace(build_shift_list(map(_convert_pipe_row, iter_pipe_rows(text))), molecules=molecules)]


def _iter_xpk_peaks(text: str) -> Iterator[Peak]:
    for row in iter_xpk_rows(text):
        cells, axes = row.cells, list_xpk_axes(row)
        if any(f"{axis}.p" not in cells or f"{axis}.l" not in cells for axis in axes):
            raise make_short_row_error(row.line)
        if not is_deleted(cells):
            labels = [cells[f"{axis}.l"] for axis in axes]
            positions = [cells[f"{axis}.p"] for axis in axes]
            intensity = select_intensity(cells.items())
            yield Peak(list(map(parse_xpk_label, labels)), positions, row.line, ",".join(labels), intensity)


def parse_nmrview(text: str) -> list[ShiftList]:
    return [build_shift_list(_iter_xpk_peaks(text))]
