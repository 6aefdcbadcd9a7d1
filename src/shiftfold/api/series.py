"""The `series` job: shifts against other shifts of the same protein."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from shiftfold.adapters.writers.figures.options import FigureOptions
from shiftfold.api.outputs import JobLog, ResultOutputOptions, write_rendered_result
from shiftfold.core.data.declarations import build_options, declare_option, option_group, options_class
from shiftfold.core.data.errors import InputError, UsageError
from shiftfold.core.data.options import LIMITS, NITROGEN_WEIGHT, Options, ReadOptions
from shiftfold.core.data.selection import parse_residue_ranges

if TYPE_CHECKING:
    from shiftfold.api.inputs import TableInput
    from shiftfold.api.results.series import Series
    from shiftfold.api.series_inputs import SeriesInputs
    from shiftfold.core.analysis.series.changes import SeriesSettings
    from shiftfold.core.analysis.series.point_table import Point
    from shiftfold.core.data.table import Note, ShiftTable

SERIES_GROUP = "Series or titration"

_ERROR_LIMITS_PERCENT = (0.0, 30.0)
_CONDITION_BY_OPTION = {"temperatures": "temperature", "ph_values": "ph"}

_series_option = partial(declare_option, group=SERIES_GROUP)


@options_class
class SeriesOptions(ResultOutputOptions):
    """The options of `series`."""

    point_table: Path | None = _series_option(
        None,
        "A CSV with a row for each list: its file, and its concentrations or the volume of stock added.",
        label="Table of points",
        is_uploadable=True,
    )
    labels: tuple[str, ...] | None = _series_option(None, "A name for each point, as in free,1:1,1:2.", label="Names")
    protein: str | None = _series_option(
        None, "To fit Kd: the protein's concentration, as in 100uM, or one for each point."
    )
    ligand: str | None = _series_option(
        None, "Each point's ligand, as in 0,50,200uM or 0,0.5,2eq; else read from the names."
    )
    pipetting_error: float | None = _series_option(
        None, "The least error of each point's ligand, in %; else estimated, around 3.", limits=_ERROR_LIMITS_PERCENT
    )
    stock_error: float = _series_option(
        0.0, "The error of the protein's and of the ligand's stock concentration, in %.", limits=_ERROR_LIMITS_PERCENT
    )
    exclude_points: tuple[str, ...] | None = _series_option(
        None, "Leave these points out of the fit of Kd, by name or file, as in 1eq,4eq.", is_repeatable=True
    )
    exclude_residues: str | None = _series_option(
        None, "Leave these residues out of the fit of Kd, as in 33,60-62.", parser=parse_residue_ranges
    )
    intensity: Literal["auto", "height", "volume"] = _series_option(
        "auto", "The peaks' intensity to compare; auto is heights if the lists have them, else volumes."
    )
    intensity_noise: tuple[float, ...] | None = _series_option(
        None, "The spectra's noise, in the intensities' unit: one value, or one for each point.", limits=(0, None)
    )
    threshold: float | None = _series_option(None, "The H/N perturbation that is significant, in ppm; else estimated.")
    temperatures: tuple[float, ...] | None = _series_option(
        None, "Each point's temperature in kelvin, as in 278,288,298.", limits=LIMITS["temperature"], unit="kelvin"
    )
    ph_values: tuple[float, ...] | None = _series_option(
        None, "Each point's pH, as in 4.5,6,7.4.", label="pH values", limits=LIMITS["ph"]
    )
    separate_offsets: bool = _series_option(False, "Re-reference each point on its own, not as the first.")
    nitrogen_weight: float = declare_option(
        NITROGEN_WEIGHT, "N's weight in the H/N perturbation.", SERIES_GROUP, limits=(0, 1)
    )
    figure: FigureOptions = option_group(FigureOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)

    def __post_init__(self) -> None:
        if self.threshold is not None and self.threshold <= 0:
            raise UsageError("bad_option", t"{'threshold':option} must be above zero, got {self.threshold:g}")
        for name, condition in _CONDITION_BY_OPTION.items():
            if getattr(self, name) and getattr(self.prediction, condition) is not None:
                message = t"{condition:option} sets every point alike; give either that or {name:option}"
                raise UsageError("bad_option", message)


def series(
    tables: TableInput | Iterable[TableInput],
    options: SeriesOptions | Options | ReadOptions | None = None,
    *,
    point_table_text: str | None = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> Series:
    """Follow one protein through a titration, temperatures or mutants. Each table is a point, compared with the first.

    Files, a directory or a table of points may stand for tables. The keywords are those of `SeriesOptions`, and
    `point_table_text` stands in for the file `point_table`. With the protein's concentration, the points are sorted by
    ligand, and Kd is fitted. `protein` and `ligand` are numbers in µM, or text such as "0.1mM" and "0,0.5,1,2eq".
    """
    from shiftfold.adapters.readers.series.point_table import parse_point_table
    from shiftfold.adapters.writers.series.files import render_result
    from shiftfold.api import inputs
    from shiftfold.api.series_inputs import load_series_inputs, read_point_table

    options = build_options(SeriesOptions, options, **keywords)
    items = inputs.list_inputs(tables)
    inputs.check_inputs(items, options.reading)
    with inputs.protect_inputs(options, items):
        point_table = read_point_table(options.point_table) if options.point_table else None
        if point_table_text:
            point_table = parse_point_table(point_table_text, "the table of points")
        result = _analyze_series(load_series_inputs(items, options.reading, point_table), options)
        if options.output:
            write_rendered_result(render_result(result, options.figure), "series", options, log)
    return result


def _analyze_series(loaded: SeriesInputs, options: SeriesOptions) -> Series:
    from shiftfold.api.inputs import predict_table
    from shiftfold.api.results import copy_as_subclass
    from shiftfold.api.results.series import Series
    from shiftfold.core.analysis.series.builder import build_series
    from shiftfold.sequence_features import load_sequence_features

    _check_tables(loaded.tables, options)
    tables, points, notes = _apply_conditions(loaded.tables, options), _list_points(loaded, options), loaded.notes
    if points[0].protein_um or (loaded.point_table and loaded.point_table.ligands):
        order = sorted(range(len(points)), key=lambda index: points[index].ligand_um or points[index].ligand_eq or 0)
        tables, points = [tables[index] for index in order], [points[index] for index in order]
    elif not loaded.point_table:
        notes = [*notes, *_check_file_order(tables)]
    result = build_series(
        tables,
        points,
        partial(predict_table, knowledge=load_sequence_features(tables[0], options.prediction)),
        options.prediction,
        _build_settings(tables[0], options),
        separate_offsets=options.separate_offsets,
    )
    result = copy_as_subclass(replace(result, input_notes=(*result.input_notes, *notes)), Series)
    if (options.intensity != "auto" or options.intensity_noise) and result.intensities is None:
        measure = "intensities" if options.intensity == "auto" else f"{options.intensity}s"
        hint = t"save them with that column, or leave out {'intensity':option} and {'intensity_noise':option}"
        raise InputError("no_intensities", t"the lists have no peak {measure} to compare; {hint}")
    return result


def _list_points(loaded: SeriesInputs, options: SeriesOptions) -> list[Point]:
    """Return a row for each table, in their order."""
    from shiftfold.adapters.readers.series.points import add_concentrations
    from shiftfold.adapters.writers.titles import choose_point_labels, list_label_candidates
    from shiftfold.core.analysis.series.point_table import Point

    tables, point_table = loaded.tables, loaded.point_table
    points = [Point(table.source, label) for table, label in zip(tables, choose_point_labels(tables), strict=True)]
    for index, row in enumerate(point_table.rows if point_table else ()):
        name = row.name or points[index].name
        points[index] = replace(points[index], name=name, is_excluded=row.is_excluded, scans=row.scans, noise=row.noise)
    for index, label in enumerate(options.labels or ()):
        points[index] = replace(points[index], name=label)
    if noises := options.intensity_noise:
        points = [replace(point, noise=noises[index % len(noises)]) for index, point in enumerate(points)]
    for name in options.exclude_points or ():
        for index in _find_points(name, points):
            points[index] = replace(points[index], is_excluded=True)
    name_sets = [[point.name for point in points], *list_label_candidates(tables)]
    return add_concentrations(points, point_table, options.protein, options.ligand, name_sets)


def _find_points(name: str, points: Sequence[Point]) -> list[int]:
    from shiftfold.adapters.readers.series.point_matching import names_file

    indices = [index for index, point in enumerate(points) if point.name.casefold() == name.casefold()]
    indices = indices or [index for index, point in enumerate(points) if names_file(name, point.file)]
    if not indices:
        names = ", ".join(point.name for point in points)
        raise UsageError("bad_option", t"{'exclude_points':option} must be among {names}, got {name!r}")
    return indices


def _build_settings(reference: ShiftTable, options: SeriesOptions) -> SeriesSettings:
    from shiftfold.core.analysis.series.changes import SeriesSettings

    excluded_residues: set[int] = set()
    for residue_range in parse_residue_ranges(options.exclude_residues):
        if not (indices := residue_range.find_positions(reference.chain, reference.residue_ids)):
            extent = f"{reference.residue_ids[0]} to {reference.residue_ids[-1]}"
            message = t"{'exclude_residues':option} must be within {extent}, got {residue_range.text}"
            raise UsageError("bad_option", message)
        excluded_residues.update(indices)
    return SeriesSettings(
        nitrogen_weight=options.nitrogen_weight,
        threshold_ppm=options.threshold,
        intensity_measure=None if options.intensity == "auto" else options.intensity,
        pipetting_error=None if options.pipetting_error is None else options.pipetting_error / 100,
        stock_error=options.stock_error / 100,
        excluded_residues=tuple(sorted(excluded_residues)),
    )


def _check_tables(tables: Sequence[ShiftTable], options: SeriesOptions) -> None:
    if len(tables) < 2:
        raise InputError("too_few_points", "a series needs two or more shift lists; give more files")
    for name in ("labels", "intensity_noise", *_CONDITION_BY_OPTION):
        values = getattr(options, name)
        if values and len(values) != len(tables) and (name, len(values)) != ("intensity_noise", 1):
            message = t"{name:option} has {len(values)} values for {len(tables)} points; give one for each"
            raise UsageError("bad_option", message)
    chain_by_list: dict[tuple[str, str], str] = {}
    for table in tables:
        first_chain = chain_by_list.setdefault((table.source, table.list_name), table.chain)
        if first_chain != table.chain:
            message = t"has chains {first_chain} and {table.chain}; choose with {'chain':option}"
            raise InputError("several_chains", message, table.source)


def _apply_conditions(tables: Sequence[ShiftTable], options: SeriesOptions) -> Sequence[ShiftTable]:
    for name, condition in _CONDITION_BY_OPTION.items():
        if values := getattr(options, name):
            pairs = zip(tables, values, strict=True)
            tables = [replace(table, sample=replace(table.sample, **{condition: value})) for table, value in pairs]
    return tables


def _check_file_order(tables: Sequence[ShiftTable]) -> list[Note]:
    """Return a note if the files are in a shell's alphabetical order, which puts 10eq before 2eq, and apo last."""
    from shiftfold.adapters.readers.series.file_names import sort_file_names
    from shiftfold.core.data.table import Note

    names = [os.path.basename(table.source) for table in tables]
    try:
        sorted_names = [names[index] for index in sort_file_names(names)]
    except InputError:  # the names give no order to compare with
        return []
    if names == sorted(names) != sorted_names:
        cause = "the files are taken as given, in alphabetical order"
        return [Note("alphabetical", f"{cause}; give their directory for {', '.join(sorted_names)}")]
    return []
