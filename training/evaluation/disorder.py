"""The report on disordered proteins: states, propensity and flexibility."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from shiftfold.core.analysis.populations import POLYPROLINE_PHI, POLYPROLINE_PSI
from shiftfold.core.analysis.propensity import compute_tapered_sum
from shiftfold.core.analysis.transient import estimate_detection_limit, find_transient_segments
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.annotations import POPULATION_STATES, AnnotationValues
from shiftfold.core.data.prediction import COIL, HELIX, STRAND, Prediction
from shiftfold.core.data.table import Floats, Sample, ShiftTable, find_runs
from shiftfold.core.preprocessing.random_coil import COIL_SD_PPM, compute_random_coil
from shiftfold.training.corpus.cleaning import DISORDERED_Z
from shiftfold.training.corpus.records import NO_LABEL, Record
from shiftfold.training.evaluation.context import EvaluationContext, get_baseline_probabilities, keep_nuclei
from shiftfold.training.evaluation.tables import Cell, Table, compute_percentage

_INJECTED_HELIX_RESIDUES = 12
_HELIX_CAP_RESIDUES = 2  # residues at each end of a helix that are not typical of it
_INJECTED_POPULATIONS = (0.1, 0.2, 0.4)
_INJECTIONS_PER_CHAIN = 4
_DETECTION_TRIALS = 10  # per chain
_NUCLEUS_SUBSETS = {"H, N and CA": ("H", "N", "CA"), "protons alone": ("H", "HA"), "H and N": ("H", "N")}
_LARGE_PROPENSITY_ERROR = 0.2  # in propensity
_ORDERED_Z = 8  # a CheZOD score


def _format_correlation(first: Floats, second: Floats) -> str:
    is_finite = np.isfinite(first + second)
    first, second = first[is_finite], second[is_finite]
    if len(first) <= 2 or not np.ptp(first) or not np.ptp(second):
        return ""
    return f"{np.corrcoef(first, second)[0, 1]:.2f}"


def _concatenate_annotation(predictions: Sequence[Prediction], name: str) -> AnnotationValues:
    return np.concatenate([prediction.annotations[name] for prediction in predictions])


def _simulate_random_coil(table: ShiftTable, sample: Sample, rng: np.random.Generator) -> ShiftTable:
    noise = COIL_SD_PPM * rng.standard_normal(table.ppm.shape)
    return replace(table, ppm=compute_random_coil(table.sequence, sample) + noise, sample=sample)


def _collect_helices(context: EvaluationContext) -> list[Floats]:
    """Return the secondary shifts of real helices in the labelled set, independent of the method's constants."""
    return [
        prediction.secondary_shifts[
            start + _HELIX_CAP_RESIDUES : start + _HELIX_CAP_RESIDUES + _INJECTED_HELIX_RESIDUES
        ]
        for true_values, prediction in zip(context.true_states, context.default_predictions, strict=True)
        for start, stop in find_runs(true_values == HELIX)
        if stop - start >= _INJECTED_HELIX_RESIDUES + 2 * _HELIX_CAP_RESIDUES
    ]


def _measure_detection(context: EvaluationContext, tables: Sequence[ShiftTable]) -> Iterator[Table]:
    """Add a helix to real disordered chains that show none, at the stated detection limit, and count its detections."""
    rng = np.random.default_rng(0)
    helices = _collect_helices(context)
    rows: list[list[Cell]] = []
    for name, nuclei in (
        {"all shifts": NUCLEI, "H, N and CA": _NUCLEUS_SUBSETS["H, N and CA"]}.items() if helices else ()
    ):
        limits, detections = [], []
        for prediction in _predict_with_nuclei(context, tables, nuclei):
            propensity, errors = prediction.outputs["propensity"], prediction.outputs["propensity_error"]
            starts = np.flatnonzero(
                np.convolve(np.isfinite(propensity), np.ones(_INJECTED_HELIX_RESIDUES), "valid")
                == _INJECTED_HELIX_RESIDUES
            )
            if not len(starts) or find_transient_segments(propensity, errors):
                continue
            limits.append(estimate_detection_limit(propensity, errors))
            for start in rng.choice(starts, _DETECTION_TRIALS):
                ppm = prediction.table.ppm.copy()
                ppm[start : start + _INJECTED_HELIX_RESIDUES] += limits[-1] * np.nan_to_num(
                    helices[rng.integers(len(helices))]
                )
                (altered,) = context.predict_tables([replace(prediction.table, ppm=ppm)])
                segments = find_transient_segments(altered.outputs["propensity"], altered.outputs["propensity_error"])
                detections.append(
                    any(item.start < start + _INJECTED_HELIX_RESIDUES and start < item.stop for item in segments)
                )
        if limits:
            rows.append([name, len(detections), 100 * float(np.median(limits)), compute_percentage(detections)])
    header = ["Shifts", "Trials", "Median limit, %", "Reported, %"]
    yield Table(f"A helix of {_INJECTED_HELIX_RESIDUES} residues, added at the stated detection limit", header, rows)


def _tabulate_injected_helices(context: EvaluationContext, tables: Sequence[ShiftTable]) -> Iterator[Table]:
    """Scale real helices down, add them to a noisy random coil, and compare the propensity with their population."""
    rng = np.random.default_rng(0)
    helices = _collect_helices(context)
    rows: list[list[Cell]] = []
    for population in _INJECTED_POPULATIONS if helices else ():
        estimates = []
        for table in [*tables] * _INJECTIONS_PER_CHAIN:
            coil = _simulate_random_coil(table, Sample(ph=7, temperature=298), rng)
            start = len(table) // 3
            coil.ppm[start : start + _INJECTED_HELIX_RESIDUES] += population * helices[rng.integers(len(helices))]
            propensity = _concatenate_annotation(context.predict_tables([coil]), "propensity")
            estimates.append(
                100
                * np.nanmean(
                    propensity[start + _HELIX_CAP_RESIDUES : start + _INJECTED_HELIX_RESIDUES - _HELIX_CAP_RESIDUES]
                )
            )
        rows.append([f"helix of {population:.0%}", float(np.nanmean(estimates)), float(np.nanstd(estimates)), ""])
    for ph, temperature in product((3, 7), (278, 310)):
        coils = context.predict_tables(
            _simulate_random_coil(table, Sample(ph=ph, temperature=temperature), rng) for table in tables
        )
        values = 100 * _concatenate_annotation(coils, "propensity")
        within_percent = 100 * np.mean(np.abs(values) <= 5)
        rows.append(
            [f"coil at pH {ph}, {temperature} K", float(np.nanmean(values)), float(np.nanstd(values)), within_percent]
        )
    yield Table("Propensity in points, of injected populations", ["Injected", "Mean", "SD", "Within 5 of 0, %"], rows)


def _predict_with_nuclei(
    context: EvaluationContext, tables: Sequence[ShiftTable], nuclei: Sequence[str]
) -> list[Prediction]:
    return context.predict_tables(keep_nuclei(table, nuclei) for table in tables)


def _tabulate_verdicts(context: EvaluationContext, disordered: Sequence[Prediction]) -> Iterator[Table]:
    """Yield the accuracy of the disorder verdict and of the propensity, for each subset of nuclei."""
    tables = [prediction.table for prediction in disordered]
    cases = {"all shifts": (context.default_predictions, disordered)}
    for name, nuclei in _NUCLEUS_SUBSETS.items():
        cases[name] = (
            _predict_with_nuclei(context, context.shift_tables, nuclei),
            _predict_with_nuclei(context, tables, nuclei),
        )

    verdicts: list[list[Cell]] = []
    propensities: list[list[Cell]] = []
    reference_propensity = _concatenate_annotation(disordered, "propensity")
    for name, (folded, disordered_predictions) in cases.items():
        folded, with_shifts = (
            [prediction for prediction in group if prediction.from_shifts.any()]
            for group in (folded, disordered_predictions)
        )
        dynamic_fraction = np.mean(_concatenate_annotation(folded, "torsion_class") == "Dyn")
        false_positive_rate = np.mean([prediction.disordered for prediction in folded])
        true_positive_text = f"{sum(prediction.disordered for prediction in with_shifts)} of {len(with_shifts)}"
        verdicts.append([name, 100 * false_positive_rate, true_positive_text, 100 * dynamic_fraction])

        from_shifts = _concatenate_annotation(disordered_predictions, "from_shifts")
        values, errors = (
            _concatenate_annotation(disordered_predictions, "propensity")[from_shifts],
            _concatenate_annotation(disordered_predictions, "propensity_error")[from_shifts],
        )
        is_large_error = np.abs(values - reference_propensity[from_shifts]) > _LARGE_PROPENSITY_ERROR
        propensities.append(
            [name, 100 * np.isfinite(values).mean(), 100 * np.median(errors), 100 * is_large_error.mean()]
        )
    header = ["Shifts", "Folded chains, %", "Disordered chains", "Folded chains' residues classed Dyn, %"]
    yield Table("Called disordered", header, verdicts)
    header = [
        "Shifts",
        "Given, %",
        "Median error, points",
        f"Over {_LARGE_PROPENSITY_ERROR} from that with all shifts, %",
    ]
    yield Table("Propensity of disordered residues", header, propensities)


def _tabulate_correlations(
    context: EvaluationContext, sets: dict[str, tuple[Sequence[Record], Sequence[Prediction]]]
) -> Table:
    rows: list[list[Cell]] = []
    for label, (records, set_predictions) in sets.items():
        for baseline_method, predicted_states in context.get_baseline_predictions(records).items():
            if baseline_method not in ("delta2D", "CheSPI"):
                continue
            baseline_probabilities = np.concatenate([get_baseline_probabilities(chain) for chain in predicted_states])
            propensity_correlation = _format_correlation(
                _concatenate_annotation(set_predictions, "propensity"),
                baseline_probabilities[:, HELIX] - baseline_probabilities[:, STRAND],
            )
            rows.append([f"propensity and {baseline_method}'s helix less strand", label, propensity_correlation])
            for state in (HELIX, STRAND):
                population_correlation = _format_correlation(
                    _concatenate_annotation(set_predictions, "populations")[:, state], baseline_probabilities[:, state]
                )
                rows.append(
                    [
                        f"the population of {POPULATION_STATES[state]} and {baseline_method}'s",
                        label,
                        population_correlation,
                    ]
                )
    scores = np.concatenate([record.chezod_z for records, _ in sets.values() for record in records])
    predictions = [prediction for _, set_predictions in sets.values() for prediction in set_predictions]
    for name in ("s2", "order_score"):
        rows.append(
            [
                f"{name} and the CheZOD score",
                "both",
                _format_correlation(_concatenate_annotation(predictions, name), scores),
            ]
        )
    return Table("Correlations", ["Of", "Set", "Pearson's r"], rows)


def _tabulate_order_classes(records: Sequence[Record], predictions: Sequence[Prediction]) -> Table:
    chezod_scores, predicted = (
        np.concatenate([record.chezod_z for record in records]),
        _concatenate_annotation(predictions, "order_score"),
    )
    is_finite = np.isfinite(chezod_scores + predicted)
    chezod_classes, predicted_classes = (
        np.digitize(scores[is_finite], [DISORDERED_Z, _ORDERED_Z]) for scores in (chezod_scores, predicted)
    )
    rows: list[list[Cell]] = []
    for index, name in enumerate(("under 3", "3 to 8", "over 8")):
        is_same_class = predicted_classes[chezod_classes == index] == index
        rows.append([name, len(is_same_class), 100 * is_same_class.mean()])
    return Table("The order score", ["CheZOD's", "Residues", "Ours in the same range, %"], rows)


def _compute_structure_fractions(record: Record) -> Floats:
    """Return the fraction of each state in the structure as (residue, 4), averaged over the populations' window."""
    phi, psi = record.angles.T
    is_polyproline = (POLYPROLINE_PHI[0] < phi) & (phi < POLYPROLINE_PHI[1]) & (POLYPROLINE_PSI[0] < psi)
    is_loop = record.state_labels == COIL
    states = np.stack(
        [
            record.state_labels == HELIX,
            record.state_labels == STRAND,
            is_loop & is_polyproline,
            is_loop & ~is_polyproline,
        ],
        axis=1,
    )
    fractions = compute_tapered_sum(states.astype(np.float64)) / compute_tapered_sum(np.ones((len(states), 1)))
    is_unknown = (record.state_labels == NO_LABEL) | np.isnan(phi + psi)
    fractions[compute_tapered_sum(is_unknown.astype(np.float64)) > 0] = np.nan
    return fractions


def _tabulate_population_errors(context: EvaluationContext) -> Table:
    true_values = np.concatenate([_compute_structure_fractions(record) for record in context.scored_records])
    predicted, errors = (
        _concatenate_annotation(context.default_predictions, "populations"),
        _concatenate_annotation(context.default_predictions, "population_errors"),
    )
    rows: list[list[Cell]] = []
    for column, state in enumerate(POPULATION_STATES):
        absolute_errors = np.abs(predicted - true_values)[:, column]
        within_percent = (absolute_errors <= errors[:, column])[np.isfinite(absolute_errors)]
        rows.append(
            [state, _format_correlation(predicted[:, column], true_values[:, column]), 100 * within_percent.mean()]
        )
    header = ["State", "Pearson's r", "Within the stated error, %"]
    return Table(f"Populations and the fraction of each state in the structures of {context.set_name}", header, rows)


def evaluate_disorder(context: EvaluationContext) -> Iterator[Table]:
    name, records = context.load_related_set("disordered")
    if name == context.set_name:
        return
    tables = [record.shift_table for record in records]
    predictions, baselines = context.predict_tables(tables), context.get_baseline_predictions(records)
    predicted_states: dict[str, str] = {context.options.method: "".join(prediction.ss for prediction in predictions)}
    predicted_states |= {
        baseline_method: "".join(chain["ss"] for chain in chains).replace("?", "C")
        for baseline_method, chains in baselines.items()
    }
    rows: list[list[Cell]] = [
        [method, 100 * letters.count("C") / len(letters)] for method, letters in predicted_states.items()
    ]
    yield Table(f"Disordered residues on {name}: {sum(map(len, tables)):,}", ["Method", "Called coil, %"], rows)
    if predictions[0].propensity is None:
        return
    yield from _tabulate_verdicts(context, predictions)
    yield _tabulate_correlations(
        context, {name: (records, predictions), context.set_name: (context.scored_records, context.default_predictions)}
    )
    yield _tabulate_order_classes([*records, *context.scored_records], [*predictions, *context.default_predictions])
    yield _tabulate_population_errors(context)
    yield from _tabulate_injected_helices(context, tables)
    yield from _measure_detection(context, tables)
