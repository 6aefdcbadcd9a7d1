"""Exports a trained fusion network as fusion.onnx and fusion.npz."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import nn

from shiftfold.core.data.torsions import MixtureComponents
from shiftfold.core.inference.fusion_network import FEATURE_COUNT
from shiftfold.training.fusion.heads import HEADS
from shiftfold.training.fusion.onnx_files import export_network

EXAMPLE_RESIDUES = 150  # arbitrary: the exported networks accept any length


def build_temperature_tables(temperatures: dict[str, float]) -> dict[str, np.ndarray]:
    return {"calibrated": np.array(list(temperatures), dtype=str), "temperatures": np.array([*temperatures.values()])}


def export_fusion_model(
    network: nn.Module,
    components: MixtureComponents,
    temperatures: dict[str, float],
    directory: Path,
    hold_out: int | None,
) -> list[Path]:
    inputs = {
        "types": torch.zeros(1, EXAMPLE_RESIDUES, dtype=torch.int64),
        "features": torch.zeros(1, EXAMPLE_RESIDUES, FEATURE_COUNT),
    }
    export_network(network, inputs, [*(head.name for head in HEADS), "state"], directory / "fusion.onnx")
    version = hashlib.sha256((directory / "fusion.onnx").read_bytes()).hexdigest()[:8]
    np.savez(
        directory / "fusion.npz",
        allow_pickle=False,
        centres=components.centres,
        kappas=components.kappas,
        version=f"fusion-{version}",
        hold_out=-1 if hold_out is None else hold_out,
        **build_temperature_tables(temperatures),
    )
    return [directory / "fusion.onnx", directory / "fusion.npz"]
