"""The table of a series' points, from the user's table, the options and the files' names, in that order of priority."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from shiftfold.adapters.readers.series.amounts import Amount, make_concentration_error, parse_ligand, parse_protein
from shiftfold.adapters.readers.series.file_names import extract_amounts
from shiftfold.adapters.readers.series.point_table import PointTable
from shiftfold.core.analysis.series.point_table import Point
from shiftfold.core.data.errors import InputError


def add_concentrations(
    points: Sequence[Point],
    point_table: PointTable | None,
    protein_text: str | None,
    ligand_text: str | None,
    name_sets: Sequence[Sequence[str]],
) -> list[Point]:
    """Return the points with their concentrations. `name_sets` are ways to name them, which may give the ligand."""
    proteins, ligands = (point_table.proteins, point_table.ligands) if point_table else (None, None)
    for option_name, text, column in (("protein", protein_text, proteins), ("ligand", ligand_text, ligands)):
        if text is not None and column:
            cause = f"the table of points gives the {option_name}"
            raise make_concentration_error(t"{cause}; leave out {option_name:option}, or remove its column")
    if protein_text is not None:
        proteins = parse_protein(protein_text, len(points))
    if ligand_text is not None:
        if not proteins:
            hint = t"give it with {'protein':option}, as in 100uM"
            raise make_concentration_error(t"Kd needs the protein's concentration too; {hint}")
        ligands = parse_ligand(ligand_text, proteins)
    if not ligands and proteins:
        ligands = _require_named_ligands(name_sets)
    elif not ligands:
        with suppress(InputError):  # the order is the user's, and no Kd depends on the names
            ligands = next(filter(None, map(extract_amounts, name_sets)), None)

    if proteins:
        protein_um = [amount.size for amount in proteins]
        protein_um = point_table.dilute_protein(protein_um) if point_table else protein_um
        points = [replace(point, protein_um=value) for point, value in zip(points, protein_um, strict=True)]
    if not ligands:
        return list(points)
    points = [
        replace(
            point, ligand_um=ligand.to_micromolar(point.protein_um), ligand_eq=ligand.to_equivalents(point.protein_um)
        )
        for point, ligand in zip(points, ligands, strict=True)
    ]
    return _drop_zero_only_unit(points)


def _require_named_ligands(name_sets: Sequence[Sequence[str]]) -> list[Amount]:
    """Return the amounts of the first set of names that gives them without ambiguity."""
    errors = []
    for names in name_sets:
        try:
            if amounts := extract_amounts(names):
                return amounts
        except InputError as error:
            errors.append(error)
    hint = t"name the files as in 0.5eq.list, or give {'ligand':option}, as in 0,50,100uM, or {'point_table':option}"
    raise errors[0] if errors else make_concentration_error(t"the names do not give the ligand's concentration; {hint}")


def _drop_zero_only_unit(points: list[Point]) -> list[Point]:
    """Zero is known in every unit. Without the protein's concentration, the other amounts are known in only one."""
    if not any(point.ligand_um for point in points) and any(point.ligand_eq for point in points):
        return [replace(point, ligand_um=None) for point in points]
    if not any(point.ligand_eq for point in points) and any(point.ligand_um for point in points):
        return [replace(point, ligand_eq=None) for point in points]
    return points
