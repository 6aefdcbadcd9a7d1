"""Run with the wwPDB parsers' Python: COORDINATES READER:FILE... prints the rows that they read, as JSON."""

import importlib
import json
import sys

VALUE_TAGS = {
    "dist": (2, ["Distance_lower_bound_val", "Distance_upper_bound_val"]),
    "dihed": (4, ["Angle_lower_bound_val", "Angle_upper_bound_val"]),
    "rdc": (2, ["Target_value"]),
}


def parse_file(reader_name, path, coordinates_path):
    reader = getattr(importlib.import_module(f"wwpdb.utils.nmr.mr.{reader_name}"), reader_name)
    options = {"file_ext": path[-3:]} if reader_name == "CyanaMRReader" else {}
    listener, parser, lexer = reader(False, **options).parse(
        path, coordinates_path, createSfDict=True, listIdCounter={}, entryId="test"
    )
    result = {
        "messages": [
            *(parser.getMessageList() or []),
            *(lexer.getMessageList() or []),
            *(listener.warningMessage or []),
        ]
    }
    for key, frames in (listener.getSfDict()[1] or {}).items():
        atom_count, value_tags = VALUE_TAGS[key[0]]
        tags = [f"{tag}_{n + 1}" for n in range(atom_count) for tag in ("Auth_seq_ID", "Atom_ID")]
        result.setdefault(key[0], []).extend(row for it in frames for row in it["loop"].get_tag(tags + value_tags))
    return result


coordinates, *jobs = sys.argv[1:]
print(json.dumps({job: parse_file(*job.split(":"), coordinates) for job in jobs}, default=str))
