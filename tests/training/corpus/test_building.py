"""`shiftfold corpus`."""

import os
import shutil

import gemmi
import numpy as np
import pytest
from support import require_shared_path, run_shiftfold

from shiftfold import ShiftTable
from shiftfold.core.data.table import AMINO_ACIDS
from shiftfold.training.corpus import building as corpus
from shiftfold.training.corpus.database import compute_state_fractions
from shiftfold.training.corpus.records import load_records


@pytest.fixture
def input_directory(tmp_path):
    (directory := tmp_path / "my proteins").mkdir()
    shutil.copy(require_shared_path("samples/structures/2l9r.nef.gz"), directory)
    return directory


def test_an_ensemble_gives_a_consensus_with_its_agreement(input_directory, tmp_path):
    shutil.copy(require_shared_path("samples/structures/2l9r.cif.gz"), input_directory / "2L9R.cif.gz")
    run_shiftfold("corpus", input_directory, "-o", tmp_path, "--set", "valid", env=os.environ | {"PATH": ""})
    (record,) = load_records(tmp_path, "valid")
    agreement, is_helix = record.agreement, record.state_labels == 0
    assert len(record.other_dssp) == 20
    assert len(record.sequence) == 69
    assert 35 < is_helix.sum() < 48
    assert np.median(record.angles[is_helix], axis=0) == pytest.approx([-63, -42], abs=8)
    assert agreement.min() < 0.9
    assert (agreement >= 0.9).mean() > 0.8
    assert compute_state_fractions(record).max(axis=1) == pytest.approx(agreement)
    assert np.isfinite(record.shift_table.ppm).mean() > 0.7
    assert (record.omega_source, record.chi1_source) == ("NMR", "NMR")
    assert np.isnan(record.omega[0])
    assert np.abs(record.omega[1:]).min() > 150
    assert np.isnan(record.chi1).tolist() == [letter in "GAP" for letter in record.sequence]
    assert np.nanmedian(record.side_chain_ppm["CG"]) == pytest.approx(28, abs=6)
    assert "--overwrite" in run_shiftfold("corpus", input_directory, "-o", tmp_path, "--set", "valid", status=1).stderr


def test_labels_follow_the_sequence_and_a_bad_pair_affects_no_other(input_directory, tmp_path):
    structure = gemmi.read_structure(str(require_shared_path("samples/structures/2l9r.cif.gz")))
    del structure[1:]
    del structure[0][0][:5]
    for residue in structure[0][0]:
        residue.seqid.num += 100
    structure.write_pdb(str(input_directory / "2l9r.pdb"))
    shutil.copy(input_directory / "2l9r.nef.gz", input_directory / "unpaired.nef.gz")
    shutil.copy(input_directory / "2l9r.nef.gz", input_directory / "other.nef.gz")
    shutil.copy(require_shared_path("samples/rosetta/ubq/1d3z.pdb"), input_directory / "other.pdb")

    errors = run_shiftfold("corpus", input_directory, "-o", tmp_path, status=1).stderr
    assert "unpaired.nef.gz: has no structure" in errors
    assert "identical to one in other.pdb" in errors
    (record,) = load_records(tmp_path, "train")
    assert record.dssp.startswith("?????-")
    assert record.dssp.index("H") == 12
    assert np.isnan(record.agreement).all()


def test_the_consensus_is_taken_over_three_states():
    letters, agreement = corpus.compute_consensus(
        np.array([list(model) for model in ("HE?", "HE?", "G-?", "T??", "TE?", "H??")])
    )
    assert letters == "HE?"
    assert agreement == pytest.approx([4 / 6, 3 / 4, np.nan], nan_ok=True)


def test_homologs_share_a_family_but_a_common_tag_is_not_enough():
    rng = np.random.default_rng(0)
    first, second, third = ("".join(rng.choice(list(AMINO_ACIDS), 90)) for _ in range(3))
    tag = "MGSSHHHHHHSSGLVPRGSH"
    sequences = [tag + first, tag + second, first[:40] + "A" + first[45:], third, third[20:] + second[:60]]
    families = corpus.cluster_families([ShiftTable.from_sequence(sequence) for sequence in sequences])
    assert families[0] == families[2]
    assert families[1] == families[3] == families[4]
    assert families[0] != families[1]
