"""The `convert` job: shifts and restraints in another format."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftfold.adapters.output.atomic_writes import write_files
from shiftfold.adapters.writers import FORMATS, SHIFT_FORMATS, infer_format, resolve_format_name
from shiftfold.adapters.writers.restraints import RESTRAINT_FORMATS, infer_restraint_format, plan_output_paths
from shiftfold.api.outputs import JobLog, OutputOptions, declare_output_option
from shiftfold.api.restraints import RestraintInput, RestraintOptions, load_restraints
from shiftfold.core.data.declarations import (
    OUTPUT_GROUP,
    REQUIRED,
    build_options,
    declare_option,
    option_group,
    options_class,
)
from shiftfold.core.data.errors import InputError, UsageError
from shiftfold.core.data.options import Options, ReadOptions

if TYPE_CHECKING:
    from shiftfold.api.inputs import TableInput
    from shiftfold.core.data.restraints import RestraintSet
    from shiftfold.core.data.table import ShiftTable

STANDARD_OUTPUT = Path("-")  # as the output, nothing is written: the command prints `ConvertLog.text`

_FORMAT_CHOICES = ", ".join([*SHIFT_FORMATS, *RESTRAINT_FORMATS])
_SUFFIX_CHOICES = ".tab, .str, .nef, .shifty, .csv or .tsv, or for restraints .upl, .aco, .tbl or .cst"
# Where only restraints are to be converted, a .tab or .csv output means these formats.
_RESTRAINT_FORMAT_BY_SHIFT_FORMAT = {"talos": "pales", "csv": "restraints-csv"}
_CORRECTED_DECIMALS = 4


@options_class
class ConvertOptions(OutputOptions):
    """The options of `convert`."""

    output: Path | None = declare_output_option(
        None, "The file to write, or - for standard output.", command_default=REQUIRED
    )
    format: str | None = declare_option(None, f"One of {_FORMAT_CHOICES}; else taken from the suffix.", OUTPUT_GROUP)
    corrected: bool = declare_option(
        False, "Write the shifts re-referenced, corrected and without outliers.", "Corrections"
    )
    restraint_input: RestraintOptions = option_group(RestraintOptions)
    reading: ReadOptions = option_group(ReadOptions)
    prediction: Options = option_group(Options)

    def __post_init__(self) -> None:
        if self.output or self.format:
            self.get_format_name()

    def get_format_name(self) -> str:
        """Return the key in `FORMATS` or `RESTRAINT_FORMATS` that `format`, or else the output's suffix, selects."""
        output = self.output or STANDARD_OUTPUT
        if restraint_format := infer_restraint_format(self.format, output):
            return restraint_format
        try:
            name = resolve_format_name(self.format) if self.format else infer_format(output)
        except InputError:
            name = None
        if name not in SHIFT_FORMATS:
            message = t"end the name in {_SUFFIX_CHOICES}; or give {'format':option} {_FORMAT_CHOICES}"
            raise UsageError("bad_format", message)
        return name


@dataclass
class ConvertLog(JobLog):
    text: str | bytes = ""  # the converted file, if the output is `STANDARD_OUTPUT`


def convert(
    tables: TableInput | Iterable[TableInput],
    options: ConvertOptions | Options | ReadOptions | None = None,
    *,
    restraints: RestraintInput = None,
    log: JobLog | None = None,
    **keywords: Any,
) -> list[ShiftTable]:
    """Return the tables of a shift file, with the conditions that the options give, and write them to `output`.

    NEF and NMR-STAR get the restraints too, and a restraint format gets only those. The input may be a restraint file,
    with `sequence` if it declares none. `restraints` is as in `load_restraints`. The other keywords are those of
    `ConvertOptions`, as in `convert("a.str", output="a.tab", corrected=True)`.
    """
    from shiftfold.api import inputs

    options, log = build_options(ConvertOptions, options, **keywords), log or JobLog()
    items = inputs.list_inputs(tables)
    with inputs.protect_inputs(options, items):
        inputs.check_inputs(items, options.reading)
        input_tables, restraint_paths = inputs.load_chains_or_sequences(items, options.reading)
        converted = [_convert_table(table, options, log) for table in input_tables]
        if output := options.output:
            options = replace(options, restraint_input=options.restraint_input.add_paths(restraint_paths))
            _write_output(_render_files(converted, restraints, output, options, log), options, log)
    return converted


def _convert_table(table: ShiftTable, options: ConvertOptions, log: JobLog) -> ShiftTable:
    from shiftfold.core.data.disulfides import apply_declared_disulfides
    from shiftfold.core.inference.model_weights import ModelWeights
    from shiftfold.core.preprocessing.pipeline import preprocess_shifts

    log.add_notes(table.notes)
    table = replace(table, sample=replace(table.sample, **options.prediction.get_conditions()))
    table = apply_declared_disulfides(table, options.prediction.disulfides)
    if options.corrected:
        preprocessed = preprocess_shifts(
            table, options.prediction, ModelWeights.from_directory(options.prediction.model)
        )
        log.add_notes(preprocessed.notes)
        table = replace(preprocessed.corrected, ppm=preprocessed.corrected.ppm.round(_CORRECTED_DECIMALS))
    return table


def _render_files(
    tables: Sequence[ShiftTable], added_restraints: RestraintInput, output: Path, options: ConvertOptions, log: JobLog
) -> dict[Path, str | bytes]:
    from shiftfold.adapters.writers.validation.summary import describe_restraint_counts
    from shiftfold.writing import plan_paths, render_format, render_nef

    format_name = options.get_format_name()
    has_added_restraints = added_restraints is not None or bool(options.restraint_input.restraints)
    if has_added_restraints and not options.format:
        format_name = _RESTRAINT_FORMAT_BY_SHIFT_FORMAT.get(format_name, format_name)
    if format_name == "nef" and not has_added_restraints and not options.restraint_input.no_restraints:
        text, notes = render_nef(tables)
        log.add_notes(notes)
        return {output: text}

    restraints = load_restraints(tables, options.restraint_input, added_restraints)
    if format_name == "nef":
        text, notes = render_nef(tables, restraints)
        log.add_notes(notes)
        return {output: text}
    if format_name in RESTRAINT_FORMATS or (format_name == "star" and restraints):
        return _render_restraint_files(tables, restraints, format_name, output, log)
    if has_added_restraints and format_name != "star":
        message = t"{format_name} holds no restraints; give {'format':option} nef, star, {', '.join(RESTRAINT_FORMATS)}"
        raise InputError("bad_format", message)
    if restraints:
        log.add_notes(
            [f"{format_name} holds only shifts, so these are left out: {describe_restraint_counts(restraints)}"]
        )
    if FORMATS[format_name].scope == "chain":
        log.add_notes(_describe_renumbering(tables, format_name))
    return plan_paths(render_format(tables, format_name), output)


def _render_restraint_files(
    tables: Sequence[ShiftTable], restraints: RestraintSet, format_name: str, output: Path, log: JobLog
) -> dict[Path, str | bytes]:
    from shiftfold.adapters.writers.restraints.dispatch import render_restraints
    from shiftfold.adapters.writers.restraints.rosetta import describe_numbering

    if not restraints:
        log.add_notes(restraints.notes)
        hint = t"give {'restraints':option}, or use `shiftfold predict` for dihedral restraints from the shifts"
        raise InputError("no_restraints", t"it holds no restraints to write as {format_name}; {hint}", tables[0].source)
    files, notes = render_restraints(restraints, RESTRAINT_FORMATS.get(format_name, "nmrstar"), tables)
    log.add_notes([*restraints.notes, *notes, *(describe_numbering(restraints) if format_name == "rosetta" else ())])
    if not files:
        raise InputError("no_restraints", f"{format_name} can hold none of these restraints; choose another format")
    return dict(zip(plan_output_paths(list(files), output), files.values(), strict=True))


def _describe_renumbering(tables: Sequence[ShiftTable], format_name: str) -> list[str]:
    from shiftfold.adapters.writers.identifiers import RenumberedTable

    return [
        f"{format_name} needs consecutive whole numbers, so chain {table.chain} is now {ids[0]} to {ids[-1]}"
        for table in tables
        if (ids := RenumberedTable.from_table(table).table.residue_ids) != table.residue_ids
    ]


def _write_output(files: dict[Path, str | bytes], options: ConvertOptions, log: JobLog) -> None:
    if options.output != STANDARD_OUTPUT:
        write_files(files, overwrite=options.overwrite)
        log.paths += files
    elif len(files) == 1 and isinstance(log, ConvertLog):
        (log.text,) = files.values()
    elif len(files) > 1 and (format_name := options.get_format_name()) in RESTRAINT_FORMATS:
        message = t"these restraints take {len(files)} files as {format_name}; give a name with {'output':option}"
        raise InputError("several_files", message)
    elif len(files) > 1:
        message = t"{format_name} holds one chain; choose it with {'chain':option} and {'list_name':option}"
        raise InputError("several_chains", message)
