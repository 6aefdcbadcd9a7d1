"""From the corpus to pair_network.onnx: packing, training and export."""

from collections.abc import Callable
from pathlib import Path

import torch

from shiftfold.adapters.output.atomic_writes import write_files
from shiftfold.core.inference.pair_network import PART_NAME
from shiftfold.training.folding.config import DataSources, TrainingConfig, adapt_to_cpu
from shiftfold.training.folding.dataset import load_dataset
from shiftfold.training.folding.export import serialize_network
from shiftfold.training.folding.packing import pack_dataset
from shiftfold.training.folding.trainer import CHECKPOINT_NAME, SIMULATOR_NAME, Trainer

DATASET_NAME = "training_data.npz"


def train_pair_network(
    sources: DataSources, run_directory: Path, seed: int, config: TrainingConfig, log: Callable[[str], None]
) -> list[Path]:
    """Write the network to `run_directory`, and return its path.

    An interrupted run leaves its packed data, simulator and checkpoint there, and the next call resumes from them.
    """
    dataset_path, network_path = run_directory / DATASET_NAME, run_directory / f"{PART_NAME}.onnx"
    if not dataset_path.exists():
        write_files({dataset_path: pack_dataset(sources, seed, log).to_bytes()}, overwrite=False)
    if not torch.cuda.is_available():
        log("no GPU was found: training on the CPU, with small batches")
        config = adapt_to_cpu(config)
    network = Trainer(load_dataset(dataset_path), run_directory, seed, config, log).fit_network()
    write_files({network_path: serialize_network(network)}, overwrite=True)
    for name in (CHECKPOINT_NAME, SIMULATOR_NAME, DATASET_NAME):
        (run_directory / name).unlink()
    return [network_path]
