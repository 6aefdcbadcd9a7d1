"""Ubiquitin: its shifts, prediction and structure."""

import gemmi
import pytest
import support

import shiftfold


@pytest.fixture(scope="session")
def shifts_path():
    return support.require_shared_path("inputs/talos_ubiquitin.tab")


@pytest.fixture(scope="session")
def pdb_path():
    return support.require_shared_path("samples/rosetta/ubq/1d3z.pdb")


@pytest.fixture(scope="session")
def ubiquitin_table(shifts_path):
    return shiftfold.read(shifts_path)[0]


@pytest.fixture(scope="session")
def ubiquitin_prediction(ubiquitin_table):
    return shiftfold.predict(ubiquitin_table)


@pytest.fixture
def ubiquitin_structure(pdb_path):
    """Ubiquitin's coordinates, to alter."""
    return gemmi.read_structure(str(pdb_path))


@pytest.fixture
def save_structure(tmp_path):
    """Saves a structure as bare ATOM records, with no HELIX, SHEET or SEQRES, under any header."""

    def write_pdb(structure, header=""):
        lines = structure.make_pdb_string().splitlines(keepends=True)
        path = tmp_path / "model.pdb"
        path.write_text(header + "".join(line for line in lines if line.startswith(("ATOM", "HETATM", "MODEL", "END"))))
        return path

    return write_pdb
