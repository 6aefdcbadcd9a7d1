"""The Rosetta kit, from synthetic predictions."""

import re
from dataclasses import replace
from math import degrees

import numpy as np
import pytest
import rosetta_validators
from hypothesis import given
from hypothesis import strategies as st
from support import require_shared_path
from synthetic import ANGLES, PATTERN, SEQUENCE, make_prediction

from shiftfold import InputError, JobLog, Sample
from shiftfold.adapters.readers import pssm
from shiftfold.core.constants.nuclei import CA
from shiftfold.core.data.disulfides import replace_disulfides
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.core.methods import SequenceFeatures
from shiftfold.kit import rosetta_kit


def build_validated_inputs(prediction, **options):
    """Return a kit that has passed the strict readers, its sequence and its notes."""
    notes = []
    files = rosetta_kit([prediction], fragments=0, log=JobLog(notes), **options)
    return files, rosetta_validators.check_rosetta_inputs(files), "\n".join(notes)


def parse_restraints(files, sequence, constraint_type):
    return [
        (atoms, values)
        for actual_type, atoms, values in rosetta_validators.parse_constraints(files["backbone.cst"], sequence)
        if actual_type == constraint_type
    ]


def test_files_hold_the_prediction_in_rosetta_numbering():
    prediction = make_prediction(first=235)
    files, sequence, _ = build_validated_inputs(prediction)
    assert np.allclose(rosetta_validators.parse_ss2(files["query.ss2"], sequence), prediction.probabilities)
    assert np.allclose(
        [row[:3] for row in rosetta_validators.parse_talos_states(files["predSS.tab"], sequence)],
        prediction.probabilities,
    )
    shifts, _ = rosetta_validators.parse_talos_shifts(files["shifts.tab"], sequence)
    assert shifts[2, "CA"] == pytest.approx(prediction.corrected.ppm[1, CA])
    bins = rosetta_validators.parse_torsion_bins(files["query.abego"], sequence)
    assert bins[4][0] > 0.99
    assert bins[14][1] > 0.99
    assert files["numbering.tsv"].splitlines()[1:3] == ["1\t235\tMET", "2\t236\tLYS"]
    assert "cst" not in files["abinitio.flags"]
    assert "backbone.cst" in files["abinitio_restrained.flags"]


def test_only_confident_rigid_assigned_residues_are_restrained():
    pattern = "HHH?HH~HH...EEE"
    files, sequence, _ = build_validated_inputs(make_prediction(pattern))
    expected = [2, 3, 5, 6, 8, 9, 10, 12, 13, 14]
    dihedrals = parse_restraints(files, sequence, "Dihedral")
    assert [atoms for atoms, _ in dihedrals] == [
        atoms
        for n in expected
        for atoms in ([("C", n - 1), ("N", n), ("CA", n), ("C", n)], [("N", n), ("CA", n), ("C", n), ("N", n + 1)])
    ]
    targets = [angle for n in expected for angle in ANGLES.get(pattern[n - 1], ANGLES["C"])]
    assert [degrees(values[0]) for _, values in dihedrals] == pytest.approx(targets, abs=1.1)
    rows = rosetta_validators.parse_talos_torsions(files["pred.tab"], sequence)
    assert [n for n, row in enumerate(rows, 1) if row["CLASS"] in rosetta_validators.TRUSTED] == expected
    assert [rows[n - 1]["CLASS"] for n in (4, 7, 11)] == ["Warn", "Dyn", "None"]


def test_an_unassigned_end_is_left_free():
    dihedrals = parse_restraints(*build_validated_inputs(make_prediction("....HHH...."))[:2], "Dihedral")
    assert {atoms[1][1] for atoms, _ in dihedrals} == {5, 6, 7}


def test_a_broader_distribution_gives_a_wider_restraint():
    sharp = make_prediction("HHH")
    components = replace(sharp.torsions.components, kappas=np.full((3, 2), 15.0))
    broad = replace(sharp, torsions=replace(sharp.torsions, components=components))
    narrow, wide = (
        parse_restraints(*build_validated_inputs(prediction)[:2], "Dihedral")[0][1][1] for prediction in (sharp, broad)
    )
    assert wide > 1.3 * narrow


def test_hydrogen_bonds_stay_inside_helices_and_skip_proline():
    files, sequence, _ = build_validated_inputs(make_prediction("CHHHHHHHCCHHHHC", "AAAAAAPAAAAAAAA"))
    assert [atoms for atoms, _ in parse_restraints(files, sequence, "AtomPair")] == [
        [("O", n), (atom, n + 4)] for n in (2, 4) for atom in "HN"
    ]


@pytest.mark.parametrize(
    ("pattern", "core"),
    [
        ("HHHHH" + "." * 20 + "EEEEE~~~", [(1, 30)]),
        ("HHHHH" + "." * 7 + "~~~~", [(1, 12)]),
        ("......HHHHH......", [(1, 17)]),
        ("." * 12 + "~~~HHHHH~~~" + "." * 5, [(1, 12), (16, 20)]),
        ("HHHH~HH~HHHH~HHH~", [(1, 4), (9, 17)]),
        ("HHHHH~~~~~.....~~~~~", [(1, 5)]),
        ("HHHH~~HHHH~~~~HHHH", [(1, 10), (15, 18)]),
    ],
)
def test_unassigned_residues_stay_in_the_rigid_core(pattern, core):
    files, sequence, _ = build_validated_inputs(make_prediction(pattern))
    expected = {n for first, last in core for n in range(first, last + 1)}
    assert rosetta_validators.parse_rigid_core(files["core.rigid"], sequence) == expected
    assert rosetta_validators.run_pred2rigid(files["pred.tab"], sequence) == expected


def test_tails_are_trimmed_only_on_request():
    prediction = make_prediction("....~~" + "H" * 10 + "....." + "E" * 4 + "~" * 12, first=101)
    _, sequence, notes = build_validated_inputs(prediction)
    assert len(sequence) == 37
    assert re.search("--trim.*126 to 137", notes)
    files, sequence, notes = build_validated_inputs(prediction, trim=True)
    assert len(sequence) == 19
    assert re.search("trimmed.*101 to 106\ntrimmed.*126 to 137", notes)
    assert files["numbering.tsv"].splitlines()[1] == "1\t107\tALA"
    assert files["core.rigid"] == "RIGID 1 19\n"
    assert np.allclose(rosetta_validators.parse_ss2(files["query.ss2"], sequence), prediction.probabilities[6:25])
    assert rosetta_validators.parse_talos_shifts(files["shifts.tab"], sequence)[0][1, "CA"] == pytest.approx(
        prediction.corrected.ppm[6, CA]
    )


def test_a_disordered_chain_has_no_core_and_no_restraints():
    files, sequence, notes = build_validated_inputs(make_prediction("~" * 20), trim=True)
    assert len(sequence) == 20
    assert files["core.rigid"] == ""
    assert "no rigid segment" in notes
    assert "-constraints" not in files["abinitio_restrained.flags"]


def test_scores_without_input_are_off():
    files, _, notes = build_validated_inputs(replace(make_prediction("." * 20), torsions=None))
    assert [score for score, _ in rosetta_validators.parse_weights(files["picker.wts"])] == [
        "TalosSSSimilarity",
        "RamaScore",
    ]
    assert all(phrase in notes for phrase in ("no shifts", "no angles", "profile score is off"))


def test_disulfides_are_declared_never_guessed():
    files, sequence, notes = build_validated_inputs(make_prediction(oxidised=frozenset({2, 19})))
    assert rosetta_validators.parse_talos_shifts(files["shifts.tab"], sequence)[1].count("c") == 2
    assert "fix_disulf" not in files["abinitio.flags"]
    assert "--disulfides" in notes
    table = replace_disulfides(make_prediction(first=11).table, [("30", "13")])
    bonded = make_prediction("~" * 6 + PATTERN[6:], first=11, sample=table.sample, oxidised=table.oxidised)
    files, sequence, _ = build_validated_inputs(bonded, trim=True)
    assert rosetta_validators.parse_disulfides(files["disulfides.txt"], sequence) == [(1, 18)]
    assert rosetta_validators.parse_constraints(files["disulfides.cst"], sequence) == [
        ("AtomPair", [("CB", 1), ("CB", 18)], [1, 5, 1])
    ]
    assert all("-in:fix_disulf" in files[name] for name in files if name.endswith(".flags"))
    for pairs in ([("13", "14")], [("13", "13")], [("13", "99")]):
        with pytest.raises(InputError, match="13, 30"):
            replace_disulfides(table, pairs)


def test_modified_residues_become_their_parents_and_caps_are_removed():
    files, sequence, notes = build_validated_inputs(
        make_prediction("H" * 12, "AAAAXAAAXAAX", modified={4: "SEP", 8: "PHF", 11: "NH2"})
    )
    assert sequence == "AAAASAAAFAA"
    assert "SEP 5" in notes
    assert "cap" in notes
    assert 5 not in {n for n, _ in rosetta_validators.parse_talos_shifts(files["shifts.tab"], sequence)[0]}
    assert 5 not in {atoms[1][1] for atoms, _ in parse_restraints(files, sequence, "Dihedral") if atoms[0][0] == "C"}


@pytest.mark.parametrize("modified", [{}, {3: "ZZZ"}])
def test_an_unknown_residue_is_rejected(modified):
    with pytest.raises(InputError, match=r"residue 13.*`sequence`"):
        rosetta_kit([make_prediction("H" * 7, "AAAXAAA", first=10, modified=modified)])


def test_chains_get_a_directory_each_and_a_note():
    notes = []
    chains = [make_prediction(chain="A"), make_prediction(chain="a"), make_prediction(chain="../B")]
    files = rosetta_kit(chains, fragments=0, log=JobLog(notes))
    assert {name.rpartition("/")[0] for name in files} == {"A", "a_2", "_._B"}
    assert sum("oligomer" in note for note in notes) == 3
    assert "oligomer" in build_validated_inputs(make_prediction(copies=2))[2]
    assert "oligomer" not in build_validated_inputs(make_prediction(sample=Sample(ph=7.0)))[2]


def test_a_profile_becomes_a_checkpoint_that_is_readable_as_input(tmp_path):
    letters, log_odds = pssm.parse_scores(require_shared_path("samples/pssm/5LOS_A.pssm").read_text(), "profile")
    prediction = make_prediction("~" * 5 + "H" * (len(letters) - 5), letters)
    files, sequence, notes = build_validated_inputs(prediction, knowledge=[SequenceFeatures(profile=log_odds)])
    assert "ProfileScoreL1" in files["picker.wts"]
    assert "profile score" not in notes
    rows = rosetta_validators.parse_checkpoint(files["query.checkpoint"], sequence)
    enriched = [[row[letter] / rows[0][letter] for letter in AMINO_ACIDS] for row in rows]
    assert np.corrcoef(np.log(enriched).ravel(), (log_odds - log_odds[0]).ravel())[0, 1] > 0.95

    path = tmp_path / "given.checkpoint"
    path.write_bytes(files["query.checkpoint"].replace("\n", "\r\n").encode() + b"END")
    trimmed, sequence, _ = build_validated_inputs(prediction, checkpoint=path, trim=True)
    assert rosetta_validators.parse_checkpoint(trimmed["query.checkpoint"], sequence) == rows[5:]
    with pytest.raises(InputError, match="another sequence"):
        rosetta_kit([make_prediction()], checkpoint=path)
    path.write_text("3\nM 0.5 0.5\n")
    with pytest.raises(InputError, match=r"checkpoint:2: .*20 frequencies"):
        rosetta_kit([make_prediction()], checkpoint=path)


def test_psipred_gets_its_own_pool():
    files, sequence, _ = build_validated_inputs(
        make_prediction(), knowledge=[SequenceFeatures(psipred=np.tile([0.1, 0.7, 0.2], (len(SEQUENCE), 1)))]
    )
    assert list(rosetta_validators.parse_quota(files["quota.def"])) == ["shifts", "psipred"]
    assert rosetta_validators.parse_ss2(files["psipred.ss2"], sequence)[0] == pytest.approx((0.1, 0.7, 0.2))


@pytest.mark.parametrize("rosetta_subdirectory", ["", "main", "main/source"])
@pytest.mark.parametrize("tools", ["tools", "main/tools"])
def test_the_rosetta_directory_fills_in_the_paths(tmp_path, rosetta_subdirectory, tools):
    home = tmp_path / "my rosetta"
    vall = home / tools / "fragment_tools/vall.jul19.2011.gz"
    for directory in (home / "main/database", home / "main/source", vall.parent):
        directory.mkdir(parents=True)
    vall.touch()
    files, _, notes = build_validated_inputs(make_prediction(), rosetta=home / rosetta_subdirectory)
    flags = rosetta_validators.parse_flags(files["picker.flags"])
    assert flags["-database"] == [str(home / "main/database")]
    assert flags["-in:file:vall"] == [str(vall)]
    assert "vall" not in notes


def test_a_wrong_rosetta_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no Rosetta database"):
        rosetta_kit([make_prediction()], rosetta=tmp_path)


@given(st.lists(st.tuples(st.sampled_from("HEC~?."), st.integers(1, 9)), min_size=1, max_size=12), st.data())
def test_any_chain_gives_a_kit_that_passes_the_validators(segments, data):
    pattern = "".join(mark * length for mark, length in segments)
    letters = data.draw(st.text(AMINO_ACIDS, min_size=len(pattern), max_size=len(pattern)))
    prediction = make_prediction(pattern, letters, first=data.draw(st.integers(-50, 20_000)))
    assert build_validated_inputs(prediction)[1] == letters
    assert build_validated_inputs(prediction, trim=True)[1] in letters


def test_the_readme_names_the_conditions_the_unassigned_segments_and_the_cis_bonds():
    prediction = make_prediction("CHHHHHHHHHCCCEEEECC....", first=235, sample=Sample(ph=4.5), cis=frozenset({11}))
    readme = build_validated_inputs(prediction)[0]["README.txt"]
    for fact in ("pH 4.5 (from the input), 298 K (assumed)", "sequence alone: S255-Q257", "G245-P246 (declared)"):
        assert fact in readme
