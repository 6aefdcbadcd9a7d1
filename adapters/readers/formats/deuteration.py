"""The protein's deuteration level, parsed from the free-text descriptions of its samples."""

import re
from collections.abc import Sequence

import numpy as np

from shiftfold.core.constants.nuclei import CA, HA
from shiftfold.core.data.table import Floats

_LEVEL = r"(\d{1,3}(?:\.\d+)?) ?%"
_DEUTERIUM = re.compile(
    rf"(?:{_LEVEL}[ -]{{0,3}})?(?:(?<![\dA-Z])2H|\bH-?2\b|\bD\b|(?:per)?deuterat\w+)(?![\dO])"
    rf"(?:[ (-]{{1,3}}{_LEVEL}(?![ -]?\d))?",
    re.IGNORECASE,
)
_SELECTIVE = re.compile(
    r"\]?[ -]{1,3}(?:ala|arg|as[np]|cys|gl[nuy]|his|ile|leu|lys|met|phe|pro|ser|thr|trp|tyr|val)\b", re.I
)
_MAX_DEUTERATION_WITH_HA = 0.8  # a sample more deuterated than this cannot have given HA throughout


def _parse_level(text: str) -> float:
    """Return the stated level, as in `[U-13C; U-80% 2H]`. Residue-selective deuteration counts as 0."""
    match = _DEUTERIUM.search(text)
    if not match or _SELECTIVE.match(text, match.end()):
        return 0.0
    return min(float(match[1] or match[2] or 100) / 100, 1.0)


def parse_deuteration_levels(labelling: Sequence[str], ppm: Floats) -> tuple[float, ...]:
    """Return the levels, ascending, that the shifts may have. HA throughout implies a protonated sample too."""
    levels = sorted({_parse_level(text) for text in labelling})
    counts = np.isfinite(ppm).sum(axis=0)
    if levels and levels[0] > _MAX_DEUTERATION_WITH_HA and counts[HA] > max(counts[CA], 1) / 2:
        levels.insert(0, 0.0)
    return tuple(levels)
