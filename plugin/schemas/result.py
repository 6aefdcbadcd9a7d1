"""The schema of `shiftfold.result/1`."""

from shiftfold.adapters.writers.provenance import SOURCE_DESCRIPTIONS
from shiftfold.core.constants.nuclei import NUCLEI
from shiftfold.core.data.annotations import ANNOTATIONS, Annotation
from shiftfold.plugin.schemas.parts import (
    DIALECT,
    Schema,
    describe_array,
    describe_bounds,
    describe_error,
    describe_note,
    describe_object,
    describe_sample_properties,
    describe_value,
    require_exactly_one,
)

RESTRAINT_KEYS = {"PHI": "restraints", "PSI": "restraints", "CHI1": "chi1_restraints", "OMEGA": "omega_restraints"}
# What every result of version 1 has, the oldest too. So a key that is added is never required.
_REQUIRED = [
    "list", "chain", "sequence", "residue_ids", "ss", "p_helix", "p_strand", "p_coil", "from_shifts", "s2", "shifts",
    "offsets_ppm", "notes",
]  # fmt: skip


def _describe_annotation(annotation: Annotation) -> dict[str, Schema]:
    """Return the schema of each key that `result.serialise_annotation` gives for it."""
    name, labels = annotation.name, list(annotation.labels)
    description = annotation.description + (f" In {annotation.unit}." if annotation.unit else "")
    if annotation.value_type == "letter":
        return {name: describe_value("string", description, pattern=f"^[{''.join(labels)}]+$")}
    if annotation.value_type == "flag":
        return {name: describe_array(describe_value("boolean"), description)}
    if annotation.value_type == "word":
        return {
            name: describe_array(
                {"enum": [*labels, None]} if labels else describe_value(["string", "null"]), description
            )
        }

    limits = describe_bounds((0, 1) if annotation.value_type == "distribution" else annotation.limits)
    number, number_or_null = describe_value("number") | limits, describe_value(["number", "null"]) | limits
    if not annotation.has_columns or annotation.json_layout == "columns":
        never_absent = annotation.is_required and annotation.value_type == "distribution"
        item = number if never_absent else number_or_null
        return {column: describe_array(item, description) for column in annotation.column_names}
    if annotation.json_layout == "rows":
        row = describe_value(["array", "null"], items=number, minItems=len(labels), maxItems=len(labels))
        return {name: describe_array(row, description)}
    return {
        name: describe_value(
            "object", description, required=labels, additionalProperties=describe_array(number_or_null)
        )
    }


def _describe_origins() -> Schema:
    condition = {"enum": list(SOURCE_DESCRIPTIONS)}
    properties = {
        "sequence": describe_value("string"),
        "ph": condition,
        "temperature": condition,
        "deuteration": condition,
    }
    return describe_object(properties, description="Where the sequence and each of the conditions came from.")


def _describe_restraints(key: str) -> Schema:
    properties = {
        "residue_id": describe_value("string"),
        "angle": {"enum": [angle for angle, angle_key in RESTRAINT_KEYS.items() if angle_key == key]},
        "atoms": describe_array(
            describe_array(describe_value("string")), "Four of [residue id, atom name].", minItems=4, maxItems=4
        ),
        "target": describe_value("number"),
        "lower": describe_value("number"),
        "upper": describe_value("number"),
        "torsion_class": describe_value("string", "The residue's."),
        "probability": describe_value(
            "number", "That the angle is in the range; for CHI1 and OMEGA, of the rotamer or of cis."
        ),
    }
    restraint = describe_object(properties, ["residue_id", "angle", "atoms", "target", "lower", "upper"])
    return describe_array(
        restraint, "On request. Degrees; the target is the middle of the range, whose limits may pass 180."
    )


def _describe_structure() -> Schema:
    disagreement = "0 to 1: how sure the shifts are of another state than the structure's."
    properties = {
        "chain": describe_value("string"),
        "residue_ids": describe_array(describe_value(["string", "null"]), "The structure's label for each residue."),
        "disagreement": describe_array(describe_value(["number", "null"], minimum=0, maximum=1), disagreement),
        "fit": describe_value(["object", "null"], "The score, verdict and worst segments, as of a model in `ranking`."),
    }
    return describe_object(properties, ["chain", "residue_ids", "disagreement"])


def _describe_chain() -> Schema:
    properties = {
        "list": describe_value("string"),
        "chain": describe_value("string"),
        "sequence": describe_value("string", pattern="^[A-Z]+$"),
        "residue_ids": describe_array(describe_value("string"), "The user's own labels."),
    }
    for annotation in ANNOTATIONS.values():
        properties |= _describe_annotation(annotation)
    offsets = "The referencing error that was subtracted."
    properties |= {
        "disordered": describe_value("boolean", "Whether S2 is low along most of the chain that has shifts."),
        "offsets_ppm": describe_value(
            "object", offsets, required=list(NUCLEI), additionalProperties=describe_value("number")
        ),
        "sample": describe_object(describe_sample_properties(), description="The conditions used; null is unknown."),
        "origins": _describe_origins(),
        "notes": describe_array(describe_note(), "What was dropped, changed or assumed."),
        **{key: _describe_restraints(key) for key in RESTRAINT_KEYS.values()},
        "summary": describe_value("string", "On request: a few lines of text for a dialog."),
        "structure": describe_array(_describe_structure(), "On request: each chain of the structure that matches."),
    }
    description = (
        "One chain in one shift list. "
        "Arrays have an item for each residue, null if absent, except notes, structure and the restraints."
    )
    return describe_object(properties, _REQUIRED, description)


def _describe_file() -> Schema:
    properties = {
        "export": describe_value("string"),
        "name": describe_value("string", "A relative path, with / between directories."),
        "text": describe_value("string"),
        "base64": describe_value("string", contentEncoding="base64"),
    }
    return describe_object(properties, ["export", "name"], oneOf=require_exactly_one(["text"], ["base64"]))


def build_schema() -> Schema:
    properties = {
        "schema": {"const": "shiftfold.result/1"},
        "source": describe_value("string"),
        "method": describe_value("string"),
        "error": describe_error(),
        "chains": describe_array(_describe_chain(), minItems=1),
        "series": describe_value("object", "On request: what `shiftfold series --json` prints."),
        "ranking": describe_value("object", "On request: what `shiftfold rank --json` prints."),
        "fold": describe_value("object", "On request: a shiftfold.fold/1 object, which has its own schema."),
        "restraints": describe_value("object", "With a structure and restraints: as in `shiftfold compare --json`."),
        "files": describe_array(_describe_file(), "The exports that the request asked for."),
    }
    description = "A prediction or an error. Within version 1 keys may be added, never changed or removed."
    result = describe_object(
        properties, ["schema", "source"], description, oneOf=require_exactly_one(["method", "chains"], ["error"])
    )
    return {"$schema": DIALECT, "title": "shiftfold.result/1"} | result
