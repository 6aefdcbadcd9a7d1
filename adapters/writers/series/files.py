"""The summary, notes and files of a series."""

from collections.abc import Callable
from functools import partial

from shiftfold.adapters.writers.figures.options import FIGURE_FORMATS, FigureFormat, FigureOptions
from shiftfold.adapters.writers.rendered_result import RenderedResult
from shiftfold.adapters.writers.series import point_table, summary, tables, viewers
from shiftfold.core.analysis.series.changes import Series

# The first bytes of the table and of the scripts. The other outputs have suffixes that are never read.
_OUTPUT_PREFIXES = (b"point\tresidue\tname\tpeak\t", viewers.HEADER_PREFIX.encode())


def is_series_output(content: bytes) -> bool:
    return content.startswith(_OUTPUT_PREFIXES)


def render_result(series: Series, options: FigureOptions | None = None) -> RenderedResult:
    files: dict[str, Callable[[], str | bytes]] = {
        "tsv": partial(tables.render_tsv, series),
        "json": partial(tables.render_json, series),
        "csv": partial(point_table.render_csv, series),
    }
    for figure_format in FIGURE_FORMATS:
        files[figure_format] = partial(_render_figure, series, options or FigureOptions(), figure_format)
    if series.last_peak_index:
        files["pml"] = partial(viewers.render_pymol_script, series)
        files["cxc"] = partial(viewers.render_chimerax_script, series)
    return RenderedResult(summary.render_summary(series), summary.collect_notes(series), files)


def _render_figure(series: Series, options: FigureOptions, figure_format: FigureFormat) -> bytes:
    from shiftfold.adapters.writers.figures.series import build_sheet  # matplotlib

    return build_sheet(series, options).render_bytes(figure_format)
