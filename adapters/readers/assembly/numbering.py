"""A chain's residues and their ids, from its declared molecule or its rows: ligands, gaps and outlier numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from shiftfold.adapters.readers.assembly.residue_types import index_by_label
from shiftfold.adapters.readers.assembly.spin_systems import SpinSystem
from shiftfold.adapters.readers.limits import check_length
from shiftfold.adapters.readers.nomenclature.names import (
    CIS_PROLINES,
    NOT_RESIDUES,
    OXIDISED,
    PARENTS,
    PROTONATED,
    REDUCED,
    get_residue_letter,
    is_amino_acid,
    parse_residue_number,
)
from shiftfold.adapters.readers.rows import Molecule, Residue
from shiftfold.core.constants.nuclei import CA, HA
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import MAX_RESIDUES

# A few residues this far from all the others, and farther than those span, have a mistyped number.
MAX_OUTLIER_RESIDUES, MIN_OUTLIER_DISTANCE = 2, 200
MAX_NUMBERING_GAP = 5000  # residues, regardless of how many follow the gap
MAX_OUTLIER_GROUPS = 5

_VARIANT_NAMES = OXIDISED | REDUCED | PROTONATED | CIS_PROLINES


def _drop_trailing_ligands(residues: list[Residue], amino_acids: set[str]) -> list[Residue]:
    """Return `residues` up to the last label in `amino_acids`, plus those numbered consecutively after it."""
    stop = len(residues)
    while stop and residues[stop - 1].label not in amino_acids:
        stop -= 1
    while 0 < stop < len(residues) and abs(_get_number_step(residues[stop - 1], residues[stop])) <= 1:
        stop += 1
    return residues[:stop]


def _has_backbone_atoms(system: SpinSystem) -> bool:
    """Return whether `system` has CA or HA, and a second backbone nucleus. A ligand may have one such atom."""
    nuclei = {atom.nucleus for atom, _ in system.shifts}
    return len(nuclei) > 1 and not nuclei.isdisjoint((HA, CA))


def _drop_ligands(residues: Sequence[Residue], systems: Iterable[SpinSystem]) -> list[Residue]:
    """Drop linkers, nucleotides and ions, and terminal residues not numbered consecutively with an amino acid."""
    if all(get_residue_letter(residue.name) for residue in residues):
        return list(residues)
    amino_acids = {residue.label for residue in residues if get_residue_letter(residue.name)}
    amino_acids |= {system.label for system in systems if _has_backbone_atoms(system)}
    amino_acids |= {residue.label for residue in residues if residue.name in PARENTS}
    retained = [
        residue for residue in residues if get_residue_letter(residue.name) or not NOT_RESIDUES.fullmatch(residue.name)
    ]
    reversed_residues = _drop_trailing_ligands(retained, amino_acids)[::-1]
    return _drop_trailing_ligands(reversed_residues, amino_acids)[::-1]


def _get_number_step(before: Residue, after: Residue) -> int:
    first, second = parse_residue_number(before.label), parse_residue_number(after.label)
    return second[0] - first[0] if first and second else 1


def fill_numbering_gaps(residues: Sequence[Residue]) -> list[Residue]:
    """Return `residues` with a residue of unknown type for each skipped number."""
    gap_lengths = [max(_get_number_step(*pair) - 1, 0) for pair in pairwise(residues)]
    check_length(len(residues) + sum(gap_lengths))
    filled = list(residues[:1])
    for residue, gap_length in zip(residues[1:], gap_lengths, strict=True):
        if gap_length and (number := parse_residue_number(residue.label)):
            filled += [Residue(str(missing), "") for missing in range(number[0] - gap_length, number[0])]
        filled.append(residue)
    return filled


def get_declared_chain(molecule: Molecule, systems: Sequence[SpinSystem] = ()) -> list[Residue]:
    """Return a molecule's protein residues. A segment numbered out of order is dropped unless it has shifts."""
    if molecule.contiguous:
        check_length(len(molecule.residues))
        return list(molecule.residues)
    letters = {residue.name for residue in molecule.residues if len(residue.name) == 1}
    has_three_letter_names = any(len(residue.name) == 3 for residue in molecule.residues)
    nucleotides = letters if has_three_letter_names and letters <= set("ACGTU") else set()
    residues = _drop_ligands([residue for residue in molecule.residues if residue.name not in nucleotides], systems)
    boundaries = [0, *(i for i, pair in enumerate(pairwise(residues), 1) if _get_number_step(*pair) < 0), len(residues)]
    segments = [residues[start:stop] for start, stop in pairwise(boundaries)]
    assigned_labels = {system.label for system in systems if system.shifts}
    assigned_segments = [
        segment for segment in segments if any(residue.label in assigned_labels for residue in segment)
    ]
    return drop_filler_zero(
        fill_numbering_gaps([residue for segment in assigned_segments or segments for residue in segment])
    )


def drop_filler_zero(chain: Sequence[Residue]) -> list[Residue]:
    """Return `chain` without a residue 0 that only fills a gap: a tag is often numbered -2, -1, then 1."""
    return [residue for residue in chain if residue != Residue("0", "")]


def _collect_row_residues(systems: Sequence[SpinSystem]) -> list[Residue]:
    """Return the residues with rows, sorted. `12b` after `12` or `12a` of the same type is a second form."""
    names = {
        (number, system.label): system.name
        for system in index_by_label(systems).values()
        if (number := parse_residue_number(system.label))
    }
    residues: list[Residue] = []
    for ((_, suffix), label), name in sorted(names.items()):
        residue = Residue(label, name)
        has_same_number = bool(residues) and _get_number_step(residues[-1], residue) == 0
        is_second_form = has_same_number and not suffix.isupper() and name in ("", residues[-1].name)
        if not is_second_form:
            residues.append(residue)
    return _drop_ligands(residues, systems)


def _find_outlier_residues(residues: Sequence[Residue]) -> Sequence[Residue]:
    """Return the residues on the smaller side of an implausibly long numbering gap."""
    steps = [_get_number_step(*pair) for pair in pairwise(residues)]
    max_step = max(steps, default=0)
    if max_step <= MIN_OUTLIER_DISTANCE:
        return ()
    boundary = steps.index(max_step) + 1
    smaller_part, larger_part = sorted((residues[:boundary], residues[boundary:]), key=len)
    is_isolated = len(smaller_part) <= MAX_OUTLIER_RESIDUES < len(larger_part) and max_step > _get_number_step(
        larger_part[0], larger_part[-1]
    )
    return smaller_part if is_isolated or max_step > MAX_NUMBERING_GAP else ()


def check_outlier_numbers(systems: Sequence[SpinSystem], chain: Sequence[Residue]) -> None:
    """Reject rows whose numbers lie far outside `chain`, which `infer_chain` built from the other rows."""
    low, high = ((parse_residue_number(residue.label) or (0,))[0] for residue in (chain[0], chain[-1]))
    for system in systems:
        number, _ = parse_residue_number(system.label) or (low, "")
        distance = max(low - number, number - high)
        if distance > MIN_OUTLIER_DISTANCE and system.shifts and get_residue_letter(system.name):
            raise InputError(
                "too_large" if high - low + distance >= MAX_RESIDUES else "stray_number",
                f"residue number {system.label} lies far from the others ({low} to {high}); correct or remove it "
                "if it is mistyped, or give it a chain of its own",
                line=system.line,
            )


def infer_chain(systems: Sequence[SpinSystem]) -> list[Residue]:
    """Return the chain that the rows define, without residues whose number is an outlier."""
    residues = _collect_row_residues(systems)
    for _ in range(MAX_OUTLIER_GROUPS):
        if not (outliers := set(_find_outlier_residues(residues))):
            break
        residues = [residue for residue in residues if residue not in outliers]
    residues = fill_numbering_gaps(residues)
    first = parse_residue_number(residues[0].label) if residues else None
    if first and any(
        atom.step < 0 for system in systems if system.label == residues[0].label for atom, _ in system.shifts
    ):
        residues.insert(0, Residue(str(first[0] - 1), ""))
    return residues


def refine_residue_name(residue: Residue, other_name: str) -> Residue:
    """Return `residue` renamed to `other_name` if that is more specific, as SEP is than S, or CYSS than C."""
    if other_name == residue.name:
        return residue
    letter, other_letter = get_residue_letter(residue.name), get_residue_letter(other_name)
    is_modified = bool(letter) and not other_letter and is_amino_acid(other_name)
    is_variant = letter == other_letter and other_name in _VARIANT_NAMES
    return residue._replace(name=other_name) if letter == "X" or is_modified or is_variant else residue


def transfer_labels(chain: Sequence[Residue], sequence: Sequence[Residue], start: int) -> list[Residue]:
    """Return `sequence` with the labels and annotations of `chain`, which starts at index `start`."""
    merged = []
    for index, residue in enumerate(sequence, -start):
        chain_residue = chain[index] if 0 <= index < len(chain) else Residue("", "")
        name = refine_residue_name(residue, chain_residue.name).name
        author, bond, cis = (
            chain_residue.author or residue.author,
            chain_residue.bond or residue.bond,
            chain_residue.cis or residue.cis,
        )
        merged.append(Residue(chain_residue.label, name, author, bond, cis))
    return merged


def _fill_blank_ids(ids: list[str]) -> list[str] | None:
    """Number blank ids from their neighbours. Return None if two residues then have the same id."""
    if all(ids):
        return ids if len(set(ids)) == len(ids) else None
    anchors = [(index, number[0]) for index, text in enumerate(ids) if (number := parse_residue_number(text))]
    offset = anchors[0][1] - anchors[0][0] if anchors else 1
    offsets = {index: number - index for index, number in anchors}
    filled = []
    for index, text in enumerate(ids):
        offset = offsets.get(index, offset)
        filled.append(text or str(index + offset))
    return filled if max(Counter(filled).values()) == 1 else None


def select_residue_ids(residues: Sequence[Residue], systems: Iterable[SpinSystem]) -> tuple[list[str], bool]:
    """Return the ids to report, and whether they are author numbers that differ from the rows' labels."""
    author_by_label = {system.label: system.author for system in systems if system.author}
    labels = [residue.label for residue in residues]
    row_authors, declared = (
        [author_by_label.get(label, "") for label in labels],
        [residue.author for residue in residues],
    )
    are_consistent = all(
        row_author in ("", declared_author) for row_author, declared_author in zip(row_authors, declared, strict=True)
    )
    for authors in (declared, row_authors) if are_consistent else (row_authors, declared):
        differs_from_labels = any(author not in ("", label) for author, label in zip(authors, labels, strict=True))
        if differs_from_labels and (ids := _fill_blank_ids(authors)):
            return ids, True
    return _fill_blank_ids(labels) or [str(number) for number in range(1, len(labels) + 1)], False
