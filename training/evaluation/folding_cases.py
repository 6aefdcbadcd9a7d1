"""The proteins of the folding benchmark, and the restraints that are simulated or sampled for them.

The benchmark's directory holds `targets.jsonl.gz`, with backbones for chains of the corpus, and `projects/ID/`, each
with `ID.nef.gz`, `reference.pdb.gz` and `core.json`.
"""

import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from shiftfold import read
from shiftfold.adapters.readers.restraints import read_restraints
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.core.data.ensemble import AtomTable, Ensemble, Residue
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.restraints import AtomReference, DistanceRestraint, RestraintChain, RestraintSet
from shiftfold.core.data.table import Floats, Ints, ShiftTable
from shiftfold.core.geometry.hydrogens import add_hydrogens
from shiftfold.core.geometry.superposition import compute_rmsd, compute_tm_score
from shiftfold.core.inference.pair_network import MIN_CONTACT_SEPARATION
from shiftfold.training.corpus.records import load_records, read_documents

FALSE_LIST_NAME = "false"
_BACKBONE_ATOMS = ("N", "CA", "C", "O")
_NOE_RANGE_ANGSTROM = 5.0
_CB_CONTACT_ANGSTROM = 7.0
_BOUND_MARGIN_ANGSTROM = 0.5
_MIN_FALSE_NOE_ANGSTROM = 12.0  # between the CA atoms of the reference


@dataclass(frozen=True, eq=False)
class FoldingCase:
    name: str
    table: ShiftTable
    restraints: RestraintSet
    chain_names: tuple[str, ...]
    core: Ints  # the indices of the scored residues, in each copy
    reference: Ensemble  # one model
    reference_residues: Ints  # (copy, residue): indices into the reference's residues; -1 where it lacks one

    def create_generator(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(f"{self.name} {purpose}".encode()))

    def get_reference_atoms(self, atom_name: str) -> Floats:
        """Return (copy, residue, xyz); NaN where the reference lacks the atom."""
        atoms = np.append(self.reference.table.find_atoms(atom_name), -1)[self.reference_residues]
        return np.asarray(self.reference.get_coordinates(atoms)[0])

    def score_models(self, ensemble: Ensemble, residues: Ints | None = None) -> tuple[Floats, Floats]:
        """Return each model's CA RMSD and TM-score over `residues` of all copies; by default, over the core."""
        residues = self.core if residues is None else residues
        alpha_carbons = ensemble.table.find_atoms("CA").reshape(len(self.chain_names), -1)[:, residues].ravel()
        reference = self.get_reference_atoms("CA")[:, residues].reshape(-1, 3)
        is_observed = np.isfinite(reference[:, 0])
        models, reference = ensemble.coordinates[:, alpha_carbons[is_observed]], reference[is_observed]
        return compute_rmsd(models, reference), compute_tm_score(models, reference)


def load_targets(corpus_directory: Path, benchmark_directory: Path, set_name: str) -> list[FoldingCase]:
    """Return the chains of one set of the corpus that have a reference backbone."""
    tables = {record.id: record.shift_table for record in load_records(corpus_directory, set_name)}
    cases = []
    for _, target in read_documents(benchmark_directory, "targets"):
        if target["set"] != set_name:
            continue
        table = tables[target["id"]]
        chain = RestraintChain.from_table(table)
        fields = zip(chain.residue_ids, chain.residue_names, table.sequence, strict=True)
        atoms = AtomTable.from_atom_names((Residue(chain.name, *row) for row in fields), [_BACKBONE_ATOMS] * len(table))
        backbone = [residue or np.full((len(_BACKBONE_ATOMS), 3), np.nan) for residue in target["backbone"]]
        coordinates = np.array(backbone, dtype=np.float64).reshape(1, -1, 3)
        reference = add_hydrogens(Ensemble(atoms, coordinates, np.zeros(coordinates.shape[:2])))
        restraints, residues = RestraintSet(chains=(chain,)), np.arange(len(table))[None]
        cases.append(
            FoldingCase(target["id"], table, restraints, (chain.name,), np.array(target["core"]), reference, residues)
        )
    return cases


def load_projects(benchmark_directory: Path) -> list[FoldingCase]:
    """Return the projects that have shifts, with all of their restraints."""
    projects = []
    for path in sorted(benchmark_directory.glob("projects/*/core.json")):
        try:
            projects.append(load_project(path.parent))
        except InputError as error:
            if error.code != "no_shifts":
                raise
    return projects


def load_project(directory: Path) -> FoldingCase:
    nef_path, core = directory / f"{directory.name}.nef.gz", json.loads((directory / "core.json").read_text())
    table = read(nef_path)[0]
    reference = read_ensemble(directory / "reference.pdb.gz").select_models([0])
    residues = [[reference.table.find_residue(chain, label) for label in table.residue_ids] for chain in core["chains"]]
    core_indices = np.array([table.residue_ids.index(str(number)) for number in core["core"]])
    restraints = read_restraints(nef_path, [table])
    return FoldingCase(
        directory.name, table, restraints, tuple(core["chains"]), core_indices, reference, np.array(residues)
    )


def _sample_contacts(case: FoldingCase, atom_name: str, cutoff_angstrom: float, count: int) -> list[DistanceRestraint]:
    """Return up to `count` true long-range contacts within the core."""
    chain, positions = case.restraints.chains[0], case.get_reference_atoms(atom_name)[0]
    distances = cdist(positions, positions)
    pairs = np.argwhere(np.triu(distances < cutoff_angstrom, MIN_CONTACT_SEPARATION))
    pairs = case.create_generator(atom_name).permutation(pairs[np.isin(pairs, case.core).all(axis=1)])[:count]
    atoms = [
        AtomReference(chain.name, *names, atom_name)
        for names in zip(chain.residue_ids, chain.residue_names, strict=True)
    ]
    upper = cutoff_angstrom + _BOUND_MARGIN_ANGSTROM
    return [DistanceRestraint(((atoms[first], atoms[second]),), upper=upper) for first, second in pairs]


def _replace_distances(case: FoldingCase, distances: list[DistanceRestraint]) -> FoldingCase:
    return replace(case, restraints=RestraintSet(tuple(distances), chains=case.restraints.chains))


def simulate_amide_noes(case: FoldingCase, count_per_residue: float) -> FoldingCase:
    """Return the case with that many amide-to-amide NOEs for each core residue, where the reference has as many."""
    count = round(count_per_residue * len(case.core))
    return _replace_distances(case, _sample_contacts(case, "H", _NOE_RANGE_ANGSTROM, count))


def simulate_side_chain_contacts(case: FoldingCase, count_per_residue: float) -> FoldingCase:
    """Return the case with CB-CB contacts in place of side-chain NOEs, which a backbone cannot give."""
    count = round(count_per_residue * len(case.core))
    return _replace_distances(case, _sample_contacts(case, "CB", _CB_CONTACT_ANGSTROM, count))


def sample_long_range_noes(case: FoldingCase, count_per_residue: float) -> FoldingCase:
    """Return the case with a random sample of its long-range distances between protons, and no other restraint."""
    indices = {residue_id: index for index, residue_id in enumerate(case.table.residue_ids)}

    def is_long_range_noe(restraint: DistanceRestraint) -> bool:
        if not all(atom.chain == case.table.chain and atom.atom_name.startswith("H") for atom in restraint.atoms):
            return False
        return (
            min(abs(indices[a.residue_id] - indices[b.residue_id]) for a, b in restraint.pairs)
            >= MIN_CONTACT_SEPARATION
        )

    noes = list(filter(is_long_range_noe, case.restraints.drop_duplicates().distances))
    selection = case.create_generator("sample").permutation(len(noes))[: round(count_per_residue * len(case.core))]
    return _replace_distances(case, [noes[index] for index in selection])


def add_false_noes(case: FoldingCase, fraction: float) -> FoldingCase:
    """Return the case with a list FALSE_LIST_NAME of distances between restrained atoms that are far apart."""
    distances, rng = list(case.restraints.distances), case.create_generator("false")
    positions = dict(zip(case.table.residue_ids, case.get_reference_atoms("CA")[0], strict=True))
    total_count = len(distances) + round(fraction * len(distances))
    while len(distances) < total_count:
        first, second = (distances[index] for index in rng.integers(len(case.restraints.distances), size=2))
        pair = first.pairs[0][0], second.pairs[0][1]
        if np.linalg.norm(positions[pair[0].residue_id] - positions[pair[1].residue_id]) > _MIN_FALSE_NOE_ANGSTROM:
            distances.append(DistanceRestraint((pair,), upper=first.upper, list_name=FALSE_LIST_NAME))
    return _replace_distances(case, distances)
