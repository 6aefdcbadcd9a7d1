"""Exports torch modules as ONNX files."""

import logging
import warnings
from collections.abc import Collection
from pathlib import Path

import torch
from torch import Tensor, nn


def export_network(
    network: nn.Module, inputs: dict[str, Tensor], outputs: list[str], path: Path, pair_inputs: Collection[str] = ()
) -> None:
    """Export `network`, whose tensors are (1, residue, ...), with a dynamic residue axis and no build metadata.

    The inputs named in `pair_inputs` are (1, residue, residue, ...).
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    shapes = [dict.fromkeys((1, 2) if name in pair_inputs else (1,), torch.export.Dim.DYNAMIC) for name in inputs]
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=shapes,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    values = [*graph.inputs, *graph.initializers.values(), *(value for node in graph for value in node.outputs)]
    for part in (graph, *graph, *values):
        part.metadata_props.clear()  # stack traces, which contain local paths
    program.save(path, external_data=False)
