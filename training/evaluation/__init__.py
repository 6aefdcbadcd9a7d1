"""Scoring the exported models through the public API. Each report is a function of an `EvaluationContext`."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Literal, get_args

if TYPE_CHECKING:
    from shiftfold.training.evaluation.context import EvaluationContext
    from shiftfold.training.evaluation.tables import Table

Report = Literal[
    "accuracy",
    "sparse",
    "half-assigned",
    "knowledge",
    "angles",
    "restraints",
    "chi1",
    "cis",
    "fragments",
    "ranking",
    "restraint-ranking",
    "disorder",
    "corrections",
    "mistakes",
    "paper",
    "folding",
    "noesy",
]
REPORTS: tuple[Report, ...] = get_args(Report)


def run_report(name: Report, context: EvaluationContext) -> Iterator[Table]:
    """Yield the tables of the report `name`. Imports are deferred, so that `--help` lists the reports without numpy."""
    from shiftfold.training.evaluation import (
        angles,
        conformers,
        corrections,
        disorder,
        folding,
        fragments,
        noesy,
        papers,
        ranking,
        restraint_ranking,
        restraints,
        states,
    )

    reports: dict[Report, Callable[[EvaluationContext], Iterable[Table]]] = {
        "accuracy": states.evaluate_accuracy,
        "sparse": states.evaluate_sparse_shifts,
        "half-assigned": states.evaluate_half_assigned,
        "knowledge": states.evaluate_sequence_features,
        "angles": angles.evaluate_angles,
        "restraints": restraints.evaluate_restraints,
        "chi1": conformers.evaluate_chi1,
        "cis": conformers.evaluate_cis_bonds,
        "fragments": fragments.evaluate_fragments,
        "ranking": ranking.evaluate_ranking,
        "restraint-ranking": restraint_ranking.evaluate_restraint_ranking,
        "disorder": disorder.evaluate_disorder,
        "corrections": corrections.evaluate_corrections,
        "mistakes": corrections.evaluate_misassignments,
        "folding": folding.evaluate_folding,
        "noesy": noesy.evaluate_noesy,
        "paper": papers.reproduce_paper,
    }
    yield from reports[name](context)
