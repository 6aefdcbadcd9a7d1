"""Distances and couplings as CSV tables, with NEF's atom names."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence

from shiftfold.adapters.writers.identifiers import sanitise_label
from shiftfold.adapters.writers.restraints.common import OmissionLog, RenderedRestraints
from shiftfold.adapters.writers.restraints.row_formats import format_number
from shiftfold.core.data.restraints import AtomPair, DistanceRestraint, RdcRestraint, RestraintSet

_PAIR_HEADINGS = [f"{heading}_{end}" for end in "12" for heading in ("chain", "residue", "residue_name", "atom")]
_FORMULA_START = re.compile(r"^(?=[-+*](?!\d+$))")


def _format_label(text: str) -> str:
    """Return a user's label as a cell that a spreadsheet does not evaluate."""
    return _FORMULA_START.sub("_", sanitise_label(text))


def _format_pair(pair: AtomPair) -> list[str]:
    return [cell for atom in pair for cell in (*map(_format_label, atom[:3]), _FORMULA_START.sub("_", atom.atom_name))]


def _format_distance(restraint: DistanceRestraint) -> Iterator[list[str]]:
    for pair, bounds in zip(restraint.pairs, restraint.get_pair_bounds(), strict=True):
        limits = [format_number(bound) if 0 < bound < math.inf else "" for bound in bounds]
        identity = [_format_label(restraint.list_name), str(restraint.restraint_id)]
        yield [*identity, *_format_pair(pair), *limits, format_number(restraint.weight), restraint.origin]


def _format_coupling(rdc: RdcRestraint) -> list[str]:
    values = (rdc.value, rdc.error, rdc.weight, rdc.scale)
    return [
        _format_label(rdc.medium),
        *_format_pair(rdc.atoms),
        *("" if value is None else format_number(value) for value in values),
    ]


def _format_csv(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([headings, *rows])
    return output.getvalue()


def render_tables(restraints: RestraintSet) -> RenderedRestraints:
    log, files = OmissionLog(), {}
    log.record_omission("category", *restraints.dihedrals)
    log.record_omission("alternatives", *(restraint for restraint in restraints.distances if restraint.combination_ids))
    if distances := [restraint for restraint in restraints.expand_copies().distances if not restraint.combination_ids]:
        headings = ["list", "restraint_id", *_PAIR_HEADINGS, "lower", "upper", "weight", "type"]
        files["distances.csv"] = _format_csv(
            headings, (row for restraint in distances for row in _format_distance(restraint))
        )
    if restraints.rdcs:
        headings = ["medium", *_PAIR_HEADINGS, "rdc", "error", "weight", "scale"]
        files["couplings.csv"] = _format_csv(headings, map(_format_coupling, restraints.rdcs))
    return RenderedRestraints(files, log.create_notes())
