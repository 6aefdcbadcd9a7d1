"""Resonances, the interpretation of axes, assignment without a structure, and a structure's agreement with peaks."""

from dataclasses import replace

import numpy as np
import pytest
from noesy_samples import create_structure, create_table, simulate_peaks, transform_column

from shiftfold.core.analysis.noesy.agreement import PeakScorer
from shiftfold.core.analysis.noesy.assignment import assign_peaks, compute_sequence_prior
from shiftfold.core.analysis.noesy.calibration import estimate_upper_bounds
from shiftfold.core.analysis.noesy.candidates import find_candidates
from shiftfold.core.analysis.noesy.resonances import build_resonances
from shiftfold.core.analysis.noesy.selection import select_assignments
from shiftfold.core.data.ensemble import AtomTable, Ensemble
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import AtomReference
from shiftfold.core.data.table import ShiftTable


def match_peaks(*peak_lists, table=None):
    return find_candidates(build_resonances(table or create_table()), peak_lists)


def select_without_structure(candidates, chain_names="A"):
    assignment = assign_peaks(candidates, compute_sequence_prior(candidates.resonances))
    is_copy_possible = np.ones((len(chain_names), len(candidates.peaks)), bool)
    return select_assignments(assignment, estimate_upper_bounds(candidates), chain_names, is_copy_possible)


def compute_true_pair_fraction(peaks, pairs):
    """Return the fraction of cross peaks whose true pair is a candidate, in either order."""
    candidates = match_peaks(peaks)
    is_true = (np.sort(pairs[candidates.peaks]) == np.sort([candidates.first, candidates.second], axis=0).T).all(axis=1)
    return (candidates.sum_by_peak(is_true) > 0)[~candidates.is_diagonal].mean()


def list_names(letter, **shifts):
    table = ShiftTable.from_sequence(f"A{letter}")
    table = replace(table, side_chain_ppm={name: np.array([np.nan, ppm]) for name, ppm in shifts.items()})
    return [(item.name, item.heavy_name) for item in build_resonances(table).items if np.isfinite(item.proton_ppm)]


@pytest.mark.parametrize(
    ("letter", "shifts", "expected"),
    [
        ("G", {"HA2": 3.7, "HA3": 4.1}, [("HAx", "CA"), ("HAy", "CA")]),
        ("S", {"HB2": 3.8, "HB3": 3.8}, [("HB%", "CB")]),
        ("S", {"HB2": 3.8}, [("HB%", "CB")]),
        ("V", {"HG11": 0.9, "HG21": 0.9, "CG1": 20.0, "CG2": 22.0}, [("HGx%", "CGx"), ("HGy%", "CGy")]),
        ("F", {"HD1": 7.1, "HD2": 7.1}, [("HD%", "CD%")]),
        ("N", {"HD21": 7.5, "HD22": 6.8}, [("HD2x", "ND2"), ("HD2y", "ND2")]),
        ("I", {"HG21": 0.8, "HG12": 1.1, "HG13": 1.4}, [("HG2%", "CG2"), ("HG1x", "CG1"), ("HG1y", "CG1")]),
    ],
)
def test_protons_are_grouped_under_nef_names(letter, shifts, expected):
    assert list_names(letter, **shifts) == expected


def test_chain_over_the_limit_is_rejected():
    with pytest.raises(InputError, match="up to 500 residues"):
        build_resonances(ShiftTable.from_sequence("A" * 501))


@pytest.mark.parametrize("axes", ["Hh", "HhN", "hNH", "ChH", "CHh", "HCc", "HNn", "HNhc", "ChHc"])
def test_axes_are_identified_in_any_order(axes):
    assert compute_true_pair_fraction(*simulate_peaks(axes)) > 0.95


@pytest.mark.parametrize(
    ("column", "function", "expected_note"),
    [
        (0, lambda ppm: ppm + 0.15, "axis 1 is H (offset +0.150 ppm)"),
        (1, lambda ppm: ppm - 0.08, "axis 2 is H (offset -0.080 ppm)"),
        (2, lambda ppm: ppm - 2.66, "axis 3 is C (offset -2.6"),
        (2, lambda ppm: (ppm - 25) % 24 + 25, "aliased by -24.0 ppm"),
        (2, lambda ppm: np.where(ppm > 50, 100 - ppm, ppm), "mirrored at 50.0 ppm"),
    ],
)
def test_offsets_and_aliasing_are_found_and_reported(column, function, expected_note):
    peaks, pairs = simulate_peaks("HhC")
    peaks = transform_column(peaks, column, function)
    assert compute_true_pair_fraction(peaks, pairs) > 0.95
    assert expected_note in match_peaks(peaks).notes[0].message


def test_one_list_may_hold_carbon_and_nitrogen_strips():
    (carbon, carbon_pairs), (nitrogen, nitrogen_pairs) = simulate_peaks("HhC"), simulate_peaks("HhN")
    positions = np.vstack([carbon.positions_ppm, nitrogen.positions_ppm - [0, 0, 75]])
    peaks = replace(
        carbon, peak_ids=range(len(positions)), positions_ppm=positions, intensities=np.ones(len(positions))
    )
    assert compute_true_pair_fraction(peaks, np.vstack([carbon_pairs, nitrogen_pairs])) > 0.95


@pytest.mark.parametrize("axes", ["HhC", "HhN", "Hh", "HNhc"])
def test_list_of_other_shifts_is_left_out(axes):
    table = create_table(seed=1)
    other = replace(table, ppm=np.random.default_rng(0).normal(table.ppm, [0.3, 0.3, 2, 2, 2, 2]))
    candidates = match_peaks(simulate_peaks(axes, other)[0])
    assert [note.code for note in candidates.notes] == ["peak_list_rejected"]


def test_missing_side_chain_shifts_are_named_as_the_cause():
    candidates = match_peaks(simulate_peaks("HhC")[0], table=replace(create_table(), side_chain_ppm={}))
    assert "add the side chains' shifts" in candidates.notes[0].message


def test_hsqc_is_left_out():
    assert "1 of its 2 axes have proton shifts" in match_peaks(simulate_peaks("HN")[0]).notes[0].message


def test_long_range_peaks_are_assigned_without_a_structure():
    (carbon, carbon_pairs), (nitrogen, nitrogen_pairs) = simulate_peaks("HhC"), simulate_peaks("HhN")
    selection, pairs = (
        select_without_structure(match_peaks(carbon, nitrogen)),
        np.vstack([carbon_pairs, nitrogen_pairs]),
    )
    is_right = [
        (*pairs[peak], 0) in alternatives
        for peak, alternatives in selection.alternatives.items()
        if selection.classify_peak(peak) == "long_range"
    ]
    assert len(is_right) > 200
    assert np.mean(is_right) > 0.95


def test_counts_cover_every_peak():
    peaks, pairs = simulate_peaks("HhN")
    (counts,) = select_without_structure(match_peaks(peaks)).count_peaks()
    assert sum(counts[2:]) == counts.peak_count == len(peaks)
    assert counts.diagonal_count >= (pairs[:, 0] == pairs[:, 1]).sum()


def test_signs_of_intensities_do_not_matter():
    peaks = simulate_peaks("HhN")[0]
    negated = replace(peaks, intensities=-peaks.intensities)
    assert (
        select_without_structure(match_peaks(negated)).build_restraints()
        == select_without_structure(match_peaks(peaks)).build_restraints()
    )


def test_solvent_line_is_not_assigned_to_a_proton_on_it():
    peaks, resonances = simulate_peaks("HhN")[0], build_resonances(create_table())
    solvent_ppm = resonances.proton_ppm[np.nanargmin(np.abs(resonances.proton_ppm - 4.7))]
    is_amide = (resonances.heavy_elements == "N") & np.isfinite(resonances.proton_ppm + resonances.heavy_ppm)
    line = np.c_[resonances.proton_ppm, np.full(len(resonances), solvent_ppm), resonances.heavy_ppm][is_amide]
    positions = np.vstack([peaks.positions_ppm, line])
    peaks_with_line = replace(
        peaks, peak_ids=range(len(positions)), positions_ppm=positions, intensities=np.ones(len(positions))
    )
    selection = select_without_structure(match_peaks(peaks_with_line))
    assert [selection.classify_peak(peak) for peak in range(len(peaks), len(positions))].count("long_range") <= 2


def label_peaks(peaks, pairs, resonances, indices, second_chain="A"):
    atoms = {
        i: ((resonances.get_atom(pairs[i, 0], "A"), resonances.get_atom(pairs[i, 1], second_chain), None),)
        for i in indices
    }
    return replace(peaks, assignments=atoms)


def test_own_assignment_is_kept_even_against_the_shifts():
    (peaks, pairs), resonances = simulate_peaks("HhN"), build_resonances(create_table())
    cross_peaks = np.flatnonzero(pairs[:, 0] != pairs[:, 1])[:20].tolist()
    pairs[cross_peaks[0], 1] = resonances.find_indices(AtomReference("A", resonances.table.residue_ids[-5], "", "HA"))[
        0
    ]
    selection = select_without_structure(match_peaks(label_peaks(peaks, pairs, resonances, cross_peaks)))
    assert all((*pairs[peak], 0) in selection.alternatives[peak] for peak in cross_peaks)


def test_assignments_in_another_numbering_are_ignored_with_a_note():
    (peaks, pairs), resonances = simulate_peaks("HhN"), build_resonances(create_table())
    candidates = match_peaks(label_peaks(peaks, pairs + 7, resonances, range(50)))
    assert candidates.notes[-1].code == "peak_assignments_ignored"
    assert not candidates.is_user_assigned.any()


@pytest.mark.parametrize(("chain_names", "expected"), [("AB", "interchain"), ("A", "rejected")])
def test_assignment_between_chains_is_never_used_within_one(chain_names, expected):
    (peaks, pairs), resonances = simulate_peaks("HhN"), build_resonances(create_table())
    peak = int(np.ptp(pairs, axis=1).argmax())
    selection = select_without_structure(match_peaks(label_peaks(peaks, pairs, resonances, [peak], "B")), chain_names)
    assert selection.classify_peak(peak) == expected


@pytest.fixture(scope="module")
def scorer():
    return PeakScorer(match_peaks(simulate_peaks("HhC")[0], simulate_peaks("HhN")[0]))


def select_atoms(structure, is_kept):
    """Return the structure with only these atoms, as chain Z and renumbered from 101."""
    table = structure.table
    names = [[name for name, atom in atoms.items() if is_kept[atom]] for atoms in table.atoms_by_residue]
    residues = [item._replace(chain="Z", residue_id=str(101 + index)) for index, item in enumerate(table.residues)]
    return Ensemble(
        AtomTable.from_atom_names(residues, names), structure.coordinates[:, is_kept], structure.b_factors[:, is_kept]
    )


def test_true_structure_fits_without_hydrogens_and_renumbered(scorer):
    structure = create_structure()
    score = scorer.score_ensemble(select_atoms(structure, ~structure.table.is_hydrogen))
    assert score.verdict == "fits"
    assert score.f_measure > 0.85


def test_true_structure_fits_when_a_proton_without_a_shift_overlaps_with_another():
    table, resonances = create_table(), build_resonances(create_table())
    methyls = [item for item in resonances.items if item.name == "HB%" and len(item.branches[0]) == 3]
    unlisted, listed = methyls[0].residue_index, methyls[-1].residue_index

    def replace_methyl_shift(ppm):
        is_unlisted = np.arange(len(table)) == unlisted
        changed = {name: np.where(is_unlisted, ppm, table.side_chain_ppm[name]) for name in ("HB1", "HB2", "HB3")}
        return replace(table, side_chain_ppm={**table.side_chain_ppm, **changed})

    peaks = simulate_peaks("HhC", replace_methyl_shift(table.side_chain_ppm["HB1"][listed]))[0]
    score = PeakScorer(match_peaks(peaks, table=replace_methyl_shift(np.nan))).score_ensemble(create_structure())
    assert score.long_range_recall > 0.98


def test_structure_with_its_halves_apart_does_not_fit(scorer):
    structure = create_structure()
    is_moved = structure.table.residue_indices > len(structure.table.residues) // 2
    separated = replace(structure, coordinates=structure.coordinates + 30.0 * is_moved[:, None])
    assert scorer.score_ensemble(separated).verdict == "does not fit"


def test_scrambled_peaks_cannot_judge_a_structure():
    peaks = transform_column(simulate_peaks("HhC")[0], 1, np.random.default_rng(0).permutation)
    assert PeakScorer(match_peaks(peaks)).score_ensemble(create_structure()).verdict != "fits"
