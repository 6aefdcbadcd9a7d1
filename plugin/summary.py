"""A chain's result in a few lines, for a host's dialog."""

from shiftfold.adapters.text_formatting import format_list
from shiftfold.adapters.writers import chain_summary, disorder, provenance
from shiftfold.core.data.prediction import Prediction

_MAX_DISPLAYED_NOTES = 8
_MAX_DISPLAYED_SEGMENTS = 12


def render_summary(prediction: Prediction) -> str:
    lines = [_describe_composition(prediction), f"{provenance.describe_conditions(prediction)}."]
    if prediction.from_shifts.any() and (sequence_only_ranges := chain_summary.list_sequence_only_ranges(prediction)):
        ranges = format_list(sequence_only_ranges, _MAX_DISPLAYED_SEGMENTS)
        lines.append(f"Called {chain_summary.SEQUENCE_ALONE}, and not counted: {ranges}.")
    if bonds := chain_summary.describe_cis_bonds(prediction):
        lines.append(f"Cis peptide bonds: {format_list(bonds, _MAX_DISPLAYED_SEGMENTS)}.")
    notes = sorted(prediction.notes, key=lambda note: note.routine)  # those that change the result come first
    lines += [f"- {note}" for note in notes[:_MAX_DISPLAYED_NOTES]]
    if len(notes) > _MAX_DISPLAYED_NOTES:
        lines.append(f"... and {len(notes) - _MAX_DISPLAYED_NOTES} more notes.")
    return "\n".join(lines)


def _describe_composition(prediction: Prediction) -> str:
    if chain_summary.is_described_by_populations(prediction):
        sentences = [f"{entry.title.capitalize()}: {entry.text}." for entry in disorder.summarise_disorder(prediction)]
        return "\n".join([disorder.DISORDERED_MESSAGE, *sentences])
    helix, strand = (chain_summary.compute_state_fraction(prediction, state) for state in "HE")
    composition = f"{helix:.0%} helix and {strand:.0%} strand"
    length, called_count = len(prediction.table), int(prediction.from_shifts.sum())
    if not called_count:
        return f"{length} residues, all called {chain_summary.SEQUENCE_ALONE}: {composition}."
    return f"{called_count} of {length} residues are called from shifts: {composition}."
