"""The files of a fold."""

from collections.abc import Callable
from functools import cache

from shiftfold.adapters.writers.folding import structure_files
from shiftfold.adapters.writers.folding.document import build_document, build_table
from shiftfold.adapters.writers.folding.record import FoldRecord
from shiftfold.adapters.writers.folding.summary import render_summary
from shiftfold.adapters.writers.formats.result import serialise_json
from shiftfold.adapters.writers.rendered_result import RenderedResult, render_tsv


def render_result(fold: FoldRecord) -> RenderedResult:
    @cache
    def render_figure() -> str:
        from shiftfold.adapters.writers.folding.figure import build_sheet  # matplotlib is slow to import

        return build_sheet(fold).render_bytes("svg").decode()

    def render_extra_files() -> dict[str, str]:
        from shiftfold.adapters.writers.folding.report import render_report
        from shiftfold.adapters.writers.noesy.files import render_assignment_files

        return {
            "ensemble.cif": structure_files.render_mmcif(fold),
            "ensemble.pdb": structure_files.render_pdb(fold),
            "report.html": render_report(fold, render_figure()),
            **(render_assignment_files(fold.noesy.selection, fold.restraints) if fold.noesy else {}),
        }

    files: dict[str, Callable[[], str]] = {
        "json": lambda: serialise_json(build_document(fold)),
        "tsv": lambda: render_tsv([build_table(fold)]),
        "nef": lambda: structure_files.render_nef(fold),
        "svg": render_figure,
    }
    return RenderedResult(render_summary(fold), fold.all_notes, files, render_extra_files)
