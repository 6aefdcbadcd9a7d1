"""Export of the pair network to ONNX, with the interface that core/inference/pair_network.py expects."""

from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.inference.pair_network import CONTACT_CHANNEL_COUNT, PairDistributions
from shiftfold.training.folding.network import TORSION_BIN_COUNT, NetworkInputs, PairNetwork
from shiftfold.training.fusion.onnx_files import export_network

_EXAMPLE_LENGTH = 50  # residues; any even number that is no other dimension's size
_MIN_HALF_PRECISION_SIZE = 32  # elements; smaller tensors are constants of the computation


class _ProbabilityNetwork(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, network: PairNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, types: Tensor, shifts_ppm: Tensor, contacts: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        logits = self.network(NetworkInputs(types, shifts_ppm, contacts, torch.ones(1), mask))
        pair_logits = (logits.distance, logits.omega, logits.theta, logits.phi)
        torsion = logits.torsion.softmax(dim=-1).unflatten(-1, (TORSION_BIN_COUNT, TORSION_BIN_COUNT))
        return *(values.softmax(dim=-1) for values in pair_logits), torsion


def serialize_network(network: PairNetwork) -> bytes:
    """Return the ONNX file. It stores weights in float16, and computes in float32."""
    inputs = {
        "types": torch.zeros(1, _EXAMPLE_LENGTH, dtype=torch.int64),
        "secondary_shifts_ppm": torch.zeros(1, _EXAMPLE_LENGTH, len(NUCLEI)),
        "contacts": torch.zeros(1, _EXAMPLE_LENGTH, _EXAMPLE_LENGTH, CONTACT_CHANNEL_COUNT),
        "mask": torch.ones(1, _EXAMPLE_LENGTH, dtype=torch.bool),
    }
    output_names = [field.name for field in fields(PairDistributions)]
    with TemporaryDirectory() as directory:
        path = Path(directory, "network.onnx")
        export_network(_ProbabilityNetwork(network.cpu()), inputs, output_names, path, pair_inputs=["contacts"])
        model = onnx.load(path)
    _store_weights_as_float16(model.graph)
    return bytes(model.SerializeToString())


def _store_weights_as_float16(graph: onnx.GraphProto) -> None:
    """Replace each weight by a float16 copy and a cast, which onnxruntime folds when it loads the file."""
    for initializer in graph.initializer:
        values, name = onnx.numpy_helper.to_array(initializer), initializer.name
        if values.dtype == np.float32 and values.size >= _MIN_HALF_PRECISION_SIZE:
            initializer.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.float16"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [initializer.name], [name], to=onnx.TensorProto.FLOAT))
