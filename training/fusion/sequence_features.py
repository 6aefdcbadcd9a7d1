"""Trains the language models' heads, and the gate that combines an external predictor with the fusion network."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftfold import predict
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import STATES
from shiftfold.core.data.table import Floats, Ints
from shiftfold.core.inference.fusion_network import apply_softmax
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods.fusion.gating import GATE_FEATURE_COUNT, build_gate_inputs
from shiftfold.core.methods.fusion.language_model import get_head_name
from shiftfold.core.methods.fusion.method import predict_from_sequence
from shiftfold.training.corpus.cleaning import drop_mirrored_carbonyls
from shiftfold.training.corpus.records import NO_LABEL, Record, load_records
from shiftfold.training.evaluation.context import (
    NUCLEUS_SUBSETS,
    get_baseline_probabilities,
    keep_nuclei,
    remove_half_of_shifts,
)
from shiftfold.training.fusion.crops.corpus import load_structure_records
from shiftfold.training.fusion.crops.embeddings import (
    load_embedding,
    select_family_representatives,
    select_unrelated_structures,
)
from shiftfold.training.fusion.export import EXAMPLE_RESIDUES
from shiftfold.training.fusion.layers import ResidualBlock
from shiftfold.training.fusion.onnx_files import export_network
from shiftfold.training.fusion.optimiser import Optimiser, get_rate_factor

_HEAD_CHAINS, _HEAD_STEPS, _HEAD_WIDTH = 700, 700, 48
_HEAD_CROP, _HEAD_CROPS = 48, 24  # residues in a crop, and crops in a step
_EMBEDDING_DROPOUT = 0.3
_PROFILE_CHAINS = 300
_GATE_STEPS, _GATE_BATCH_RESIDUES, _GATE_LEARNING_RATE = 1500, 8192, 0.02
_MAX_EXTERNAL_WEIGHT = 1.5  # maximum weight of the external predictor's log probabilities

Example = tuple[Tensor, Tensor, Tensor]


class LanguageModelHead(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Linear(width, _HEAD_WIDTH)
        self.blocks = nn.Sequential(*(ResidualBlock(_HEAD_WIDTH, dilation, 0.2) for dilation in (1, 2)))
        self.head = nn.Linear(_HEAD_WIDTH, len(STATES))

    def forward(self, embedding: Tensor) -> Tensor:
        logits: Tensor = self.head(self.blocks(self.stem(embedding)))
        return logits


class GateNetwork(nn.Module):  # type: ignore[misc, unused-ignore]
    """Computes network + a * (external - b * sequence - c * network) in log space. The gate features set a, b and c."""

    def __init__(self) -> None:
        super().__init__()
        self.weigh = nn.Sequential(nn.Linear(GATE_FEATURE_COUNT, 12), nn.Tanh(), nn.Linear(12, 3))

    def forward(self, log_probabilities: Tensor, gate_features: Tensor) -> Tensor:
        network, sequence, external = log_probabilities.unbind(dim=-2)
        external_weight, sequence_weight, network_weight = self.weigh(gate_features).sigmoid().split(1, dim=-1)
        logits: Tensor = network + _MAX_EXTERNAL_WEIGHT * external_weight * (
            external - sequence_weight * sequence - network_weight * network
        )
        return logits


def _load_embedding_tensor(sequence: str, language_model: str, directory: Path) -> Tensor:
    return torch.from_numpy(load_embedding(sequence, language_model, directory)).float()


def _fit_head(records: list[Record], language_model: str, directory: Path) -> LanguageModelHead:
    embeddings = torch.cat([_load_embedding_tensor(record.sequence, language_model, directory) for record in records])
    states = torch.from_numpy(np.concatenate([record.state_labels for record in records]))
    head = LanguageModelHead(embeddings.shape[1])
    optimiser = Optimiser(head, rate=3e-3, decay=1.0)
    for step in range(_HEAD_STEPS):
        crops = torch.randint(len(states) - _HEAD_CROP, (_HEAD_CROPS, 1)) + torch.arange(_HEAD_CROP)
        dropout_mask = functional.dropout(torch.ones(len(crops), 1, embeddings.shape[1]), _EMBEDDING_DROPOUT)
        logits = head(embeddings[crops] * dropout_mask)
        optimiser.apply_step(
            functional.cross_entropy(logits.mT, states[crops], ignore_index=NO_LABEL),
            get_rate_factor(step, _HEAD_STEPS),
        )
    head.eval()
    return head


def _build_example(
    network_probabilities: Floats,
    sequence_probabilities: Floats,
    external_probabilities: Floats,
    ppm: Floats,
    states: Ints,
) -> Example:
    log_probabilities, gate_features = map(
        torch.from_numpy,
        build_gate_inputs(network_probabilities, sequence_probabilities, external_probabilities, ppm).values(),
    )
    return log_probabilities, gate_features, torch.from_numpy(states)


def _generate_held_out_examples(
    model: ModelWeights, record: Record, external_predictions: list[Floats], rng: np.random.Generator
) -> Iterator[Example]:
    """Yield an example for each nucleus subset and each external prediction, plus a weak one: `pci` with no profile."""
    sequence_probabilities = predict_from_sequence(model, record.sequence)
    weak_prediction = predict(record.shift_table, method="pci").probabilities
    for table in (
        *(keep_nuclei(record.shift_table, nuclei) for nuclei in NUCLEUS_SUBSETS.values()),
        remove_half_of_shifts(record.shift_table, rng),
    ):
        prediction = predict(table, model=model.directory)
        for external_probabilities in (*external_predictions, weak_prediction):
            yield _build_example(
                prediction.probabilities,
                sequence_probabilities,
                external_probabilities,
                prediction.secondary_shifts,
                record.state_labels,
            )


def _fit_gate(examples: list[Example]) -> GateNetwork:
    log_probabilities, gate_features, states = map(torch.cat, zip(*examples, strict=True))
    gate = GateNetwork()
    optimiser = torch.optim.AdamW(gate.parameters(), weight_decay=0.05)
    for step in range(_GATE_STEPS):
        optimiser.param_groups[0]["lr"] = _GATE_LEARNING_RATE * (1 - step / _GATE_STEPS)
        rows = torch.randint(len(states), (_GATE_BATCH_RESIDUES,))
        optimiser.zero_grad()
        torch.autograd.backward(
            functional.cross_entropy(
                gate(log_probabilities[rows], gate_features[rows]), states[rows], ignore_index=NO_LABEL
            )
        )
        optimiser.step()
    return gate


def fit_sequence_feature_models(
    data_directory: Path,
    directory: Path,
    seed: int,
    model: ModelWeights,
    language_models: Sequence[str],
    log: Callable[[str], None],
) -> list[Path]:
    """Train the heads and the gate, and write them into `directory`.

    The heads are trained on structures with no homolog in a training fold. The gate needs out-of-sample errors, so it
    is trained on the predictions of `model` for its held-out fold.
    """
    fold = int(model.load_tables("fusion")["hold_out"])
    if fold < 0:
        raise InputError("bad_option", "first train a network with --hold-out, and give its directory with --model")
    torch.manual_seed(seed)
    structures = select_unrelated_structures(load_structure_records(data_directory, None), _HEAD_CHAINS)
    heads, output_paths = {}, []
    for name in language_models:
        log(f"fitting the head of {name}")
        heads[name] = _fit_head(structures, name, directory)
        width = heads[name].stem.in_features
        output_paths.append(directory / f"{get_head_name(width)}.onnx")
        export_network(
            heads[name], {"embedding": torch.zeros(1, EXAMPLE_RESIDUES, width)}, ["logits"], output_paths[-1]
        )

    log("fitting the gate")
    rng = np.random.default_rng(seed)
    examples = list(
        _generate_profile_examples(model, load_records(data_directory, "profiles_train", optional=True), rng)
    )
    for record in select_family_representatives(load_records(data_directory, "train")):
        if record.fold == fold:
            with torch.no_grad():
                logits = [
                    head(_load_embedding_tensor(record.sequence, name, directory)[None])[0]
                    for name, head in heads.items()
                ]
            external_predictions = [apply_softmax(values.numpy()) for values in logits]
            examples += _generate_held_out_examples(model, drop_mirrored_carbonyls(record), external_predictions, rng)
    output_paths.append(directory / "join.onnx")
    inputs = {
        "opinions": torch.zeros(1, EXAMPLE_RESIDUES, 3, len(STATES)),
        "clues": torch.zeros(1, EXAMPLE_RESIDUES, GATE_FEATURE_COUNT),
    }
    export_network(_fit_gate(examples), inputs, ["logits"], output_paths[-1])
    return output_paths


def _generate_profile_examples(
    model: ModelWeights, records: Sequence[Record], rng: np.random.Generator
) -> Iterator[Example]:
    """Yield examples of PSIPRED's prediction from a real profile, for chains that have no shifts."""
    for index in rng.permutation(len(records))[:_PROFILE_CHAINS]:
        record = records[index]
        sequence_probabilities = predict_from_sequence(model, record.sequence)
        yield _build_example(
            sequence_probabilities,
            sequence_probabilities,
            get_baseline_probabilities(record.baseline_predictions["psipred"]),
            record.ppm,
            record.state_labels,
        )
