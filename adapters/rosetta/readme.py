"""The kit's README.txt: the commands to run, the fragments' sources, and the notes."""

from collections.abc import Sequence
from textwrap import fill

from shiftfold.adapters.rosetta.experimental import ExperimentalInputs, count_constraints
from shiftfold.adapters.rosetta.flags import ProtocolSettings
from shiftfold.adapters.rosetta.installation import VALL
from shiftfold.adapters.rosetta.picking import FragmentFiles
from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines
from shiftfold.adapters.writers.provenance import build_preamble
from shiftfold.adapters.writers.restraints.rosetta import CENTROID_FILE, FULL_ATOM_FILE
from shiftfold.core.data.prediction import Prediction

_LINE_WIDTH = 116
_FOLDING_TEMPLATE = """\
Rosetta inputs, written by {program}

Run this in this directory. Rosetta's programs may have a suffix, such as .linuxgccrelease.

{commands}

That is the standard CS-Rosetta protocol, in which the shifts act through the fragments alone. It writes 1000 models
to query.out; add -out:nstruct N for another number.
{experimental}
Alternatives:

{alternatives}
    fragment_picker @picker_quota.flags{vall}
        has Rosetta pick more varied fragments, divided among helix, strand and loop by their probabilities

Every file counts residues from 1; numbering.tsv gives your own numbers. core.rigid lists the residues to
superimpose and score.
"""
_RESTRAINED_TEMPLATE = """\
    AbinitioRelax @abinitio_restrained.flags
        adds the dihedral and hydrogen-bond restraints of backbone.cst"""
_PICKER_TEMPLATE = """\
    fragment_picker @picker.flags{vall}
        replaces the fragments here with those of Rosetta's own picker"""
_RANKING_SECTION = """
After folding

Order the models by their fit to the shifts, see whether the run converged, and write the best as PDB files. Put the
path of your shift file for SHIFTS, and add the options and restraints with which it was read for this kit.

    shiftfold rank SHIFTS query.out -o ranked
"""


def render_readme(
    settings: ProtocolSettings, fragment_files: FragmentFiles | None, notes: Sequence[str], prediction: Prediction
) -> str:
    vall = "" if settings.installation.vall else f" -in:file:vall /path/to/{VALL}"
    commands, alternatives = ["    AbinitioRelax @abinitio.flags"], [_RESTRAINED_TEMPLATE]
    if fragment_files:
        alternatives.append(_PICKER_TEMPLATE.format(vall=vall))
    else:
        commands.insert(0, f"    fragment_picker @picker.flags{vall}")
    text = _FOLDING_TEMPLATE.format(
        program=PROGRAM,
        commands="\n".join(commands),
        alternatives="\n".join(alternatives),
        vall=vall,
        experimental=_describe_experimental(settings.experimental),
    )
    sentences = build_preamble([prediction], "Predicted")
    text += join_lines(["", "Conditions and data, in your own numbering", "", *sentences])
    if fragment_files:
        text += join_lines(["", "Homologs", "", fill(_describe_homologs(fragment_files), _LINE_WIDTH)])
    text += _render_section("Notes", notes)
    text += _render_section("Routine notes", [str(note) for note in prediction.notes if note.routine])
    return (text + _RANKING_SECTION).encode("ascii", "replace").decode()


def _describe_experimental(experimental: ExperimentalInputs) -> str:
    """Return a paragraph that lists the restraint files which `abinitio.flags` loads; none if there is no such file."""
    rows = []
    for name, text in experimental.files.items():
        if name.endswith(".rdc"):
            rows.append(f"    {name}: {text.count('\n')} couplings")
        elif name in (CENTROID_FILE, FULL_ATOM_FILE):
            rows.append(f"    {name}: {count_constraints(text)} constraints")
    introduction = "It also uses your experimental restraints, renumbered; --no-restraints leaves out the input's:"
    return join_lines(["", introduction, "", *rows]) if rows else ""


def _render_section(title: str, notes: Sequence[str]) -> str:
    items = [fill(note, _LINE_WIDTH, initial_indent="- ", subsequent_indent="  ") for note in notes]
    return join_lines(["", title, "", *items]) if items else ""


def _describe_homologs(fragment_files: FragmentFiles) -> str:
    if not fragment_files.homolog_counts:
        return "No homolog of this protein was found in the fragment library."
    if fragment_files.homologs_excluded:
        names = ", ".join(fragment_files.homolog_counts)
        return f"These chains of the fragment library are homologs, and were left out: {names}."
    labels = ", ".join(f"{name} ({count})" for name, count in fragment_files.homolog_counts.items())
    return (
        "These chains of the fragment library are homologs of this protein, the closest first, each with the number "
        f"of fragments that it gave: {labels}. For a test of the method, leave them out with --exclude-relatives."
    )
