"""A NEF project: the shifts that the peaks were matched to, the restraints, and the assigned peak lists."""

import math
from collections.abc import Iterable
from dataclasses import replace

from pynmrstar import Saveframe

from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.adapters.writers import star
from shiftfold.adapters.writers.atom_shifts import ISOTOPES, format_ppm
from shiftfold.adapters.writers.formats.nef import render_frames
from shiftfold.adapters.writers.identifiers import disambiguate_items, sanitise_label
from shiftfold.adapters.writers.restraints.documents import add_missing_chains
from shiftfold.adapters.writers.restraints.nef import create_nef_frames
from shiftfold.adapters.writers.restraints.star_rows import get_chain_code
from shiftfold.core.analysis.noesy.layout import Layout
from shiftfold.core.analysis.noesy.resonances import Resonances
from shiftfold.core.analysis.noesy.selection import Selection
from shiftfold.core.data.peaks import PeakAssignment, PeakList
from shiftfold.core.data.restraints import RestraintSet

_SHIFT_LIST_NAME = "nef_chemical_shift_list_noesy"


def _build_shift_frame(resonances: Resonances) -> Saveframe:
    table, shifts = resonances.table, resonances.list_shifts()
    indices, names = [index for index, _ in shifts], [name for _, name in shifts]
    columns = {
        "chain_code": get_chain_code(table.chain),
        "sequence_code": star.select_texts(table.residue_ids, indices),
        "residue_name": star.get_residue_names(table, indices),
        "atom_name": names,
        "value": list(map(format_ppm, shifts.values())),
        "value_uncertainty": None,
        "element": [name[0] for name in names],
        "isotope_number": [ISOTOPES.get(name[0]) for name in names],
    }
    tags = {"sf_category": "nef_chemical_shift_list", "sf_framecode": _SHIFT_LIST_NAME}
    return star.build_frame("nef_chemical_shift_list", _SHIFT_LIST_NAME, tags, {"nef_chemical_shift": [columns]})


def _build_dimension_rows(peaks: PeakList, layout: Layout) -> Iterable[star.Rows]:
    for axis in sorted((axis for end in layout for axis in end), key=lambda axis: axis.column):
        element, declared = axis.images[0].element, peaks.axes[axis.column]
        signs = [image.sign for image in axis.images if image.element == element]
        yield {
            "dimension_id": axis.column + 1,
            "axis_unit": "ppm",
            "axis_code": f"{ISOTOPES[element]}{element}",
            "spectrometer_frequency": declared.frequency_mhz,
            "spectral_width": declared.spectral_width_ppm,
            "value_first_point": None,
            "folding": "mirror" if -1 in signs else "circular" if len(signs) > 1 else "none",
            "absolute_peak_positions": "true" if signs == [1] else "false",
            "is_acquisition": None,
        }


def _build_transfer_rows(layout: Layout) -> Iterable[star.Rows]:
    transfers = [
        ((layout[0][0], layout[1][0]), "through-space"),
        *((end, "onebond") for end in layout if len(end) == 2),
    ]
    for axes, transfer_type in transfers:
        first, second = sorted(axis.column + 1 for axis in axes)
        is_indirect = (
            "true" if transfer_type == "through-space" and not all(axis.is_proton for axis in axes) else "false"
        )
        yield {"dimension_1": first, "dimension_2": second, "transfer_type": transfer_type, "is_indirect": is_indirect}


def _build_peak_columns(peaks: PeakList) -> star.Rows:
    unassigned: tuple[PeakAssignment, ...] = ((None,) * len(peaks.axes),)
    rows = [(index, atoms) for index in range(len(peaks)) for atoms in peaks.assignments.get(index, unassigned)]
    intensities = [None if math.isnan(value) else f"{value:.6g}" for value in peaks.intensities.tolist()]
    columns: dict[str, object] = {
        "index": list(range(1, len(rows) + 1)),
        "peak_id": [peaks.peak_ids[index] for index, _ in rows],
        **dict.fromkeys(("volume", "volume_uncertainty", "height", "height_uncertainty")),
    }
    columns[peaks.intensity_type] = [intensities[index] for index, _ in rows]
    for axis, positions in enumerate(peaks.positions_ppm.T.tolist(), 1):
        columns[f"position_{axis}"] = [format_ppm(positions[index]) for index, _ in rows]
        columns[f"position_uncertainty_{axis}"] = None
    for axis, atoms in enumerate(zip(*(atoms for _, atoms in rows), strict=True), 1):
        columns[f"chain_code_{axis}"] = [atom and get_chain_code(atom.chain) for atom in atoms]
        columns[f"sequence_code_{axis}"] = [atom and atom.residue_id for atom in atoms]
        columns[f"residue_name_{axis}"] = [atom and sanitise_label(atom.residue_name) for atom in atoms]
        columns[f"atom_name_{axis}"] = [atom and atom.atom_name for atom in atoms]
    return columns


def _build_spectrum_frame(frame_name: str, peaks: PeakList, layout: Layout) -> Saveframe:
    tags = {
        "sf_category": "nef_nmr_spectrum",
        "sf_framecode": frame_name,
        "num_dimensions": len(peaks.axes),
        "chemical_shift_list": _SHIFT_LIST_NAME,
        "experiment_classification": None,
        "experiment_type": "NOESY",
    }
    loops = {
        "nef_spectrum_dimension": _build_dimension_rows(peaks, layout),
        "nef_spectrum_dimension_transfer": _build_transfer_rows(layout),
        "nef_peak": [_build_peak_columns(peaks)],
    }
    return star.build_frame("nef_nmr_spectrum", frame_name, tags, loops)


def render_nef_project(selection: Selection, restraints: RestraintSet) -> str:
    """Peaks keep their positions as read. A peak has a row for each of its alternative assignments."""
    resonances, peak_lists = selection.candidates.resonances, selection.build_peak_lists()
    restraints = replace(restraints, chains=restraints.chains or selection.chains)
    names = make_names_unique(
        (f"nef_nmr_spectrum_{sanitise_label(peaks.name)}" for peaks in peak_lists), fold_case=True
    )
    layouts = [spectrum.layout for spectrum in selection.candidates.spectra]
    frames = [
        _build_shift_frame(resonances),
        *create_nef_frames(restraints),
        *map(_build_spectrum_frame, names, peak_lists, layouts, strict=True),
    ]
    return render_frames(disambiguate_items(add_missing_chains(restraints, [resonances.table])), frames)
