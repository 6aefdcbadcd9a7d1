"""Run in the wwPDB parsers' own environment: COORDINATES FOLDER prints what they make of the folder's restraints."""

import json
import sys
from pathlib import Path

from wwpdb.utils.nmr.mr.CyanaMRReader import CyanaMRReader
from wwpdb.utils.nmr.mr.GromacsMRReader import GromacsMRReader
from wwpdb.utils.nmr.mr.RosettaMRReader import RosettaMRReader
from wwpdb.utils.nmr.mr.XplorMRReader import XplorMRReader

TAGS = [f"{tag}_{n}" for n in "1234" for tag in ("Auth_seq_ID", "Atom_ID")]
TAGS += ["Angle_lower_bound_val", "Angle_upper_bound_val"]


def parse_restraints(reader, path, *others):
    listener, parser, lexer = reader(False).parse(
        str(path), *map(str, others), createSfDict=True, listIdCounter={}, entryId="test"
    )
    complaints = [*(parser.getMessageList() or []), *(lexer.getMessageList() or []), *(listener.warningMessage or [])]
    frames = [frame for key, frames in listener.getSfDict()[1].items() if key[0] == "dihed" for frame in frames]
    return {"complaints": complaints, "rows": [row for frame in frames for row in frame["loop"].get_tag(TAGS)]}


coordinates, folder = map(Path, sys.argv[1:])
results = {
    "cyana": parse_restraints(CyanaMRReader, folder / "dihedrals.aco", coordinates),
    "xplor": parse_restraints(XplorMRReader, folder / "dihedrals.tbl", coordinates),
    "rosetta": parse_restraints(RosettaMRReader, folder / "backbone.cst", coordinates),
    "gromacs": parse_restraints(GromacsMRReader, folder / "dihedrals.itp", coordinates, folder / "topol.top"),
}
(folder / "parsed.json").write_text(json.dumps(results, default=str))
