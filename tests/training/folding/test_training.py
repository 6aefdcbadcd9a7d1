import re
from dataclasses import replace

import gemmi
import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs torch: pip install '.[train]'")

from support import run_shiftfold  # noqa: E402

from shiftfold.core.data.table import AMINO_ACIDS  # noqa: E402
from shiftfold.core.inference import pair_network  # noqa: E402
from shiftfold.core.inference.model_weights import ModelWeights  # noqa: E402
from shiftfold.training.folding import batches, config, contacts, network, pipeline, sampling, trainer  # noqa: E402
from shiftfold.training.folding.simulator import ShiftSimulator  # noqa: E402

TINY_CONFIG = config.TrainingConfig(
    network=config.NetworkConfig(16, (1,), 8, 8, 1, 1, 1),
    buckets=(config.LengthBucket(72, 1, 1, 0),),
    step_count=20,
    learning_rate=0.3,
    simulator_step_count=1,
)


@pytest.fixture
def training_crops(packed_dataset):
    torch.manual_seed(0)
    return sampling.CropSampler(packed_dataset, [80]).draw_training_crops(24, 80)


@pytest.fixture
def training_batch(training_crops):
    with torch.no_grad():
        return batches.BatchBuilder(ShiftSimulator()).build_training_batch(training_crops)


def create_random_network():
    """Return a network without the zero initialization that disables the pair blocks."""
    torch.manual_seed(0)
    pair_module = network.PairNetwork(TINY_CONFIG.network).eval().requires_grad_(False)
    for parameter in pair_module.parameters():
        parameter.normal_(std=0.2)
    return pair_module


def test_tails_continue_the_chain(training_crops):
    is_tail = (
        training_crops.is_disordered
        & training_crops.has_coordinates
        & ~training_crops.is_disordered.all(dim=1, keepdim=True)
    )
    assert is_tail.any()
    assert training_crops.is_bonded[:, 1:][is_tail[:, 1:]].all()


def test_labels_are_the_bins_that_the_runner_declares(training_crops, training_batch):
    labelled_pairs = (training_batch.labels.omega != batches.IGNORED_LABEL).nonzero()[::997].tolist()
    assert labelled_pairs
    for crop, i, j in labelled_pairs:
        n_i, ca_i, _, cb_i, ca_j, cb_j = (
            gemmi.Position(*position.tolist())
            for position in (
                *training_crops.backbone[crop, i],
                training_crops.beta_carbons[crop, i],
                training_crops.backbone[crop, j, 1],
                training_crops.beta_carbons[crop, j],
            )
        )
        expected = [
            np.digitize(cb_i.dist(cb_j), pair_network.DISTANCE_EDGES_ANGSTROM),
            np.digitize(gemmi.calculate_dihedral(ca_i, cb_i, cb_j, ca_j), pair_network.DIHEDRAL_EDGES_RADIANS) - 1,
            np.digitize(gemmi.calculate_dihedral(n_i, ca_i, cb_i, cb_j), pair_network.DIHEDRAL_EDGES_RADIANS) - 1,
            np.digitize(gemmi.calculate_angle(ca_i, cb_i, cb_j), pair_network.ANGLE_EDGES_RADIANS) - 1,
        ]
        assert [int(labels[crop, i, j]) for labels in training_batch.labels[:4]] == expected


def test_contacts_are_symmetric_and_nonlocal(training_crops, training_batch):
    values = training_batch.inputs.contacts
    assert values.any()
    assert torch.equal(values, values.transpose(1, 2))
    assert not values[:, training_crops.separations.abs() < pair_network.MIN_CONTACT_SEPARATION].any()


def test_simulated_language_model_probabilities_are_higher_for_contacts(training_crops):
    probabilities = contacts.draw_language_model_probabilities(training_crops)
    is_scored = training_crops.has_pair_coordinates & (training_crops.separations >= 6)
    contact_mean = probabilities[is_scored & (training_crops.distances < 8)].mean()
    assert contact_mean > 10 * probabilities[is_scored & (training_crops.distances > 15)].mean()


@pytest.mark.parametrize("residue_count", [20, 21])
def test_padding_does_not_change_the_outputs(training_batch, residue_count):
    pair_module = create_random_network()

    def predict_distances(length):
        types, shifts, contact_maps, completeness, _ = (values[:2] for values in training_batch.inputs)
        mask = (torch.arange(length) < residue_count).expand(2, -1)
        inputs = network.NetworkInputs(
            types[:, :length], shifts[:, :length], contact_maps[:, :length, :length], completeness, mask
        )
        return pair_module(inputs).distance[:, :residue_count, :residue_count]

    torch.testing.assert_close(predict_distances(22), predict_distances(40), atol=1e-4, rtol=1e-4)


def test_interrupted_run_resumes_and_its_network_runs_without_torch(data_sources, packed_dataset, tmp_path):
    def interrupt_after_first_step(message):
        if "step 1:" in message:
            raise KeyboardInterrupt

    interrupted_config = replace(TINY_CONFIG, checkpoint_interval_s=0)
    with pytest.raises(KeyboardInterrupt):
        trainer.Trainer(packed_dataset, tmp_path, 0, interrupted_config, interrupt_after_first_step).fit_network()
    resumed_messages = []
    resumed_config = replace(interrupted_config, step_count=2)
    trainer.Trainer(packed_dataset, tmp_path, 0, resumed_config, resumed_messages.append).fit_network()
    assert re.findall(r"step (\d+):", "".join(resumed_messages)) == ["2"]

    written_paths = pipeline.train_pair_network(data_sources, tmp_path, 0, TINY_CONFIG, print)
    assert list(tmp_path.iterdir()) == written_paths
    sequence = AMINO_ACIDS + "X"
    distributions = pair_network.predict_pair_distributions(
        ModelWeights.from_directory(tmp_path), sequence, np.zeros((21, 6)), np.zeros((21, 21, 3), np.float32)
    )
    assert distributions.distance.sum(axis=-1) == pytest.approx(1, abs=1e-4)


def test_training_lowers_the_distance_loss(packed_dataset, tmp_path):
    training_run = trainer.Trainer(packed_dataset, tmp_path, 0, TINY_CONFIG, print)
    training_run.prepare_simulator()
    losses = [float(training_run.train_batch(TINY_CONFIG.buckets[0])[0]) for _ in range(80)]
    assert np.mean(losses[-20:]) < np.log(network.DISTANCE_BIN_COUNT) - 0.3  # the loss of a uniform distribution


def test_diverging_run_restarts_and_then_fails(packed_dataset, tmp_path):
    diverging_config = replace(TINY_CONFIG, learning_rate=float("inf"))
    with pytest.raises(FloatingPointError, match="learning_rate=inf"):
        trainer.Trainer(packed_dataset, tmp_path, 0, diverging_config, print).fit_network()


def test_command_names_a_missing_structure_database(data_sources, tmp_path):
    arguments = ["--data", data_sources.corpus_directory, "--structure-database", tmp_path / "absent.dat"]
    result = run_shiftfold("train", "--folding", *arguments, "-o", tmp_path / "run", status=1)
    assert "promod3-data" in result.stderr
