"""`shiftfold evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from shiftfold.commands.flags import Data, with_flags
from shiftfold.core.data.options import Options
from shiftfold.training.evaluation import REPORTS, Report, run_report

_DEFAULT_REPORTS = ["accuracy", "angles"]
_SLOW_REPORTS = ["paper", "folding", "noesy"]
_HELP = (
    f"Any of {', '.join(REPORTS)}, or all (but {', '.join(_SLOW_REPORTS)}); repeat it or use commas. "
    f"Else {' and '.join(_DEFAULT_REPORTS)}."
)


@with_flags
def run_command(
    options: Options,
    data: Data = Path("../shared/data"),
    name: Annotated[str, typer.Option("--set", help="The set to score: NAME.jsonl.gz in that directory.")] = "test",
    reports: Annotated[list[str] | None, typer.Option("--report", help=_HELP)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each table as a line of JSON.")] = False,
) -> None:
    """Score a method on a labelled set, beside the stored predictions of other programs."""
    requested = ",".join(reports or _DEFAULT_REPORTS).split(",")
    if requested == ["all"]:
        requested = [report_name for report_name in REPORTS if report_name not in _SLOW_REPORTS]
    by_name: dict[str, Report] = {report_name: report_name for report_name in REPORTS}
    if unknown := set(requested) - set(by_name):
        raise typer.BadParameter(f"there is no report {unknown.pop()!r}; choose from {', '.join(REPORTS)}")

    from shiftfold.training.evaluation.context import EvaluationContext

    context = EvaluationContext(data, name, options)
    for requested_name in requested:
        for table in run_report(by_name[requested_name], context):
            print(json.dumps(table._asdict()) if as_json else table, flush=True)
