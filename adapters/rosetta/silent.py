"""Rosetta's silent files, in both forms: angles as text, and atoms packed as binary.

A SCORE line names the columns, and each later one starts a model, whose lines all end with its tag. Files are often
concatenated, so the sequence and the columns may change at any model.
"""

import base64
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shiftfold.adapters.readers import streaming
from shiftfold.adapters.rosetta.poses import AnglePose, AtomPose
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.structure import Candidate

_SCORE = "SCORE:"
_START = re.compile(r"\s*(SEQUENCE|SCORE):")
_DECLARED_SEQUENCE = re.compile(r"SEQUENCE:(?<!_SEQUENCE:) +(\S+)")  # not ANNOTATED_SEQUENCE, which is one model's
_VARIANT = re.compile(r"\[[^\]]*\]")  # as in M[MET:NtermProteinFull]
_ENERGY_COLUMNS = ("score", "total_score")
_ATOM_CHARACTERS = 16  # three 32-bit numbers, at six bits a character
_MIN_TEXT_FIELDS = 8  # number, state, phi, psi, omega, and the CA's x, y and z; a full-atom model adds chi angles


class _ModelLines(NamedTuple):
    """One model's lines, without its tag."""

    sequence: str
    chain_ends: list[int]
    residues: list[str]


def is_silent_file(text: str) -> bool:
    return bool(_START.match(text))


def parse_models(text_chunks: Iterator[str], source: str) -> Iterator[Candidate | InputError]:
    """Yield each model, or the error that prevents reading it."""
    sequence = ""
    columns: list[str] = []
    number = 0
    line_number = 1
    for model_text in streaming.split_chunks(text_chunks, _split_first_model, source):
        score_line, line_end, body = model_text.partition("\n")
        fields = score_line.split()[1:]
        if not score_line.startswith(_SCORE):
            pass
        elif any(name in fields for name in _ENERGY_COLUMNS):
            columns = fields
        elif number == 0 and line_end and not body:
            message = "holds scores but no coordinates; give the silent file, whose name usually ends in .out"
            raise InputError("bad_structure", message, source)
        else:
            number += 1
            tag = fields[-1] if fields else ""
            try:
                pose = _parse_pose(_extract_model_lines(body, tag, sequence))
            except ValueError as error:
                name = tag if body else number  # a truncated line has lost its tag
                yield InputError("bad_model", f"model {name} {error}", source, line_number)
            else:
                yield Candidate(
                    pose.to_conformers(), source, number, pose.build_ensemble, tag, _parse_energy(columns, fields)
                )
        if declared_sequences := _DECLARED_SEQUENCE.findall(model_text):
            sequence = declared_sequences[-1]
        line_number += model_text.count("\n")
    if not number:
        raise InputError("bad_structure", "is a silent file without any model; wait for Rosetta to write one", source)


def _split_first_model(text: str) -> tuple[str, str] | None:
    """Split before a SCORE, even inside a line: another file may have been appended to a truncated one."""
    start = text.find(_SCORE, 1)
    return (text[:start], text[start:]) if start > 0 else None


def _parse_energy(columns: list[str], fields: list[str]) -> float | None:
    """Return the total score. If `fields` do not match `columns`, only the first column is reliable."""
    scores = dict(zip(columns if len(columns) == len(fields) else columns[:1], fields, strict=False))
    text = next((scores[name] for name in _ENERGY_COLUMNS if name in scores), "")
    try:
        energy = float(text)
    except ValueError:
        return None
    return energy if math.isfinite(energy) else None


def _extract_model_lines(body: str, tag: str, sequence: str) -> _ModelLines:
    chain_ends = []
    residues = []
    for line in body.splitlines():
        content, _, last_field = line.rstrip().rpartition(" ")
        if last_field != tag:
            continue
        keyword, _, arguments = content.strip().partition(" ")
        if keyword.isdigit() or (not arguments and len(keyword) > _ATOM_CHARACTERS and not keyword.endswith(":")):
            residues.append(content.strip())
        elif keyword == "ANNOTATED_SEQUENCE:":
            sequence = _VARIANT.sub("", arguments).strip()
        elif keyword == "CHAIN_ENDINGS":
            chain_ends = [int(end) for end in arguments.split() if end.isdigit()]
        elif keyword == "SYMMETRY_INFO":
            raise ValueError("is symmetric; write it as PDB with Rosetta's extract_pdbs, and give that")
    if not sequence:
        raise ValueError("has no SEQUENCE line before it; give the whole silent file")
    if len(residues) != len(sequence):
        raise ValueError(f"is truncated or damaged: it has {len(residues)} of {len(sequence)} residues; remove it")
    return _ModelLines(sequence, chain_ends, residues)


def _parse_pose(lines: _ModelLines) -> AnglePose | AtomPose:
    try:
        return _parse_text_pose(lines) if " " in lines.residues[0] else _parse_binary_pose(lines)
    except ValueError:
        raise ValueError("has a damaged line; remove the model") from None


def _parse_text_pose(lines: _ModelLines) -> AnglePose:
    rows = [line.split() for line in lines.residues]
    if min(map(len, rows)) < _MIN_TEXT_FIELDS:
        raise ValueError
    numbers = np.array([row[2 : _MIN_TEXT_FIELDS + 1] for row in rows], dtype=np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError
    angles, alpha_carbons, chi = np.split(numbers, [3, 6], axis=1)
    chi1 = chi[:, 0] if chi.any() else np.full(len(rows), np.nan)
    return AnglePose(lines.sequence, lines.chain_ends, angles, alpha_carbons, chi1)


def _parse_binary_pose(lines: _ModelLines) -> AtomPose:
    packed = [line[1:] for line in lines.residues]  # after the residue's state
    counts, remainders = np.divmod([len(text) for text in packed], _ATOM_CHARACTERS)
    if remainders.any():
        raise ValueError
    # This is base64 with each group's low bits first, which is ordinary base64 read from the end.
    content = base64.b64decode("".join(packed)[::-1], validate=True)[::-1]
    # The byte order is that of the machine that wrote the file. The wrong one gives arbitrary exponents.
    for dtype in ("<f4", ">f4"):
        points = np.frombuffer(content, dtype=dtype).reshape(counts.sum(), 3)
        if (np.abs(points) < AtomPose.MAX_COORDINATE).all():
            return AtomPose(lines.sequence, lines.chain_ends, points.astype(np.float64), counts)
    raise ValueError
