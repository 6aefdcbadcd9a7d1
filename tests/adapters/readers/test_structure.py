import gzip

import gemmi
import numpy as np
import pytest
import support
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shiftfold import InputError
from shiftfold.adapters.readers.structure import read_chains

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


def test_angles_are_gemmis_and_stop_at_a_gap(ubiquitin_structure, save_structure):
    residues = ubiquitin_structure[0][0]
    expected = np.degrees([gemmi.calculate_phi_psi(*residues[i - 1 : i + 2]) for i in range(1, 39)])
    del residues[40:43]
    (chain,) = read_chains(save_structure(ubiquitin_structure))
    assert chain.angles[0, 1:39] == pytest.approx(expected)
    assert np.argwhere(np.isnan(chain.angles[0])).tolist() == [[0, 0], [39, 1], [40, 0], [72, 1]]


def map_atom_lines(text, transform):
    return "".join(transform(line) + "\n" for line in text.splitlines() if line.startswith("ATOM"))


def convert_to_cif(text):
    return gemmi.read_pdb_string(text).make_mmcif_document().as_string()


FILE_VARIANTS = {
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "latin-1 remark": lambda text: b"REMARK   1 1.8 \xc5 resolution\n" + text.encode(),
    "latin-1 names": lambda text: text.encode().replace(b" HB2", b" H\xdf2").replace(b"  H  \n", b"  \xe9  \n"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "mmCIF": lambda text: convert_to_cif(text).encode(),
    "mmCIF under a comment": lambda text: f"# terms of use\n\n{convert_to_cif(text).rstrip()}".encode(),
    "line numbers": lambda text: map_atom_lines(text, lambda line: f"{line[:72]}1D3Z 168").encode(),
    "no chain": lambda text: map_atom_lines(text, lambda line: f"{line[:21]} {line[22:54]}").encode(),
    "force field": lambda text: text.replace("HIS", "HSD").encode(),
    "selenomethionine": lambda text: text.replace("MET", "MSE").encode(),
}


@pytest.mark.parametrize("form", FILE_VARIANTS)
def test_file_variants_give_the_same_chain(form, pdb_path, tmp_path):
    (tmp_path / "model").write_bytes(FILE_VARIANTS[form](pdb_path.read_text()))
    (chain,) = read_chains(tmp_path / "model")
    assert (chain.name, chain.sequence, chain.plddt) == ("A", UBIQUITIN, None)
    assert chain.backbone == pytest.approx(read_chains(pdb_path)[0].backbone)


@pytest.mark.parametrize("content", [None, b"", b"\0\1\2", b">a\nMQIF\n", b"data_x\nloop_\n_atom_site.id\n'open"])
def test_non_structure_content_is_rejected(content, tmp_path):
    if content is not None:
        (tmp_path / "bad.pdb").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.pdb: .*PDB or mmCIF"):
        read_chains(tmp_path / "bad.pdb")


@pytest.mark.parametrize(
    ("header", "scale", "expected"),
    [
        ("", 1, 44),
        ("TITLE     ESMFOLD V1 PREDICTION\n", 0.01, 44),
        ("EXPDTA    X-RAY DIFFRACTION\n", 1, None),
        ("CRYST1   50.840   42.770   28.950  90.00  90.00  90.00 P 21 21 21    4\n", 1, None),
        ("", 0.05, None),
    ],
)
def test_plddt_is_distinguished_from_b_factors(header, scale, expected, ubiquitin_structure, save_structure):
    for site in ubiquitin_structure[0].all():
        site.atom.b_iso = scale * (40 + site.residue.seqid.num % 50)
    (chain,) = read_chains(save_structure(ubiquitin_structure, header))
    assert (None if chain.plddt is None else round(chain.plddt[3])) == expected


def test_omega_and_chi1_are_those_of_the_residues_own_atoms(ubiquitin_structure, save_structure):
    residues = ubiquitin_structure[0][0]
    (chain,) = read_chains(save_structure(ubiquitin_structure))
    omega = np.degrees([gemmi.calculate_omega(*residues[i : i + 2]) for i in range(75)])
    assert chain.omega[0, 1:] == pytest.approx(omega)
    for index, gamma in ((0, "CG"), (2, "CG1"), (4, "CG1"), (6, "OG1"), (19, "OG")):
        points = [residues[index][name][0].pos for name in ("N", "CA", "CB", gamma)]
        assert chain.chi1[0, index] == pytest.approx(np.degrees(gemmi.calculate_dihedral(*points)))
    assert np.isnan(chain.chi1[0]).tolist() == [letter in "GAP" for letter in UBIQUITIN]


def test_a_byte_that_is_not_utf8_in_a_name_moves_no_column(pdb_path, tmp_path):
    (tmp_path / "model.pdb").write_bytes(pdb_path.read_bytes().replace(b"MET A", b"M\xc9T A"))
    (chain,) = read_chains(tmp_path / "model.pdb")
    assert chain.sequence == "X" + UBIQUITIN[1:]
    assert chain.backbone == pytest.approx(read_chains(pdb_path)[0].backbone)


@pytest.mark.parametrize("end", ["", "END\n", "TER\nENDMDL\n", "mmCIF"])
def test_concatenated_files_are_an_ensemble(end, pdb_path, tmp_path):
    atoms = map_atom_lines(pdb_path.read_text(), str)
    (tmp_path / "joined").write_text(12 * (convert_to_cif(atoms) if end == "mmCIF" else atoms + end))
    (chain,) = read_chains(tmp_path / "joined")
    assert chain.backbone == pytest.approx(np.repeat(read_chains(pdb_path)[0].backbone, 12, axis=0))


@pytest.mark.parametrize("form", ["pdb", "cif"])
def test_a_long_ensemble_is_read_completely_and_truncation_is_reported(form, tmp_path):
    ensemble = gemmi.read_structure(str(support.require_shared_path("samples/structures/2l9r.cif.gz")))
    text = ensemble.make_pdb_string() if form == "pdb" else ensemble.make_mmcif_document().as_string()
    (tmp_path / "ensemble").write_text(text)
    (chain,) = read_chains(tmp_path / "ensemble")
    expected = [[residue["CA"][0].pos.tolist() for residue in model[0]] for model in ensemble]
    assert chain.backbone[:, :, 1] == pytest.approx(np.array(expected))
    assert chain.method == "NMR"

    (tmp_path / "ensemble").write_text(text[: text.index("\nATOM", len(text) * 4 // 5) + 30])
    with pytest.raises(InputError, match="truncated"):
        read_chains(tmp_path / "ensemble")


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4)), max_size=6))
def test_a_corrupted_file_is_read_or_rejected(pdb_path, tmp_path, cif, edits):
    text = "".join(map_atom_lines(pdb_path.read_text(), str).splitlines(keepends=True)[:60])
    content = (convert_to_cif(text) if cif else text).encode()
    for fraction, removed, added in edits:
        start = int(fraction * len(content))
        content = content[:start] + added + content[start + removed :]
    (tmp_path / "damaged").write_bytes(content)
    try:
        chains = read_chains(tmp_path / "damaged")
    except InputError as error:
        assert error.source.endswith("damaged")
    else:
        assert all(chain.dihedrals.shape[1:] == (len(chain.sequence), 4) for chain in chains)
