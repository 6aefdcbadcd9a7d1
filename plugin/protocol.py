"""Handling a request: the prediction, and any other requested jobs and exports."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import Any

from shiftfold.adapters.output.atomic_writes import read_header, write_files
from shiftfold.adapters.output.input_registry import open_input, track_inputs
from shiftfold.adapters.writers import FORMATS
from shiftfold.adapters.writers.figures.options import FIGURE_FORMATS, FigureFormat, FigureOptions
from shiftfold.adapters.writers.formats.result import build_error_result, build_result, serialise_json
from shiftfold.adapters.writers.identifiers import build_directory_names
from shiftfold.api.restraints import RestraintOptions
from shiftfold.api.rosetta import RosettaOptions, rosetta_kit
from shiftfold.core.analysis.restraints import derive_dihedral_restraints
from shiftfold.core.data.errors import InputError, to_input_error
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.methods import SequenceFeatures
from shiftfold.plugin.fields import spell_request_key
from shiftfold.plugin.jobs import JOBS, PROTOCOL_JOBS
from shiftfold.plugin.request import ROSETTA_EXPORT, Request, decode_request, get_source_name
from shiftfold.plugin.schemas.result import RESTRAINT_KEYS
from shiftfold.plugin.summary import render_summary
from shiftfold.reading import expand_inputs

_SPOOL_BYTES = 1 << 20  # a longer result is buffered on disk
_DOCUMENT_END = "]}\n"  # of a result whose last key is `chains`


def run_request_file(request_path: Path, result_path: Path) -> None:
    """Answer one request file. An error is written to the result file, and then raised."""
    source = str(request_path)
    _check_result_path(result_path)
    with track_inputs(), SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        try:
            document = decode_request(_read_request(request_path))
            source = get_source_name(document, source)
            for text in _iter_response_text(Request.from_document(document, request_path.parent)):
                spool.write(text.encode())
        except Exception as exception:
            error = to_input_error(exception).respell_options(spell_request_key)
            write_files({result_path: serialise_json(build_error_result(source, error))}, overwrite=True)
            raise InputError(error.code, str(error.message), error.source, error.line) from None  # keeps the spelling
        spool.seek(0)
        write_files({result_path: iter(partial(spool.read, _SPOOL_BYTES), b"")}, overwrite=True)


def _iter_response_text(request: Request) -> Iterator[str]:
    """Yield the result's JSON in chunks. Independent files are answered one at a time, in constant memory."""
    first_request, *other_requests = _split_request(request)
    text = serialise_json(build_response(first_request))
    if not other_requests:
        yield text
        return
    yield text.removesuffix(_DOCUMENT_END)
    for file_request in other_requests:
        for chain in build_response(file_request)["chains"]:
            yield "," + serialise_json(chain).rstrip()
    yield _DOCUMENT_END


def _split_request(request: Request) -> list[Request]:
    """Return a request for each file of a directory, unless a job, a structure or an export needs all the chains."""
    needs_all_chains = request.exports or any(map(request.is_job_requested, JOBS))
    if needs_all_chains or not isinstance(request.shifts, Path):
        return [request]
    return [replace(request, shifts=Path(source)) for source in expand_inputs([str(request.shifts)])]


def build_response(request: Request) -> dict[str, Any]:
    """Return the `shiftfold.result/1` object."""
    predictions, sequence_features = request.predict_chains()
    document = build_result(request.source, predictions)
    for chain, prediction in zip(document["chains"], predictions, strict=True):
        if request.includes_restraints:
            chain |= _list_restraints(prediction)
        if request.includes_summary:
            chain["summary"] = render_summary(prediction)
    if request.structure or "structure" in request.texts:
        from shiftfold.plugin import structures  # gemmi is slow to import

        chain_matches, restraints = structures.compare_chains(request, predictions)
        for chain, matches in zip(document["chains"], chain_matches, strict=True):
            chain["structure"] = matches
        if restraints:
            document["restraints"] = restraints
    job_results = {
        name: job.run(request, predictions) for name, job in PROTOCOL_JOBS.items() if request.is_job_requested(job)
    }
    document |= {name: json.loads(job_result.files["json"]()) for name, job_result in job_results.items()}
    if request.exports:
        document["files"] = []
    for name in request.exports:
        files = (
            job_results[name].render_directory_files(name)
            if name in job_results
            else render_export(name, request, predictions, sequence_features)
        )
        document["files"] += [build_file_item(name, path, content) for path, content in files.items()]
    return document


def render_export(
    name: str, request: Request, predictions: Sequence[Prediction], sequence_features: Sequence[SequenceFeatures]
) -> Mapping[str, str | bytes]:
    """Return one export's files by relative path. Rosetta inputs get a subdirectory, to avoid name collisions."""
    tables = [prediction.table for prediction in predictions]
    if name == ROSETTA_EXPORT:
        request.check_fragment_size(tables)
        rosetta_options = request.build_options(RosettaOptions)
        rosetta_inputs = rosetta_kit(
            predictions, rosetta_options, knowledge=sequence_features, restraints=request.restraint_files
        )
        return {f"{ROSETTA_EXPORT}/{path}": text for path, text in rosetta_inputs.items()}
    if image_format := next((item for item in FIGURE_FORMATS if item == name), None):
        return _render_figures(predictions, image_format, request.build_options(FigureOptions))
    from shiftfold.writing import export, render_nef

    if name == "nef" and (request.restraint_files or request.build_options(RestraintOptions) != RestraintOptions()):
        return {FORMATS[name].file_name: render_nef(predictions, request.load_restraints(tables))[0]}
    return export(predictions, [name])


def _render_figures(
    predictions: Sequence[Prediction], image_format: FigureFormat, options: FigureOptions
) -> dict[str, bytes]:
    """Return a figure for each chain that has residues in the range of `options`. It is an error if none has."""
    from shiftfold.adapters.writers.figures.layout import find_range_positions
    from shiftfold.adapters.writers.figures.prediction import render_prediction

    directories = build_directory_names([prediction.table for prediction in predictions])
    chains = list(zip(directories, predictions, strict=True))
    chains_in_range = [
        (path, prediction) for path, prediction in chains if find_range_positions(prediction.table, options)
    ]
    return {
        str(PurePosixPath(directory, FORMATS[image_format].file_name)): render_prediction(
            prediction, image_format, options
        )
        for directory, prediction in chains_in_range or chains
    }


def build_file_item(export_name: str, path: str, content: str | bytes) -> dict[str, str]:
    body = {"text": content} if isinstance(content, str) else {"base64": base64.b64encode(content).decode()}
    return {"export": export_name, "name": path, **body}


def _read_request(path: Path) -> bytes:
    try:
        with open_input(path) as stream:
            return stream.read()
    except OSError as error:
        raise InputError("unreadable", f"cannot be read ({error.strerror}); check the path", str(path)) from None


def _check_result_path(path: Path) -> None:
    """Raise if `path` is a file other than an earlier result, or an empty one that the host has made for this one."""
    header = read_header(path)
    if header and b'"shiftfold.result/' not in header[:100]:
        message = "this file is not a result, so it is never replaced; the arguments are REQUEST, then RESULT"
        raise InputError("exists", message, str(path))


def _list_restraints(prediction: Prediction) -> dict[str, list[dict[str, Any]]]:
    ids = prediction.table.residue_ids
    lists: dict[str, list[dict[str, Any]]] = {key: [] for key in RESTRAINT_KEYS.values()}
    for dihedral in derive_dihedral_restraints(prediction):
        lists[RESTRAINT_KEYS[dihedral.angle]].append(
            {
                "residue_id": ids[dihedral.position],
                "atoms": [[ids[position], atom] for position, atom in dihedral.atoms],
                "angle": dihedral.angle,
                "target": dihedral.target,
                "lower": dihedral.lower,
                "upper": dihedral.upper,
                "torsion_class": dihedral.torsion_class,
                "probability": dihedral.probability,
            }
        )
    return lists
