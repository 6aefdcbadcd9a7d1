"""Real files of every format, and one for each reported misreading, against readings made without this package."""

import json

import numpy as np
import pytest
from support import ROOT, require_shared_path

import shiftfold
from shiftfold import NUCLEI, InputError


def load_cases(directory):
    expected = ROOT.parent / "shared" / directory / "expected.json"
    files = json.loads(expected.read_text())["files"] if expected.exists() else [{"file": "expected.json"}]
    return [pytest.param(directory, case, id=case["file"]) for case in files]


def read_shared_file(directory, name, companion=None):
    return shiftfold.read(
        require_shared_path(f"{directory}/{name}"),
        sequence=companion and require_shared_path(f"{directory}/{companion}"),
    )


@pytest.mark.parametrize(
    ("directory", "case"), load_cases("inputs") + load_cases("reported/inputs") + load_cases("faults/inputs")
)
def test_reading(directory, case):
    require_shared_path(f"{directory}/{case['file']}")
    if "refuse" in case:
        with pytest.raises(InputError, match=case["file"]) as error:
            read_shared_file(directory, case["file"], *case["companions"])
        assert error.value.code in case.get("error_codes", [error.value.code])
        assert error.value.code != "unknown_format"
        return
    tables = read_shared_file(directory, case["file"], *case["companions"])
    assert len({table.list_name for table in tables}) == case["n_lists"]
    for table, chain in zip(tables, case["chains"], strict=True):
        offset = next(iter(chain.get("author_offset", {0: 0}).values()))

        def find_index(label, table=table, offset=offset):
            return table.residue_ids.index(str(int(label) + offset) if offset else str(label))

        if directory == "inputs":
            assert (table.list_name, table.chain) == (chain.get("list") or "default", chain.get("chain", "A"))
        elif chain.get("list"):
            assert table.list_name == chain["list"]
        assert table.sequence == chain["sequence"]
        assert find_index(chain["first_residue"]) == 0
        assert dict(zip(NUCLEI, np.isfinite(table.ppm).sum(axis=0).tolist(), strict=True)) == chain["counts"]
        spots = chain["spots"] + chain.get("implausible", [])
        if "offset_spot" in chain:
            spots.append(chain["offset_spot"])
        if "glycine_ha_mean" in chain:
            spots.append([chain["glycine_ha_mean"][0], "HA", chain["glycine_ha_mean"][1]])
        tolerance = 1e-3 if directory == "inputs" else 6e-3  # the others are given to two decimals
        for label, nucleus, ppm in spots:
            expected = pytest.approx(ppm or np.nan, abs=tolerance, nan_ok=True)  # 0 means that there is no value
            assert table.ppm[find_index(label), NUCLEI.index(nucleus)] == expected
        assert table.modified == {find_index(label): name for label, name in chain.get("nonstandard", {}).items()}
        assert table.oxidised >= set(map(find_index, chain.get("oxidised_cys", [])))
        assert table.protonated >= set(map(find_index, chain.get("protonated_his", [])))


def test_disulfides_given_in_author_numbers():
    (table,) = read_shared_file("inputs", "star2_bmr4020.str")
    assert table.sample.disulfides == (("173", "186"), ("176", "182"))


def test_an_entry_whose_cysteines_are_all_bonded():
    tables = read_shared_file("inputs", "star3_bmr4689_two_lists.str")
    assert len(tables) == 2
    for table in tables:
        assert [table.residue_ids[index] for index in sorted(table.oxidised)] == ["53", "165", "182", "189"]


def test_a_declared_cis_peptide():
    (table,) = read_shared_file("reported/results", "p3a_cis280.nef")
    assert [table.residue_ids[index] for index in table.cis] == ["280"]


def test_a_mistyped_residue_number_is_named():
    with pytest.raises(InputError, match=r"csv:78: residue number 45000 lies far from the others \(1 to 76\)"):
        read_shared_file("reported/results", "typo_45000.csv")
