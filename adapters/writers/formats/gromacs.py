"""GROMACS's `[ dihedral_restraints ]`, in the atom numbers of one molecule type."""

import glob
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shiftfold.adapters.output.atomic_writes import check_not_existing, read_header, write_files
from shiftfold.adapters.readers.topology import MoleculeType, Polypeptide
from shiftfold.adapters.writers.identifiers import get_residue_name, join_lines, sanitise_label
from shiftfold.adapters.writers.provenance import build_preamble
from shiftfold.core.analysis.restraints import Dihedral, derive_dihedral_restraints
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import Ints
from shiftfold.core.geometry.alignment import UNALIGNED, align_chains

_FUNCTION_TYPE = 1  # flat within dphi of phi, and harmonic outside


class RestraintFile(NamedTuple):
    """The restraints of one molecule type."""

    molecule: MoleculeType
    text: str
    written_count: int
    skipped_count: int  # because the topology lacks one of their residues, or has another type there


def render_restraints(
    predictions: Sequence[Prediction], molecule: MoleculeType, force_constant: float
) -> RestraintFile | None:
    """Return the restraints, with residues matched by sequence. Return None if `molecule` matches no chain."""
    matched, rows, skipped_count = [], [], 0
    for prediction, chain, positions in _match_chains(predictions, molecule):
        matched.append(prediction)
        table = prediction.table
        for restraint in derive_dihedral_restraints(prediction):
            numbers = _get_atom_numbers(restraint, table.sequence, chain, positions)
            if numbers is None:
                skipped_count += 1
                continue
            atoms = " ".join(f"{number:6d}" for number in numbers)
            potential = f"{_FUNCTION_TYPE} {restraint.target:7.1f} {restraint.half_width:5.1f} {force_constant:g}"
            residue = (
                f"{get_residue_name(table, restraint.position)} {sanitise_label(table.residue_ids[restraint.position])}"
            )
            rows.append(f"{atoms} {potential} ; {residue} {restraint.angle} {restraint.comment_text}")
    if not matched:
        return None
    comments = [
        *build_preamble(list(dict.fromkeys(matched)), "Dihedral restraints"),
        f"For the molecule type {sanitise_label(molecule.name)} in {sanitise_label(molecule.path.name)}: "
        "include this file at its end.",
    ]
    columns = ";   ai     aj     ak     al type   phi  dphi kfac (kJ/mol/rad^2)"
    text = join_lines([*(f"; {comment}" for comment in comments), "[ dihedral_restraints ]", columns, *rows])
    return RestraintFile(molecule, text, len(rows), skipped_count)


def write_restraint_files(
    restraints: Sequence[RestraintFile], output: Path, overwrite: bool
) -> dict[Path, RestraintFile]:
    """Write `output`, or `STEM_MOLECULE.itp` for each of several molecule types, and return the files by path.

    An earlier run's files for `output` that this one does not replace are removed, since an #include may read them.
    """
    if len(restraints) == 1:
        files = {output: restraints[0]}
    else:
        files = {output.with_stem(f"{output.stem}_{sanitise_label(item.molecule.name)}"): item for item in restraints}
    stale_paths = [path for path in _find_earlier_files(output) if path not in files]
    if not overwrite:
        check_not_existing(stale_paths)
    write_files({path: item.text for path, item in files.items()}, overwrite=overwrite, outdated=stale_paths)
    return files


def _find_earlier_files(output: Path) -> Iterator[Path]:
    """Yield the files whose name and header show that `write_restraint_files` wrote them for `output`."""
    siblings = output.parent.glob(f"{glob.escape(output.stem)}_*{glob.escape(output.suffix)}")
    for path in (output, *siblings):
        molecule_name = "" if path == output else path.stem.removeprefix(f"{output.stem}_") + " in "
        header = read_header(path).decode(errors="replace")
        if header.startswith("; Dihedral restraints") and f"\n; For the molecule type {molecule_name}" in header:
            yield path


def _match_chains(
    predictions: Sequence[Prediction], molecule: MoleculeType
) -> Iterator[tuple[Prediction, Polypeptide, Ints]]:
    """Yield each chain of `molecule` with its prediction, and each predicted residue's index in the chain."""
    for chain in molecule.split_chains():
        alignments = {prediction: align_chains(prediction.table, chain) for prediction in predictions}
        # Copies of one protein tie, and then pdb2gmx's name, such as Protein_chain_A, distinguish them.
        best = max(
            predictions,
            key=lambda candidate: (alignments[candidate].score, molecule.name.endswith(f"_{candidate.table.chain}")),
        )
        if alignments[best].is_significant:
            yield best, chain, alignments[best].positions


def _get_atom_numbers(restraint: Dihedral, sequence: str, chain: Polypeptide, positions: Ints) -> list[int] | None:
    index_offset = positions[restraint.position] - restraint.position
    numbers = []
    for position, name in restraint.atoms:
        if positions[position] == UNALIGNED or positions[position] - position != index_offset:
            return None
        residue = chain.residues[positions[position]]
        is_mutated = position == restraint.position and residue.letter != sequence[position]
        if is_mutated or name not in residue.atoms:
            return None
        numbers.append(residue.atoms[name])
    return numbers
