"""The second stage, which corrects each head from the network's hidden state and a language model's embedding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold.core.data.errors import InputError
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods.fusion.method import load_mixture_components
from shiftfold.core.methods.fusion.postprocessing import NETWORK, SECOND_STAGE
from shiftfold.training.corpus.records import Record, load_records
from shiftfold.training.fusion.calibration import build_chain_batch, fit_temperatures
from shiftfold.training.fusion.crops.batches import Batch, compute_total_loss, generate_batches
from shiftfold.training.fusion.crops.chains import ChainSampler
from shiftfold.training.fusion.crops.corpus import (
    Corpus,
    encode_measured_records,
    encode_structure_records,
    load_measured_records,
    load_structure_records,
)
from shiftfold.training.fusion.crops.embeddings import (
    load_embedding,
    select_family_representatives,
    select_unrelated_structures,
)
from shiftfold.training.fusion.export import EXAMPLE_RESIDUES, build_temperature_tables
from shiftfold.training.fusion.fit import CHECKPOINT, TrainingRun
from shiftfold.training.fusion.heads import HEADS
from shiftfold.training.fusion.layers import ResidualBlock
from shiftfold.training.fusion.network import FusionNetwork, Readout, split_by_head
from shiftfold.training.fusion.onnx_files import export_network
from shiftfold.training.fusion.optimiser import Optimiser, enable_autocast, get_rate_factor
from shiftfold.training.fusion.ramachandran import build_log_density_matrix


@dataclass(frozen=True)
class SecondStageConfig:
    """Few chains can be embedded and they are quickly overfitted, so the run is short and the weight decay is high."""

    structure_count: int = 2000  # chains with simulated shifts, in addition to one measured chain per family
    steps: int = 750
    crops: int = 48
    measured_count: int = 12  # crops with measured shifts
    width: int = 128
    dilations: tuple[int, ...] = (1, 2, 4)
    rate: float = 3e-3
    decay: float = 5.0
    dropout: float = 0.2
    embedding_dropout: float = 0.65


class SecondStage(nn.Module):  # type: ignore[misc, unused-ignore]
    centre: Tensor
    spread: Tensor

    def __init__(self, state_width: int, embeddings: Tensor, config: SecondStageConfig) -> None:
        """`embeddings` is a sample from which each channel's mean and standard deviation are estimated."""
        super().__init__()
        self.embedding_dropout = config.embedding_dropout
        self.register_buffer("centre", embeddings.mean(dim=0))
        self.register_buffer("spread", embeddings.std(dim=0))
        self.from_embedding = nn.Linear(embeddings.shape[1], config.width)
        self.from_state = nn.Linear(state_width, config.width)
        self.blocks = nn.ModuleList(
            ResidualBlock(config.width, dilation, config.dropout) for dilation in config.dilations
        )
        self.norm = nn.LayerNorm(config.width)
        self.readout = Readout(config.width)
        for weight in self.readout.parameters():
            nn.init.zeros_(weight)

    def forward(
        self, state: Tensor, embedding: Tensor, presence_mask: Tensor | None = None, measured: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Return the additive correction to each head's output."""
        scale = 1 / self.spread
        if self.training:
            scale = scale * functional.dropout(torch.ones_like(embedding[:, :1]), self.embedding_dropout)
        hidden = self.from_state(state) + self.from_embedding((embedding - self.centre) * scale)
        for block in self.blocks:
            hidden = block(hidden, presence_mask)
        return split_by_head(self.readout(self.norm(hidden), measured))


def compute_corrected_outputs(
    network: FusionNetwork, stage: SecondStage, batch: Batch, embedding: Tensor
) -> list[Tensor]:
    training_masks = (batch.presence_mask, batch.measured) if stage.training else ()
    with torch.no_grad():
        *outputs, state = network(batch.types, batch.features, *training_masks)
    return [
        output + correction
        for output, correction in zip(outputs, stage(state, embedding, *training_masks), strict=True)
    ]


def _load_embeddings(records: Sequence[Record], language_model: str, directory: Path) -> list[Tensor]:
    return [torch.from_numpy(load_embedding(record.sequence, language_model, directory)) for record in records]


def train_second_stage(
    run: TrainingRun,
    corpus: Corpus,
    embeddings: Tensor,
    log_density_matrix: Tensor,
    config: SecondStageConfig,
    seed: int,
) -> SecondStage:
    """Train the stage. `embeddings` has a row for each residue of `corpus.measured`, then of `corpus.structures`."""
    torch.manual_seed(seed)
    network, rng = run.build_averaged_network(), np.random.default_rng(seed)
    sample = embeddings[torch.randint(len(embeddings), (20_000,))].float()
    stage = SecondStage(run.config.width, sample, config)
    optimiser = Optimiser(stage, config.rate, config.decay)
    forward = torch.compile(compute_corrected_outputs, dynamic=False, disable=not run.config.compile)
    loss = torch.compile(compute_total_loss, dynamic=False, disable=not run.config.compile)
    first_structure_row = len(corpus.measured.residues.types)
    stream = generate_batches(corpus, run.simulators, config.measured_count, config.crops, rng, "cpu")
    for step, batch in zip(range(config.steps), stream, strict=False):
        rows = torch.where(batch.measured[..., 0] > 0, batch.rows, batch.rows + first_structure_row)
        with enable_autocast("cpu"):
            outputs = forward(network, stage, batch, embeddings[rows].float())
        optimiser.apply_step(
            loss(outputs, batch, log_density_matrix),
            get_rate_factor(step, config.steps, warm_up=config.steps // 10 + 1),
        )
    stage.eval()
    return stage


def load_embedded_corpus(
    data_directory: Path, directory: Path, language_model: str, hold_out: int | None, structure_count: int
) -> tuple[Corpus, Tensor]:
    measured = select_family_representatives(load_measured_records(data_directory, hold_out))
    unrelated = select_unrelated_structures(load_structure_records(data_directory, hold_out), structure_count)
    corpus = Corpus(
        ChainSampler(encode_measured_records(measured), [1] * len(measured)),
        ChainSampler(encode_structure_records(unrelated), [1] * len(unrelated)),
    )
    return corpus, torch.cat(_load_embeddings([*measured, *unrelated], language_model, directory))


def fit_second_stage(
    data_directory: Path,
    directory: Path,
    seed: int,
    language_model: str,
    config: SecondStageConfig,
    log: Callable[[str], None],
) -> list[Path]:
    """Train the second stage of the network in `directory`, and write its files there."""
    if not (directory / CHECKPOINT).exists() or not (directory / f"{NETWORK}.npz").exists():
        raise InputError(
            "no_model", "has no completed training run; train the network in this directory first", str(directory)
        )
    run, model = TrainingRun.from_checkpoint(directory / CHECKPOINT), ModelWeights(directory)
    log_density_matrix = torch.tensor(build_log_density_matrix(load_mixture_components(model))).float()
    log(f"embedding the chains with {language_model}")
    corpus, embeddings = load_embedded_corpus(
        data_directory, directory, language_model, run.config.hold_out, config.structure_count
    )
    log("fitting the second stage")
    stage = train_second_stage(run, corpus, embeddings, log_density_matrix, config, seed)

    network, validation_records = run.build_averaged_network(), load_records(data_directory, "valid", optional=True)
    chains = [build_chain_batch(chain) for chain in encode_measured_records(validation_records)]
    with torch.no_grad():
        outputs = [
            compute_corrected_outputs(network, stage, chain, embedding[None].float())
            for chain, embedding in zip(
                chains, _load_embeddings(validation_records, language_model, directory), strict=True
            )
        ]
    temperatures = fit_temperatures(outputs, chains, log_density_matrix)

    output_paths = [directory / f"{SECOND_STAGE}.onnx", directory / f"{SECOND_STAGE}.npz"]
    inputs = {
        "state": torch.zeros(1, EXAMPLE_RESIDUES, run.config.width),
        "embedding": torch.zeros(1, EXAMPLE_RESIDUES, embeddings.shape[1]),
    }
    export_network(stage, inputs, [head.name for head in HEADS], output_paths[0])
    compatibility_fields = {"network": np.array(model.model_version), "width": np.array(embeddings.shape[1])}
    np.savez(output_paths[1], allow_pickle=False, **compatibility_fields, **build_temperature_tables(temperatures))
    return output_paths
