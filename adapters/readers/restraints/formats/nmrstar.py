"""NMR-STAR 3: the loops `_Gen_dist_constraint`, `_Torsion_angle_constraint` and `_RDC_constraint`."""

import re
from collections import defaultdict

from shiftfold.adapters.readers.formats import star
from shiftfold.adapters.readers.restraints.atom_names import normalize_residue_name
from shiftfold.adapters.readers.restraints.formats.star_loops import LoopSchema, get_column, parse_loop
from shiftfold.adapters.readers.restraints.rows import Category, DeclaredChain, ParsedFile, parse_origin, parse_tensor
from shiftfold.adapters.unique_names import make_names_unique

LOOP_PATTERN = re.compile(
    r"(entity_(assembly|comp_index|poly_seq)|chem_comp_assembly|(gen_dist|torsion_angle|rdc)_constraint)\."
)

_NAME_TAGS = ("comp_id auth_comp_id", "atom_id auth_atom_id")
_POSITION_TAGS = ("entity_assembly_id", "comp_index_id seq_id", *_NAME_TAGS)
_AUTHOR_TAGS = ("auth_asym_id pdb_strand_id entity_assembly_id", "auth_seq_id comp_index_id seq_id", *_NAME_TAGS)
_VALUE_TAGS: dict[Category, tuple[str, tuple[str, str, str, str, str, str]]] = {
    "distance": (
        "gen_dist_constraint",
        ("distance_lower_bound_val", "distance_upper_bound_val", "target_val distance_val", "target_val_uncertainty",
         "weight", ""),
    ),
    "dihedral": (
        "torsion_angle_constraint",
        ("angle_lower_bound_val", "angle_upper_bound_val", "angle_target_val", "angle_target_val_err", "weight", ""),
    ),
    "rdc": (
        "rdc_constraint",
        ("rdc_lower_bound", "rdc_upper_bound", "rdc_val target_value", "rdc_val_err target_value_uncertainty",
         "weight", "rdc_val_scale_factor"),
    ),
}  # fmt: skip

_Residues = dict[str, tuple[str, str]]  # (author's number, name) by sequence position


def _parse_chains(document: star.Document) -> list[DeclaredChain]:
    entities: dict[str, _Residues] = {}
    for prefix, tags in (("entity_poly_seq.", "mon_id num"), ("entity_comp_index.", "comp_id id")):
        residues: defaultdict[str, _Residues] = defaultdict(dict)
        for _, name, label, author, entity in document.iter_rows(prefix, f"{tags} auth_seq_id entity_id"):
            residues[entity or "1"][label] = author, name
        entities |= residues
    aliases: dict[str, tuple[str, ...]] = {}
    sequences = dict(entities)  # if the file has no assembly, each entity is one chain
    if assembly := list(document.iter_rows("entity_assembly.", "id entity_id pdb_chain_id asym_id")):
        sequences = {member: entities[entity] for _, member, entity, _, _ in assembly if entity in entities}
        aliases = {member: tuple(filter(None, names)) for _, member, _, *names in assembly}
    components: defaultdict[str, _Residues] = defaultdict(dict)
    tags = "comp_id entity_assembly_id comp_index_id auth_seq_id"
    for _, name, member, label, author in document.iter_rows("chem_comp_assembly.", tags):
        components[member][label] = author, name
    sequences |= {
        member: member_residues
        for member, member_residues in components.items()
        if len(member_residues) >= len(sequences.get(member, ()))
    }
    return [
        DeclaredChain(
            member,
            (*aliases.get(member, ()), member),
            tuple(sequence),
            tuple(author for author, _ in sequence.values()),
            tuple(normalize_residue_name(name) for _, name in sequence.values()),
        )
        for member, sequence in sequences.items()
    ]


def parse_document(document: star.Document) -> ParsedFile:
    """`document` must hold the loops that `LOOP_PATTERN` matches."""
    all_loops = [
        (f"{prefix}.", loop) for prefix, _ in _VALUE_TAGS.values() for loop in document.find_loops(f"{prefix}.")
    ]
    has_positions = all(any(get_column(loop, prefix, _POSITION_TAGS[1], "_1")) for prefix, loop in all_loops)
    parsed = ParsedFile(chains=_parse_chains(document) if has_positions else [])
    atom_tags = _POSITION_TAGS if parsed.chains else _AUTHOR_TAGS  # positions mean nothing without the sequence
    for category, (prefix, value_tags) in _VALUE_TAGS.items():
        loops = document.find_loops(f"{prefix}.")
        origins = {row[0]: row[1] for row in document.iter_rows(f"{prefix}_list.", "constraint_type")}
        titles = {row[0]: row[1] for row in document.iter_rows(f"{prefix}_list.", "name")}
        details = {row[0]: row[1] for row in document.iter_rows(f"{prefix}_list.", "details")}
        tensors = {
            row[0]: row[1:] for row in document.iter_rows(f"{prefix}_list.", "tensor_magnitude tensor_rhombicity")
        }
        names = make_names_unique(titles.get(loop.frame) or loop.frame or category for loop in loops)
        for name, loop in zip(names, loops, strict=True):
            schema = LoopSchema(f"{prefix}.", atom_tags, "id", "combination_id", value_tags, "torsion_angle_name")
            origin = parse_origin(origins.get(loop.frame, ""))
            parsed.add_rows(category, name, *parse_loop(loop, category, schema, origin))
            if "by shiftfold" in " ".join(details.get(loop.frame, "").split()):
                parsed.predicted_lists.add(name)
            if loop.frame in tensors and (tensor := parse_tensor(*tensors[loop.frame])):
                parsed.tensors[name] = tensor
    return parsed


def parse_text(text: str) -> ParsedFile:
    return parse_document(star.parse_document(text, LOOP_PATTERN))
