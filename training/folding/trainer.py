"""The pair network's training loop, with checkpoints from which a run resumes."""

import copy
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shiftfold.core.inference.pair_network import DISTANCE_EDGES_ANGSTROM
from shiftfold.training.folding.batches import IGNORED_LABEL, Batch, BatchBuilder
from shiftfold.training.folding.config import LengthBucket, TrainingConfig
from shiftfold.training.folding.dataset import PackedDataset
from shiftfold.training.folding.gradients import GradientCalculator, compute_losses
from shiftfold.training.folding.network import NetworkOutputs, PairNetwork
from shiftfold.training.folding.sampling import CropSampler
from shiftfold.training.folding.simulator import ShiftSimulator, fit_simulator
from shiftfold.training.fusion.optimiser import Optimiser, enable_autocast

CHECKPOINT_NAME = "checkpoint.pt"
SIMULATOR_NAME = "simulator.pt"
_WARM_UP_STEP_COUNT = 300
_DECAY_FRACTION = 0.7  # of the run, over which the learning rate falls linearly
_MIN_RATE_FACTOR = 0.005
_AVERAGING_INTERVAL, _AVERAGING_WEIGHT = 10, 0.02  # steps; of the newest weights in the moving average
_MAX_RESTART_COUNT = 3  # from the checkpoint, after a loss that is not finite
_VALIDATION_NOE_DENSITIES = (0.0, 0.1)  # amide NOEs per residue
_CONTACT_BIN_COUNT = int(np.searchsorted(DISTANCE_EDGES_ANGSTROM, 8.0, side="right"))
_LONG_RANGE_SEPARATION = 12  # residues


def compute_contact_precision(distance_logits: Tensor, batch: Batch) -> Tensor:
    """Return the mean fraction of true contacts among the L likeliest long-range pairs of a chain of L residues."""
    labels = batch.labels.distance
    indices = torch.arange(labels.shape[1], device=labels.device)
    is_candidate = (labels != IGNORED_LABEL) & (indices - indices[:, None] >= _LONG_RANGE_SEPARATION)
    probabilities = distance_logits.float().softmax(dim=-1)[..., :_CONTACT_BIN_COUNT].sum(dim=-1) * is_candidate
    likeliest = probabilities.flatten(1).topk(len(indices)).indices
    is_hit = (is_candidate & (labels < _CONTACT_BIN_COUNT)).flatten(1).gather(1, likeliest) & batch.inputs.mask
    return (is_hit.sum(dim=1) / batch.inputs.mask.sum(dim=1)).mean()


def _save_atomically(state: Any, path: Path) -> None:
    temporary_path = path.with_suffix(".partial")
    torch.save(state, temporary_path)
    temporary_path.replace(path)


class Trainer:
    def __init__(
        self, dataset: PackedDataset, run_directory: Path, seed: int, config: TrainingConfig, log: Callable[[str], None]
    ) -> None:
        self.run_directory, self.seed, self.config, self.log = run_directory, seed, config, log
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        torch.manual_seed(seed)
        with self.device:
            self.network = PairNetwork(config.network)
            self.sampler = CropSampler(dataset, [bucket.length for bucket in config.buckets])
            self.builder = BatchBuilder(ShiftSimulator().eval())
            self.validation_crops = self.sampler.get_validation_crops()
            self.validation_batches = {
                density: [self.builder.build_validation_batch(crops, density) for crops in self.validation_crops]
                for density in _VALIDATION_NOE_DENSITIES
            }
        self.averaged_network = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.optimizer = Optimiser(self.network, config.learning_rate, config.weight_decay)
        self.calculator = GradientCalculator(self.network, config.use_cuda_graphs and self.device.type == "cuda")
        self.step, self.progress = 0, 0.0

    def fit_network(self) -> PairNetwork:
        """Train to the end of the schedule, from the checkpoint if there is one. Return the averaged network."""
        self.prepare_simulator()
        if (self.run_directory / CHECKPOINT_NAME).exists():
            self._load_checkpoint()
        else:
            self._save_checkpoint()
        start_time = time.monotonic() - self.progress * self.config.duration_s
        restart_count = 0
        while self.progress < 1:
            torch.manual_seed(self.seed + self.step + restart_count + 1)
            losses = self._train_until_checkpoint(start_time)
            if losses.isfinite().all():
                self._save_checkpoint()
                self._log_progress(losses)
            elif (restart_count := restart_count + 1) <= _MAX_RESTART_COUNT:
                self.log(f"the loss is not finite at step {self.step}; restarting from the checkpoint")
                self._load_checkpoint()
            else:
                raise FloatingPointError(f"training diverged at learning_rate={self.config.learning_rate}")
        return self.averaged_network

    def prepare_simulator(self) -> None:
        """Load the run's shift simulator, or fit it."""
        simulator, path = self.builder.shift_simulator, self.run_directory / SIMULATOR_NAME
        with self.device:
            if path.exists():
                simulator.load_state_dict(torch.load(path, self.device))
            else:
                fit_simulator(simulator, self.sampler, self.config.simulator_step_count)
                _save_atomically(simulator.state_dict(), path)
            simulator.requires_grad_(False)
            losses = torch.stack([simulator.compute_loss(crops) for crops in self.validation_crops])
        self.log(f"shift simulator: valid loss {losses.mean():.3f}")

    def train_batch(self, bucket: LengthBucket) -> Tensor:
        """Make one optimizer step, and return each head's loss."""
        with self.device:
            batch = self.builder.build_training_batch(
                self.sampler.draw_training_crops(bucket.batch_size, bucket.length)
            )
        losses = self.calculator.set_gradients(batch)
        decay_factor = max((1 - self.progress) / _DECAY_FRACTION, _MIN_RATE_FACTOR)
        self.optimizer.apply_gradients(min((self.step + 1) / _WARM_UP_STEP_COUNT, decay_factor, 1))
        self.step += 1
        return losses

    def _train_until_checkpoint(self, start_time: float) -> Tensor:
        """Return each head's mean loss, which is not finite if training diverged."""
        rng = np.random.default_rng([self.seed, self.step])
        deadline = time.monotonic() + self.config.checkpoint_interval_s
        first_step, total = self.step, torch.zeros(len(NetworkOutputs._fields), device=self.device)
        while True:
            total += self.train_batch(self._draw_bucket(rng))
            now = time.monotonic()
            self.progress = max(self.step / self.config.step_count, (now - start_time) / self.config.duration_s)
            is_finished = self.progress >= 1 or now >= deadline
            if is_finished or self.step % _AVERAGING_INTERVAL == 0:
                self._update_average()
                if is_finished or not total.isfinite().all():
                    return total / (self.step - first_step)

    def _draw_bucket(self, rng: np.random.Generator) -> LengthBucket:
        buckets = [
            bucket
            for bucket in self.config.buckets
            if bucket.start_progress <= self.progress and bucket.length in self.sampler.bucket_weights
        ]
        frequencies = np.array([bucket.frequency for bucket in buckets])
        return buckets[rng.choice(len(buckets), p=frequencies / frequencies.sum())]

    def _update_average(self) -> None:
        # Early on, the average spans the last tenth of the steps.
        weight = min(max(_AVERAGING_WEIGHT, 10 * _AVERAGING_INTERVAL / self.step), 1)
        with torch.no_grad():
            torch._foreach_lerp_(list(self.averaged_network.parameters()), self.calculator.parameters, weight)

    def _evaluate_batch(self, batch: Batch) -> Tensor:
        """Return the averaged network's distance loss and contact precision."""
        with enable_autocast(self.device.type):
            outputs = self.averaged_network(batch.inputs)
        return torch.stack(
            [compute_losses(outputs, batch.labels)[0], compute_contact_precision(outputs.distance, batch)]
        )

    def _log_progress(self, losses: Tensor) -> None:
        parts = [f"{min(self.progress, 1):.0%}, step {self.step}: train " + " ".join(f"{loss:.3f}" for loss in losses)]
        for density, batches in self.validation_batches.items():
            distance_loss, precision = torch.stack([self._evaluate_batch(batch) for batch in batches]).mean(dim=0)
            parts.append(f"valid with {density} NOEs per residue: loss {distance_loss:.3f}, precision {precision:.3f}")
        self.log("; ".join(parts))

    def _save_checkpoint(self) -> None:
        state = {
            "network": self.network.state_dict(),
            "averaged_network": self.averaged_network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "step": self.step,
            "progress": self.progress,
        }
        _save_atomically(state, self.run_directory / CHECKPOINT_NAME)

    def _load_checkpoint(self) -> None:
        state = torch.load(self.run_directory / CHECKPOINT_NAME, self.device)
        self.network.load_state_dict(state["network"])
        self.averaged_network.load_state_dict(state["averaged_network"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.step, self.progress = state["step"], state["progress"]
