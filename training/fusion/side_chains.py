"""Fits the piecewise-linear curves that correct the network's chi1 and cis logits from a residue's own shifts."""

from pathlib import Path

import numpy as np
import torch
from scipy import stats
from torch import Tensor

from shiftfold.core.data.table import AMINO_ACIDS, UNKNOWN_TYPE, Floats, Ints, encode_residue_types
from shiftfold.core.inference import fusion_network
from shiftfold.core.inference.model_weights import Arrays, ModelWeights
from shiftfold.core.methods.fusion import postprocessing
from shiftfold.core.methods.fusion.side_chains import (
    CG_FEATURE_INDEX,
    FEATURE_COUNT,
    KNOTS,
    NETWORK_CIS_WEIGHT,
    KnotWeights,
    compute_features,
    compute_knot_weights,
    find_informative_prolines,
)
from shiftfold.training.fusion.crops.augment import detect_oxidation
from shiftfold.training.fusion.crops.chains import ResidueArrays
from shiftfold.training.fusion.crops.corpus import (
    compute_family_weights,
    encode_measured_records,
    load_measured_records,
)
from shiftfold.training.fusion.heads import CHI1, CIS, Head

_MIN_VALUES = 30  # required to use a feature for a residue type
_MIN_SD_PPM = 0.05
# Penalties on a curve's values and on its first differences, in units of one residue of weight 1. Chosen on the
# validation set.
_PENALTIES = {CHI1: (2.0, 8.0), CIS: (0.01, 0.2)}


def _estimate_scales(measured_ppm: Floats, types: Ints) -> dict[str, Floats]:
    """Return robust centres and standard deviations as (type, feature), with NaN for fewer than _MIN_VALUES values."""
    medians, standard_deviations = np.full((2, UNKNOWN_TYPE + 1, FEATURE_COUNT), np.nan)
    for residue_type in range(len(AMINO_ACIDS)):
        for feature_index, values in enumerate(measured_ppm[types == residue_type].T):
            values = values[np.isfinite(values)]
            if len(values) >= _MIN_VALUES:
                medians[residue_type, feature_index] = np.median(values)
                standard_deviations[residue_type, feature_index] = max(
                    stats.median_abs_deviation(values, scale="normal"), _MIN_SD_PPM
                )
    return {"medians": medians, "spreads": standard_deviations}


def _compute_logits(model: ModelWeights, chain: ResidueArrays) -> Arrays:
    """Return the calibrated chi1 and cis logits. Corrects the cystines of `chain` in place, as prediction does."""
    is_oxidised = detect_oxidation(chain)
    outputs = fusion_network.run_network(model, chain.types, is_oxidised, chain.secondary_ppm.astype(np.float64))
    temperatures = postprocessing.compute_temperatures(model, postprocessing.NETWORK, chain.secondary_ppm)
    calibrated = postprocessing.apply_temperatures(outputs, temperatures).arrays
    return {head.name: calibrated[head.name] for head in _PENALTIES}


def _fit_curves(head: Head, logits: Floats, labels: Floats, types: Ints, knots: KnotWeights) -> Floats:
    """Fit (type, feature, knot, logit) curves by penalised logistic regression. `labels` include the row weights."""
    lower_knots, lower_weights, upper_weights = map(torch.from_numpy, knots)
    rows, columns = torch.from_numpy(types)[:, None], torch.arange(FEATURE_COUNT)
    curves = torch.zeros(
        UNKNOWN_TYPE + 1, FEATURE_COUNT, len(KNOTS), head.size, dtype=torch.float64, requires_grad=True
    )
    height_penalty, step_penalty = _PENALTIES[head]
    optimiser = torch.optim.LBFGS([curves], max_iter=150, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimiser.zero_grad()
        lower = curves[rows, columns, lower_knots] * lower_weights[..., None]
        upper = curves[rows, columns, lower_knots + 1] * upper_weights[..., None]
        total = head.loss(torch.from_numpy(logits) + (lower + upper).sum(dim=1), torch.from_numpy(labels))
        total = total + height_penalty * curves.square().sum() + step_penalty * curves.diff(dim=2).square().sum()
        torch.autograd.backward(total)
        return total

    optimiser.step(compute_loss)  # type: ignore[no-untyped-call, unused-ignore]
    return np.asarray(curves.detach().numpy())


def fit_side_chains(data_directory: Path, directory: Path, model: ModelWeights) -> list[Path]:
    """Fit the curves for the network of `model`, excluding its held-out fold, and write side_chains.npz."""
    hold_out = int(model.load_tables(postprocessing.NETWORK)["hold_out"])
    records = load_measured_records(data_directory, None if hold_out < 0 else hold_out)
    weights, chains = compute_family_weights(records), encode_measured_records(records)
    outputs = [_compute_logits(model, chain) for chain in chains]
    measured_ppm = np.concatenate(
        [
            compute_features(record.shift_table, chain.secondary_ppm)
            for record, chain in zip(records, chains, strict=True)
        ]
    )
    types = np.concatenate([encode_residue_types(record.sequence) for record in records])

    # Structure calculations keep a proline trans by default, so NMR structures miss some cis bonds.
    is_nmr_omega = np.concatenate([np.full(len(record.sequence), record.omega_source == "NMR") for record in records])

    tables = _estimate_scales(measured_ppm, types)
    for head in _PENALTIES:
        weighted = [chain.labels[head] * weight for chain, weight in zip(chains, weights, strict=True)]
        labels = np.concatenate(weighted, dtype=np.float64)
        logits = np.concatenate([chain_logits[head.name] for chain_logits in outputs], dtype=np.float64)
        feature_ppm = measured_ppm
        if head is CIS:
            logits *= NETWORK_CIS_WEIGHT
            feature_ppm = np.full_like(measured_ppm, np.nan)
            is_informative = (
                find_informative_prolines(types, compute_knot_weights(measured_ppm, types, tables)) & ~is_nmr_omega
            )
            feature_ppm[is_informative, CG_FEATURE_INDEX] = measured_ppm[is_informative, CG_FEATURE_INDEX]
        is_usable = np.isfinite(labels[:, 0]) & np.isfinite(feature_ppm).any(axis=1)
        knots = compute_knot_weights(feature_ppm[is_usable], types[is_usable], tables)
        tables[head.name] = _fit_curves(head, logits[is_usable], labels[is_usable], types[is_usable], knots)
    directory.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(directory / "side_chains.npz", allow_pickle=False, **tables)
    return [directory / "side_chains.npz"]
