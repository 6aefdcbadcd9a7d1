"""A file over a limit is rejected from a prefix, before the rest is read."""

import gzip

import pytest
from shift_layouts import assert_matches_protein, render_wide_table

from shiftfold import InputError, ReadOptions
from shiftfold.adapters.readers.limits import Limits
from shiftfold.reading import parse_tables

TABLE = render_wide_table("Residue,Name,H,HA,N,CA,CB,C", "{n},{name},{H},{HA},{N},{CA},{CB},{C}")
SMALL_LIMITS = Limits(chains=5, residues=300, hint="use the command")
STAR = "loop_\n" + "".join(
    f"_Atom_chem_shift.{tag}\n" for tag in ("Auth_asym_ID", "Seq_ID", "Comp_ID", "Atom_ID", "Val")
)


def render_chains(chain_count, length, row):
    return "".join(row.format(chain=chain, n=n) for chain in range(chain_count) for n in range(1, length + 1))


def test_blank_lines_at_the_end_cost_nothing_and_within_are_counted():
    assert_matches_protein(*parse_tables(gzip.compress(TABLE.encode() + b"\n" * 10_000_000, 1), "file"))
    with pytest.raises(InputError, match="over 2,000,000 lines"):
        parse_tables("\n" * 10_000_000 + TABLE, "file")


@pytest.mark.parametrize(
    ("header", "row"),
    [("chain,residue,name,CA,N\n", "c{chain},{n},A,52.5,120.1\n"), (STAR, "c{chain} {n} ALA CA 52.5\n")],
    ids=["table", "STAR"],
)
def test_many_long_chains_are_rejected_before_their_end_is_seen(header, row):
    corrupted_text = header + render_chains(40, 200, row) + row.format(chain=0, n="1 2,3")
    with pytest.raises(InputError, match="over 300 residues in all; use the command"):
        parse_tables(corrupted_text, "file", limits=SMALL_LIMITS)
    (table,) = parse_tables(header + render_chains(40, 200, row), "file", ReadOptions(chain="c39"), limits=SMALL_LIMITS)
    assert len(table) == 200


def test_many_short_chains():
    with pytest.raises(InputError, match="over 5 chains"):
        parse_tables(
            "chain,residue,name,CA,N\n" + render_chains(6, 10, "c{chain},{n},A,52.5,120.1\n"),
            "file",
            limits=SMALL_LIMITS,
        )
    with pytest.raises(InputError, match="over 5 chains"):
        parse_tables(">p\nMKVLA\n" * 6, "file", limits=SMALL_LIMITS)
