"""The JSON Schema of `shiftfold.fold/1`."""

from typing import get_args

from shiftfold.adapters.writers.folding import SCHEMA
from shiftfold.core.folding.result import FoldVerdict
from shiftfold.plugin.schemas.parts import (
    DIALECT,
    Schema,
    describe_array,
    describe_error,
    describe_note,
    describe_object,
    describe_value,
    require_exactly_one,
)

_TEXT, _BOOLEAN, _COUNT = describe_value("string"), describe_value("boolean"), describe_value("integer", minimum=0)
_TEXT_PAIR = describe_array(_TEXT, minItems=2, maxItems=2)


def _describe_fraction(description: str = "") -> Schema:
    return describe_value(["number", "null"], description, minimum=0, maximum=1)


def _describe_record(**properties: Schema) -> Schema:
    """Return an object whose properties are all required."""
    return describe_object(properties, list(properties))


def _describe_rejected_restraint() -> Schema:
    atom = _describe_record(chain=_TEXT, residue_id=_TEXT, residue_name=_TEXT, atom_name=_TEXT)
    return _describe_record(
        list=_TEXT,
        id=describe_value("integer"),
        source=_TEXT,
        line=describe_value(["integer", "null"]),
        atoms=describe_array(describe_array(atom), "A pair of atoms for each assignment."),
        lower=describe_value("number"),
        upper=describe_value(["number", "null"]),
        violation=describe_value("number", "The median over the models, in Å."),
    )


def _describe_restraints() -> Schema:
    bins = "Means for 0.1-0.2, 0.2-0.5 and over 0.5 Å, as the wwPDB counts them."
    distances = _describe_record(
        count=_COUNT,
        long_range_count=_COUNT,
        violations_per_model=describe_array(describe_value("number"), bins, minItems=3, maxItems=3),
    )
    rdcs = describe_array(_describe_record(medium=_TEXT, count=_COUNT, q_factor=describe_value(["number", "null"])))
    description = "Present if there are restraints: the object that `compare --json` has, including rejected ones."
    return _describe_record(distances=distances, rdcs=rdcs) | {"description": description}


def _describe_noesy() -> Schema:
    fractions = ("recall", "precision", "f_measure", "long_range_recall", "long_range_precision")
    classes = ("peak", "assigned", "diagonal", "unmatched", "rejected", "ambiguous")
    classes_by_range = ("local", "medium_range", "long_range", "interchain")
    counts = {f"{name}_count": _COUNT for name in (*classes, *classes_by_range)}
    record = _describe_record(
        **dict.fromkeys(fractions, _describe_fraction()),
        supported_peak_count=_COUNT,
        verdict={"enum": ["fits", "doubtful", "does not fit"]},
        lists=describe_array(_describe_record(list_name=_TEXT, **counts)),
    )
    return record | {
        "description": "Present if there are peak lists: the ensemble's fit, and what became of the peaks."
    }


def _describe_residue_arrays() -> dict[str, Schema]:
    return {
        "sequence": describe_value("string", pattern="^[A-Z]+$"),
        "residue_ids": describe_array(_TEXT, "The user's own labels, which both copies of a homodimer have."),
        "confidence": describe_array(describe_value("number", minimum=0, maximum=100), "The expected lDDT."),
        "ordered": describe_array(_BOOLEAN, "False in a tail, which is flexible or has no data."),
        "from_shifts": describe_array(_BOOLEAN, "False where no shift lies within one residue."),
        "rmsf": describe_array(describe_value(["number", "null"]), "Of CA over the models, in Å; null for one model."),
        "cis": describe_array(_BOOLEAN, "Whether the bond before the residue is cis in the first model."),
        "ss": describe_value("string", "The first model's secondary structure, by DSSP.", pattern="^[HEC]+$"),
    }


def build_schema() -> Schema:
    fraction = _describe_fraction()
    results = {
        "verdict": {"enum": list(get_args(FoldVerdict.__value__))},
        "expected_tm_score": _describe_fraction("Of the first model, over its ordered residues; null if it has none."),
        "verdict_reasons": describe_array(_TEXT, "What limits the verdict, besides the expected TM-score."),
        "advice": describe_array(_TEXT, "What would improve a verdict other than reliable."),
        "list": _TEXT,
        "chain_names": describe_array(_TEXT, "The copies in the coordinate files.", minItems=1),
        **_describe_residue_arrays(),
        "model_count": describe_value("integer", minimum=1),
        "seed": _COUNT,
        "language_model": describe_value(["string", "null"], "The name of the model that was used."),
        "template": describe_value(["string", "null"], "The template's file."),
        "energies": describe_array(describe_value("number"), "Of each model, ascending, in arbitrary units."),
        "precision": describe_value(["number", "null"], "The ordered residues' mean CA RMSD to their mean, in Å."),
        "stereochemistry": _describe_record(
            clashes_per_100_residues=describe_value("number", "Heavy-atom pairs under 2.5 Å; the mean over models."),
            ramachandran=_describe_record(favored=fraction, allowed=fraction, outlier=fraction),
        ),
        "disulfides": describe_array(_TEXT_PAIR, "Pairs of residue ids."),
        "rejected_restraints": describe_array(_describe_rejected_restraint(), "Distances that were not obeyed."),
        "overruled": describe_array(
            _describe_record(prior={"enum": ["network", "template"]}, first=_TEXT, last=_TEXT),
            "Segments where the first model departs from a prior.",
        ),
        "suggested_noes": describe_array(
            _describe_record(residue_ids=_TEXT_PAIR, atom_names=_TEXT_PAIR, probability=fraction),
            "Contacts whose presence or absence would decide between folds.",
        ),
        "notes": describe_array(describe_note(), "What was dropped, changed or assumed."),
    }
    properties = {"schema": {"const": SCHEMA}, "source": _TEXT, **results}
    properties |= {"restraints": _describe_restraints(), "noesy": _describe_noesy(), "error": describe_error()}
    description = "A calculated structure or an error. Within version 1 keys may be added, never changed or removed."
    alternatives = require_exactly_one(list(results), ["error"])
    document = describe_object(properties, ["schema", "source"], description, oneOf=alternatives)
    return {"$schema": DIALECT, "title": SCHEMA} | document
