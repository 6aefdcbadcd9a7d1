"""A synthetic protein, and restraints on it in each format."""

from dataclasses import replace

from shiftfold.adapters.readers.restraints import parse_restraints
from shiftfold.core.data.table import RESIDUE_NAMES, ShiftTable

SEQUENCE = "MKLVAGFITSYWDEPHRNQCAVLKGIEFTS"


def create_table(first_residue=1, **changes):
    return replace(ShiftTable.from_sequence(SEQUENCE, first_residue=first_residue), **changes)


def get_residue_name(number):
    return RESIDUE_NAMES[SEQUENCE[number - 1]]


def parse_sample(text, name="restraints.txt", tables=None):
    return parse_restraints([(name, text)], [create_table()] if tables is None else tables)


def describe_pairs(restraint):
    """Return the alternatives as text such as "3 HD1% 7 HE%"."""
    return [" ".join(f"{atom.residue_id} {atom.atom_name}" for atom in pair) for pair in restraint.pairs]


def get_note_codes(result):
    return [note.code for note in result.notes]


def create_nef(distance_rows, chains="A", other_frames=""):
    """A row is: id, combination id, chain, residue, name and atom twice, weight, lower limit and upper limit."""
    residues = "\n".join(f"{chain} {n} {get_residue_name(n)}" for chain in chains for n in range(1, len(SEQUENCE) + 1))
    atom_tags = [f"{tag}_{n}" for n in "12" for tag in ("chain_code", "sequence_code", "residue_name", "atom_name")]
    tags = ["restraint_id", "restraint_combination_id", *atom_tags, "weight", "lower_limit", "upper_limit"]
    return "\n".join(
        [
            "data_test\nsave_nef_molecular_system\nloop_",
            "_nef_sequence.chain_code\n_nef_sequence.sequence_code\n_nef_sequence.residue_name",
            residues,
            "stop_\nsave_\nsave_nef_distance_restraint_list_noes\nloop_",
            *(f"_nef_distance_restraint.{tag}" for tag in tags),
            *distance_rows,
            "stop_\nsave_",
            other_frames,
        ]
    )


SAMPLES = {
    "a.upl": """# NOEs
  3 LEU  QD1     7 PHE  QE     4.80  #peak 17
  3 LEU  QD1    11 TYR  QE     0.00
  4 VAL  QQG    22 VAL  H      5.50  2.0
  6 GLY  HA3     8 ILE  HG12   3.90
""",
    "a.aco": "  3 LEU  PHI  -200.0  -80.0\n  3 LEU  PSI  100.0  150.0  0.5\n  8 ILE  CHI21  150.0  210.0\n",
    "a.rdc": "1 9.5 0.3 40\n 2 LYS H  2 LYS N  -3.2 0.5 1.0 1\n 3 LEU H  3 LEU N  4.1 0.5 1.0 2\n",
    "a.tbl": """{ a {nested} comment }
set message=off end
ASSI {1} (resid 3 and name HD1*) (resid 7 and name HE#) 4.0 2.2 0.8 peak 17 weight 1.0 ! first
    or (resid 3 and name HD1*) (resid 11 and name HE#)
assign (segid "    " and resid 4 and (name HG1# or name HG2#))
       (resid 22 and name HN) 5.5 5.5 0.0
assign (resid 2 and name C) (resid 3 and name N) (resid 3 and name CA) (resid 3 and name C) 1.0 -140 60 2
assign (resid 500 and name OO) (resid 500 and name Z) (resid 500 and name X) (resid 500 and name Y)
       (resid 2 and name N) (resid 2 and name HN) -3.2 0.5
""",
    "a.cst": """AmbiguousConstraint
AmbiguousNMRDistance QD1 3 QE 7 BOUNDED 1.8 4.8 0.3 NOE
AmbiguousNMRDistance QD1 3 QE 11 BOUNDED 1.8 4.8 0.3 NOE
END
AtomPair CA 2 CA 24 SCALARWEIGHTEDFUNC 2 FLAT_HARMONIC 15 1 10
Dihedral C 2 N 3 CA 3 C 3 CIRCULARHARMONIC -2.44346 1.04720
""",
    "rosetta.rdc": "2 N 2 H -3.2\n3 N 3 H 4.1\n",
    "a.tab": """DATA SEQUENCE MKLVAGFITS
VARS RESID_I RESNAME_I ATOMNAME_I RESID_J RESNAME_J ATOMNAME_J D DD W
FORMAT %5d %6s %6s %5d %6s %6s %9.3f %9.3f %.2f
 2 LYS N 2 LYS HN -3.2 0.5 1.00
 3 LEU N 3 LEU HN  4.1 0.5 1.00
""",
    "pairs.csv": """Residue 1,Atom 1,Residue 2,Atom 2,Upper (Å)
L3,HD1*,F7,HE*,4.8
V4,QQG,V22,HN,5.5
G6,HA3,I8,HG12,3.9
""",
    "couplings.csv": "Residue,RDC (Hz),Error\nK2,-3.2,0.5\nL3,4.1,0.5\nV4,7.25,0.4\n",
    "a.nef": create_nef(
        [
            "1 . A 3 LEU HD1% A 7 PHE HE% 1 1.8 4.8",
            "1 . A 3 LEU HD1% A 11 TYR HE% 1 1.8 4.8",
            "2 . A 2 LYS HBx A 22 VAL H 1 . 5.5",
        ]
    ),
}
