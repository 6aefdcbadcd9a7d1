"""The option groups that most jobs share: `ReadOptions` for reading, and `Options` for prediction."""

from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from shiftfold.core.data.declarations import declare_option, options_class
from shiftfold.core.data.selection import parse_disulfides, parse_nuclei, parse_residue_ranges, parse_torsion_classes

Method = Literal["fusion", "psicsi", "csi", "pci"]
METHODS: tuple[Method, ...] = get_args(Method)
LIMITS = {"deuteration": (0.0, 1.0), "ph": (0.0, 14.0), "temperature": (200.0, 400.0)}  # of a sample's conditions

# Defaults that a job's options share with the analyses, whose modules import numpy.
ENSEMBLE_SIZE = 10  # the best models of a ranking
NITROGEN_WEIGHT = 0.14  # in the H/N perturbation

_HALF_WIDTH_LIMITS = (1.0, 120.0)
_METHOD_LABELS = {
    "fusion": "fusion (recommended)",
    "psicsi": "PsiCSI",
    "csi": "Chemical shift index",
    "pci": "PCI-SS (needs a profile)",
}
_DEUTERATION_LABELS = {"": "As the file says", "0": "No", "1": "Yes"}

_sample_option = partial(declare_option, None, group="Sample")
_residues_option = partial(declare_option, None, group="Restraints", parser=parse_residue_ranges)
_upload_option = partial(declare_option, None, is_uploadable=True)


def is_within_limits(name: str, value: float) -> bool:
    low, high = LIMITS[name]
    return low <= value <= high


@options_class
class ReadOptions:
    """How to read a shift file."""

    sequence: Path | None = _upload_option("The sequence, as FASTA, bare letters or a .seq file.", "Reading")
    first_residue: int | None = declare_option(
        None, "The number of the sequence's first residue; else inferred.", "Reading"
    )
    list_name: str | None = declare_option(None, "Use only this shift list.", "Reading", label="List")
    chain: str | None = declare_option(None, "Use only this chain.", "Reading")


@options_class
class Options:
    """How to predict."""

    method: Method = declare_option("fusion", "The prediction method.", "Method", choice_labels=_METHOD_LABELS)
    sequence_input: bool = declare_option(
        True, "psicsi: use a prediction from the sequence besides the shifts.", "Method"
    )
    bad_rule: bool = declare_option(
        False, "pci: keep PSIPRED's calls except where helix and strand are disputed.", "Method", label="BAD rule"
    )
    model: Path | None = declare_option(None, "Use the model that `shiftfold train` wrote in this directory.", "Method")

    deuteration: float | None = _sample_option(
        "The protein's deuteration, 0 to 1; overrides the file.",
        label="Deuterated",
        limits=LIMITS["deuteration"],
        choice_labels=_DEUTERATION_LABELS,
    )
    ph: float | None = _sample_option("The sample's pH; overrides the file.", label="pH", limits=LIMITS["ph"])
    temperature: float | None = _sample_option(
        "The temperature in kelvin; overrides the file.", limits=LIMITS["temperature"], unit="kelvin"
    )
    disulfides: str | None = _sample_option(
        "Bonded cysteines, as 3-40,16-26, or none; overrides the file.", parser=parse_disulfides
    )
    phosphorylated: str | None = _sample_option(
        "The Ser, Thr and Tyr that carry a phosphate, as 15,46.", parser=parse_residue_ranges
    )

    ignore_nuclei: str | None = declare_option(
        None, "Leave out these nuclei's shifts, as C or HA,CB.", "Corrections", parser=parse_nuclei
    )
    rereference: bool = declare_option(
        True, "Find and subtract referencing errors.", "Corrections", label="Re-reference"
    )
    isotope_correction: bool = declare_option(True, "Subtract deuterium isotope shifts.", "Corrections")
    oxidation_check: bool = declare_option(True, "Recognise oxidised cysteines by their CB.", "Corrections")
    outlier_check: bool = declare_option(True, "Leave out values that are likely misassigned.", "Corrections")
    register_check: bool = declare_option(True, "Leave out assignments that do not fit the sequence.", "Corrections")

    restraint_share: float = declare_option(
        0.86,
        "The minimum probability that a range contains its angle.",
        "Restraints",
        label="Share held",
        limits=(0.5, 0.999),
    )
    min_half_width: float = declare_option(
        20.0, "The narrowest range, in degrees either way.", "Restraints", label="Narrowest", limits=_HALF_WIDTH_LIMITS
    )
    max_half_width: float = declare_option(
        60.0,
        "The widest; an angle that needs more is left free.",
        "Restraints",
        label="Widest",
        limits=_HALF_WIDTH_LIMITS,
    )
    restraint_classes: str = declare_option(
        "Strong,Generous",
        "Any of Strong, Generous, Warn and Dyn.",
        "Restraints",
        label="Classes",
        parser=parse_torsion_classes,
    )
    restrain_only: str | None = _residues_option("Restrain no residues but these, as 5-40,52 or A:5-40.")
    restrain_also: str | None = _residues_option("Restrain these residues regardless of their confidence.")
    leave_free: str | None = _residues_option("Do not restrain these residues.")
    chi1_restraints: bool = declare_option(
        True, "Restrain chi1 where the rotamer prediction is confident.", "Restraints"
    )

    psipred: Path | None = _upload_option(
        "A PSIPRED .ss2 file for this sequence.", "Sequence knowledge", label="PSIPRED"
    )
    pssm: Path | None = _upload_option(
        "A PSI-BLAST ASCII matrix for this sequence.", "Sequence knowledge", label="Profile"
    )
    blast_db: Path | None = declare_option(
        None, "Make the profile with psiblast on this database.", "Sequence knowledge"
    )
    language_model: bool = declare_option(
        False, "Use ESM-2, downloading it on first use.", "Sequence knowledge", is_local=True
    )
    language_model_path: str | None = declare_option(
        None, "Use this ESM-2 model: a directory or a name.", "Sequence knowledge", is_local=True
    )

    def get_conditions(self) -> dict[str, Any]:
        """Return the fields of `Sample` that these options set."""
        return {name: value for name in LIMITS if (value := getattr(self, name)) is not None}
