"""Reproduces the PsiCSI paper's tables and figure on its proteins, by leave-family-out cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from shiftfold.core.constants.nuclei import CA, CB, NUCLEI, C, N
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.table import Bools, Floats, Ints, encode_residue_types
from shiftfold.core.inference.model_weights import Arrays
from shiftfold.core.methods import csi, psicsi
from shiftfold.training.corpus.database import find_well_defined_residues, select_representatives
from shiftfold.training.corpus.records import NO_LABEL, Record, load_records
from shiftfold.training.evaluation import metrics
from shiftfold.training.evaluation.tables import Cell, Table
from shiftfold.training.published.csi import build_published_reference
from shiftfold.training.published.psicsi import TrainingChain, fit_layers, predict_out_of_fold, prepare_chains
from shiftfold.training.published.significance import compute_proportion_z, run_paired_t_test

FULL, SHIFTS_ONLY, NO_CARBON, HA_ONLY, SEQUENCE, CSI = METHODS = (
    "PsiCSI", "PsiCSI (shifts only)", "PsiCSI (no 13C)", "PsiCSI (no 13C/15N)", "Sequence input", "CSI (consensus)",
)  # fmt: skip
LAYERS = (
    "Initial potentials",
    "After first layer",
    "2 inputs",
    "3 inputs",
    "4 inputs",
    "5-6 inputs",
    "After third layer",
)
# The paper's figures, in the order of METHODS or LAYERS. Its sequence input was Psipred 2.3.
PAPER_ACCURACIES = (
    (89.0, 91.8, 84.4, 89.1, 93.3, 84.0, 88.3),
    (87.4, 90.5, 80.2, 88.3, 92.1, 82.9, 86.2),
    (86.9, 87.0, 82.6, 88.7, 90.6, 86.0, 85.1),
    (86.8, 87.0, 81.6, 88.7, 90.6, 85.9, 84.4),
    (83.5, 88.7, 79.3, 81.8, 83.1, 77.2, 86.6),
    (82.8, 86.9, 80.7, 81.0, 91.4, 71.3, 82.7),
)
PAPER_ERRORS = (
    (2.1, 258.8, 0.0, 309.7, 211.1, 317.1),
    (2.1, 299.1, 6.4, 387.1, 240.7, 325.6),
    (2.1, 411.5, 5.3, 340.5, 283.2, 264.1),
    (3.2, 405.2, 5.3, 359.6, 282.1, 263.0),
    (84.9, 274.7, 73.2, 337.3, 498.5, 379.7),
    (8.9, 413.7, 3.3, 389.2, 258.0, 647.2),
)
PAPER_LAYERS = ("51.7-69.6", "63.4-79.0", "73.5-86.0", "78.6-87.9", "82.9-88.4", "84.7-88.5", "89.0")
PAPER_REGIONS = {FULL: (85.9, 89.0), SHIFTS_ONLY: (84.5, 87.4), SEQUENCE: (80.3, 83.5), CSI: (80.1, 82.8)}
PAPER_Z = {CSI: "> 12", SEQUENCE: "> 11"}
PAPER_COLUMNS = {FULL: "psicsi", CSI: "csi", SEQUENCE: "psipred"}  # of a record's `psicsi_paper`

# by (method or layer, variant): confusion matrices as (chain, region, true state, predicted state)
Counts = dict[tuple[str, int], Ints]
ALL, WELL_DEFINED = range(2)
REGIONS = ("all", "well defined")
_LAYER_OF_INPUTS = {2: "2 inputs", 3: "3 inputs", 4: "4 inputs", 5: "5-6 inputs", 6: "5-6 inputs"}
_DEFAULT_VARIANT = 0  # the variant of a method; a layer has one for each nucleus or combination


def reproduce_tables(
    data_directory: Path, sequence_input: Callable[[Record], Floats] | None = None, seed: int = 0
) -> list[Table]:
    """Return Tables 1 to 5, the significance tests and Figure 1, with the paper's values in parentheses.

    `sequence_input` replaces the paper's Psipred, and must not have been trained on these families. If it is None,
    cascades are trained on the sequences of the other folds.
    """
    corpus = load_records(data_directory, "train")
    if not (records := [record for record in corpus if record.psicsi_paper]):
        raise InputError(
            "no_corpus", "has none of the paper's proteins; give the project's corpus", str(data_directory)
        )
    if sequence_input:
        sequence_probabilities = [sequence_input(record) for record in records]
    else:
        sequence_probabilities = predict_out_of_fold(
            records, select_representatives(corpus), np.random.default_rng(seed)
        )
    chains = prepare_chains(records, select_representatives(corpus), sequence_probabilities)
    counts = cross_validate(chains, np.random.default_rng(seed))
    return [
        *_tabulate_accuracies_and_errors(counts),
        _tabulate_layers(counts),
        _tabulate_regions(counts, np.array([np.isfinite(record.agreement).any() for record in records])),
        *_tabulate_proteins(counts, chains),
        _tabulate_significance_tests(counts),
    ]


def cross_validate(chains: Sequence[TrainingChain], rng: np.random.Generator) -> Counts:
    """Return the confusion matrices of each chain, predicted by a model trained entirely without its family."""
    models, counts = {}, defaultdict(list)
    for chain in chains:
        if (family := chain.record.family) not in models:
            models[family] = fit_layers([other for other in chains if other.record.family != family], rng)
        for key, potentials in _iter_stage_outputs(models[family], chain):
            true_states = np.where(np.isfinite(potentials[:, 0]), chain.record.state_labels, NO_LABEL)
            regions = true_states, np.where(find_well_defined_residues(chain.record), true_states, NO_LABEL)
            counts[key].append(
                [metrics.compute_confusion_matrix(region, potentials.argmax(axis=1)) for region in regions]
            )
    return {key: np.array(confusions) for key, confusions in counts.items()}


def _iter_stage_outputs(model: Arrays, chain: TrainingChain) -> Iterator[tuple[tuple[str, int], Floats]]:
    types, ppm = encode_residue_types(chain.table.sequence), chain.table.ppm
    for method, masked_nuclei in ((FULL, []), (NO_CARBON, [CA, CB, C]), (HA_ONLY, [CA, CB, C, N])):
        masked_ppm = np.where(np.isin(np.arange(len(NUCLEI)), masked_nuclei), np.nan, ppm)
        yield (
            (method, _DEFAULT_VARIANT),
            psicsi.predict_state_probabilities(model, types, masked_ppm, chain.sequence_probabilities),
        )
    yield (SHIFTS_ONLY, _DEFAULT_VARIANT), psicsi.predict_state_probabilities(model, types, ppm, None)
    yield (SEQUENCE, _DEFAULT_VARIANT), chain.sequence_probabilities
    yield (CSI, _DEFAULT_VARIANT), csi.compute_consensus(chain.table, build_published_reference())

    initial = psicsi.look_up_initial_potentials(model, types, ppm)
    refined = psicsi.run_first_layer(model, initial, types)
    for nucleus in range(len(initial)):
        yield (LAYERS[0], nucleus), initial[nucleus]
        yield (LAYERS[1], nucleus), refined[nucleus]
    weighted_inputs = psicsi.build_second_inputs(model, np.stack([*refined, chain.sequence_probabilities]), types)
    for combination, input_count in enumerate(psicsi.COMBINATION_MEMBERS.sum(axis=1)):
        if input_count in _LAYER_OF_INPUTS:
            yield (
                (_LAYER_OF_INPUTS[input_count], combination),
                psicsi.run_second_layer(model, weighted_inputs, combination),
            )


def _format_with_paper_value(measured: float, published: float | None) -> str:
    published_text = "-" if published is None else f"{published:.1f}"
    return f"{measured:.1f} ({published_text})"


def _pool_counts(counts: Counts, method: str, region: int) -> Ints:
    return np.asarray(counts[method, _DEFAULT_VARIANT][:, region].sum(axis=0))


def _compute_q3_by_chain(counts: Counts, method: str, region: int) -> list[float]:
    return [metrics.compute_q3(confusion) for confusion in counts[method, _DEFAULT_VARIANT][:, region]]


def _tabulate_accuracies_and_errors(counts: Counts) -> Iterator[Table]:
    """Yield Tables 1 and 2. The paper has values for the well-defined residues only."""
    accuracies, errors = [], []
    for region in (WELL_DEFINED, ALL):
        format_cell = (
            _format_with_paper_value if region == WELL_DEFINED else lambda measured, published: f"{measured:.1f}"
        )
        for method, paper_accuracies, paper_errors in zip(METHODS, PAPER_ACCURACIES, PAPER_ERRORS, strict=True):
            pooled = _pool_counts(counts, method, region)
            percentages = [
                metrics.compute_q3(pooled),
                *metrics.compute_recalls(pooled),
                *metrics.compute_precisions(pooled),
            ]
            error_rates = 1e4 * pooled[~np.eye(len(pooled), dtype=bool)] / pooled.sum()
            accuracies.append([REGIONS[region], method, *map(format_cell, percentages, paper_accuracies, strict=False)])
            errors.append([REGIONS[region], method, *map(format_cell, error_rates, paper_errors, strict=False)])
    header = [f"{measure} {state}" for measure in ("Accuracy", "Reliability") for state in "HEC"]
    yield Table("Table 1. Accuracy and reliability, %", ["Residues", "Method", "Q3", *header], accuracies)
    header = [
        f"{true_state} as {predicted_state}"
        for true_state in "HEC"
        for predicted_state in "HEC"
        if true_state != predicted_state
    ]
    yield Table("Table 2. Errors per 10,000 residues", ["Residues", "Method", *header], errors)


def _format_range(scores: Sequence[float]) -> str:
    minimum, maximum = f"{min(scores):.1f}", f"{max(scores):.1f}"
    return minimum if minimum == maximum else f"{minimum}-{maximum}"


def _tabulate_layers(counts: Counts) -> Table:
    rows = []
    for layer, key, paper in zip(LAYERS, (*LAYERS[:-1], FULL), PAPER_LAYERS, strict=True):
        pooled = [confusions.sum(axis=0) for (name, _), confusions in counts.items() if name == key]
        scores = [[metrics.compute_q3(values[region]) for values in pooled] for region in (ALL, WELL_DEFINED)]
        ranges = [_format_range(values) for values in scores]
        rows.append([layer, ranges[ALL], f"{ranges[WELL_DEFINED]} ({paper})"])
    return Table(
        "Table 3. Q3 after each layer, as a range over nuclei or combinations", ["Layer", "All", "Well defined"], rows
    )


def _tabulate_regions(counts: Counts, has_agreement: Bools) -> Table:
    rows = []
    for method, paper in PAPER_REGIONS.items():
        pooled = [
            *counts[method, _DEFAULT_VARIANT].sum(axis=0),
            *counts[method, _DEFAULT_VARIANT][has_agreement].sum(axis=0),
        ]
        rows.append(
            [method, *map(_format_with_paper_value, map(metrics.compute_q3, pooled), (*paper, *paper), strict=False)]
        )
    header = [
        f"{len(chains)} chains, {region} ({chains[:, i].sum()})"
        for chains in (counts[FULL, _DEFAULT_VARIANT], counts[FULL, _DEFAULT_VARIANT][has_agreement])
        for i, region in enumerate(REGIONS)
    ]
    return Table(
        "Table 4. Q3 by region; the last two columns keep to chains whose agreement is known", ["Method", *header], rows
    )


def _tabulate_proteins(counts: Counts, chains: Sequence[TrainingChain]) -> Iterator[Table]:
    papers = [chain.record.psicsi_paper or {} for chain in chains]
    published = np.array([[paper[name] for paper in papers] for name in PAPER_COLUMNS.values()], dtype=np.float64)
    measured, measured_on_all = (
        np.array([_compute_q3_by_chain(counts, method, region) for method in PAPER_COLUMNS])
        for region in (WELL_DEFINED, ALL)
    )
    rows: list[list[Cell]] = [
        [
            f"{chains[i].record.pdb_id or '?'} ({papers[i]['pdb_id']})",
            *map(
                _format_with_paper_value,
                measured[:, i],
                (papers[i][name] for name in PAPER_COLUMNS.values()),
                strict=False,
            ),
            *measured_on_all[:, i],
        ]
        for i in np.argsort(published[0], kind="stable")
    ]
    header = ["Structure", *PAPER_COLUMNS, *(f"{method}, all" for method in PAPER_COLUMNS)]
    yield Table("Table 5. Q3 of each protein, on well-defined residues and on all", header, rows)

    yield _build_histogram("Figure 1A. Proteins by Q3", range(55, 100, 5), list(PAPER_COLUMNS), measured, published)
    differences = (scores[0] - scores[1:] for scores in (measured, published))
    yield _build_histogram(
        "Figure 1B. Proteins by PsiCSI's lead in Q3", range(-5, 35, 5), [CSI, SEQUENCE], *differences
    )


def _build_histogram(title: str, edges: range, names: Sequence[str], measured: Floats, published: Floats) -> Table:
    """Return a text histogram of (method, protein) scores, with one character per two proteins."""
    columns = [
        np.histogram(scores, [-100, *edges, 100])[0]
        for pair in zip(measured, published, strict=True)
        for scores in pair
    ]
    bars = [[f"{'#' * round(count / 2)} {count}".strip() for count in column] for column in columns]
    header = ["From", *(heading for name in names for heading in (name, "in the paper"))]
    return Table(title, header, list(zip(["less", *map(str, edges)], *bars, strict=True)))


def _tabulate_significance_tests(counts: Counts) -> Table:
    rows: list[list[Cell]] = []
    for region in (WELL_DEFINED, ALL):
        for method in (CSI, SEQUENCE, SHIFTS_ONLY):
            pooled = [_pool_counts(counts, name, region) for name in (FULL, method)]
            full_q3, method_q3 = map(metrics.compute_q3, pooled)
            z_text = f"{compute_proportion_z(full_q3 / 100, method_q3 / 100, int(pooled[0].sum())):.1f}"
            t_statistic, p_value = run_paired_t_test(
                _compute_q3_by_chain(counts, FULL, region), _compute_q3_by_chain(counts, method, region)
            )
            paper = f" ({PAPER_Z[method]})" if region == WELL_DEFINED and method in PAPER_Z else ""
            rows.append([REGIONS[region], method, full_q3 - method_q3, z_text + paper, t_statistic, f"{p_value:.2g}"])
    return Table(
        "PsiCSI's lead: z over residues, and a paired t-test over proteins",
        ["Residues", "Over", "Q3", "z", "t", "p"],
        rows,
    )
