"""Selecting a model directory."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import load_example

import shiftfold
from shiftfold.core.inference.model_weights import ModelWeights

# Written by `shiftfold train` in version 0.1.0, in six steps on the example protein.
VERSION_1 = Path(__file__).with_name("version_1_model")


def test_a_version_1_directory_gives_its_original_results():
    prediction = shiftfold.predict(shiftfold.ShiftTable.from_sequence("MKRFDLRP"), model=VERSION_1)
    assert prediction.probabilities[3] == pytest.approx([0.2991, 0.2352, 0.4657], abs=1e-4)
    assert prediction.torsions.phi[3] == pytest.approx(-103.32, abs=0.1)
    assert prediction.p_chi1 is None
    assert prediction.p_cis is None


def test_a_version_1_directory_preprocesses_and_predicts_from_shifts():
    prediction = shiftfold.predict(load_example(), model=VERSION_1)
    assert np.allclose(prediction.probabilities.sum(axis=1), 1)
    assert prediction.ss != shiftfold.predict(load_example()).ss


def test_the_environment_variable_overrides_only_the_files_in_its_directory(tmp_path, monkeypatch):
    bundled = shiftfold.predict(load_example(), method="csi").ss, shiftfold.predict(load_example()).ss
    np.savez(tmp_path / "csi.npz", reference=ModelWeights().load_tables("csi")["reference"] + 3)
    monkeypatch.setenv("SHIFTFOLD_MODEL", str(tmp_path))
    assert shiftfold.predict(load_example(), method="csi").ss != bundled[0]
    assert shiftfold.predict(load_example()).ss == bundled[1]


@pytest.mark.parametrize("damaged_file", ["fusion.onnx", "fusion.npz"])
def test_a_missing_damaged_or_incomplete_directory_is_rejected(tmp_path, damaged_file):
    directory = tmp_path / "run"
    with pytest.raises(shiftfold.InputError, match="holds no model"):
        shiftfold.predict(load_example(), model=directory)
    shutil.copytree(VERSION_1, directory)
    (directory / damaged_file).write_bytes(b"cut short")
    with pytest.raises(shiftfold.InputError, match=f"{damaged_file}: is damaged"):
        shiftfold.predict(load_example(), model=directory)
    (directory / damaged_file).unlink()
    with pytest.raises(shiftfold.InputError, match="only one of"):
        shiftfold.predict(load_example(), model=directory)


@pytest.mark.parametrize("output_names", [["distances"], ["omega", "theta"], ["distances", "omega", "theta"]])
def test_network_outputs_keep_their_stored_names(tmp_path, output_names):
    onnx = pytest.importorskip("onnx")
    input_value, *output_values = (
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 2]) for name in ["features", *output_names]
    )
    nodes = [onnx.helper.make_node("Neg", ["features"], [name]) for name in output_names]
    graph = onnx.helper.make_graph(nodes, "negate", [input_value], output_values)
    network = onnx.helper.make_model(graph, ir_version=10, opset_imports=[onnx.helper.make_opsetid("", 18)])
    onnx.save(network, tmp_path / "negate.onnx")
    outputs = ModelWeights(tmp_path).run_network("negate", {"features": np.float32([1, 2])})
    assert {name: values.tolist() for name, values in outputs.items()} == {name: [-1, -2] for name in output_names}
