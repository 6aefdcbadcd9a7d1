"""Telling peaks that a list lacks for another reason from peaks that vanished."""

from collections.abc import Sequence

import numpy as np

from shiftfold.core.constants.nuclei import H, N
from shiftfold.core.data.table import Bools, Ints, ShiftTable

_MAX_CHANCE = 1e-3  # that so many absent peaks end an ordering by chance
_MIN_LOSS_RATE = 0.25  # assumed for that chance, so that a truncated end has at least five peaks
_NEIGHBOUR_COUNT = 2


def find_doubtful_peaks(table: ShiftTable) -> Bools:
    """Return the residues whose H/N peak the reader left out, or that have only one of its two shifts."""
    is_doubtful = np.isfinite(table.ppm[:, H]) != np.isfinite(table.ppm[:, N])
    is_doubtful[list(table.doubtful)] = True
    return np.asarray(is_doubtful)


def find_truncated_peaks(tables: Sequence[ShiftTable], has_peak: Bools, is_attenuated: Bools) -> Bools:
    """Return the peaks, (point, residue), that seem to be cut off the end of a list.

    They are all the last peaks in an order that lists are saved in. The loss is taken as real if another list shares
    it, or if the peaks before it are attenuated. The first list is compared with the second.
    """
    is_truncated = np.zeros_like(has_peak)
    for index in np.flatnonzero(has_peak.any(axis=1)):
        reference_index = 0 if index else 1
        others = np.delete(has_peak, index, axis=0)
        for order in _list_orders(tables[reference_index], has_peak[reference_index]):
            present = np.flatnonzero(has_peak[index, order])
            if not len(present):
                break
            head, tail = np.split(order, [present[-1] + 1])
            loss_rate = max(_MIN_LOSS_RATE, 1 - len(present) / len(head))
            if loss_rate ** len(tail) > _MAX_CHANCE:
                continue
            is_shared = (others.any(axis=1) & ~others[:, tail].any(axis=1)).any()
            if not is_shared and not is_attenuated[index, order[present[-_NEIGHBOUR_COUNT:]]].all():
                is_truncated[index, tail] = True
    return is_truncated


def _list_orders(table: ShiftTable, has_peak: Bools) -> list[Ints]:
    """Return the indices of the peaks sorted by residue, by label, and by H and N in both directions."""
    indices = np.flatnonzero(has_peak)
    labels = np.char.add(list(table.sequence), table.residue_ids)
    keys = (indices, labels[indices], *table.ppm[indices][:, [H, N]].T, *-table.ppm[indices][:, [H, N]].T)
    return [indices[np.argsort(key, kind="stable")] for key in keys]
