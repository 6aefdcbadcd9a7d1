"""Predictions as they are shown in the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, get_args

import numpy as np
import typer

from shiftfold.adapters.text_formatting import strip_control_characters
from shiftfold.adapters.writers import chain_summary, disorder, provenance
from shiftfold.core.analysis.restraints import Angle, derive_dihedral_restraints
from shiftfold.core.analysis.transient import MIN_POPULATION
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Floats, Note

_COLOURS = {"H": "red", "E": "blue"}
_MARGIN = 12  # characters for a line's title
_WIDTH = 60  # residues to a block
_LABEL_STEP = 10  # residues between the numbers above a block
_MAX_NOTES_PER_CODE = 8
_MIN_ROTAMER_PROBABILITY = 0.8  # the minimum probability at which a rotamer is shown
_DISORDERED_SIGN = "~"
_ROTAMER_SIGNS = {60.0: "+", 180.0: "t", -60.0: "-"}


class _Track(NamedTuple):
    title: str
    letters: Sequence[str]
    states: Sequence[str] | None = None  # H or E gives a letter that state's colour


def _format_field(title: str, items: list[str], state: str = "") -> str:
    styled = typer.style(title.ljust(_MARGIN), fg=_COLOURS.get(state), bold=True)
    return styled + strip_control_characters(", ".join(items) or "none")


def _format_overview(prediction: Prediction) -> str:
    table = prediction.table
    helix, strand = (chain_summary.compute_state_fraction(prediction, state) for state in "HE")
    composition = f"{helix:.0%} helix, {strand:.0%} strand"
    if chain_summary.is_described_by_populations(prediction):
        result = "disordered"
    elif called_count := np.count_nonzero(prediction.from_shifts):
        result = f"{composition} of the {called_count} called from shifts"
    else:
        result = f"{composition}, {chain_summary.SEQUENCE_ALONE}"
    return f"{len(table)} residues, {table.is_assigned.sum()} with shifts: {result}, by {prediction.method}"


def _describe_flexibility(prediction: Prediction) -> Iterator[str]:
    entries = disorder.summarise_disorder(prediction)
    if entries and prediction.disordered:
        yield disorder.DISORDERED_MESSAGE
    for title, text, state in entries:
        yield _format_field(title, [text], state)


def _format_deciles(fractions: Floats) -> list[str]:
    """Return each fraction's tenths digit, or a blank for NaN."""
    return [" " if np.isnan(fraction) else str(min(int(abs(fraction) * 10), 9)) for fraction in fractions.tolist()]


def _build_propensity_tracks(prediction: Prediction) -> list[_Track]:
    """Return the propensity tracks of a disordered chain, or of one with transient structure in a flexible segment."""
    propensity = disorder.get_flexible_propensity(prediction)
    states = np.where(propensity > 0, "H", "E").tolist()
    digits = _Track("propensity", _format_deciles(propensity), states)
    if any(entry.state for entry in disorder.summarise_disorder(prediction)):
        signs = np.where(np.abs(propensity) >= MIN_POPULATION, np.where(propensity > 0, "+", "-"), " ")
        return [digits, _Track("", signs.tolist(), states)]
    return [digits] if prediction.disordered and np.isfinite(propensity).any() else []


def _format_rotamer_signs(prediction: Prediction) -> str:
    """Return a sign for each rotamer that is confidently called from shifts, and a blank elsewhere."""
    if prediction.p_chi1 is None or prediction.chi1 is None:
        return ""
    is_confident = prediction.from_shifts & (prediction.p_chi1.max(axis=1) >= _MIN_ROTAMER_PROBABILITY)
    return "".join(
        _ROTAMER_SIGNS[chi1] if is_displayed else " "
        for chi1, is_displayed in zip(prediction.chi1, is_confident, strict=True)
    )


def _build_tracks(prediction: Prediction) -> list[_Track]:
    tracks = [_Track("sequence", prediction.table.sequence), *_build_propensity_tracks(prediction)]
    is_disordered = chain_summary.find_disordered_residues(prediction)
    calls = [
        state if from_shifts else state.lower()
        for state, from_shifts in zip(prediction.ss, prediction.from_shifts, strict=True)
    ]
    letters = np.where(is_disordered, _DISORDERED_SIGN, calls).tolist()
    tracks.append(_Track("state", letters, [letter.upper() for letter in letters]))
    if prediction.has_confidence and not is_disordered.all():
        tracks.append(_Track("confidence", _format_deciles(np.where(is_disordered, np.nan, prediction.confidence))))
    if (signs := _format_rotamer_signs(prediction)).strip():
        tracks.append(_Track("chi1", signs))
    return tracks


def _colour_track(track: _Track, block: slice) -> str:
    if track.states is None:
        return "".join(track.letters[block])
    groups = groupby(zip(track.letters[block], track.states[block], strict=True), lambda pair: pair[1])
    return "".join(typer.style("".join(letter for letter, _ in run), fg=_COLOURS.get(state)) for state, run in groups)


def _format_blocks(labels: Sequence[str], tracks: Sequence[_Track]) -> Iterator[str]:
    for start in range(0, len(labels), _WIDTH):
        block = slice(start, start + _WIDTH)
        numbers = "".join(label.ljust(_LABEL_STEP) for label in labels[block][::_LABEL_STEP])
        yield " " * _MARGIN + strip_control_characters(numbers.rstrip())
        for track in tracks:
            yield track.title.ljust(_MARGIN) + _colour_track(track, block)
        yield ""


def _describe_segments(prediction: Prediction) -> Iterator[str]:
    """Yield the helices and strands called from shifts, or from the sequence if it has none; then the cis bonds."""
    has_shifts = bool(prediction.from_shifts.any())
    segments = chain_summary.find_segments(prediction, from_shifts=has_shifts)
    for title, listed_state in (("helices", "H"), ("strands", "E")):
        spans = [
            chain_summary.format_residue_range(prediction.table, start, stop)
            for state, start, stop in segments
            if state == listed_state
        ]
        remark = "" if has_shifts or not spans else f" ({chain_summary.SEQUENCE_ALONE})"
        if spans or not chain_summary.is_described_by_populations(prediction):
            yield _format_field(title, spans, listed_state) + remark
    if has_shifts and (ranges := chain_summary.list_sequence_only_ranges(prediction)):
        yield _format_field("no shifts", ranges) + f" (called {chain_summary.SEQUENCE_ALONE}, and not counted above)"
    if bonds := chain_summary.describe_cis_bonds(prediction):
        yield _format_field("cis bonds", bonds)


def _describe_restraints(prediction: Prediction) -> Iterator[str]:
    if prediction.torsions is not None and prediction.from_shifts.any():
        counts = Counter(restraint.angle for restraint in derive_dihedral_restraints(prediction))
        yield _format_field(
            "restraints", [f"{counts[angle]} {angle.lower()}" for angle in get_args(Angle) if counts[angle]]
        )


def _format_legend(tracks: Sequence[_Track]) -> Iterator[str]:
    yield (
        f"H helix, E strand, C coil; lower case is {chain_summary.SEQUENCE_ALONE}. Digits are tenths: 9 is 90% or more."
    )
    if any(track.title == "state" and _DISORDERED_SIGN in track.letters for track in tracks):
        yield f"{_DISORDERED_SIGN} is a disordered residue, which has populations and no single state."
    if any(track.title == "propensity" for track in tracks):
        yield "Propensity is the population in flexible segments: + helical, - extended."
    if any(track.title == "chi1" for track in tracks):
        threshold = f"{_MIN_ROTAMER_PROBABILITY:.0%}"
        yield f"chi1 is + for 60, t for 180 and - for -60 degrees, where that is at least {threshold} likely."


def _format_note_lines(notes: Sequence[Note]) -> Iterator[str]:
    by_code: dict[str, list[Note]] = {}
    for note in notes:
        by_code.setdefault(note.code, []).append(note)
    for code_notes in by_code.values():
        for note in code_notes[:_MAX_NOTES_PER_CODE]:
            yield f"note: {strip_control_characters(str(note))}"
        if len(code_notes) > _MAX_NOTES_PER_CODE:
            yield f"      and {len(code_notes) - _MAX_NOTES_PER_CODE} more like it; --json lists them all"


def format_notes(notes: Sequence[Note]) -> Iterator[str]:
    """Yield the notes that affect the result, then the routine ones, with colour codes."""
    if warnings := [note for note in notes if not note.routine]:
        yield "\n" + typer.style("These affect the result:", fg="yellow", bold=True)
        yield from _format_note_lines(warnings)
    if routine := [note for note in notes if note.routine]:
        yield "\n" + typer.style("Routine:", dim=True)
        yield from (typer.style(line, dim=True) for line in _format_note_lines(routine))


def _format_chain(prediction: Prediction) -> Iterator[str]:
    table, tracks = prediction.table, _build_tracks(prediction)
    yield typer.style(
        strip_control_characters(f"{table.source}, list {table.list_name}, chain {table.chain}"), bold=True
    )
    yield _format_overview(prediction)
    yield strip_control_characters(provenance.describe_conditions(prediction))
    yield ""
    if chain_summary.is_described_by_populations(prediction):
        yield from _describe_flexibility(prediction)
        yield ""
    yield from _format_blocks(table.residue_ids, tracks)
    yield from _describe_segments(prediction)
    if not prediction.disordered:
        yield from _describe_flexibility(prediction)
    yield from _describe_restraints(prediction)
    yield from (typer.style(line, dim=True) for line in _format_legend(tracks))
    yield from format_notes(prediction.notes)
    yield ""


def render_terminal_summary(predictions: Sequence[Prediction]) -> str:
    """Return every chain in full, with colour codes."""
    return "".join(f"{line}\n" for prediction in predictions for line in _format_chain(prediction))
