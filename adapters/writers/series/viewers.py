"""Scripts that colour a loaded structure by the H/N perturbation at the last point, in the figure's colours."""

from string import ascii_uppercase

import numpy as np

from shiftfold.adapters.writers.figures import colours
from shiftfold.adapters.writers.formats.pymol import escape_residue_id
from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines, sanitise_label
from shiftfold.core.analysis.series.changes import Series
from shiftfold.core.data.table import Bools, Floats

NO_DATA = "#a0a0a0"  # darker than the figure's, which would look like no change under a viewer's lighting
NO_VALUE = -1  # in a B-factor or an occupancy
HEADER_PREFIX = "# H/N chemical shift perturbation"


def render_pymol_script(series: Series) -> str:
    table, last_index = series.predictions[0].table, series.last_peak_index
    names = np.array([escape_residue_id(label) for label in table.residue_ids])
    rows = [
        *_format_header(series, "run this file with @"),
        f"# The B-factors become the perturbation in ppm, or {NO_VALUE} where there is none.",
        f"select shiftfold, polymer and chain {escape_residue_id(_get_chain_id(table.chain))}, enable=0",
        "# A structure that has no chain of that name is taken whole.",
        '/cmd.count_atoms("shiftfold") or cmd.select("shiftfold", "polymer", enable=0)',
        f"color 0x{NO_DATA[1:]}, shiftfold",
        f"alter shiftfold, b={NO_VALUE}",
    ]
    for name, ppm in zip(names, series.perturbation_ppm[last_index], strict=True):
        if np.isfinite(ppm):
            rows.append(f"alter shiftfold and resi {name}, b={ppm:.4f}")
    if series.intensities:
        rows.append(
            f"# The occupancies become the {series.intensities.measure} ratio, or {NO_VALUE} where there is none."
        )
        rows.append(f"alter shiftfold, q={NO_VALUE}")
        for name, ratio, error in zip(names, *_get_intensity_values(series).values(), strict=True):
            if np.isfinite(ratio):
                rows.append(f"alter shiftfold and resi {name}, q={ratio:.4f} # +/- {error:.4f}")
    for description, colour, mask in _group_by_colour(series):
        rows += [f"# {description}", *(f"color 0x{colour[1:]}, shiftfold and resi {name}" for name in names[mask])]
    for selection, mask in _build_selections(series).items():
        rows.append(f"select {selection}, none, enable=0")
        rows += [f"select {selection}, shiftfold and resi {name}, enable=0, merge=1" for name in names[mask]]
    return join_lines([*rows, "delete shiftfold"])


def render_chimerax_script(series: Series) -> str:
    table, last_index = series.predictions[0].table, series.last_peak_index
    names = np.array([sanitise_label(label) for label in table.residue_ids])
    rows = [
        *_format_header(series, "open this file"),
        "# If the structure has the protein in another chain, change the chain in the next line.",
        f"name frozen shiftfold protein & /{sanitise_label(_get_chain_id(table.chain))}",
        f"color shiftfold {NO_DATA}",
    ]
    attributes = {"perturbation": series.perturbation_ppm[last_index], **_get_intensity_values(series)}
    for attribute, values in attributes.items():
        for name, value in zip(names, values, strict=True):
            if np.isfinite(value):
                rows.append(f"setattr shiftfold & :{name} residues shiftfold_{attribute} {value:.4f} create true")
    for description, colour, mask in _group_by_colour(series):
        rows += [f"# {description}", f"color shiftfold & :{','.join(names[mask])} {colour}"]
    for selection, mask in _build_selections(series).items():
        if mask.any():
            rows.append(f"name {selection} shiftfold & :{','.join(names[mask])}")
    return join_lines(rows)


def _get_chain_id(chain: str) -> str:
    """NMR-STAR numbers its chains from 1, where structures letter them from A."""
    is_number = chain.isdecimal() and 1 <= int(chain) <= len(ascii_uppercase)
    return ascii_uppercase[int(chain) - 1] if is_number else chain


def _get_intensity_values(series: Series) -> dict[str, Floats]:
    if series.intensities is None:
        return {}
    index = series.last_peak_index
    return {
        "intensity_ratio": series.intensities.ratio[index],
        "intensity_ratio_error": series.intensities.error[index],
    }


def _format_header(series: Series, instruction: str) -> list[str]:
    points = f"from {sanitise_label(series.labels[0])} to {sanitise_label(series.labels[series.last_peak_index])}"
    return [
        f"{HEADER_PREFIX} {points}, by {PROGRAM}",
        f"# Load a structure with the same residue numbers, then {instruction}. Grey is no data.",
    ]


def _group_by_colour(series: Series) -> list[tuple[str, str, Bools]]:
    """Return the description, the colour and the residue mask of each colour that is used."""
    last_index = series.last_peak_index
    ppm = series.perturbation_ppm[last_index]
    bands = colours.build_perturbation_bands(ppm, series.threshold_ppm[last_index])
    groups = [(band.legend_label, band.colour, band.contains_values(ppm)) for band in bands]
    is_only_attenuated = series.attenuated[last_index] & ~series.significant[last_index]
    groups.append(("The peak is attenuated, and does not move", colours.ATTENUATED, is_only_attenuated))
    groups.append(("The peak vanished", colours.VANISHED, series.vanished[last_index]))
    return [(description, colour, mask) for description, colour, mask in groups if mask.any()]


def _build_selections(series: Series) -> dict[str, Bools]:
    last_index = series.last_peak_index
    selections = {"perturbed": series.significant[last_index], "vanished": series.vanished[last_index]}
    return selections | ({"attenuated": series.attenuated[last_index]} if series.intensities else {})
