"""Loading a chain's sequence features: a profile, PSIPRED's prediction and a language model's output."""

from pathlib import Path
from typing import TYPE_CHECKING

from shiftfold.adapters.model_files import register_model_files
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import Options, ReadOptions
from shiftfold.core.data.table import Floats, Note, ShiftTable
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.reading import read_molecules, read_text

if TYPE_CHECKING:
    from shiftfold.core.methods.fusion.language_model import Embedding


def load_sequence_features(
    table: ShiftTable,
    options: Options,
    *,
    pssm_text: str | None = None,
    psipred_text: str | None = None,
    embedding: Embedding | None = None,
) -> SequenceFeatures:
    """Read or compute what `options` ask for. A text replaces its option, and no file is opened for it.

    `embedding` is the language model's, if the caller has computed it already.
    """
    register_model_files(options)
    profile = psipred = language_model = None
    notes: tuple[Note, ...] = ()
    files = {}
    if options.pssm and pssm_text is None:
        pssm_text = read_text(options.pssm)
    if options.psipred and psipred_text is None:
        psipred_text = read_text(options.psipred)
    if options.blast_db and pssm_text is None:
        from shiftfold.adapters.programs.psiblast import run_search

        pssm_text, files["search.txt"] = run_search(table.sequence, options.blast_db)
        if pssm_text is not None:
            files["query.pssm"] = pssm_text
        else:
            notes = (Note("no_relatives", "psiblast found no homolog in the database, so there is no profile"),)
    if pssm_text is not None:
        from shiftfold.adapters.readers import pssm

        source = str(options.pssm or "profile")
        profile = _check_sequence(table, *pssm.parse_scores(pssm_text, source), source)
    if psipred_text is not None:
        from shiftfold.adapters.readers import ss2

        source = str(options.psipred or "ss2")
        psipred = _check_sequence(table, *ss2.parse_scores(psipred_text, source), source)
    if options.language_model or options.language_model_path:
        from shiftfold.core.methods.fusion.language_model import (
            DEFAULT_MODEL,
            embed_sequence,
            predict_state_probabilities,
        )

        if embedding is None:
            embedding = embed_sequence(table.sequence, options.language_model_path or DEFAULT_MODEL)
        language_model = predict_state_probabilities(ModelWeights.from_directory(options.model), embedding)
    return SequenceFeatures(profile, psipred, language_model, notes, files, embedding)


def check_shared_inputs(reading: ReadOptions, options: Options) -> None:
    """Raise if a file that every input of a batch needs is missing or malformed."""
    from shiftfold.adapters.readers import pssm, ss2

    register_model_files(options)
    if reading.sequence:
        read_molecules(reading.sequence)
    if options.pssm:
        pssm.parse_scores(read_text(options.pssm), str(options.pssm))
    if options.psipred:
        ss2.parse_scores(read_text(options.psipred), str(options.psipred))


def read_checkpoint(path: Path, table: ShiftTable) -> Floats:
    """Return the rows of a Rosetta checkpoint file, which must be for this chain."""
    from shiftfold.adapters.rosetta import checkpoint

    return _check_sequence(table, *checkpoint.parse_frequencies(read_text(path), str(path)), str(path))


def _check_sequence(table: ShiftTable, sequence: str, rows: Floats, source: str) -> Floats:
    """Return `rows`, if their sequence is the table's. An X on either side matches any residue."""
    pairs = enumerate(zip(table.sequence, sequence, strict=False))
    mismatches = (index for index, pair in pairs if len(set(pair)) > 1 and "X" not in pair)
    index = next(mismatches, min(len(table), len(sequence)))
    if index == len(table) == len(sequence):
        return rows
    chain_residue = f"{table.sequence[index]} (residue {table.residue_ids[index]})" if index < len(table) else "ended"
    raise InputError(
        "sequence_mismatch",
        t"is for another sequence: at position {index + 1} it has {sequence[index : index + 1] or 'ended'} and chain "
        t"{table.chain} has {chain_residue}, of {len(sequence)} and {len(table)} residues; make it from the chain's "
        t"whole sequence, or choose the chain with {'chain':option}",
        source,
    )
