"""Training the fusion network and its parts, on a corpus made from the example protein."""

import gzip
import json
import os
import shutil

import numpy as np
import pytest
from support import EXAMPLE, load_example, require_module, run_shiftfold
from typer.testing import CliRunner

import shiftfold
from shiftfold.commands import build_app
from shiftfold.core.inference import fusion_network
from shiftfold.core.inference import model_weights as model_module
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods.fusion.language_model import MODELS

SMALL_CONFIG = {"steps": 6, "width": 16, "depth": 5, "real": 2, "crops": 5, "finish": 2, "finishes": 2, "simulators": 1}


def to_nullable_list(values):
    return [None if np.isnan(value) else value for value in values.tolist()]


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory):
    require_module("torch", 'pip install ".[train]"')
    directory, table = tmp_path_factory.mktemp("corpus"), load_example()
    prediction = shiftfold.predict(table)
    measured = {
        "shifts": {name: to_nullable_list(column) for name, column in zip(shiftfold.NUCLEI, table.ppm.T, strict=True)},
        "side_chain_shifts": {"CG": to_nullable_list(table.ppm[:, shiftfold.NUCLEI.index("CB")] - 5)},
    }
    structure = {
        "sequence": table.sequence,
        "dssp": "".join("HGIEBTS-"[state] for state in prediction.p_dssp8.argmax(axis=1)),
        "phi": to_nullable_list(prediction.torsions.phi),
        "psi": to_nullable_list(prediction.torsions.psi),
        "omega": [180] * len(table),
        "chi1": [-60] * len(table),
    }
    sets = {
        "train": [measured | structure | {"id": f"chain {i}", "family": i % 2, "fold": i % 2} for i in range(8)],
        "valid": [measured | structure | {"id": "valid"}],
        "train_structures": [structure | {"id": "unrelated"}, structure | {"id": "homolog", "related_folds": [1]}],
    }
    for name, records in sets.items():
        (directory / f"{name}.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    return directory


def make_config(**changes):
    from shiftfold.training.fusion.config import TrainingConfig

    return TrainingConfig(**SMALL_CONFIG, simulator_steps=3, compile=False, **changes)


def run_training(*arguments):
    """Run `shiftfold train` in this process, so that torch is imported only once."""
    result = CliRunner().invoke(build_app(), ["train", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def model_directory(corpus_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    flags = [f"--{name}={value}" for name, value in SMALL_CONFIG.items()]
    run_training(
        "--data", corpus_directory, "-o", directory, *flags, "--simulator-steps=3", "--no-compile", "--hold-out=1"
    )
    return directory


@pytest.mark.parametrize("length", [1, 7, 400, 4500])
def test_the_exported_model_agrees_with_torch_with_and_without_chunking(model_directory, length):
    import torch

    from shiftfold.training.fusion.fit import TrainingRun

    rng = np.random.default_rng(0)
    chain = rng.integers(0, 21, length), np.zeros(length, bool), rng.standard_normal((length, 6))
    inputs = fusion_network.encode_inputs(*chain, fusion_network.compute_terminus_features(length))
    with torch.no_grad():
        network = TrainingRun.from_checkpoint(model_directory / "checkpoint.pt").build_averaged_network()
        dssp, torsion, *_ = network(*(torch.from_numpy(values)[None] for values in inputs))
    outputs = fusion_network.run_network(ModelWeights.from_directory(model_directory), *chain)
    np.testing.assert_allclose(outputs.dssp_logits, dssp[0].numpy(), atol=1e-3)
    np.testing.assert_allclose(outputs.torsion_logits, torsion[0].numpy(), atol=1e-3)


def test_the_option_and_the_variable_select_the_trained_model(model_directory):
    import torch

    assert os.fsencode(os.path.dirname(torch.__file__)) not in (model_directory / "fusion.onnx").read_bytes()
    retrained = run_shiftfold("predict", EXAMPLE, "--json", "--model", model_directory).stdout
    assert (
        retrained
        == run_shiftfold(
            "predict", EXAMPLE, "--json", env=os.environ | {"SHIFTFOLD_MODEL": str(model_directory)}
        ).stdout
    )
    assert retrained != run_shiftfold("predict", EXAMPLE, "--json").stdout
    assert {"p_chi1", "p_cis"} <= set(json.loads(retrained)["chains"][0])


def test_a_held_out_fold_also_excludes_its_homologous_structures(corpus_directory):
    from shiftfold.training.fusion.crops.corpus import load_measured_records, load_structure_records

    assert [record.id for record in load_structure_records(corpus_directory, 1)] == ["unrelated"]
    assert [record.id for record in load_structure_records(corpus_directory, 0)] == ["unrelated", "homolog"]
    assert {record.fold for record in load_measured_records(corpus_directory, 1)} == {0}


def test_the_learning_rate_never_rises_after_its_warm_up(corpus_directory):
    from shiftfold.training.fusion.optimiser import get_rate_factor

    for steps in (500, 8000, 20_000):
        assert (np.diff([get_rate_factor(step, steps) for step in range(100, steps)]) <= 0).all()


def test_a_resumed_run_equals_an_uninterrupted_one(corpus_directory, tmp_path, monkeypatch):
    import torch

    from shiftfold.training.fusion import fit

    monkeypatch.setattr(fit, "_STEPS_PER_ROUND", 2)
    monkeypatch.setattr(fit, "export_fusion_model", lambda *_: [])
    fit.train_fusion_model(corpus_directory, tmp_path / "uninterrupted", 3, make_config())

    save = fit.TrainingRun.save_checkpoint

    def save_and_stop(run, path):
        save(run, path)
        raise KeyboardInterrupt

    monkeypatch.setattr(fit.TrainingRun, "save_checkpoint", save_and_stop)
    for _ in range(1 + 3 + 2):  # the simulators, the rounds and the fine-tuning runs
        with pytest.raises(KeyboardInterrupt):
            fit.train_fusion_model(corpus_directory, tmp_path / "resumed", 3, make_config())
    fit.train_fusion_model(corpus_directory, tmp_path / "resumed", 3, make_config())
    runs = (fit.TrainingRun.from_checkpoint(tmp_path / name / "checkpoint.pt") for name in ("uninterrupted", "resumed"))
    first, second = (run.build_averaged_network().state_dict() for run in runs)
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert all(values.isfinite().all() for values in first.values())
    with pytest.raises(shiftfold.InputError, match="other settings"):
        fit.train_fusion_model(corpus_directory, tmp_path / "resumed", 4, make_config())


def test_side_chain_curves_learn_what_the_network_missed_and_are_installed(
    corpus_directory, model_directory, tmp_path, monkeypatch
):
    from shiftfold.training.corpus.records import load_records

    def predict_minus_60_probability(table):
        """Return the mean probability of -60, which is the rotamer of every residue in the corpus."""
        return np.nanmean(shiftfold.predict(table, model=model_directory).p_chi1[:, 2])

    with_gamma = load_records(corpus_directory, "valid")[0].shift_table
    before = predict_minus_60_probability(with_gamma)
    weights = shutil.copytree(model_module.WEIGHTS_DIRECTORY, tmp_path / "weights")
    monkeypatch.setattr(model_module, "WEIGHTS_DIRECTORY", weights)
    run_training("--data", corpus_directory, "-o", model_directory, "--side-chains", "--install")
    assert (weights / "side_chains.npz").read_bytes() == (model_directory / "side_chains.npz").read_bytes()

    assert predict_minus_60_probability(with_gamma) > max(before, predict_minus_60_probability(load_example()))


def test_the_language_models_parts_are_fitted_and_used(corpus_directory, model_directory, tmp_path, monkeypatch):
    require_module("transformers", 'pip install ".[language-model]"')
    from shiftfold.training.fusion import second_stage, sequence_features

    short_config = second_stage.SecondStageConfig(steps=5, crops=4, measured_count=2, width=16)
    monkeypatch.setattr(second_stage, "SecondStageConfig", lambda: short_config)
    monkeypatch.setattr(sequence_features, "_HEAD_STEPS", 150)
    monkeypatch.setattr(sequence_features, "_GATE_STEPS", 40)
    common_arguments = ("--data", corpus_directory, "--language-model-path", MODELS[0])

    def predict_example(**options):
        return shiftfold.predict(
            shiftfold.ShiftTable.from_sequence(load_example().sequence), model=model_directory, **options
        )

    baseline, expected_ss = predict_example(), shiftfold.predict(load_example()).ss
    run_training(*common_arguments, "-o", model_directory, "--knowledge", "--model", model_directory)
    gated = predict_example(language_model_path=MODELS[0])
    assert sum(map(str.__eq__, gated.ss, expected_ss, strict=True)) > sum(
        map(str.__eq__, baseline.ss, expected_ss, strict=True)
    )
    np.testing.assert_array_equal(gated.torsions.weights, baseline.torsions.weights)

    run_training(*common_arguments, "-o", model_directory, "--second-stage")
    with_second_stage = predict_example(language_model_path=MODELS[0])
    assert not np.allclose(with_second_stage.torsions.weights, baseline.torsions.weights)
    assert "angles also" in " ".join(map(str, with_second_stage.notes))
