"""NEF's distance, dihedral and RDC restraint lists."""

import re
from collections import defaultdict

from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.restraints.atom_names import normalize_residue_name
from shiftfold.adapters.readers.restraints.formats.star_loops import ATOM_COUNTS, LoopSchema, parse_loop
from shiftfold.adapters.readers.restraints.rows import DeclaredChain, ParsedFile, parse_origin, parse_tensor
from shiftfold.adapters.unique_names import make_names_unique

LOOP_PATTERN = re.compile(r"nef_(sequence|(distance|dihedral|rdc)_restraint)\.")

_ATOM_TAGS = ("chain_code", "sequence_code", "residue_name residue_type", "atom_name")
_VALUE_TAGS = ("lower_limit", "upper_limit", "target_value", "target_value_uncertainty", "weight", "scale")


def _parse_chains(document: star.Document) -> list[DeclaredChain]:
    residues: defaultdict[str, dict[str, str]] = defaultdict(dict)
    tags = "sequence_code chain_code residue_name residue_type linking"
    for _, label, chain, name, old_name, linking in document.iter_rows("nef_sequence.", tags):
        if linking.lower() != "dummy":
            residues[chain][label] = normalize_residue_name(name or old_name)
    return [
        DeclaredChain(chain, (chain,), tuple(names), ("",) * len(names), tuple(names.values()))
        for chain, names in residues.items()
    ]


def parse_document(document: star.Document) -> ParsedFile:
    """`document` must hold the loops that `LOOP_PATTERN` matches."""
    parsed = ParsedFile(chains=_parse_chains(document))
    for category in ATOM_COUNTS:
        prefix = f"nef_{category}_restraint"
        schema = LoopSchema(f"{prefix}.", _ATOM_TAGS, "restraint_id", "restraint_combination_id", _VALUE_TAGS, "name")
        origins = {row[0]: row[1] for row in document.iter_rows(f"{prefix}_list.", "restraint_origin")}
        tensors = {
            row[0]: row[1:] for row in document.iter_rows(f"{prefix}_list.", "tensor_magnitude tensor_rhombicity")
        }
        loops = document.find_loops(schema.prefix)
        names = make_names_unique(
            loop.frame.removeprefix(f"{prefix}_list").removeprefix("_") or category for loop in loops
        )
        for name, loop in zip(names, loops, strict=True):
            parsed.add_rows(
                category, name, *parse_loop(loop, category, schema, parse_origin(origins.get(loop.frame, "")))
            )
            if loop.has_tag(f"{prefix}.shiftfold_class"):
                parsed.predicted_lists.add(name)
            if loop.frame in tensors and (tensor := parse_tensor(*tensors[loop.frame])):
                parsed.tensors[name] = tensor
    return parsed


def parse_text(text: str) -> ParsedFile:
    return parse_document(star.parse_document(text, LOOP_PATTERN))
