"""A request's `structure`, which each chain is compared with, its `models`, which are ranked, and a fold's template."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from shiftfold.adapters.readers import structure
from shiftfold.adapters.readers.content import decode_text, decompress_content
from shiftfold.adapters.readers.models import check_model_sizes
from shiftfold.adapters.readers.streaming import ModelSource, ModelText
from shiftfold.adapters.writers.comparison import serialise_restraints
from shiftfold.adapters.writers.ranking import serialise_fit
from shiftfold.api.compare import CompareOptions
from shiftfold.api.noesy import NoesyOptions, add_peaks
from shiftfold.api.restraints import RestraintOptions
from shiftfold.core.analysis.comparison import Comparison, add_restraints, compare_to_structure
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.structure import StructureChain
from shiftfold.plugin.request import REMOTE_LIMITS, Attachment, Request


def load_structure_source(request: Request) -> ModelSource:
    name = request.file_names.get("structure", "the structure")
    return _load_sources(request, [Attachment(name, request.structure or request.texts["structure"])])[0]


def load_template_source(request: Request) -> ModelSource | None:
    """Return the content of `template_text`, if the request has it."""
    if "template" not in request.texts:
        return None
    return _load_sources(
        request, [Attachment(request.file_names.get("template", "template"), request.texts["template"])]
    )[0]


def load_model_sources(request: Request) -> list[ModelSource]:
    return _load_sources(request, request.models)


def _read_structure_chains(request: Request) -> list[StructureChain]:
    """Return the structure's chains, or the one that the request selects."""
    options = request.build_options(CompareOptions)
    chains = structure.read_chains(load_structure_source(request), options.plddt)
    selected = [chain for chain in chains if options.structure_chain in (None, chain.name)]
    if not selected:
        names = ", ".join(chain.name for chain in chains)
        raise InputError("no_chain", f"the structure has no chain {options.structure_chain}; choose from {names}")
    return selected


def compare_chains(
    request: Request, predictions: Sequence[Prediction]
) -> tuple[list[list[dict[str, Any]]], dict[str, Any] | None]:
    """Return each prediction's `structure` items, and the `restraints` object if the request has restraints."""
    chains = _read_structure_chains(request)
    restraints = request.load_restraints([prediction.table for prediction in predictions])
    matches = [list(_compare_matching_chains(prediction, chains, restraints)) for prediction in predictions]
    # Of a homo-oligomer's chains, that with the prediction's own name is the one that `compare` takes.
    primary_matches = [
        max(comparisons, key=lambda comparison: comparison.chain.name == comparison.prediction.table.chain)
        for comparisons in matches
        if comparisons
    ]
    noesy_options, restraint_options = request.build_options(NoesyOptions), request.build_options(RestraintOptions)
    items = [
        [
            _serialise_match(add_peaks(comparison, noesy_options, restraint_options, restraints, request.noesy_files))
            for comparison in comparisons
        ]
        for comparisons in matches
    ]
    return items, serialise_restraints(primary_matches)


def _compare_matching_chains(
    prediction: Prediction, chains: Sequence[StructureChain], restraints: RestraintSet
) -> Iterator[Comparison]:
    """Yield the comparison with each chain of the structure that is this protein."""
    for chain in chains:
        try:
            comparison = compare_to_structure(prediction, chains, chain.name, bool(restraints))
        except InputError as error:
            if error.code != "no_match":
                raise
        else:
            yield from add_restraints([comparison], restraints)


def _serialise_match(comparison: Comparison) -> dict[str, Any]:
    pairs = zip(comparison.disagreement.round(3).tolist(), comparison.is_compared, strict=True)
    return {
        "chain": comparison.chain.name,
        "residue_ids": comparison.structure_ids,
        "disagreement": [value if is_compared else None for value, is_compared in pairs],
        "fit": serialise_fit(comparison.fit, comparison.prediction.table) if comparison.fit else None,
    }


def _load_sources(request: Request, attachments: Sequence[Attachment]) -> list[ModelSource]:
    sources = list(map(_decode_attachment, attachments))
    if request.is_remote:
        check_model_sizes(sources, REMOTE_LIMITS)
    return sources


def _decode_attachment(attachment: Attachment) -> ModelSource:
    """Return the attachment as a model source. Uploaded bytes are decompressed within the input size limit."""
    name, content = attachment
    if isinstance(content, Path):
        return content
    try:
        return ModelText(name, content if isinstance(content, str) else decode_text(decompress_content(content)))
    except InputError as error:
        raise InputError(error.code, error.message, name) from None
