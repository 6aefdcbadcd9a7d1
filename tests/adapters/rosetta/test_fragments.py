"""The kit's own fragments, as Rosetta would read them."""

import gzip
import re
from dataclasses import replace

import fragment_validator
import numpy as np
import pytest
import rosetta_validators
from support import load_example, require_shared_path, run_shiftfold
from synthetic import ANGLES, make_prediction

import shiftfold
from shiftfold import InputError, JobLog
from shiftfold.adapters.readers import structure
from shiftfold.core.fragments.library import FragmentLibrary
from shiftfold.core.fragments.shape_embedding import build_fragment_atoms
from shiftfold.core.fragments.windows import CostTerm, find_low_cost_windows
from shiftfold.core.geometry.superposition import compute_rmsd
from shiftfold.kit import rosetta_kit

PHI, PSI, OMEGA = range(3)


def pick_and_parse(prediction, size=3, count=200, **options):
    """Return each position's fragments, and the kit."""
    files = rosetta_kit([prediction], sizes=[size], fragments=count, **options)
    return fragment_validator.parse_fragments(
        files[f"query.{count}.{size}mers"], len(rosetta_validators.check_rosetta_inputs(files)), size
    ), files


def stack_angles(block):
    return np.array([fragment.angles for fragment in block])


def compute_helical_fraction(block, residue):
    phi, psi = stack_angles(block)[:, residue, :OMEGA].T
    return np.mean((phi < 0) & (psi > -125) & (psi <= 50))


def compute_cis_fractions(blocks):
    """Return (position, residue of the fragment) fractions."""
    return np.array([(np.abs(stack_angles(block)[..., OMEGA]) < 90).mean(axis=0) for block in blocks])


@pytest.mark.parametrize(("name", "length", "size"), [("gmr137", 66, 3), ("2jrm", 46, 9)])
def test_rosettas_own_files_pass_the_strict_reader(name, length, size):
    text = gzip.decompress(require_shared_path(f"samples/fragments/{name}/rosetta.{size}mers.gz").read_bytes()).decode()
    blocks = fragment_validator.parse_fragments(text, length, size)
    assert min(map(len, blocks)) > 180


@pytest.fixture(scope="module")
def valid_fragment_text():
    return rosetta_kit([make_prediction("HHHHH")], sizes=[3], fragments=2)["query.2.3mers"]


@pytest.mark.parametrize(
    ("pattern", "replacement", "problem"),
    [
        (r"\A", "# fragments\n", "another reader"),
        (r"\n\Z", "", "dropped"),
        (r"position: +2 neighbors: +", "position: 2 n: ", "short line"),
        (r"(position: +)3", r"\g<1>4", "positions"),
        (r"(?m)^( .{43})$", r"\1  ", "coordinates"),
        (r"(?m)^ (.{43})$", r"\1", "columns"),
        (r"(?m)^( .{15})H", r"\1C", "letters"),
        (r"\n .{43}\n\n\Z", "\n\n", "incompatible"),
    ],
)
def test_each_format_error_is_detected(valid_fragment_text, pattern, replacement, problem):
    assert len(fragment_validator.parse_fragments(valid_fragment_text, 5, 3)) == 3
    with pytest.raises(rosetta_validators.FormatError, match=problem):
        fragment_validator.parse_fragments(re.sub(pattern, replacement, valid_fragment_text), 5, 3)


def test_ubiquitin_gets_good_fragments_without_its_homologs(ubiquitin_prediction, pdb_path):
    blocks, files = pick_and_parse(ubiquitin_prediction, 9, exclude_relatives=True)
    chain = structure.read_chains(pdb_path)[0]
    native_angles = np.column_stack([chain.angles[0], np.roll(chain.omega[0], -1)])
    is_accurate = np.array(
        [
            compute_rmsd(build_fragment_atoms(stack_angles(blocks[i])), build_fragment_atoms(native_angles[i : i + 9]))
            < 1
            for i in range(1, 62)
        ]
    )
    assert is_accurate.mean() > 0.55
    assert is_accurate.any(axis=1).mean() > 0.92
    assert is_accurate[:, :25].mean() > is_accurate[:, -25:].mean() + 0.2
    assert all(len({fragment[:2] for fragment in block}) == 200 for block in blocks)
    homolog_names = {name.lower() for name in re.findall(r"\b\d\w{3}_\w\b", files["README.txt"])}
    assert homolog_names
    assert homolog_names.isdisjoint(fragment.source.lower() for block in blocks for fragment in block)
    assert not any(fragment.letters in chain.sequence for block in blocks for fragment in block)


def test_homologs_are_used_and_named(ubiquitin_prediction):
    notes = []
    blocks, files = pick_and_parse(ubiquitin_prediction, 9, 25, log=JobLog(notes))
    name, count = re.search(r"(\d\w{3}_\w)\s\((\d+)\)", files["README.txt"]).groups()
    homolog_fragments = [fragment for block in blocks for fragment in block if fragment.source.lower() == name.lower()]
    assert len(homolog_fragments) == int(count) > 10
    assert any(name in note for note in notes)
    assert files["README.txt"].splitlines()[-1].split()[:2] == ["shiftfold", "rank"]


@pytest.mark.parametrize("size", [3, 9])
@pytest.mark.parametrize("helical_fraction", [0.25, 0.5, 0.75])
def test_two_conformations_are_both_picked_in_proportion(size, helical_fraction):
    """A helix that either runs on through residue 5 or is broken there."""
    prediction = make_prediction("HHHHH?HHHHH", "AEELKDEELKA")
    weights = prediction.torsions.weights.copy()
    weights[5] = [helical_fraction, 0, 1 - helical_fraction]
    blocks, _ = pick_and_parse(replace(prediction, torsions=replace(prediction.torsions, weights=weights)), size)
    middle = size // 2
    assert compute_helical_fraction(blocks[5 - middle], middle) == pytest.approx(helical_fraction, abs=0.15)
    assert compute_helical_fraction(blocks[5 - middle][:25], middle) == pytest.approx(helical_fraction, abs=0.2)


@pytest.mark.parametrize("size", [3, 9])
def test_a_sequence_without_shifts_gets_what_the_sequence_suggests(size):
    prediction = shiftfold.predict(shiftfold.ShiftTable.from_sequence(load_example().sequence[:40]))
    middle = size // 2
    fractions = np.array([compute_helical_fraction(block, middle) for block in pick_and_parse(prediction, size)[0]])
    predicted_fractions = prediction.p_abego[middle:-middle, 0]
    is_uncertain = (predicted_fractions > 0.25) & (predicted_fractions < 0.75)
    assert np.abs(fractions - predicted_fractions).mean() < 0.1
    assert is_uncertain.sum() > 3
    assert 0.05 < fractions[is_uncertain].min() <= fractions[is_uncertain].max() < 0.95


def test_a_method_without_angles_picks_by_its_states():
    blocks, _ = pick_and_parse(replace(make_prediction("HHHHHHEEEEEE"), torsions=None), count=50)
    assert compute_helical_fraction(blocks[1], 1) > 0.9
    assert compute_helical_fraction(blocks[8], 1) < 0.15


@pytest.mark.parametrize("size", [3, 9])
def test_cis_fragments_go_only_where_the_bond_is_declared_or_likely(size):
    p_cis = np.zeros(24)
    p_cis[[13, 20]] = 0.6, 0.1
    prediction = make_prediction("C" * 24, "AKYPDSTEKASTWPDKSEAGPSKA", cis=frozenset({3})).annotated(p_cis=p_cis)
    fractions = compute_cis_fractions(pick_and_parse(prediction, size)[0])
    bond_before = 1 + np.add.outer(np.arange(len(fractions)), np.arange(size))
    assert (fractions[bond_before == 3] == 1).all()
    likely = fractions[bond_before == 13]
    assert 0.05 < likely.min() <= likely.max() < 0.85
    assert likely.mean() > 0.25
    assert (fractions[(bond_before != 3) & (bond_before != 13)] == 0).all()


def test_a_long_trimmed_chain_stays_in_register():
    pattern = "~" * 10 + "HHHHHHHEEEEEE" * 11
    blocks, _ = pick_and_parse(make_prediction(pattern), count=5, trim=True)
    assert [compute_helical_fraction(block, 1) > 0.5 for block in blocks] == [mark == "H" for mark in pattern[11:-1]]
    assert np.abs(stack_angles(blocks[-11])[:, 1, :OMEGA] - ANGLES["H"]).max() < 25


def test_fragments_do_not_depend_on_the_number_of_processes():
    predictions = [make_prediction("CHHHHHHCCEEEC")]
    assert rosetta_kit(predictions, fragments=20, jobs=2) == rosetta_kit(predictions, fragments=20)


@pytest.mark.parametrize(("size", "width"), [(1, 1), (3, 128), (9, 40), (20, 128)])
def test_the_window_search_finds_what_direct_sums_find(size, width):
    rng = np.random.default_rng(size)
    terms = [
        CostTerm(rng.integers(30, size=9000, dtype=np.uint8), rng.integers(800, size=(30, width), dtype=np.int16))
        for _ in range(2)
    ]
    table = sum(term.costs[term.codes].astype(int) for term in terms)
    sums = np.lib.stride_tricks.sliding_window_view(table, (size, size)).trace(axis1=2, axis2=3)
    limits = np.quantile(sums, 0.1, axis=0).astype(int)
    starts, positions = np.nonzero(sums[5:] < limits)
    hits = find_low_cost_windows(terms, size, range(5, 9000), limits)
    np.testing.assert_array_equal(hits, [positions, starts + 5, sums[starts + 5, positions]])


def test_the_count_and_sizes_reach_the_flags_and_repeat_exactly():
    notes = []
    files = rosetta_kit([make_prediction()], fragments=7, sizes="12, 4,20", log=JobLog(notes))
    assert files == rosetta_kit([make_prediction()], fragments=7, sizes=(4, 12, 20))
    for size in (4, 12, 20):
        assert set(map(len, fragment_validator.parse_fragments(files[f"query.7.{size}mers"], 23, size))) == {7}
    assert rosetta_validators.check_rosetta_inputs(files)
    assert rosetta_validators.parse_flags(files["abinitio.flags"])["-in:file:frag9"] == ["query.7.12mers"]

    short = rosetta_kit([make_prediction("HHHHHH")], fragments=7, log=JobLog(notes))
    assert rosetta_validators.check_rosetta_inputs(short)
    assert "query.7.9mers" not in short
    assert any("too short" in note for note in notes)


@pytest.mark.parametrize("options", [{"fragments": -1}, {"fragments": 1001}, {"sizes": [2, 9]}, {"sizes": "3 and 9"}])
def test_impossible_options_are_rejected(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        rosetta_kit([make_prediction()], **options)


def test_an_oversized_request_is_rejected_at_once():
    with pytest.raises(InputError, match=r"3,000 residues at most.*`fragments`"):
        rosetta_kit([make_prediction("H" * 1600, chain="A"), make_prediction("H" * 1600, chain="B")])


def test_a_library_built_from_user_structures(pdb_path, ubiquitin_prediction, tmp_path):
    directory, library = tmp_path / "structures", tmp_path / "library"
    (directory / "deeper").mkdir(parents=True)
    without_40 = [line for line in pdb_path.read_text().splitlines(True) if line[22:26] != "  40"]
    (directory / "deeper" / "pdb1d3z.ent.gz").write_bytes(gzip.compress("".join(without_40).encode()))
    (directory / "broken.pdb").write_text("no atoms\n")
    (directory / "notes.txt").write_text("not a structure\n")
    assert "broken.pdb" in run_shiftfold("library", directory, "-o", library, status=1).stderr

    notes = []
    blocks, _ = pick_and_parse(ubiquitin_prediction, 9, library=library, log=JobLog(notes))
    chain = structure.read_chains(pdb_path)[0]
    assert sorted(fragment.first_number for fragment in blocks[0]) == [*range(2, 31), *range(42, 68)]
    for fragment in blocks[0]:
        span = slice(fragment.first_number - 1, fragment.first_number + 8)
        native_angles = np.column_stack([chain.angles[0], np.roll(chain.omega[0], -1)])[span]
        assert (fragment.source, fragment.letters) == ("1d3z_A", chain.sequence[span])
        assert np.abs((fragment.angles - native_angles + 180) % 360 - 180).max() < 0.71
    assert blocks[22][0].states.count("H") >= 7
    assert any("fewer than 200" in note for note in notes)
    with pytest.raises(InputError, match="every chain of the library is a homolog"):
        rosetta_kit([ubiquitin_prediction], library=library, exclude_relatives=True)


def test_a_missing_or_damaged_library_is_rejected(tmp_path):
    prediction = shiftfold.predict(load_example())
    with pytest.raises(InputError, match="holds no fragment library"):
        rosetta_kit([prediction], library=tmp_path)
    (tmp_path / "fragments.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match="damaged"):
        rosetta_kit([prediction], library=tmp_path)


@pytest.mark.parametrize("compression_method", [8, 12, 14, 77, 93], ids=["deflate", "bzip2", "lzma", "unknown", "zstd"])
def test_library_with_a_wrong_compression_method_is_reported_as_damaged(tmp_path, compression_method):
    archive = bytearray(FragmentLibrary.from_directory().select_chains(np.arange(2)).to_bytes())
    method_offset = archive.index(b"PK\x01\x02") + 10  # in the first entry of the central directory
    archive[method_offset] = compression_method
    (tmp_path / "fragments.npz").write_bytes(archive)
    with pytest.raises(InputError, match="is damaged"):
        FragmentLibrary.from_directory(tmp_path)
