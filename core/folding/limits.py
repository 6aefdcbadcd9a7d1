"""What can be folded. This module imports no compiled code, so that a refusal is immediate."""

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import ShiftTable

MIN_RESIDUE_COUNT, MAX_RESIDUE_COUNT = 20, 300  # of one chain
MAX_COPY_COUNT = 2
_MAX_UNKNOWN_FRACTION = 0.3


def check_foldable(table: ShiftTable, copy_count: int = 1) -> None:
    """Raise InputError if the chain is beyond the limits, or has residues that cannot be built."""
    if len(table) > MAX_RESIDUE_COUNT:
        message = f"chain {table.chain} has {len(table)} residues, and at most {MAX_RESIDUE_COUNT} can be folded"
        raise InputError("too_large", f"{message}; give the shifts and sequence of one domain", table.source)
    problem = _find_unsupported_feature(table, copy_count)
    if problem:
        raise InputError("cannot_fold", f"chain {table.chain} {problem}", table.source)


def _find_unsupported_feature(table: ShiftTable, copy_count: int) -> str | None:
    unknown_count = table.sequence.count("X") - len(table.modified)
    if len(table) < MIN_RESIDUE_COUNT:
        return f"has {len(table)} residues, and folding needs at least {MIN_RESIDUE_COUNT}; predict gives its angles"
    if copy_count > MAX_COPY_COUNT:
        return f"has {copy_count} copies, and only monomers and homodimers can be folded"
    if table.is_d_residue.any():
        return f"has a D residue at {table.residue_ids[table.is_d_residue.argmax()]}, and only L residues can be folded"
    if unknown_count > _MAX_UNKNOWN_FRACTION * len(table):
        return f"has {unknown_count} residues of unknown type among {len(table)}; give its full sequence"
    return None
