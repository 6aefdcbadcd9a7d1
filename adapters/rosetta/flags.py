"""The flags and weights that run Rosetta on a kit's data files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from shiftfold.adapters.rosetta.experimental import CENTROID_STAGES, ExperimentalInputs
from shiftfold.adapters.rosetta.fragment_files import get_file_name
from shiftfold.adapters.rosetta.installation import VALL, Installation
from shiftfold.adapters.writers.identifiers import PROGRAM, join_lines
from shiftfold.core.data.fragment_options import DEFAULT_SIZES

_CANDIDATES_PER_FRAGMENT = 5  # for picking by quota, as in Rosetta's demos
_DEFAULT_SHORT_COUNT, _DEFAULT_LONG_COUNT = 200, 25  # the fragments per position that folding reads
_FOLDING_FLAGS = (
    "-abinitio:increase_cycles 10",
    "-abinitio:rg_reweight 0.5",
    "-abinitio:rsd_wt_helix 0.5",
    "-abinitio:rsd_wt_loop 0.5",
    "-abinitio:relax",
    "-relax:fast",
    "-out:nstruct 1000",
    "-out:file:silent_struct_type binary",
)
# fix_disulf alone is scored in no centroid stage.
_DISULFIDE_FLAGS = ("-constraints:cst_file disulfides.cst", "-constraints:cst_weight 1.0")
# In the centroid stages cst_weight switches on distances only: without the patches the dihedrals have no weight.
_RESTRAINT_FLAGS = (
    "-constraints:cst_file backbone.cst",
    "-constraints:cst_weight 1.0",
    *(f"-abinitio:stage{stage}_patch restraints.wts_patch" for stage in CENTROID_STAGES),
    "-constraints:cst_fa_file backbone.cst",
    "-constraints:cst_fa_weight 1.0",
)


@dataclass(frozen=True)
class ProtocolSettings:
    """The data that the kit has, and the paths of the Rosetta installation."""

    has_shifts: bool
    has_angles: bool
    has_predicted_restraints: bool
    has_profile: bool
    has_psipred: bool
    has_disulfides: bool
    installation: Installation
    fragment_count: int
    fragment_sizes: tuple[int, ...]  # ascending
    experimental: ExperimentalInputs


def render_flags_files(settings: ProtocolSettings) -> dict[str, str]:
    """Return the flags and weights files by name."""
    return (
        _render_standard_picker_files(settings) | _render_quota_picker_files(settings) | _render_folding_files(settings)
    )


def _render_standard_picker_files(settings: ProtocolSettings) -> dict[str, str]:
    """The weights are those of the CS-Rosetta 3 toolbox, which only reports the torsion bins' score."""
    state_scores = ["TalosSSSimilarity 200 0.25 - talos", "RamaScore 100 1 - talos"]
    angle_scores = ["PhiPsiSquareWell 50 0.15 -", "TorsionBinSimilarity 25 0 -"]
    return {
        "picker.wts": _render_weights(settings, state_scores, angle_scores),
        "picker.flags": _render_picker_flags(settings, "picker.wts", ["-frags:ss_pred predSS.tab talos"]),
    }


def _render_quota_picker_files(settings: ProtocolSettings) -> dict[str, str]:
    """Only SecondarySimilarity makes pools, and PhiPsiSquareWell takes no part in ranking within one."""
    pools = [("shifts", "query.ss2", 1.0)]
    if settings.has_psipred:
        pools = [("shifts", "query.ss2", 0.7), ("psipred", "psipred.ss2", 0.3)]
    state_scores = [f"SecondarySimilarity 200 1 - {name}" for name, _, _ in pools] + ["RamaScore 100 1 - shifts"]
    predictions = " ".join(f"{file} {name}" for name, file, _ in pools)
    state_flags = [
        f"-frags:ss_pred {predictions}",
        "-frags:picking:quota_config_file quota.def",
        f"-frags:n_candidates {_CANDIDATES_PER_FRAGMENT * settings.fragment_count}",
    ]
    quota = [f"{number} {name} {fraction:.2f}" for number, (name, _, fraction) in enumerate(pools, 1)]
    return {
        "picker_quota.wts": _render_weights(settings, state_scores, ["TorsionBinSimilarity 25 1 -"]),
        "picker_quota.flags": _render_picker_flags(settings, "picker_quota.wts", state_flags),
        "quota.def": join_lines(["# pool_id pool_name fraction", *quota]),
    }


def _render_weights(settings: ProtocolSettings, state_scores: list[str], angle_scores: list[str]) -> str:
    rows = ["# score priority weight cut-off prediction"]
    if settings.has_shifts:
        rows.append("CSScore 400 1 -")
    if settings.has_profile:
        rows.append("ProfileScoreL1 300 1.5 -")
    rows += state_scores
    if settings.has_angles:
        rows += angle_scores
    return join_lines(rows)


def _render_picker_flags(settings: ProtocolSettings, weights: str, state_flags: list[str]) -> str:
    vall = settings.installation.vall
    flags = [_format_path_flag("-in:file:vall", vall) if vall else f"# -in:file:vall /path/to/{VALL}"]
    flags.append("-in:file:fasta query.fasta")
    if settings.has_profile:
        flags.append("-in:file:checkpoint query.checkpoint")
    if settings.has_shifts:
        flags += ["-in:file:talos_cs shifts.tab", "-frags:sigmoid_cs_A 2", "-frags:sigmoid_cs_B 4"]
    if settings.has_angles:
        flags += ["-in:file:talos_phi_psi pred.tab", "-in:file:torsion_bin_probs query.abego"]
    flags += state_flags
    flags += [
        f"-frags:scoring:config {weights}",
        f"-frags:frag_sizes {' '.join(map(str, settings.fragment_sizes))}",
        f"-frags:n_frags {settings.fragment_count}",
        "-frags:describe_fragments query.fsc",
        "-out:file:frag_prefix query",
    ]
    return _render_flags(settings, flags)


def _render_folding_files(settings: ProtocolSettings) -> dict[str, str]:
    disulfides = _DISULFIDE_FLAGS if settings.has_disulfides else ()
    restraints = (
        _RESTRAINT_FLAGS
        if settings.has_predicted_restraints
        else ("# No angle is restrained in backbone.cst.", *disulfides)
    )
    experimental = settings.experimental
    return {
        "abinitio.flags": _render_folding_flags(settings, "query", experimental.flags or disulfides),
        "abinitio_restrained.flags": _render_folding_flags(
            settings, "query_restrained", experimental.combined_flags or restraints
        ),
        "restraints.wts_patch": join_lines(["dihedral_constraint = 1.0", "atom_pair_constraint = 1.0"]),
    }


def _render_folding_flags(settings: ProtocolSettings, name: str, restraints: Iterable[str]) -> str:
    """Folding takes a short and a long set of fragments, of any lengths. It gets the shortest, and that nearest 9."""
    sizes = settings.fragment_sizes
    default_short_size, default_long_size = DEFAULT_SIZES
    short_size = sizes[0]
    long_size = min(sizes[1:], key=lambda size: abs(size - default_long_size), default=short_size)
    sources = [
        "-in:file:fasta query.fasta",
        f"-in:file:frag{default_short_size} {get_file_name(settings.fragment_count, short_size)}",
        f"-in:file:frag{default_long_size} {get_file_name(settings.fragment_count, long_size)}",
    ]
    if settings.fragment_count > _DEFAULT_SHORT_COUNT:
        long_count = settings.fragment_count * _DEFAULT_LONG_COUNT // _DEFAULT_SHORT_COUNT
        sources.append(f"-abinitio:number_3mer_frags {settings.fragment_count}")
        sources.append(f"-abinitio:number_9mer_frags {long_count}")
    outputs = (f"-out:file:silent {name}.out", f"-out:sf {name}.sc")
    return _render_flags(settings, [*sources, *_FOLDING_FLAGS, *outputs, *restraints])


def _render_flags(settings: ProtocolSettings, flags: list[str]) -> str:
    rows = [f"# Written by {PROGRAM}; see README.txt."]
    if settings.installation.database:
        rows.append(_format_path_flag("-database", settings.installation.database))
    rows += flags
    if settings.has_disulfides:
        rows.append("-in:fix_disulf disulfides.txt")
    return join_lines(rows)


def _format_path_flag(flag: str, path: Path) -> str:
    return f'{flag} "{path}"' if re.search(r"[\s#]", str(path)) else f"{flag} {path}"
