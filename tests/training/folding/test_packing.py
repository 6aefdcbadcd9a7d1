import numpy as np
import pytest

from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import encode_residue_types
from shiftfold.training.folding.cropping import select_crops
from shiftfold.training.folding.dataset import COORDINATE_UNIT_ANGSTROM, ChainCategory, load_dataset
from shiftfold.training.folding.promod3 import read_structure_database


def get_chain_rows(dataset, category):
    ends = dataset.chain_lengths.cumsum()
    indices = np.flatnonzero(dataset.chain_categories == category)
    return [slice(ends[index] - dataset.chain_lengths[index], ends[index]) for index in indices]


def test_reader_returns_sequence_dssp_and_coordinates(data_sources, synthetic_proteins):
    record, backbone = synthetic_proteins[3]
    chain = read_structure_database(data_sources.structure_database)["3XYZ_A"]
    assert chain.sequence == record["sequence"]
    assert chain.dssp == record["dssp"]
    assert chain.backbone == pytest.approx(backbone - backbone.min(), abs=0.006)
    assert np.array_equal(chain.profile.argmax(axis=1), encode_residue_types(record["sequence"]))


@pytest.mark.parametrize("byte_count", [0, 4, 100, 5000])
def test_truncated_database_is_an_input_error(data_sources, tmp_path, byte_count):
    path = tmp_path / "structure_db.dat"
    path.write_bytes(data_sources.structure_database.read_bytes()[:byte_count])
    with pytest.raises(InputError, match="promod3-data"):
        read_structure_database(path)


def test_homologs_of_projects_and_test_chains_are_excluded(packed_dataset, synthetic_proteins):
    actual = [
        packed_dataset.types[rows, 0].tolist() for rows in get_chain_rows(packed_dataset, ChainCategory.STRUCTURE)
    ]
    assert actual == [encode_residue_types(record["sequence"]).tolist() for record, _ in synthetic_proteins[:6]]


def test_measured_chain_takes_the_coordinates_of_its_structure(packed_dataset, synthetic_proteins):
    (rows,) = get_chain_rows(packed_dataset, ChainCategory.MEASURED)
    backbone = synthetic_proteins[0][1]
    assert not packed_dataset.has_coordinates[rows][:3].any()
    assert packed_dataset.backbone[rows][3:] * COORDINATE_UNIT_ANGSTROM == pytest.approx(
        backbone - backbone.min(), abs=0.035
    )


def test_validation_chains_have_no_training_crops(packed_dataset):
    categories = set(packed_dataset.chain_categories[packed_dataset.crop_chains])
    assert categories == {ChainCategory.MEASURED, ChainCategory.STRUCTURE, ChainCategory.RANDOM_COIL}


def test_damaged_dataset_is_an_input_error(packed_dataset, tmp_path):
    path = tmp_path / "training_data.npz"
    path.write_bytes(packed_dataset.to_bytes()[:1000])
    with pytest.raises(InputError, match="pack the data again"):
        load_dataset(path)


def test_crops_that_are_whole_domains_have_the_highest_weights():
    rng = np.random.default_rng(0)
    domain = rng.normal(scale=4, size=(48, 3))
    crops = [crop for crop in select_crops(np.concatenate([domain, domain + 100]), rng) if crop.length == 48]
    best_crops = sorted(crops, key=lambda crop: crop.weight)[-2:]
    assert {(crop.start, crop.completeness) for crop in best_crops} == {(0, 1), (48, 1)}
