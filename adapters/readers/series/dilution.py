"""The concentrations in a sample to which a ligand's stock is added, from the volumes in a table of points."""

from typing import NamedTuple

import numpy as np

from shiftfold.adapters.readers.series.amounts import MICROMOLAR_PER_UNIT
from shiftfold.adapters.readers.series.table_columns import TableColumns
from shiftfold.adapters.readers.series.table_headings import MICROLITRES_PER_UNIT, Role
from shiftfold.core.data.table import Floats

ADDITION_ROLES: tuple[Role, ...] = ("added_total", "added_step", "added")

_VOLUME_TOLERANCE = 0.005  # relative, for volumes that were rounded


class Dilution(NamedTuple):
    """Each array is (point,)."""

    factor: Floats  # the initial volume over the total
    ligand_um: Floats | None  # None without the stock's concentration
    added_protein_um: Floats  # from a stock that also holds protein


def compute_dilution(columns: TableColumns) -> Dilution | None:
    """Return None if the table has no volumes."""
    role = next(filter(columns.has_role, ADDITION_ROLES), None)
    volumes = _parse_volumes(columns, role or "volume")
    sample_ul, added_ul = volumes["volume"], volumes[role or "volume"]
    has_total_volumes = len(set(sample_ul[np.isfinite(sample_ul)])) > 1
    if role is None and not (has_total_volumes and columns.has_role("stock")):
        return None
    if not sample_ul[0] > 0 or (has_total_volumes and np.isnan(sample_ul).any()):
        raise columns.make_error("the sample's volume is missing; give it in the first row, under volume (uL)", 0)
    if np.isnan(added_ul[1:]).any():
        raise columns.make_error("the added volume is missing; give it, or 0", int(np.isnan(added_ul[1:]).argmax()) + 1)

    total_added_ul = _accumulate_additions(columns, role, np.nan_to_num(added_ul), sample_ul, has_total_volumes)
    initial_ul = sample_ul[0] - total_added_ul[0] * has_total_volumes
    total_ul, step_ul = initial_ul + total_added_ul, np.diff(total_added_ul, prepend=0)
    if (step_ul < 0).any():
        message = "the total volume decreases here; give the rows in the order of the additions"
        raise columns.make_error(message, int((step_ul < 0).argmax()))
    if has_total_volumes and (is_wrong := np.abs(sample_ul / total_ul - 1) > _VOLUME_TOLERANCE).any():
        message = "the volume is not the first row's plus what was added; correct it, or give only the first"
        raise columns.make_error(message, int(is_wrong.argmax()))

    def compute_added_um(stock_role: Role) -> Floats | None:
        stock_um = _fill_stock(columns, stock_role)
        return None if stock_um is None else np.cumsum(step_ul * stock_um) / total_ul

    added_protein_um = compute_added_um("protein_in_stock")
    return Dilution(
        initial_ul / total_ul, compute_added_um("stock"), 0 * total_ul if added_protein_um is None else added_protein_um
    )


def _parse_volumes(columns: TableColumns, addition_role: Role) -> dict[Role, Floats]:
    """Only the volumes' ratios matter, so all of them may lack a unit."""
    roles: tuple[Role, ...] = ("volume", addition_role)
    amounts = {role: columns.parse_amounts(role, (*MICROLITRES_PER_UNIT, "")) for role in roles}
    if len({bool(amount.unit) for column in amounts.values() for amount in column if amount and amount.number}) > 1:
        raise columns.make_error("only some volumes have a unit; write it in both headings, as in volume (uL)")
    return {
        role: np.array(
            [amount.number * MICROLITRES_PER_UNIT.get(amount.unit, 1) if amount else np.nan for amount in column]
        )
        for role, column in amounts.items()
    }


def _accumulate_additions(
    columns: TableColumns, role: Role | None, added_ul: Floats, sample_ul: Floats, has_total_volumes: bool
) -> Floats:
    """Return the volume added up to each point. A column named only `added` may hold steps or totals."""
    if role is None:
        return np.asarray(sample_ul - sample_ul[0])
    if role == "added" and has_total_volumes:
        is_total = np.allclose(sample_ul - added_ul, sample_ul[0] - added_ul[0], rtol=_VOLUME_TOLERANCE / 5)
        role = "added_total" if is_total else "added_step"
    if role == "added" and (np.diff(added_ul) > 0).all() and np.count_nonzero(added_ul) > 1:
        cause = "the added volumes may be each step's or running totals"
        raise columns.make_error(f"{cause}; name the column added_step or added_total")
    return added_ul if role == "added_total" else np.cumsum(added_ul)


def _fill_stock(columns: TableColumns, role: Role) -> Floats | None:
    """Return the stock's concentration at each addition. An empty cell repeats the one above, or else the first."""
    amounts = columns.parse_amounts(role, tuple(MICROMOLAR_PER_UNIT))
    stock, stock_um = next(filter(None, amounts), None), []
    if stock is None:
        return None
    for amount in amounts:
        stock = amount or stock
        stock_um.append(stock.size)
    return np.array(stock_um)
