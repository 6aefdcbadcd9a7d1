"""One chain's kit: everything that fragment picking and folding read."""

from typing import NamedTuple

import numpy as np

from shiftfold.adapters.rosetta import data_files
from shiftfold.adapters.rosetta.experimental import build_experimental_inputs
from shiftfold.adapters.rosetta.flags import ProtocolSettings, render_flags_files
from shiftfold.adapters.rosetta.installation import VALL, Installation
from shiftfold.adapters.rosetta.picking import FragmentFiles, build_fragment_files
from shiftfold.adapters.rosetta.query import select_query
from shiftfold.adapters.rosetta.readme import render_readme
from shiftfold.adapters.writers.formats import psipred, talos
from shiftfold.adapters.writers.identifiers import RenumberedTable
from shiftfold.core.analysis.rigid_core import find_rigid_core
from shiftfold.core.data.fragment_options import DEFAULT_FRAGMENT_COUNT, FragmentOptions
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.restraints import RestraintSet
from shiftfold.core.data.table import Floats, ShiftTable
from shiftfold.core.fragments.library import FragmentLibrary


class ChainData(NamedTuple):
    """A prediction, with its chain's sequence features and experimental restraints."""

    prediction: Prediction
    profile: Floats | None = None  # (residue, 20) frequencies in the order of AMINO_ACIDS
    psipred: Floats | None = None  # (residue, 3): helix, strand, coil
    is_in_complex: bool = False
    restraints: RestraintSet = RestraintSet()


class RosettaInputs(NamedTuple):
    files: dict[str, str]  # by name
    notes: list[str]  # as in README.txt


def build_rosetta_inputs(
    chain: ChainData,
    installation: Installation,
    trim: bool,
    options: FragmentOptions,
    library: FragmentLibrary | None,
    worker_count: int,
) -> RosettaInputs:
    """Return one chain's files and notes. If `library` is None, no fragment is picked."""
    prediction = chain.prediction
    notes = [str(note) for note in prediction.notes if not note.routine]
    if chain.is_in_complex:
        notes.append("this chain is part of an oligomer or complex, but the kit folds it alone")
    core = find_rigid_core(prediction)
    query, query_notes = select_query(prediction.corrected, core, trim)

    files = _render_data_files(chain, query, core)
    experimental = build_experimental_inputs(chain.restraints, prediction.table, query, files["backbone.cst"])
    files |= experimental.files
    sizes = tuple(size for size in options.fragment_lengths if size <= len(query.table))
    settings = ProtocolSettings(
        has_shifts=bool(np.isfinite(query.table.ppm).any()),
        has_angles=prediction.torsions is not None,
        has_predicted_restraints="Dihedral" in files["backbone.cst"],
        has_profile=chain.profile is not None,
        has_psipred=chain.psipred is not None,
        has_disulfides="disulfides.txt" in files,
        installation=installation,
        fragment_count=options.fragments or DEFAULT_FRAGMENT_COUNT,
        fragment_sizes=sizes or options.fragment_lengths,
        experimental=experimental,
    )
    notes += query_notes + _list_limitations(settings, query.table) + list(map(str, experimental.notes))
    if excluded_sizes := [size for size in options.fragment_lengths if size not in sizes]:
        notes.append(f"the chain is too short for fragments of {excluded_sizes[0]} residues")

    fragment_files = (
        build_fragment_files(prediction, query, library, options, sizes, worker_count) if library and sizes else None
    )
    if fragment_files:
        files |= fragment_files.files
        notes += fragment_files.notes + _note_homologs(fragment_files)
    else:
        notes += _list_picker_limitations(settings)
    files |= render_flags_files(settings)
    files["README.txt"] = render_readme(settings, fragment_files, notes, prediction)
    return RosettaInputs(files, notes + [str(note) for note in prediction.notes if note.routine])


def _render_data_files(chain: ChainData, query: RenumberedTable, core: list[tuple[int, int]]) -> dict[str, str]:
    prediction = chain.prediction
    files = {
        "query.fasta": data_files.render_fasta(query),
        "query.ss2": psipred.render_ss2(prediction.probabilities, query),
        "predSS.tab": talos.render_states(prediction, query),
        "pred.tab": talos.render_torsions(prediction, query),
        "shifts.tab": talos.render_shifts(query.table),
        "query.abego": data_files.render_torsion_bins(prediction, query),
        "backbone.cst": data_files.render_constraints(prediction, query),
        "core.rigid": data_files.render_rigid_core(core, query),
        "numbering.tsv": data_files.render_numbering(prediction, query),
    }
    if chain.profile is not None:
        files["query.checkpoint"] = data_files.render_checkpoint(chain.profile, query)
    if chain.psipred is not None:
        files["psipred.ss2"] = psipred.render_ss2(chain.psipred, query)
    if query.table.sample.disulfides:
        files["disulfides.txt"] = data_files.render_disulfides(query)
        files["disulfides.cst"] = data_files.render_disulfide_constraints(query)
    return files


def _list_limitations(settings: ProtocolSettings, query: ShiftTable) -> list[str]:
    """Return a note for each input that the kit lacks."""
    notes = []
    if not settings.has_shifts:
        notes.append("there are no shifts, so the fragments rest on the sequence alone")
    if not settings.has_angles:
        notes.append("this method predicts no angles, so the fragments rest on its states and the sequence")
    elif settings.has_shifts and not settings.has_predicted_restraints:
        notes.append("no residue is confident enough to restrain")
    unpaired_count = len(query.oxidised) - 2 * len(query.sample.disulfides)
    if unpaired_count > 1:
        notes.append(f"{unpaired_count} oxidised cysteines have no known partner; name the pairs with --disulfides")
    return notes


def _note_homologs(fragment_files: FragmentFiles) -> list[str]:
    if fragment_files.homologs_excluded or not any(fragment_files.homolog_counts.values()):
        return []
    closest_homolog = next(iter(fragment_files.homolog_counts))
    return [f"some fragments are from homologs (the closest is {closest_homolog}); --exclude-relatives leaves them out"]


def _list_picker_limitations(settings: ProtocolSettings) -> list[str]:
    notes = []
    if not settings.has_profile:
        notes.append("the profile score is off; --checkpoint, --pssm or --blast-db switches it on")
    if not settings.installation.vall:
        notes.append(f"the picker needs -in:file:vall {VALL}; --rosetta or --vall writes its path in")
    return notes
