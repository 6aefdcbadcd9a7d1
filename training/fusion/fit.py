"""The training run: simulators, pre-training on simulated shifts, then fine-tuning on measured shifts.

A run is seeded, and resumes from the checkpoint in its output directory.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

from shiftfold.core.data.errors import InputError
from shiftfold.training.corpus.records import load_records
from shiftfold.training.fusion.calibration import build_chain_batch, fit_temperatures
from shiftfold.training.fusion.config import TrainingConfig
from shiftfold.training.fusion.crops.batches import compute_total_loss, generate_batches
from shiftfold.training.fusion.crops.chains import to_crop
from shiftfold.training.fusion.crops.corpus import Corpus, encode_measured_records, load_corpus
from shiftfold.training.fusion.crops.simulator import Simulator, fit_simulator
from shiftfold.training.fusion.export import export_fusion_model
from shiftfold.training.fusion.heads import COMPONENT_COUNT, EXPECTED, HEADS, TORSION
from shiftfold.training.fusion.network import FusionNetwork
from shiftfold.training.fusion.optimiser import Optimiser, enable_autocast, get_rate_factor
from shiftfold.training.fusion.ramachandran import build_log_density_matrix, fit_components

CHECKPOINT = "checkpoint.pt"

# Steps between checkpoints. Each round has its own seed, so that resuming does not change the result.
_STEPS_PER_ROUND = 250
_FINE_TUNING_WARM_UP = 25  # steps
_INITIAL_STREAM, _ROUND_STREAM, _FINE_TUNING_STREAM = range(3)  # keys of independent random streams


class TrainingRun:
    """The state that a checkpoint stores."""

    def __init__(self, config: TrainingConfig, seed: int) -> None:
        torch.manual_seed(seed)
        self.config, self.seed, self.step = config, seed, 0
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = FusionNetwork(config.width, config.depth, config.dropout).to(self.device)
        self.optimiser = Optimiser(self.network, config.rate, config.decay)
        self.simulators = [Simulator().eval() for _ in range(config.simulators)]
        self.fine_tuned_weights: list[dict[str, Tensor]] = []  # the weights after each fine-tuning run

    @classmethod
    def from_checkpoint(cls, path: Path) -> TrainingRun:
        """Restore a run from the checkpoint at `path`, with its stored settings."""
        settings = dict(torch.load(path, map_location="cpu")["settings"])
        seed = settings.pop("seed")
        if set(settings) != set(asdict(TrainingConfig())):
            raise InputError(
                "other_run", "the checkpoint is from an earlier version; train the network again", str(path)
            )
        run = cls(TrainingConfig(**settings), seed)
        run.restore_checkpoint(path)
        return run

    def _list_stateful_parts(self) -> list[Any]:
        return [self.network, *self.simulators, self.optimiser]

    def _get_settings(self) -> dict[str, Any]:
        return asdict(replace(self.config, compile=True)) | {"seed": self.seed}

    def save_checkpoint(self, path: Path) -> None:
        parts = [part.state_dict() for part in self._list_stateful_parts()]
        temporary_file = path.with_suffix(".part")
        torch.save(
            {"settings": self._get_settings(), "step": self.step, "parts": parts, "finished": self.fine_tuned_weights},
            temporary_file,
        )
        temporary_file.replace(path)

    def restore_checkpoint(self, path: Path) -> None:
        checkpoint = torch.load(path, map_location="cpu")
        if checkpoint["settings"] != self._get_settings():
            message = (
                f"the checkpoint has other settings ({checkpoint['settings']}); use those, or another output directory"
            )
            raise InputError("other_run", message, str(path))
        self.step, self.fine_tuned_weights = checkpoint["step"], checkpoint["finished"]
        for part, state in zip(self._list_stateful_parts(), checkpoint["parts"], strict=True):
            part.load_state_dict(state)

    def create_generator(self, *key: int) -> np.random.Generator:
        """Return an independent generator for the stream `key`, and seed torch's global generator from it."""
        rng = np.random.default_rng([self.seed, *key])
        torch.manual_seed(int(rng.integers(2**62)))
        return rng

    def build_averaged_network(self) -> FusionNetwork:
        """Return a network with the mean of the fine-tuned weights, on the CPU and in evaluation mode."""
        network: FusionNetwork = deepcopy(self.network).cpu().eval()
        if self.fine_tuned_weights:
            names = self.fine_tuned_weights[0]
            network.load_state_dict(
                {name: torch.stack([weights[name] for weights in self.fine_tuned_weights]).mean(0) for name in names}
            )
        return network


class Trainer:
    """Runs the optimiser steps of a `TrainingRun`."""

    def __init__(self, run: TrainingRun, corpus: Corpus, log_density_matrix: Tensor, progress: Progress) -> None:
        config = run.config
        self.run, self.corpus, self.log_density_matrix, self.progress = (
            run,
            corpus,
            log_density_matrix.to(run.device),
            progress,
        )
        self.loss = torch.compile(compute_total_loss, dynamic=False, disable=not config.compile)
        self.forward = torch.compile(run.network.forward, dynamic=False, disable=not config.compile)
        completed_steps = run.step + len(run.fine_tuned_weights) * config.finish
        self.task = progress.add_task(
            "network", total=config.steps + config.finishes * config.finish, completed=completed_steps
        )

    def _run_steps(
        self, optimiser: Optimiser, rate_factors: Iterable[float], measured_count: int, rng: np.random.Generator
    ) -> None:
        run = self.run
        stream = generate_batches(self.corpus, run.simulators, measured_count, run.config.crops, rng, run.device)
        for rate_factor, batch in zip(rate_factors, stream, strict=False):
            with enable_autocast(run.device):
                *outputs, _state = self.forward(batch.types, batch.features, batch.presence_mask, batch.measured)
            optimiser.apply_step(self.loss(outputs, batch, self.log_density_matrix), rate_factor)
            self.progress.advance(self.task)

    def run_simulated_round(self) -> None:
        run = self.run
        steps = list(islice(range(run.step, run.config.steps), _STEPS_PER_ROUND))
        rate_factors = [get_rate_factor(step, run.config.steps) for step in steps]
        self._run_steps(run.optimiser, rate_factors, 0, run.create_generator(_ROUND_STREAM, run.step))
        run.step += len(steps)

    def run_fine_tuning(self) -> None:
        """Run one fine-tuning, store its weights, and restore the network's pre-trained weights."""
        run, config = self.run, self.run.config
        pretrained_weights = deepcopy(run.network.state_dict())
        optimiser = Optimiser(run.network, config.finish_rate, config.decay)
        rate_factors = [get_rate_factor(step, config.finish, _FINE_TUNING_WARM_UP) for step in range(config.finish)]
        self._run_steps(
            optimiser, rate_factors, config.real, run.create_generator(_FINE_TUNING_STREAM, len(run.fine_tuned_weights))
        )
        run.fine_tuned_weights.append(
            {name: weights.cpu().clone() for name, weights in run.network.state_dict().items()}
        )
        run.network.load_state_dict(pretrained_weights)


def label_expected_shifts(corpus: Corpus, simulators: list[Simulator]) -> None:
    for chain in corpus.measured:
        crop = to_crop(chain)
        chain.labels[EXPECTED][:] = np.mean(
            [simulator.predict_expected_shifts(crop)[0] for simulator in simulators], axis=0
        )


def train_fusion_model(data_directory: Path, directory: Path, seed: int, config: TrainingConfig) -> list[Path]:
    """Train, then write fusion.onnx and fusion.npz into `directory`."""
    if not 0 <= config.real < config.crops:
        raise InputError(
            "bad_option", f"--real must be from 0 to less than --crops ({config.crops}), got {config.real}"
        )
    run, checkpoint = TrainingRun(config, seed), directory / CHECKPOINT
    if checkpoint.exists():
        run.restore_checkpoint(checkpoint)
    corpus = load_corpus(data_directory, config.hold_out)
    validation_records = load_records(data_directory, "valid", optional=True)
    directory.mkdir(parents=True, exist_ok=True)
    rng = run.create_generator(_INITIAL_STREAM)
    components = fit_components(corpus.measured.residues.labels[TORSION], COMPONENT_COUNT, rng)
    log_density_matrix = torch.tensor(build_log_density_matrix(components)).float()

    with Progress(console=Console(stderr=True)) as progress:
        if not checkpoint.exists():
            task = progress.add_task("simulators", total=config.simulators * config.simulator_steps)
            for simulator in run.simulators:
                fit_simulator(simulator, corpus.measured, config.simulator_steps, rng, lambda: progress.advance(task))
            run.save_checkpoint(checkpoint)
        label_expected_shifts(corpus, run.simulators)
        trainer = Trainer(run, corpus, log_density_matrix, progress)
        while run.step < config.steps:
            trainer.run_simulated_round()
            run.save_checkpoint(checkpoint)
        while len(run.fine_tuned_weights) < config.finishes:
            trainer.run_fine_tuning()
            run.save_checkpoint(checkpoint)

    network = run.build_averaged_network()
    chains = [build_chain_batch(chain) for chain in encode_measured_records(validation_records)]
    with torch.no_grad():
        outputs = [network(chain.types, chain.features)[: len(HEADS)] for chain in chains]
    temperatures = fit_temperatures(outputs, chains, log_density_matrix)
    return export_fusion_model(network, components, temperatures, directory, config.hold_out)
