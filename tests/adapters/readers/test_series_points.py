"""The order and the concentrations of a series' points, from file names and from a table."""

import pytest

from shiftfold import InputError
from shiftfold.adapters.readers.series.file_names import extract_amounts, sort_file_names
from shiftfold.adapters.readers.series.point_table import is_point_table, parse_point_table


def list_names(text):
    return [f"{stem}.list" for stem in text.split("|")]


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        ("apo|hsqc_.25eq|hsqc_.5eq|hsqc_1eq", [0, 0.25, 0.5, 1]),
        ("apo|0,25eq|0p5eq|1.125eq", [0, 0.25, 0.5, 1.125]),
        ("control|250uM|1mM", [0, 250, 1000]),
        ("DMSO|25-uM", [0, 25]),
        ("ubq|ubq_1eq|ubq_2eq", [0, 1, 2]),
        ("apo|Ubc9_50uM|Ubc9_100uM", [0, 50, 100]),
        ("1_apo|2_50uM|3_100uM", [0, 50, 100]),
        ("2024_01_apo|2024_01_5eq|2024_01_25eq", [0, 5, 25]),
        ("000uM|025uM|100uM", [0, 25, 100]),
        ("hsqc.0eq|hsqc.2eq|hsqc.10eq", [0, 2, 10]),
    ],
)
def test_unambiguous_names_give_the_ligand(stems, expected):
    assert [amount.size for amount in extract_amounts(list_names(stems))] == expected


@pytest.mark.parametrize(
    ("stems", "rejected"),
    [
        ("apo|hsqc_0_1mM|hsqc_0_2mM", "hsqc_0_1mM"),
        ("apo|0_25eq|0_5eq|1eq", "0_25eq"),
        ("apo|1_5eq|2_75eq", "1_5eq"),
        ("apo|1eq|1-5eq", "1-5eq"),
        ("apo|05eq|1eq", "05eq"),
        ("apo|0eq5|1eq", "0eq5"),
        ("apo|hsqc.5eq|hsqc_1eq", "hsqc.5eq"),
        ("apo|500uM|1,000uM", "1,000uM"),
        ("apo|500uM|1.000uM", "1.000uM"),
        ("apo|500uM|1 000uM", "1 000uM"),
        ("apo|500uM|1e3uM", "1e3uM"),
        ("apo|1eq|2eq|wt_excess", "wt_excess"),
        ("1eq|2eq|last", "last"),
        ("apo|1eq|2eq|control", "control"),
        ("apo|1eq_50uM|2eq_100uM", "1eq_50uM"),
        ("ratio_0_25|ratio_0_5|ratio_1", "ratio_0_5"),
    ],
)
def test_ambiguous_names_are_rejected_by_name(stems, rejected):
    with pytest.raises(InputError, match=f"the name '{rejected}.list'.*`point_table`"):
        sort_file_names(list_names(stems))


@pytest.mark.parametrize(
    "stems",
    [
        "ratio_0|ratio_0p25|ratio_0p5|ratio_1|ratio_10",
        "ref_free|ref_bound",
        "wt|A12G|L5P",
        "red|ox",
        "dia|para",
        "x|holo",
    ],
)
def test_the_reference_comes_first_and_numbers_in_order(stems):
    names = list_names(stems)[::-1]
    assert sort_file_names(names) == list(range(len(names)))[::-1]


@pytest.mark.parametrize(
    "text",
    [
        "file,stock (mM),volume (uL),added_step (uL),protein (uM)\na,5,400,0,100\nb,,,100,\nc,,,500,\n",
        "Run 3\n\nFile;Ligand stock;Total added (mL);Sample volume (mL);[P]\na;5 mM;0;0,4;0,1 mM\nb;;0,1\nc;;0,6\n",
        "file\tstock_uM\tvolume\tadded\tprotein_uM\na\t5000\t400\t\t100\nb\t5000\t500\t100\t100\nc\t5000\t1000\t500\t100\n",
        "file stock (mM) volume protein (uM)\na 5 400 100\nb 5 500 100\nc 5 1000 100\n",
        "file,Ligand,Protein (U M)\n,(mM),\na,0,100\nb,1,80\nc,3,40\n",
        "spectrum,[L] (mM),[P] (\N{MICRO SIGN}M),remark\na,0,100,\nb,1,80,cloudy\nc,3,40,\n",
    ],
)
def test_tables_give_the_diluted_concentrations(text):
    table = parse_point_table(text.encode(), "points.csv")
    assert is_point_table(text)
    assert [row.file for row in table.rows] == ["a", "b", "c"]
    assert [amount.size for amount in table.ligands] == pytest.approx([0, 1000, 3000])
    assert table.dilute_protein([amount.size for amount in table.proteins]) == pytest.approx([100, 80, 40])


def test_a_second_stock_and_protein_in_the_stock_are_accounted_for():
    text = "file,stock (mM),protein in stock (uM),volume,added step\na,1,100,400,0\nb,,,,100\nc,10,,,500\n"
    table = parse_point_table(text, "points.csv")
    assert [amount.size for amount in table.ligands] == pytest.approx([0, 200, 5100])
    assert table.dilute_protein([100] * 3) == pytest.approx([100] * 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,0\nb,1\n", "has no headings"),
        ("file,ligand\na,0\nb,50\n", "3: '50' under 'ligand' has no valid unit"),
        ("file,ligand (uM)\na,0\nb,\n", "3: this row has no ligand"),
        ("file,ligand (uM)\na,0\nb,-5\n", "3: '-5' .* must be a number"),
        ("file,ligand (uM)\na,0\nb,1e300\n", "3: .* must be from 1 pM"),
        ("file,ligand (eq)\na,0\nb,0,5\n", "3: this row has 3 fields"),
        ('file,ligand (uM)\na,0\nb,"1,000"\n', "3: '1,000' may be a decimal or thousands"),
        ("file,stock (mM),volume,added\na,5,400,0\nb,,,2\nc,,,4\n", "added_step or added_total"),
        ("file,stock (mM),volume,added_total\na,5,400,0\nb,,,4\nc,,,2\n", "4: the total volume decreases"),
        ("file,stock (mM),volume (mL),added\na,5,0.4,0\nb,,,2\n", "only some volumes have a unit"),
        ("file,stock (mM),added\na,5,0\nb,,2\n", "2: the sample's volume is missing"),
        ("file,volume,added\na,400,0\nb,,2\n", "needs the columns stock"),
    ],
)
def test_an_unclear_table_is_rejected_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_point_table(text, "points.csv")


@pytest.mark.parametrize("text", ["Assignment w1 w2\nK2N-H 127.4 9.1\n", "list,protein,residue,H\na,b,2,8.1\n", ""])
def test_shift_lists_are_not_tables_of_points(text):
    assert not is_point_table(text)
