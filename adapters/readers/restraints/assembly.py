"""The restraints of several files as one set, with the account of every row."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import PurePath

from shiftfold.adapters.readers.restraints.builder import RestraintBuilder
from shiftfold.adapters.readers.restraints.molecule import MolecularSystem, ResidueLookup
from shiftfold.adapters.readers.restraints.rejections import format_row_count
from shiftfold.adapters.readers.restraints.resolution import AtomResolver
from shiftfold.adapters.readers.restraints.rows import Category, ParsedFile
from shiftfold.adapters.unique_names import make_names_unique
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.messages import render_message
from shiftfold.core.data.restraints import (
    AlignmentTensor,
    AtomPair,
    DihedralRestraint,
    DistanceRestraint,
    RdcRestraint,
    Restraint,
    RestraintSet,
    RowCounts,
)
from shiftfold.core.data.table import Note, ShiftTable


def _join_lower_limits(distances: list[DistanceRestraint], lower_limits: list[DistanceRestraint]) -> None:
    """Move each lower limit into a restraint on the same atoms that has none. Append those that have no partner."""
    open_indices: defaultdict[frozenset[frozenset[object]], list[int]] = defaultdict(list)

    def get_key(pairs: Sequence[AtomPair]) -> frozenset[frozenset[object]]:
        return frozenset(map(frozenset, pairs))

    for index in reversed(range(len(distances))):
        if distances[index].lower == 0 and not distances[index].pair_bounds:
            open_indices[get_key(distances[index].pairs)].append(index)
    for limit in lower_limits:
        indices = open_indices[get_key(limit.pairs)]
        if indices and limit.lower <= distances[indices[-1]].upper < math.inf:
            index = indices.pop()
            distances[index] = replace(distances[index], lower=limit.lower)
        else:
            distances.append(limit)


class RestraintAssembler:
    def __init__(self, tables: Sequence[ShiftTable]) -> None:
        self._system = MolecularSystem(tables)
        self._restraints: list[Restraint] = []
        self._lower_limits: list[DistanceRestraint] = []
        self._list_names: defaultdict[Category, list[str]] = defaultdict(list)
        self._identities: set[Hashable] = set()
        self._tensors: dict[str, AlignmentTensor] = {}
        self._notes: list[Note] = []
        self._row_counts: list[RowCounts] = []

    def match_declared_chains(self, parsed: ParsedFile) -> dict[str, ResidueLookup]:
        """Call this for every file before `add_file`, so that declared chain names precede generated ones."""
        return self._system.match_declared_chains(parsed.chains)

    def _add_list_names(self, parsed: ParsedFile) -> dict[tuple[Category, str], str]:
        """Return a name for each list that no earlier list of its category has."""
        names: dict[tuple[Category, str], str] = {}
        for category in dict.fromkeys(category for category, _ in parsed.lists):
            keys = [key for key in parsed.lists if key[0] == category]
            self._list_names[category] = make_names_unique([*self._list_names[category], *(name for _, name in keys)])
            names |= dict(zip(keys, self._list_names[category][-len(keys) :], strict=True))
        return names

    def add_file(self, source: str, parsed: ParsedFile, declared: dict[str, ResidueLookup], is_optional: bool) -> None:
        """Add a file's restraints. If all its rows are rejected, raise `InputError` unless `is_optional`."""
        if not self._system.chains:
            raise InputError("no_sequence", t"it declares no sequence; give the protein's with {'sequence':option}")
        self._system.add_expected_copies()
        resolver = AtomResolver(parsed, self._system, declared)
        builder = RestraintBuilder(source, resolver, self._system)
        for reason, line in parsed.rejected_lines:
            builder.rejections.record_row(reason, line)
        used_count = duplicate_count = ambiguous_count = 0
        for (category, name), list_name in self._add_list_names(parsed).items():
            if category == "rdc" and name in parsed.tensors:
                self._tensors[list_name] = parsed.tensors[name]
            for restraint, row_count in builder.build_list(category, list_name, parsed.lists[category, name]):
                identity_count = len(self._identities)
                self._identities.add(restraint.get_identity())
                if len(self._identities) > identity_count:
                    used_count += row_count
                else:
                    duplicate_count += row_count
                if isinstance(restraint, DistanceRestraint):
                    ambiguous_count += restraint.is_copy_ambiguous
                    if name in parsed.lower_limit_lists:
                        self._lower_limits.append(restraint)
                        continue
                self._restraints.append(restraint)

        rejections = builder.rejections
        if rejections.counts and not used_count + duplicate_count and not is_optional:
            reason = rejections.counts.most_common(1)[0][0]
            message = (
                f"none of its rows can be used ({rejections.describe_reason(reason)}); check it against the sequence"
            )
            raise InputError("no_restraints", message, line=rejections.first_lines[reason])
        counts = RowCounts(source, used_count, duplicate_count, builder.disabled_count, rejections.counts.total())
        self._row_counts.append(counts)
        notes = [
            *parsed.notes,
            *resolver.notes,
            *rejections.create_notes(),
            *_describe_row_counts(counts, ambiguous_count),
        ]
        name = PurePath(source).name
        self._notes += [replace(note, message=render_message(t"{name}: {note.message}")) for note in notes]

    def create_set(self) -> RestraintSet:
        distances = [item for item in self._restraints if isinstance(item, DistanceRestraint)]
        if self._lower_limits:
            _join_lower_limits(distances, self._lower_limits)
        return RestraintSet(
            tuple(distances),
            tuple(item for item in self._restraints if isinstance(item, DihedralRestraint)),
            tuple(item for item in self._restraints if isinstance(item, RdcRestraint)),
            tuple(self._system.chains.values()),
            self._tensors,
            tuple(self._notes),
            tuple(self._row_counts),
        )


def _describe_row_counts(counts: RowCounts, ambiguous_count: int) -> list[Note]:
    notes = []
    if counts.duplicate:
        notes.append(Note("duplicate", f"{format_row_count(counts.duplicate)} repeating an earlier restraint"))
    if counts.disabled:
        notes.append(Note("restraint_disabled", f"{format_row_count(counts.disabled)} left out, with weight 0"))
    if ambiguous_count:
        message = f"{ambiguous_count} distances name no chain, and may be within one copy or between two copies"
        notes.append(Note("restraint_copy_ambiguous", message))
    return notes
