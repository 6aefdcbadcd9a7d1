"""The NOESY spectra of NEF and NMR-STAR files."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.noesy.rows import RawList, RawPeak, check_peak_count, parse_axis
from shiftfold.adapters.readers.nomenclature.labels import Resonance
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.peaks import MAX_AXIS_COUNT, PeakAxis

_LOOP_PATTERN = re.compile(
    r"(nef_(nmr_spectrum|spectrum_dimension(_transfer)?|peak)|spectral_(peak_list|dim(_transfer)?)"
    r"|peak_(row_format|char|general_char)|assigned_peak_chem_shift)\."
)
_NOESY_NAME = re.compile(r"[nr]oesy|(?<!het)(?<!hetero)(?<!het_)noe|through.space", re.IGNORECASE)
_MAX_AXIS_NUMBER = 2 * MAX_AXIS_COUNT  # a list with more than MAX_AXIS_COUNT is rejected later, not truncated
# Candidates for the tags of a label's residue number, residue name, atom and chain, best first.
_NEF_LABEL_TAGS = ("sequence_code", "residue_name residue_type", "atom_name", "chain_code")
_NMRSTAR_LABEL_TAGS = (
    "auth_seq_id comp_index_id seq_id",
    "comp_id auth_comp_id",
    "atom_id auth_atom_id",
    "auth_asym_id entity_assembly_id",
)


def _read_labels(loop: star.Loop, prefix: str, label_tags: Sequence[str], suffix: str) -> list[Resonance | None]:
    columns = [loop.get_column(*(f"{prefix}{tag}{suffix}" for tag in tags.split())) for tags in label_tags]
    return [Resonance(*fields) if fields[0] and fields[2] else None for fields in zip(*columns, strict=True)]


def _parse_row_format(loop: star.Loop, prefix: str, id_tag: str, label_tags: Sequence[str]) -> list[RawPeak]:
    """A peak with several assignments has several rows."""
    numbers = [
        number for number in range(1, _MAX_AXIS_NUMBER + 1) if any(loop.get_column(f"{prefix}position_{number}"))
    ]
    if not numbers:
        return []
    positions = zip(*(loop.get_column(f"{prefix}position_{number}") for number in numbers), strict=True)
    labels = zip(*(_read_labels(loop, prefix, label_tags, f"_{number}") for number in numbers), strict=True)
    ids, volumes, heights = (loop.get_column(prefix + tag) for tag in (id_tag, "volume", "height"))
    peaks: dict[object, RawPeak] = {}
    for line, peak_id, row, volume, height, assignment in zip(
        loop.get_row_lines(), ids, positions, volumes, heights, labels, strict=True
    ):
        peak = peaks.setdefault((peak_id, row), RawPeak(line, peak_id, row, volume, height, []))
        peak.assignments.append(assignment)
    return list(peaks.values())


def _parse_peak_loops(document: star.Document, loop: star.Loop) -> list[RawPeak]:
    """NMR-STAR's older form, with a row for each peak and axis. `loop` is a frame's _Peak_char."""
    rows: dict[str, tuple[int, dict[str, str]]] = {}
    columns = (loop.get_column(f"peak_char.{tag}") for tag in ("peak_id", "spectral_dim_id", "chem_shift_val"))
    for line, peak_id, axis_id, position in zip(loop.get_row_lines(), *columns, strict=True):
        if position:
            rows.setdefault(peak_id, (line, {}))[1][axis_id] = position
    axis_ids = sorted({axis_id for _, positions in rows.values() for axis_id in positions})[:_MAX_AXIS_NUMBER]
    intensities = {
        (peak_id, "height" in method.lower()): value
        for frame, peak_id, value, method in document.iter_rows(
            "peak_general_char.", "peak_id intensity_val measurement_method"
        )
        if frame == loop.frame
    }
    # Rows with one Set_ID are one alternative. Without it, the rows of each axis are counted in parallel.
    prefix = "assigned_peak_chem_shift."
    alternatives: defaultdict[str, dict[object, dict[str, Resonance | None]]] = defaultdict(dict)
    for label_loop in (item for item in document.find_loops(prefix) if item.frame == loop.frame):
        keys = (label_loop.get_column(prefix + tag) for tag in ("peak_id", "spectral_dim_id", "set_id"))
        row_counts: defaultdict[tuple[str, str, str], int] = defaultdict(int)
        for peak_id, axis_id, set_id, label in zip(
            *keys, _read_labels(label_loop, prefix, _NMRSTAR_LABEL_TAGS, ""), strict=True
        ):
            row_counts[peak_id, axis_id, set_id] += 1
            alternatives[peak_id].setdefault((set_id, row_counts[peak_id, axis_id, set_id]), {})[axis_id] = label
    return [
        RawPeak(
            line,
            peak_id,
            [positions.get(axis_id, "") for axis_id in axis_ids],
            intensities.get((peak_id, False), ""),
            intensities.get((peak_id, True), ""),
            [[labels.get(axis_id) for axis_id in axis_ids] for labels in alternatives[peak_id].values()],
        )
        for peak_id, (line, positions) in rows.items()
    ]


def _read_axes(document: star.Document) -> dict[str, list[PeakAxis]]:
    axes: defaultdict[str, list[PeakAxis]] = defaultdict(list)
    for prefix, tags in (
        ("nef_spectrum_dimension.", "dimension_id spectral_width spectrometer_frequency axis_unit"),
        ("spectral_dim.", "id sweep_width spectrometer_frequency sweep_width_units"),
    ):
        for frame, _, width, frequency, unit in sorted(document.iter_rows(prefix, tags)):
            axes[frame].append(parse_axis(width, frequency, unit.lower() == "hz"))
    return axes


def _classify_frames(document: star.Document) -> tuple[dict[str, str], dict[str, str]]:
    """Return each spectrum's declared transfers, and its declared experiment, as text."""
    transfers: defaultdict[str, str] = defaultdict(str)
    experiments: defaultdict[str, str] = defaultdict(str)
    for descriptions, prefix, tags in (
        (transfers, "nef_spectrum_dimension_transfer.", "transfer_type"),
        (transfers, "spectral_dim_transfer.", "type"),
        (experiments, "nef_nmr_spectrum.", "experiment_type experiment_classification"),
        (experiments, "spectral_peak_list.", "experiment_name experiment_type experiment_class"),
    ):
        for loop in document.find_loops(prefix):
            for tag in tags.split():
                descriptions[loop.frame] += "".join(f"{value} " for value in loop.get_column(prefix + tag) if value)
    return transfers, experiments


def parse_star(text: str, is_requested: bool, parse_embedded: Callable[[str], list[RawList]]) -> list[RawList]:
    """Return the spectra that are declared or named as NOESY; if `is_requested`, also those that declare nothing.

    `parse_embedded` reads a list that an NMR-STAR entry holds as text in its program's format.
    """
    document = star.parse_document(text, _LOOP_PATTERN)
    transfers, experiments = _classify_frames(document)

    def is_noesy(frame: str) -> bool:
        description = transfers[frame] + experiments[frame]
        return bool(_NOESY_NAME.search(f"{description} {frame}")) or (
            is_requested and not description.replace("onebond", "").strip()
        )

    peaks_by_frame: dict[str, list[RawPeak]] = {}
    for prefix, id_tag, label_tags in (
        ("nef_peak.", "peak_id", _NEF_LABEL_TAGS),
        ("peak_row_format.", "id", _NMRSTAR_LABEL_TAGS),
    ):
        for loop in filter(lambda loop: is_noesy(loop.frame), document.find_loops(prefix)):
            peaks_by_frame.setdefault(loop.frame, []).extend(_parse_row_format(loop, prefix, id_tag, label_tags))
    for loop in document.find_loops("peak_char."):
        if is_noesy(loop.frame) and not peaks_by_frame.get(loop.frame):
            peaks_by_frame[loop.frame] = _parse_peak_loops(document, loop)
    for frame, embedded in document.iter_rows("spectral_peak_list.", "text_data"):
        if embedded.strip() and is_noesy(frame) and not peaks_by_frame.get(frame):
            try:
                peaks_by_frame[frame] = [peak for item in parse_embedded(embedded)[:1] for peak in item.peaks]
            except InputError as error:
                raise InputError(
                    error.code, f"in the text of save_{frame}, line {error.line}: {error.message}"
                ) from None
    check_peak_count(sum(map(len, peaks_by_frame.values())))
    axes = _read_axes(document)
    return [
        RawList(frame.removeprefix("nef_nmr_spectrum_"), axes[frame], peaks) for frame, peaks in peaks_by_frame.items()
    ]
