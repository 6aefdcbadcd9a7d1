"""A chain's summary, notes and tables as static HTML, which prints without the script."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from shiftfold.adapters.writers import chain_summary, disorder, provenance
from shiftfold.core.analysis.comparison import STATE_NAMES
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Note

_MAX_HEADER_RESIDUE_NOTES = 3


def render_summary(prediction: Prediction) -> str:
    """Return the summary statistics, then their basis."""
    table, ids = prediction.table, prediction.table.residue_ids
    statistics = {
        f"residues, {ids[0]} to {ids[-1]}": str(len(table)),
        "with shifts": f"{table.is_assigned.mean():.0%}",
    }
    if not chain_summary.is_described_by_populations(prediction):
        statistics |= {
            f"called {name}": f"{chain_summary.compute_state_fraction(prediction, state):.0%}"
            for state, name in STATE_NAMES.items()
        }
        if prediction.has_confidence:
            statistics["mean confidence"] = f"{chain_summary.compute_mean_confidence(prediction):.0%}"
    items = "".join(f"<li><b>{value}</b> {escape(name)}</li>" for name, value in statistics.items())
    paragraphs = "".join(f'<p class="fact">{escape(sentence)}</p>' for sentence in _describe_basis(prediction))
    return f'<ul class="facts">{items}</ul>{paragraphs}'


def _describe_basis(prediction: Prediction) -> list[str]:
    sentences = [f"{provenance.describe_conditions(prediction)}."]
    called_count = np.count_nonzero(prediction.from_shifts)
    if not called_count:
        sentences.append(f"Every state is called {chain_summary.SEQUENCE_ALONE}.")
    elif ranges := chain_summary.list_sequence_only_ranges(prediction):
        if not chain_summary.is_described_by_populations(prediction):
            sentences.append(f"The percentages are of the {called_count} residues called from shifts.")
        sentences.append(f"Left out, as called {chain_summary.SEQUENCE_ALONE}: {', '.join(ranges)}.")
    if prediction.disordered:
        sentences.append(disorder.DISORDERED_MESSAGE)
    sentences += [f"{entry.title.capitalize()}: {entry.text}." for entry in disorder.summarise_disorder(prediction)]
    if bonds := chain_summary.describe_cis_bonds(prediction):
        sentences.append(f"Cis peptide bonds: {', '.join(bonds)}.")
    return sentences


def render_warnings(prediction: Prediction) -> str:
    """Return the notes that affect the result. Only the first few residue notes appear; a table lists all."""
    texts = [str(note) for note in _list_chain_notes(prediction) if not note.routine]
    residue_notes = _list_residue_notes(prediction)
    for position, message in residue_notes[:_MAX_HEADER_RESIDUE_NOTES]:
        texts.append(f"{chain_summary.format_residue(prediction.table, position)}: {message}")
    if len(residue_notes) > _MAX_HEADER_RESIDUE_NOTES:
        texts.append(f"and {len(residue_notes) - _MAX_HEADER_RESIDUE_NOTES} more on single residues")
    if not texts:
        return ""
    return f'<div class="warnings"><b>These affect the result</b>{_render_list(texts)}</div>'


def render_tables(prediction: Prediction) -> str:
    residue_notes = [
        (_render_residue_button(prediction, position), escape(message))
        for position, message in _list_residue_notes(prediction)
    ]
    offsets = [f"{ppm:+z.2f}" for ppm in prediction.offsets_ppm]
    parts = [
        render_table("Notes on residues", ("Residue", "Note"), residue_notes),
        _render_segment_table("Helices and strands", prediction, from_shifts=True),
        _render_segment_table(f"Helices and strands {chain_summary.SEQUENCE_ALONE}", prediction, from_shifts=False),
        render_table("Referencing errors subtracted (ppm)", NUCLEI, [offsets]),
    ]
    if routine := [str(note) for note in _list_chain_notes(prediction) if note.routine]:
        parts.append(f"<h3>Routine notes</h3>{_render_list(routine)}")
    return "".join(parts)


def _list_chain_notes(prediction: Prediction) -> list[Note]:
    ids = set(prediction.table.residue_ids)
    return [note for note in prediction.notes if note.residue_id not in ids]


def _list_residue_notes(prediction: Prediction) -> list[tuple[int, str]]:
    """Return each residue note's index and message, in chain order."""
    positions = {residue_id: position for position, residue_id in enumerate(prediction.table.residue_ids)}
    return sorted(
        (positions[note.residue_id], note.message) for note in prediction.notes if note.residue_id in positions
    )


def _render_list(texts: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(text)}</li>" for text in texts)
    return f'<ul class="notes">{items}</ul>'


def _render_segment_table(title: str, prediction: Prediction, *, from_shifts: bool) -> str:
    confidence, has_confidence = prediction.confidence, prediction.has_confidence
    rows = [
        (
            f'<span class="{state}">{STATE_NAMES[state]}</span>',
            _render_residue_button(prediction, start),
            _render_residue_button(prediction, stop - 1),
            f"{confidence[start:stop].mean():.0%}" if has_confidence else "n/a",
            f"<code>{escape(prediction.table.sequence[start:stop])}</code>",
        )
        for state, start, stop in chain_summary.find_segments(prediction, from_shifts=from_shifts)
    ]
    return render_table(title, ("State", "From", "To", "Confidence", "Sequence"), rows)


def _render_residue_button(prediction: Prediction, position: int) -> str:
    label = escape(chain_summary.format_residue(prediction.table, position))
    return f'<button data-position="{position}">{label}</button>'


def render_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose cells are already HTML, or "" if there are no `rows`."""
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows)
    if not body:
        return ""
    head = f"<thead><tr><th>{'</th><th>'.join(header)}</th></tr></thead>"
    return f'<h3>{title}</h3><table class="list">{head}<tbody>{body}</tbody></table>'
