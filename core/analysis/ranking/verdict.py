"""A model's verdict: the worst of its assessments, one for each source of evidence.

To add a source, compute its `SourceFit` and pass it to `Fit.add_source`. The writers show every source.
"""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple, get_args

Verdict = Literal["fits", "doubtful", "does not fit"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # best first


class Assessment(NamedTuple):
    source: str  # a stable identifier, such as "worst_segment"
    verdict: Verdict
    reason: str = ""  # a clause that explains a verdict other than "fits"; the residue ranges follow it after "at"
    residue_ranges: tuple[tuple[int, int], ...] = ()  # (start, stop) indices, stop excluded


class SourceFit(NamedTuple):
    """What one type of data contributes to a model's score and verdict."""

    source: str  # a stable identifier: "shifts", "distances" or "rdcs"
    score: float  # evidence in nats per scored residue; the scores of all sources add up to the model's
    verdict: Verdict | None  # None if the data are too few for one
    description: str = ""  # a clause that gives the measurement behind the verdict
    measures: Mapping[str, object] = MappingProxyType({})  # its numbers, by their keys in the JSON


def combine_assessments(assessments: Iterable[Assessment]) -> Verdict:
    """Return the worst verdict: agreement with one source does not compensate for contradiction by another."""
    return max((assessment.verdict for assessment in assessments), key=VERDICTS.index)
