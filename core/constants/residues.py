"""The topology of the twenty amino acids: internal coordinates, bonds, torsions, and equivalent and prochiral atoms.

Names are IUPAC's (Markley et al. 1998). Bond lengths and angles of heavy atoms follow Engh and Huber (1991).
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

PREVIOUS_RESIDUE = "-"  # prefix of a reference atom that belongs to the preceding residue
PEPTIDE_BOND_ANGSTROM, N_CA_ANGSTROM, CA_C_ANGSTROM, CARBONYL_ANGSTROM = 1.329, 1.458, 1.525, 1.231
_CH_ANGSTROM, _AROMATIC_CH_ANGSTROM, _NH_ANGSTROM, _OH_ANGSTROM, _SH_ANGSTROM = 1.09, 1.08, 1.0, 0.96, 1.33
_TETRAHEDRAL_DEGREES = 109.5


class InternalCoordinate(NamedTuple):
    """The position of atom `name` relative to three atoms that are defined before it.

    The dihedral angle is dihedral_atom, angle_atom, parent, name. It equals `dihedral_degrees`, plus the value of
    `torsion` if the atom has one. The torsion "-psi" is the preceding residue's psi, and "omega" is the bond before
    the residue.
    """

    name: str
    parent: str
    angle_atom: str
    dihedral_atom: str
    bond_angstrom: float
    angle_degrees: float
    dihedral_degrees: float
    torsion: str | None = None

    @property
    def element(self) -> str:
        return self.name[0]


@dataclass(frozen=True, eq=False)
class ResidueTopology:
    """One amino acid within a chain, in its protonation state at pH 7."""

    name: str
    atoms: tuple[InternalCoordinate, ...]  # each after the atoms that it refers to
    ring_closures: tuple[tuple[str, str], ...] = ()  # the bonds that are not between an atom and its parent
    optional_atoms: tuple[InternalCoordinate, ...] = ()  # protons of other protonation states

    @cached_property
    def atom_names(self) -> tuple[str, ...]:
        return tuple(atom.name for atom in self.atoms)

    @cached_property
    def possible_atoms(self) -> dict[str, InternalCoordinate]:
        """Every atom that the residue can have, by name: the optional and terminal atoms too."""
        amine = AMINE_PROTONS[1:] if self.name == "PRO" else AMINE_PROTONS
        return {atom.name: atom for atom in (*self.atoms, *self.optional_atoms, *amine, TERMINAL_OXYGEN)}

    @cached_property
    def bonds(self) -> tuple[tuple[str, str], ...]:
        """The bonds within the residue."""
        to_parents = [(atom.parent, atom.name) for atom in self.atoms if not atom.parent.startswith(PREVIOUS_RESIDUE)]
        return (*to_parents, *self.ring_closures)

    @cached_property
    def chi_atoms(self) -> dict[str, tuple[str, str, str, str]]:
        """The four atoms that define each rotatable side-chain torsion, from chi1 outwards."""
        return {
            atom.torsion: (atom.dihedral_atom, atom.angle_atom, atom.parent, atom.name)
            for atom in self.atoms
            if atom.torsion and atom.torsion.startswith("chi") and atom.dihedral_degrees == 0
        }

    @cached_property
    def protons_by_heavy_atom(self) -> dict[str, tuple[str, ...]]:
        protons: dict[str, tuple[str, ...]] = {}
        for atom in self.atoms:
            if atom.element == "H":
                protons[atom.parent] = (*protons.get(atom.parent, ()), atom.name)
        return protons

    @cached_property
    def equivalent_protons(self) -> tuple[tuple[str, ...], ...]:
        """The groups that rotation gives one shift: methyls, Lys NH3+, and the two sides of a Phe or Tyr ring."""
        rotors = tuple(group for group in self.protons_by_heavy_atom.values() if len(group) == 3)
        return (*rotors, ("HD1", "HD2"), ("HE1", "HE2")) if self.name in ("PHE", "TYR") else rotors

    @cached_property
    def prochiral_pairs(self) -> tuple[tuple[tuple[str, ...], tuple[str, ...]], ...]:
        """For each centre whose two branches a stereo assignment tells apart, their atoms in matching order."""
        if self.name in _BRANCH_PAIRS:
            first, second = _BRANCH_PAIRS[self.name]
            branches = [(tuple(first.split()), tuple(second.split()))]
        else:
            branches = []
        in_branches = {name for pair in branches for branch in pair for name in branch}
        geminal = [group for group in self.protons_by_heavy_atom.values() if len(group) == 2]
        return (*(((group[0],), (group[1],)) for group in geminal if group[0] not in in_branches), *branches)


_BRANCH_PAIRS = {
    "VAL": ("CG1 HG11 HG12 HG13", "CG2 HG21 HG22 HG23"),
    "LEU": ("CD1 HD11 HD12 HD13", "CD2 HD21 HD22 HD23"),
    "PHE": ("CD1 HD1 CE1 HE1", "CD2 HD2 CE2 HE2"),
    "TYR": ("CD1 HD1 CE1 HE1", "CD2 HD2 CE2 HE2"),
    "ARG": ("NH1 HH11 HH12", "NH2 HH21 HH22"),
}


def _define_atom(
    chain: str, bond_angstrom: float, angle_degrees: float, dihedral: float | str, offset_degrees: float = 0.0
) -> InternalCoordinate:
    """Define the last of the four atoms in `chain`. `dihedral` is an angle in degrees, or a torsion's name."""
    references = reversed(chain.split())
    name, parent, angle_atom, dihedral_atom = references
    degrees, torsion = (offset_degrees, dihedral) if isinstance(dihedral, str) else (dihedral, None)
    return InternalCoordinate(name, parent, angle_atom, dihedral_atom, bond_angstrom, angle_degrees, degrees, torsion)


def _define_methylene(chain: str) -> list[InternalCoordinate]:
    """Define the two protons of the last atom of `chain`, which starts with the next heavy atom outwards."""
    stem = "H" + chain.split()[-1][1:]
    return [
        _define_atom(f"{chain} {stem}{number}", _CH_ANGSTROM, 109.0, degrees)
        for number, degrees in ((2, 121.3), (3, -121.3))
    ]


def _define_rotor(chain: str, bond_angstrom: float = _CH_ANGSTROM) -> list[InternalCoordinate]:
    """Define the three staggered protons of the last atom of `chain`."""
    stem = "H" + chain.split()[-1][1:]
    return [
        _define_atom(f"{chain} {stem}{number}", bond_angstrom, _TETRAHEDRAL_DEGREES, degrees)
        for number, degrees in ((1, 60.0), (2, 180.0), (3, -60.0))
    ]


def _define_planar_proton(chain: str, angle_degrees: float = 120.0) -> InternalCoordinate:
    """Define a proton that is trans to the first atom of `chain`."""
    bond_angstrom = _NH_ANGSTROM if chain.split()[2].startswith("N") else _AROMATIC_CH_ANGSTROM
    return _define_atom(chain, bond_angstrom, angle_degrees, 180.0)


def _define_amino_protons(chain: str, first_degrees: float) -> list[InternalCoordinate]:
    stem = "H" + chain.split()[-1][1:]
    return [
        _define_atom(f"{chain} {stem}1", _NH_ANGSTROM, 120.0, first_degrees),
        _define_atom(f"{chain} {stem}2", _NH_ANGSTROM, 120.0, 180.0 - first_degrees),
    ]


def _define_main_chain(n_ca_c_degrees: float = 111.0) -> list[InternalCoordinate]:
    return [
        _define_atom("-N -CA -C N", PEPTIDE_BOND_ANGSTROM, 116.4, "-psi"),
        _define_atom("-CA -C N CA", N_CA_ANGSTROM, 121.7, "omega"),
        _define_atom("-C N CA C", CA_C_ANGSTROM, n_ca_c_degrees, "phi"),
        _define_atom("N CA C O", CARBONYL_ANGSTROM, 120.6, "psi", 180.0),
    ]


_AMIDE_PROTON = _define_atom("-CA -C N H", _NH_ANGSTROM, 119.3, "omega", 180.0)
_ALPHA_PROTON = _define_atom("C N CA HA", _CH_ANGSTROM, 108.0, 118.5)
AMINE_PROTONS = tuple(
    _define_atom(f"C CA N H{number}", _NH_ANGSTROM, _TETRAHEDRAL_DEGREES, degrees)
    for number, degrees in ((1, 180.0), (2, -60.0), (3, 60.0))
)
TERMINAL_OXYGEN = _define_atom("O CA C OXT", 1.25, 117.5, 180.0)


def _define_residue(
    name: str,
    *side_chain: InternalCoordinate | Iterable[InternalCoordinate],
    ring_closures: tuple[tuple[str, str], ...] = (),
    optional_atoms: tuple[InternalCoordinate, ...] = (),
) -> ResidueTopology:
    """Define a residue from the common backbone, up to CB, and its `side_chain`."""
    is_beta_branched = name in ("ILE", "THR", "VAL")
    beta_carbon = _define_atom("C N CA CB", 1.54 if is_beta_branched else 1.53, 110.6, -123.0)
    atoms = [*_define_main_chain(110.0 if name in ("ILE", "VAL") else 111.0), _AMIDE_PROTON, _ALPHA_PROTON, beta_carbon]
    for part in side_chain:
        atoms.extend([part] if isinstance(part, InternalCoordinate) else part)
    return ResidueTopology(name, tuple(atoms), ring_closures, optional_atoms)


def _define_gamma_carbon(bond_angstrom: float = 1.52, angle_degrees: float = 114.0) -> list[InternalCoordinate]:
    return [_define_atom("N CA CB CG", bond_angstrom, angle_degrees, "chi1"), *_define_methylene("CG CA CB")]


def _define_delta_carbon(bond_angstrom: float, angle_degrees: float) -> list[InternalCoordinate]:
    delta_carbon = _define_atom("CA CB CG CD", bond_angstrom, angle_degrees, "chi2")
    return [*_define_gamma_carbon(), delta_carbon, *_define_methylene("CD CB CG")]


def _define_benzene_ring() -> list[InternalCoordinate]:
    return [
        *_define_gamma_carbon(1.505, 113.8),
        _define_atom("CA CB CG CD1", 1.39, 120.7, "chi2"),
        _define_atom("CD1 CB CG CD2", 1.39, 120.7, 180.0),
        _define_atom("CD2 CG CD1 CE1", 1.39, 120.9, 0.0),
        _define_atom("CD1 CG CD2 CE2", 1.39, 120.9, 0.0),
        _define_atom("CG CD1 CE1 CZ", 1.385, 119.9, 0.0),
        _define_planar_proton("CE1 CG CD1 HD1", 119.5),
        _define_planar_proton("CE2 CG CD2 HD2", 119.5),
        _define_planar_proton("CZ CD1 CE1 HE1"),
        _define_planar_proton("CZ CD2 CE2 HE2"),
    ]


_GLYCINE = ResidueTopology(
    "GLY",
    (
        *_define_main_chain(113.0),
        _AMIDE_PROTON,
        _define_atom("C N CA HA2", _CH_ANGSTROM, 109.0, 121.3),
        _define_atom("C N CA HA3", _CH_ANGSTROM, 109.0, -121.3),
    ),
)
# The ring is rigid, in its more common pucker (CG endo).
_PROLINE = ResidueTopology(
    "PRO",
    (
        *_define_main_chain(112.5),
        _define_atom("C N CA HA", _CH_ANGSTROM, 110.0, 123.0),
        _define_atom("C N CA CB", 1.53, 103.2, -118.5),
        _define_atom("N CA CB CG", 1.505, 104.6, 26.0),
        _define_atom("CA CB CG CD", 1.515, 105.3, -34.5),
        *(atom._replace(angle_degrees=110.8, dihedral_degrees=atom.dihedral_degrees * 119 / 121.3)
          for chain in ("CG CA CB", "CD CB CG", "N CG CD") for atom in _define_methylene(chain)),
    ),
    ring_closures=(("CD", "N"),),
)  # fmt: skip

RESIDUES: dict[str, ResidueTopology] = {
    residue.name: residue
    for residue in (
        _define_residue("ALA", _define_rotor("N CA CB")),
        _define_residue(
            "ARG",
            _define_delta_carbon(1.52, 111.5),
            _define_atom("CB CG CD NE", 1.46, 111.8, "chi3"),
            _define_methylene("NE CG CD"),
            _define_atom("CG CD NE CZ", 1.33, 124.5, "chi4"),
            _define_planar_proton("CZ CD NE HE", 117.8),
            _define_atom("CD NE CZ NH1", 1.326, 120.5, 0.0),
            _define_atom("CD NE CZ NH2", 1.326, 119.8, 180.0),
            _define_amino_protons("NE CZ NH1", 0.0),
            _define_amino_protons("NE CZ NH2", 0.0),
        ),
        _define_residue(
            "ASN",
            _define_gamma_carbon(1.516, 112.7),
            _define_atom("CA CB CG OD1", 1.231, 120.8, "chi2"),
            _define_atom("OD1 CB CG ND2", 1.328, 116.5, 180.0),
            _define_amino_protons("CB CG ND2", 0.0),
        ),
        _define_residue(
            "ASP",
            _define_gamma_carbon(1.516, 112.9),
            _define_atom("CA CB CG OD1", 1.249, 118.8, "chi2"),
            _define_atom("OD1 CB CG OD2", 1.249, 118.2, 180.0),
            optional_atoms=(_define_atom("CB CG OD2 HD2", _OH_ANGSTROM, _TETRAHEDRAL_DEGREES, 180.0),),
        ),
        _define_residue(
            "CYS",
            _define_atom("N CA CB SG", 1.81, 114.0, "chi1"),
            _define_methylene("SG CA CB"),
            _define_atom("CA CB SG HG", _SH_ANGSTROM, 97.0, "chi2"),
        ),
        _define_residue(
            "GLN",
            _define_delta_carbon(1.516, 112.7),
            _define_atom("CB CG CD OE1", 1.231, 120.8, "chi3"),
            _define_atom("OE1 CG CD NE2", 1.328, 116.5, 180.0),
            _define_amino_protons("CG CD NE2", 0.0),
        ),
        _define_residue(
            "GLU",
            _define_delta_carbon(1.516, 113.0),
            _define_atom("CB CG CD OE1", 1.249, 118.8, "chi3"),
            _define_atom("OE1 CG CD OE2", 1.249, 118.2, 180.0),
            optional_atoms=(_define_atom("CG CD OE2 HE2", _OH_ANGSTROM, _TETRAHEDRAL_DEGREES, 180.0),),
        ),
        _GLYCINE,
        _define_residue(
            "HIS",
            _define_gamma_carbon(1.497, 113.7),
            _define_atom("CA CB CG ND1", 1.378, 122.7, "chi2"),
            _define_atom("ND1 CB CG CD2", 1.356, 131.2, 180.0),
            _define_atom("CD2 CG ND1 CE1", 1.321, 109.2, 0.0),
            _define_atom("ND1 CG CD2 NE2", 1.374, 107.1, 0.0),
            _define_planar_proton("CE1 CG ND1 HD1", 125.4),
            _define_planar_proton("NE2 CG CD2 HD2", 126.4),
            _define_planar_proton("NE2 ND1 CE1 HE1", 125.8),
            ring_closures=(("CE1", "NE2"),),
            optional_atoms=(_define_planar_proton("CE1 CD2 NE2 HE2", 125.5),),
        ),
        _define_residue(
            "ILE",
            _define_atom("N CA CB CG1", 1.53, 110.4, "chi1"),
            _define_atom("CG1 CA CB CG2", 1.525, 110.6, -123.0),
            _define_atom("CG1 CA CB HB", _CH_ANGSTROM, 108.0, 118.5),
            _define_atom("CA CB CG1 CD1", 1.515, 113.9, "chi2"),
            _define_methylene("CD1 CB CG1"),
            _define_rotor("CA CB CG2"),
            _define_rotor("CB CG1 CD1"),
        ),
        _define_residue(
            "LEU",
            _define_gamma_carbon(1.53, 116.1),
            _define_atom("CA CB CG CD1", 1.521, 110.7, "chi2"),
            _define_atom("CD1 CB CG CD2", 1.521, 110.7, 123.0),
            _define_atom("CD1 CB CG HG", _CH_ANGSTROM, 108.0, -118.5),
            _define_rotor("CB CG CD1"),
            _define_rotor("CB CG CD2"),
        ),
        _define_residue(
            "LYS",
            _define_delta_carbon(1.52, 111.5),
            _define_atom("CB CG CD CE", 1.52, 111.5, "chi3"),
            _define_methylene("CE CG CD"),
            _define_atom("CG CD CE NZ", 1.489, 111.9, "chi4"),
            _define_methylene("NZ CD CE"),
            _define_rotor("CD CE NZ", _NH_ANGSTROM),
        ),
        _define_residue(
            "MET",
            _define_gamma_carbon(),
            _define_atom("CA CB CG SD", 1.805, 112.7, "chi2"),
            _define_methylene("SD CB CG"),
            _define_atom("CB CG SD CE", 1.791, 100.8, "chi3"),
            _define_rotor("CG SD CE"),
        ),
        _define_residue(
            "PHE", _define_benzene_ring(), _define_planar_proton("CE2 CE1 CZ HZ"), ring_closures=(("CE2", "CZ"),)
        ),
        _PROLINE,
        _define_residue(
            "SER",
            _define_atom("N CA CB OG", 1.417, 111.0, "chi1"),
            _define_methylene("OG CA CB"),
            _define_atom("CA CB OG HG", _OH_ANGSTROM, _TETRAHEDRAL_DEGREES, "chi2"),
        ),
        _define_residue(
            "THR",
            _define_atom("N CA CB OG1", 1.43, 109.4, "chi1"),
            _define_atom("OG1 CA CB CG2", 1.523, 111.0, -120.5),
            _define_atom("OG1 CA CB HB", _CH_ANGSTROM, 108.6, 119.8),
            _define_atom("CA CB OG1 HG1", _OH_ANGSTROM, _TETRAHEDRAL_DEGREES, "chi2"),
            _define_rotor("CA CB CG2"),
        ),
        _define_residue(
            "TRP",
            _define_gamma_carbon(1.498, 113.8),
            _define_atom("CA CB CG CD1", 1.365, 126.9, "chi2"),
            _define_atom("CD1 CB CG CD2", 1.433, 126.8, 180.0),
            _define_atom("CD2 CG CD1 NE1", 1.374, 110.2, 0.0),
            _define_atom("CD1 CG CD2 CE2", 1.409, 107.2, 0.0),
            _define_atom("CD1 CG CD2 CE3", 1.398, 133.9, 180.0),
            _define_atom("CG CD2 CE2 CZ2", 1.394, 122.4, 180.0),
            _define_atom("CG CD2 CE3 CZ3", 1.382, 118.7, 180.0),
            _define_atom("CD2 CE2 CZ2 CH2", 1.368, 117.5, 0.0),
            _define_planar_proton("NE1 CG CD1 HD1", 124.9),
            _define_planar_proton("CE2 CD1 NE1 HE1", 125.5),
            _define_planar_proton("CZ3 CD2 CE3 HE3", 120.7),
            _define_planar_proton("CH2 CE2 CZ2 HZ2", 121.2),
            _define_planar_proton("CH2 CE3 CZ3 HZ3", 119.5),
            _define_planar_proton("CZ3 CZ2 CH2 HH2", 119.3),
            ring_closures=(("NE1", "CE2"), ("CZ3", "CH2")),
        ),
        _define_residue(
            "TYR",
            _define_benzene_ring(),
            _define_atom("CE2 CE1 CZ OH", 1.376, 120.0, 180.0),
            _define_atom("CE1 CZ OH HH", _OH_ANGSTROM, _TETRAHEDRAL_DEGREES, "chi6"),
            ring_closures=(("CE2", "CZ"),),
        ),
        _define_residue(
            "VAL",
            _define_atom("N CA CB CG1", 1.525, 110.6, "chi1"),
            _define_atom("CG1 CA CB CG2", 1.525, 110.4, 123.0),
            _define_atom("CG1 CA CB HB", _CH_ANGSTROM, 108.0, -118.5),
            _define_rotor("CA CB CG1"),
            _define_rotor("CA CB CG2"),
        ),
    )
}

_NEF_WILDCARDS = {"%": r"\d+", "*": r".*", "x": r"\d", "y": r"\d"}


@cache
def expand_atom_name(residue_name: str, atom_name: str) -> tuple[str, ...]:
    """Return the atoms that a NEF name can mean; none if the residue has no such atom or is not in `RESIDUES`.

    `%` is one or more digits and `*` is any string. `x` and `y` each match both branches of a prochiral centre. A
    pattern includes optional and terminal atoms only where it matches no other: `H%` is the N-terminal amine.
    """
    residue = RESIDUES.get(residue_name)
    if residue is None:
        return ()
    return match_atom_names(atom_name, residue.atom_names) or match_atom_names(atom_name, residue.possible_atoms)


def match_atom_names(nef_name: str, atom_names: Iterable[str]) -> tuple[str, ...]:
    """Return those of `atom_names` that match `nef_name` with its wildcards."""
    pattern = re.compile("".join(_NEF_WILDCARDS.get(character) or re.escape(character) for character in nef_name))
    return tuple(filter(pattern.fullmatch, atom_names))
