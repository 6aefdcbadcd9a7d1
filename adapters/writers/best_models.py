"""A ranking's best models as PDB, superposed on the first over the rigid core."""

from collections.abc import Sequence
from dataclasses import replace

from shiftfold.adapters.writers import coordinates
from shiftfold.core.analysis.ranking.order import Ranking, RetainedModel
from shiftfold.core.data.ensemble import AtomTable, Ensemble
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.geometry.alignment import UNALIGNED


def render_model_files(ranking: Ranking) -> dict[str, str]:
    """Return a PDB file for each retained model, named by its rank."""
    digits = max(2, len(str(len(ranking.best))))
    table = ranking.prediction.table
    return {
        f"best_{rank:0{digits}}.pdb": _render_pdb([(rank, retained)], table)
        for rank, retained in enumerate(ranking.best, 1)
    }


def render_ensemble(ranking: Ranking) -> str:
    return _render_pdb(list(enumerate(ranking.best, 1)), ranking.prediction.table)


def _render_pdb(ranked_models: Sequence[tuple[int, RetainedModel]], table: ShiftTable) -> str:
    models = [_superpose_model(retained, table) for _, retained in ranked_models]
    remarks = [
        f"RANK {rank}, SCORE {retained.model.score:.3f}, {retained.model.verdict}: {retained.model.name}"
        for rank, retained in ranked_models
    ]
    return coordinates.format_pdb(models, remarks, include_sequence=False)  # a model may lack residues


def _superpose_model(retained: RetainedModel, table: ShiftTable) -> Ensemble:
    model = retained.candidate.build_ensemble()
    if retained.candidate.tag:  # a silent file counts its residues from 1
        model = replace(model, table=_renumber_chain(model.table, retained, table))
    return replace(model, coordinates=retained.transform.apply_to(model.coordinates))


def _renumber_chain(atom_table: AtomTable, retained: RetainedModel, table: ShiftTable) -> AtomTable:
    """Give the matched chain the user's residue ids, if every residue has one that the format can hold."""
    ids = dict(zip(retained.match.positions.tolist(), table.residue_ids, strict=True))
    ids.pop(UNALIGNED, None)
    residue_indices = atom_table.protein_chains[retained.model.chain]
    if len(ids) != len(residue_indices) or not all(map(coordinates.PDB_RESIDUE_ID.fullmatch, ids.values())):
        return atom_table
    residues = list(atom_table.residues)
    for position, index in enumerate(residue_indices):
        residues[index] = residues[index]._replace(residue_id=ids[position])
    return replace(atom_table, residues=tuple(residues))
