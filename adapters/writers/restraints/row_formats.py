"""The row formats that experimental restraints share with those predicted from shifts. It imports no reader."""

from collections.abc import Sequence

from shiftfold.adapters.writers.identifiers import sanitise_label

_EXPONENT = 2


def format_number(value: float) -> str:
    """Return one decimal, and up to four where the value has them."""
    text = f"{value:.4f}"
    return text[:-3] + text[-3:].rstrip("0")


def format_angle_row(residue_id: str, residue_name: str, angle_name: str, lower: float, upper: float) -> str:
    return f"{residue_id:>4} {residue_name:5} {angle_name:5} {format_number(lower):>7} {format_number(upper):>7}"


def format_selection(segment: str, residue_id: str, atom_name: str) -> str:
    """`segment` is empty for a single chain."""
    prefix = f'segid "{segment}" and ' if segment else ""
    return f"({prefix}resid {sanitise_label(residue_id)} and name {atom_name})"


def format_dihedral(
    selections: Sequence[str], weight: float, center: float, half_width: float, comment: str
) -> list[str]:
    values = " ".join(map(format_number, (weight, center, half_width)))
    return [
        f"assign {selections[0]} {selections[1]} ! {comment}".removesuffix(" ! "),
        f"       {selections[2]} {selections[3]} {values} {_EXPONENT}",
    ]
