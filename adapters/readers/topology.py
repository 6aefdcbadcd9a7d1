"""GROMACS topologies, `.top` and `.itp`: the atom numbers of each molecule type."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from shiftfold.adapters.readers.nomenclature.names import get_residue_letter
from shiftfold.core.data.errors import InputError

_INCLUDE = re.compile(r'#\s*include\s+["<](.+)[">]')
_DIRECTIVE = re.compile(r"\[\s*(\w+)\s*\]")
_BOND_DIRECTIVES = ("bonds", "constraints")
_TERMINAL_OXYGENS = {"OXT", "OC1", "OT1", "OT", "O1"}  # that end a chain, in the force fields that come with GROMACS


@dataclass
class Residue:
    label: str
    name: str
    atoms: dict[str, int] = field(default_factory=dict)

    @property
    def letter(self) -> str:
        """The one-letter code. Force fields add a letter for the charge, as in HISA, or the terminus, as in NALA."""
        return (
            get_residue_letter(self.name)
            or get_residue_letter(self.name[:3])
            or get_residue_letter(self.name[1:4].ljust(3, "?"))
            or "X"
        )


@dataclass
class Polypeptide:
    residues: list[Residue] = field(default_factory=list)

    @property
    def sequence(self) -> str:
        return "".join(residue.letter for residue in self.residues)

    @property
    def residue_ids(self) -> list[str]:
        return [residue.label for residue in self.residues]


@dataclass
class MoleculeType:
    name: str
    path: Path  # the file that defines it
    residues: list[Residue] = field(default_factory=list)
    bonds: set[frozenset[int]] = field(default_factory=set)  # pairs of atom numbers

    def _are_linked(self, residue: Residue, next_residue: Residue) -> bool:
        """Return whether a peptide bond joins the two. Without a `[ bonds ]` section, terminal oxygens end a chain."""
        if not self.bonds:
            return _TERMINAL_OXYGENS.isdisjoint(residue.atoms)
        return frozenset((residue.atoms.get("C", 0), next_residue.atoms["N"])) in self.bonds

    def split_chains(self) -> list[Polypeptide]:
        """Return the polypeptide chains. There are several if pdb2gmx merged them."""
        chains: list[Polypeptide] = []
        for residue in self.residues:
            if "CA" in residue.atoms and "N" in residue.atoms:
                if not chains or not self._are_linked(chains[-1].residues[-1], residue):
                    chains.append(Polypeptide())
                chains[-1].residues.append(residue)
        return chains


def read_topology(path: Path, read_text: Callable[[Path], str]) -> list[MoleculeType]:
    """Return the protein molecule types of `path` and of the local files that it includes."""
    molecules: list[MoleculeType] = []
    directive = ""
    for source, number, line in _iter_lines(path, read_text, set()):
        if directive_match := _DIRECTIVE.match(line):
            directive = directive_match[1].lower()
            if directive == "intermolecular_interactions":  # its sections use the whole system's atom numbers
                break
        elif directive == "moleculetype":
            molecules.append(MoleculeType(line.split()[0], source))
        elif directive == "atoms" and molecules:
            _add_atom(molecules[-1].residues, line.split(), source, number)
        elif directive in _BOND_DIRECTIVES and molecules:
            molecules[-1].bonds.add(_parse_bond(line.split(), source, number))
    proteins = [molecule for molecule in molecules if molecule.split_chains()]
    if not proteins:
        hint = "give the topol.top that `gmx pdb2gmx` wrote, with the files that it includes beside it"
        raise InputError("no_topology", f"defines no protein's atoms; {hint}", str(path))
    return proteins


def _iter_lines(
    path: Path, read_text: Callable[[Path], str], visited_paths: set[Path]
) -> Iterator[tuple[Path, int, str]]:
    """Yield each line's path, number and text, without comments. A missing include is taken as the force field's."""
    visited_paths.add(path.resolve())
    for number, raw_line in enumerate(read_text(path).splitlines(), 1):
        line = raw_line.partition(";")[0].strip()
        if include := _INCLUDE.match(line):
            included_path = path.parent / include[1]
            if (
                included_path.is_file()
                and included_path.stat().st_size
                and included_path.resolve() not in visited_paths
            ):
                yield from _iter_lines(included_path, read_text, visited_paths)
        elif line and not line.startswith("#"):
            yield path, number, line


def _add_atom(residues: list[Residue], fields: list[str], source: Path, line: int) -> None:
    if len(fields) < 5 or not fields[0].isdecimal():
        expected = "an atom's number, type, residue number, residue name and name"
        raise InputError("bad_topology", f"[ atoms ] needs {expected} here; run pdb2gmx again", str(source), line)
    number, _, label, residue_name, atom_name = fields[:5]
    if not residues or (residues[-1].label, residues[-1].name) != (label, residue_name):
        residues.append(Residue(label, residue_name))
    residues[-1].atoms[atom_name] = int(number)


def _parse_bond(fields: list[str], source: Path, line: int) -> frozenset[int]:
    if len(fields) < 2 or not all(map(str.isdecimal, fields[:2])):
        raise InputError("bad_topology", "a bond needs two atom numbers here; run pdb2gmx again", str(source), line)
    return frozenset(map(int, fields[:2]))
