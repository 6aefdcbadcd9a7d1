"""Side-chain shifts in NMR-STAR output."""

import pynmrstar
import pytest

import shiftfold

# (residue number, residue name, atom name in the input): the ppm, and the expected atoms and ambiguity code
SIDE_CHAIN_ROWS = {
    (1, "GLY", "HA2"): (3.8, ["HA2"], "2"),
    (1, "GLY", "HA3"): (4.1, ["HA3"], "2"),
    (2, "ALA", "QB"): (1.4, ["HB1", "HB2", "HB3"], "1"),
    (3, "LEU", "HB2"): (1.7, ["HB2"], "2"),
    (3, "LEU", "HG"): (1.5, ["HG"], "1"),
    (3, "LEU", "CD1"): (24.5, ["CD1"], "2"),
    (3, "LEU", "QD2"): (0.8, ["HD21", "HD22", "HD23"], "2"),
    (4, "TYR", "HB3"): (2.9, ["HB3"], "2"),
    (4, "TYR", "QE"): (6.8, ["HE1", "HE2"], "3"),
    (5, "ASN", "HD21"): (7.5, ["HD21"], "2"),
}
BACKBONE_ROWS = "1,GLY,CA,45.2\n2,ALA,CA,52.6\n3,LEU,CA,55.1\n4,TYR,CA,58.0\n5,ASN,CA,53.2\n"


@pytest.mark.parametrize("is_prediction", [False, True])
def test_nmrstar_has_side_chain_shifts_with_ambiguity_codes(tmp_path, is_prediction):
    rows = "".join(f"{number},{name},{atom},{ppm}\n" for (number, name, atom), (ppm, _, _) in SIDE_CHAIN_ROWS.items())
    (tmp_path / "shifts.csv").write_text("residue,name,atom,shift\n" + BACKBONE_ROWS + rows)
    items = (shiftfold.predict if is_prediction else shiftfold.read)(tmp_path / "shifts.csv")
    shiftfold.write(items, tmp_path / "shifts.str")

    entry = pynmrstar.Entry.from_file(str(tmp_path / "shifts.str"))
    (loop,) = entry.get_loops_by_category("Atom_chem_shift")
    written_rows = loop.get_tag(["Seq_ID", "Atom_ID", "Val", "Ambiguity_code"])
    actual = {(int(number), atom): (float(ppm), code) for number, atom, ppm, code in written_rows if atom != "CA"}
    expected = {
        (number, atom): (ppm, code) for (number, _, _), (ppm, atoms, code) in SIDE_CHAIN_ROWS.items() for atom in atoms
    }
    assert actual == expected
    assert entry.validate() == []
