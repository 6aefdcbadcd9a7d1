"""Secondary structure from coordinates, by the rules of DSSP.

Kabsch and Sander, Biopolymers 22, 2577 (1983). As in mkdssp 4, a pi helix takes precedence over an alpha helix. Unlike
in mkdssp 4, polyproline segments are loop.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.structure import BackboneAtom, StructureChain
from shiftfold.core.data.table import Bools, Floats, Ints
from shiftfold.core.geometry.backbone import normalise_vectors

Letters = NDArray[np.str_]
Bonds = set[tuple[int, int]]  # (residue of the NH, residue of the CO)
Bridge = tuple[int, int]  # two paired residues, the earlier first

MAX_CA_DISTANCE = 9.0  # angstroms between CA atoms, beyond which there is no hydrogen bond
COUPLING_CONSTANT = 27.888  # kcal/mol times angstroms
MAX_BOND_ENERGY = -0.5  # kcal/mol
MIN_ATOM_DISTANCE = 0.5  # angstroms; smaller distances are clipped
BONDS_PER_NH = 2
MIN_BEND_DEGREES = 70.0  # a larger angle is a bend
MIN_BRIDGE_SEPARATION = 3  # residues along the chain, between the two of a bridge
LONG_BULGE, SHORT_BULGE = 4, 1  # the maximum extra residues on one strand of a ladder, and on the other
PARALLEL, ANTIPARALLEL = 1, -1  # the direction of the second strand

# In the order of assignment: the residues that a turn spans, its helix's letter, and the letters that this replaces.
_HELICES = ((4, "H", "-HEB"), (3, "G", "-G"), (5, "I", "-IH"))
_MAX_CELLS = 60  # along an edge of the neighbour search's grid, so that an outlying atom cannot inflate it


def assign_states(chains: Sequence[StructureChain]) -> list[Letters]:
    """Return each chain's (model, residue) letters of "HGIEBTS-", with "?" where a backbone atom is missing.

    `chains` should be all chains of a structure, since sheets form between them.
    """
    backbone = np.concatenate([chain.backbone for chain in chains], axis=1)
    is_linked = np.concatenate([chain.is_linked for chain in chains], axis=1)
    is_proline = np.array([letter == "P" for chain in chains for letter in chain.sequence])
    letters = np.full(is_linked.shape, "?")
    for model, atoms in enumerate(backbone):
        is_complete = np.isfinite(atoms).all(axis=(1, 2))
        if is_complete.any():
            continues_segment = is_linked[model] & np.roll(is_complete, 1)
            segment_ids = np.cumsum(~continues_segment)
            letters[model, is_complete] = _assign_model(
                atoms[is_complete], is_proline[is_complete], segment_ids[is_complete]
            )
    chain_ends = np.cumsum([len(chain.sequence) for chain in chains])
    return np.split(letters, chain_ends[:-1], axis=1)


def _assign_model(atoms: Floats, is_proline: Bools, segment_ids: Ints) -> Letters:
    """Return the letters of one model. `segment_ids` is each residue's index of continuous backbone segment."""
    bonds = _find_hydrogen_bonds(atoms, is_proline)
    letters = np.full(len(atoms), "-")
    for ladder in sorted(_find_ladders(bonds, segment_ids.tolist()), key=len):
        for strand in zip(*ladder, strict=True):
            letters[min(strand) : max(strand) + 1] = "E" if len(ladder) > 1 else "B"

    in_turn = np.zeros(len(atoms), dtype=bool)
    for span, letter, replaceable_letters in _HELICES:
        turn_starts = {co for nh, co in bonds if nh - co == span and segment_ids[nh] == segment_ids[co]}
        for start in turn_starts:
            in_turn[start + 1 : start + span] = True
            if start - 1 in turn_starts and set(letters[start : start + span]) <= set(replaceable_letters):
                letters[start : start + span] = letter
    letters[in_turn & (letters == "-")] = "T"
    letters[_find_bends(atoms[:, BackboneAtom.CA], segment_ids) & (letters == "-")] = "S"
    return letters


def _find_bends(alpha_carbons: Floats, segment_ids: Ints) -> Bools:
    """Return the mask of residues where the directions i - 2 to i and i to i + 2 differ by over MIN_BEND_DEGREES."""
    directions = normalise_vectors(alpha_carbons[2:] - alpha_carbons[:-2])
    is_sharp = np.vecdot(directions[:-2], directions[2:]) < np.cos(np.radians(MIN_BEND_DEGREES))
    is_continuous = segment_ids[:-4] == segment_ids[4:]
    is_bend = np.zeros(len(segment_ids), dtype=bool)
    is_bend[2:-2] = is_sharp & is_continuous
    return is_bend


def _find_neighbour_pairs(points: Floats) -> tuple[Ints, Ints]:
    """Return every ordered pair of distinct `points` within MAX_CA_DISTANCE."""
    import gemmi  # loaded by the reader already, whereas scipy.spatial would add to the start-up time

    residue = gemmi.Residue()
    for index, point in enumerate(points.tolist()):
        atom = gemmi.Atom()
        atom.serial = index
        atom.pos = gemmi.Position(*point)
        residue.add_atom(atom)
    model = gemmi.Model(1)
    model.add_chain("A").add_residue(residue)

    cell_size = max(MAX_CA_DISTANCE, float(np.ptp(points, axis=0).max()) / _MAX_CELLS)
    grid = gemmi.NeighborSearch(model, gemmi.UnitCell(), cell_size).populate()
    search = gemmi.ContactSearch(MAX_CA_DISTANCE)
    search.ignore = gemmi.ContactSearch.Ignore.Nothing
    search.twice = True
    pairs = [(contact.partner1.atom.serial, contact.partner2.atom.serial) for contact in search.find_contacts(grid)]
    first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return first, second


def _find_hydrogen_bonds(atoms: Floats, is_proline: Bools) -> Bonds:
    """Return up to BONDS_PER_NH lowest-energy bonds of each NH, by DSSP's electrostatic energy."""
    n, ca, c, o = atoms.transpose(1, 0, 2)
    h = n.copy()
    h[1:] += normalise_vectors(c - o)[:-1]  # 1 angstrom from N, opposite the O of the residue before

    nh, co = _find_neighbour_pairs(ca)
    is_allowed = ~is_proline[nh] & (nh != co) & (nh != co + 1)
    nh, co = nh[is_allowed], co[is_allowed]

    def compute_inverse_distance(donors: Floats, acceptors: Floats) -> Floats:
        return np.asarray(1 / np.linalg.norm(donors[nh] - acceptors[co], axis=1).clip(MIN_ATOM_DISTANCE))

    energy = COUPLING_CONSTANT * (
        compute_inverse_distance(n, o)
        + compute_inverse_distance(h, c)
        - compute_inverse_distance(h, o)
        - compute_inverse_distance(n, c)
    )
    order = np.lexsort((energy, nh))
    nh, co, energy = nh[order], co[order], energy[order]
    rank_in_donor = np.arange(len(nh)) - np.searchsorted(nh, nh)
    is_strong = np.round(energy, 3) < MAX_BOND_ENERGY  # rounded as in mkdssp
    is_bond = is_strong & (rank_in_donor < BONDS_PER_NH)
    return set(zip(nh[is_bond].tolist(), co[is_bond].tolist(), strict=True))


def _find_bridges(bonds: Bonds, segment_ids: list[int]) -> dict[Bridge, int]:
    """Return the direction, PARALLEL or ANTIPARALLEL, of each bridge."""
    antiparallel = [(nh, co) for nh, co in bonds if (co, nh) in bonds]
    antiparallel += [(nh - 1, co + 1) for nh, co in bonds if (co + 2, nh - 2) in bonds]
    parallel = [(nh - 1, co) for nh, co in bonds if (co, nh - 2) in bonds]
    interior_residues = {i for i in range(1, len(segment_ids) - 1) if segment_ids[i - 1] == segment_ids[i + 1]}
    bridges = {}
    for direction, pairs in ((ANTIPARALLEL, antiparallel), (PARALLEL, parallel)):
        for i, j in pairs:
            if abs(i - j) >= MIN_BRIDGE_SEPARATION and i in interior_residues and j in interior_residues:
                bridges[min(i, j), max(i, j)] = direction
    return bridges


def _find_ladders(bonds: Bonds, segment_ids: list[int]) -> list[list[Bridge]]:
    """Return the runs of bridges with one direction, joined across bulges."""
    remaining_bridges = _find_bridges(bonds, segment_ids)
    ladders = []
    for first in sorted(remaining_bridges):
        if first not in remaining_bridges:
            continue
        direction = remaining_bridges.pop(first)
        ladder = [first]
        while next_bridge := _find_next_bridge(ladder[-1], direction, remaining_bridges, segment_ids):
            del remaining_bridges[next_bridge]
            ladder.append(next_bridge)
        ladders.append(ladder)
    return ladders


def _find_next_bridge(
    bridge: Bridge, direction: int, remaining_bridges: dict[Bridge, int], segment_ids: list[int]
) -> Bridge | None:
    i, j = bridge
    for step_i in range(1, LONG_BULGE + 2):
        for step_j in range(LONG_BULGE + 2):
            if min(step_i, step_j) > SHORT_BULGE + 1:
                continue
            next_i, next_j = i + step_i, j + direction * step_j
            if (
                remaining_bridges.get((next_i, next_j)) == direction
                and segment_ids[next_i] == segment_ids[i]
                and segment_ids[next_j] == segment_ids[j]
            ):
                return next_i, next_j
    return None
