"""The validators accept the real programs' output, and reject each known format error."""

import re

import pytest
import rosetta_validators
from support import require_shared_path
from synthetic import SEQUENCE, make_prediction

from shiftfold import Sample
from shiftfold.kit import rosetta_kit

FASTA = {"ubq": "1d3z.fasta", "talosn": "t000_.fasta", "gb1": "2jsvX.fasta"}


def read_sample(name):
    return require_shared_path(f"samples/rosetta/{name}").read_text()


@pytest.mark.parametrize(
    ("name", "reader"),
    [
        ("ubq/1d3z.pred.tab", rosetta_validators.run_pred2rigid),
        ("ubq/1d3z.predSS.tab", rosetta_validators.parse_talos_states),
        ("ubq/1d3z.tab", rosetta_validators.parse_talos_shifts),
        ("ubq/fragment_picker.wts", rosetta_validators.parse_weights),
        ("ubq/notail.rigid", rosetta_validators.parse_rigid_core),
        ("talosn/pred.tab", rosetta_validators.run_pred2rigid),
        ("talosn/predSS.tab", rosetta_validators.parse_talos_states),
        ("talosn/cs.talos", rosetta_validators.parse_talos_shifts),
        ("talosn/scores.score.cfg", rosetta_validators.parse_weights),
        ("talosn/NOE.centroid.cst", rosetta_validators.parse_constraints),
        ("gb1/2jsvX.psipred.ss2", rosetta_validators.parse_ss2),
        ("gb1/2jsvX.abego", rosetta_validators.parse_torsion_bins),
        ("gb1/quota.def", rosetta_validators.parse_quota),
        ("gb1/quota-cst_protocol.wghts", rosetta_validators.parse_weights),
        ("gb1/gb1_tedor.cst", rosetta_validators.parse_constraints),
    ],
)
def test_real_files_pass(name, reader):
    directory = name.split("/")[0]
    assert reader(read_sample(name), rosetta_validators.parse_fasta(read_sample(f"{directory}/{FASTA[directory]}")))


def test_real_files_without_a_fasta_pass():
    old = read_sample("other/talosplus_10col.pred.tab")
    sequence = "".join(row[1] for row in rosetta_validators.parse_talos_table(old)[2])
    assert rosetta_validators.parse_talos_torsions(f"DATA SEQUENCE {sequence}\n{old}", sequence)[4]["CLASS"] == "Good"
    spaced = read_sample("other/pepbonds.cst")  # Rosetta skips its empty lines, but the toolbox would crash on them
    assert rosetta_validators.parse_constraints(spaced.replace("\n\n", "\n"), "A" * 62)[0][0] == "Dihedral"
    assert rosetta_validators.parse_flags(read_sample("ubq/fragment_picker.options"))["-frags:ss_pred"][1] == "talos"


def test_the_toolbox_rule_ends_ubiquitin_where_the_demo_does():
    core = rosetta_validators.run_pred2rigid(
        read_sample("ubq/1d3z.pred.tab"), rosetta_validators.parse_fasta(read_sample("ubq/1d3z.fasta"))
    )
    assert max(core) in (70, 71)


INVALID_EDITS = [
    ("query.fasta", "MKC", "MKc", "capitals"),
    ("query.ss2", r"\A", "\ufeff", "ASCII"),
    ("query.ss2", "\n", "\r\n", "LF"),
    ("query.ss2", r"\n\Z", "", "final newline"),
    ("query.ss2", "\n\n", "\n  \n", "spaces"),
    ("query.ss2", "VFORMAT.*", "", "first line"),
    ("query.ss2", "1 M C", "1 M L", "state letter"),
    ("query.ss2", " H  ", " E  ", "column order"),
    ("query.ss2", "1 M C.*", "1 M C 0 0 0", "probabilities"),
    ("query.ss2", "0.700", "nan", "bad number"),
    ("query.ss2", "2 K", "2 R", "register"),
    ("query.ss2", " +23 Q.*\n", "", "1..N"),
    ("predSS.tab", "Neural", "neural", "first line"),
    ("predSS.tab", "FORMAT.*\n", "", "no FORMAT"),
    ("predSS.tab", " +23 Q.*\n", "", "1..N"),
    ("predSS.tab", "0.50 L", "L", "field count"),
    ("predSS.tab", "0.50 L", "5 L", "confidence scale"),
    ("predSS.tab", "0.50 L", "0.50 E", "column order"),
    ("pred.tab", "PHI PSI DPHI", "PSI PHI DPHI", "layout"),
    ("pred.tab", "(VARS.*\n)", r"\1\1", "one VARS"),
    ("pred.tab", r"\Z", "# the end\n", "after VARS"),
    ("pred.tab", "%2d %s", "%s", "FORMAT and VARS"),
    ("pred.tab", " SKQ", "", "DATA SEQUENCE"),
    ("pred.tab", "DATA FIRST", "DATA CHAIN A\nDATA FIRST", "other DATA"),
    ("pred.tab", " +5 E.*\n", "", "1..N"),
    ("pred.tab", "   1 M", "   0 M", "1..N"),
    ("pred.tab", " 10 18", " 10.0 18", "bad number"),
    ("pred.tab", "Warn", "Bad", "trusted"),
    ("pred.tab", "Warn", "warn", "trusted"),
    ("pred.tab", "-63.000", "297.000", "angle range"),
    ("pred.tab", r"(-42.000) +\S+", r"\1 0.000", "no width"),
    ("pred.tab", "M 9999.000 ", "M 9999.000", "field count"),
    ("pred.tab", "0.850", "1.000", "S2 of 1"),
    ("pred.tab", r"0\.[03]00(?= +\d+ +\d+ [A-Z])", "0.900", "nothing flexible"),
    ("shifts.tab", "FORMAT.*\n", "", "no FORMAT"),
    ("shifts.tab", r"(?s)\A.*(?=DATA SEQUENCE)", "", "a line first"),
    ("shifts.tab", "SEQUENCE M", "SEQUENCE X", "DATA SEQUENCE"),
    ("shifts.tab", "SEQUENCE MKc", "SEQUENCE MKC", "only in the sequence"),
    ("shifts.tab", "   2 K", "   4 K", "register"),
    ("shifts.tab", "M    C ", "M   CO ", "ignored"),
    ("shifts.tab", "HA2", "HA", "ignored"),
    ("shifts.tab", ".*HA3.*\n", "", "lone glycine"),
    ("shifts.tab", "(.*M +CA.*\n)", r"\1\1", "repeated"),
    ("shifts.tab", "M +CA.*", "M CA 9999.000", "placeholder"),
    ("query.abego", "#.*\n", "", "first line"),
    ("query.abego", r"\Z", "\n", "empty line"),
    ("query.abego", " 0.2000\n", "\n", "field count"),
    ("query.abego", "M 0.2000", "M 0.9000", "renormalised"),
    ("picker.wts", r"\Z", "\n", "empty line"),
    ("picker.wts", "CSScore", "ShiftScore", "unknown score"),
    ("picker.wts", "400 1 -", "400 1 - # shifts", "comment"),
    ("picker.wts", "400 1 -", "400 1 5", "cut-off"),
    ("picker.wts", r"\Z", "ProfileScoreL1 300 1.5 -\n", "lacks its input"),
    ("picker.wts", "(Rama.*\n)", r"\1\1", "first RamaScore"),
    ("picker.flags", "predSS.tab", "query.ss2", "no confidence"),
    ("picker.flags", r"\Z", "-constraints:cst_file backbone.cst\n", "degrees"),
    ("picker.flags", "n_frags 200", "n_frags 25", "fragment names"),
    ("quota.def", "shifts 1.00", "a 1", "short line"),
    ("quota.def", "1.00", "0.70", "fractions"),
    ("picker_quota.wts", "SecondarySimilarity.*\n", "", "no pool"),
    ("backbone.cst", r"(?s).+", "", "empty"),
    ("backbone.cst", r"\A#", "[", "old format"),
    ("backbone.cst", r"\Z", "\n", "empty line"),
    ("backbone.cst", "Dihedral C 1 ", "Dihedral C 0 ", "no such residue"),
    ("backbone.cst", "H 6", "HN 6", "no such atom"),
    ("backbone.cst", "H 6", "H 12", "no such atom"),
    ("backbone.cst", "H 6", "H 6A", "bad number"),
    ("backbone.cst", "HARMONIC -1.", "HARMONIC -63.", "radians"),
    ("backbone.cst", "CIRCULARHARMONIC", "HARMONIC", "does not wrap"),
    ("backbone.cst", "CIRCULARHARMONIC", "CIRCULARFLAT", "unknown function"),
    ("backbone.cst", " hbond", "", "no tag"),
    ("abinitio_restrained.flags", ".*stage3b.*\n", "", "no weight"),
    ("abinitio_restrained.flags", ".*cst_fa_weight.*\n", "", "relax"),
    ("abinitio_restrained.flags", "cst_file backbone.cst", "cst_file backbone.cst noe.cst", "at random"),
    ("abinitio.flags", ".*cst_file.*\n", "", "no centroid stage"),
    ("abinitio.flags", "-out:sf", "-out:file:scorefile", "-out:sf"),
    ("abinitio.flags", r"\Z", "-abinitio:kill_hairpins query.ss2\n", "ss2 header"),
    ("core.rigid", r"\A", "# core\n", "only RIGID"),
    ("core.rigid", r"\Z", "LOOP 21 23\n", "only RIGID"),
    ("core.rigid", "RIGID 1", "RIGID 0", "no such residue"),
    ("disulfides.txt", "3 20", "20 3", "not a bond"),
    ("disulfides.txt", "3 20", "3 21", "not a bond"),
]


@pytest.fixture(scope="module")
def valid_rosetta_inputs():
    files = rosetta_kit(
        [make_prediction(sample=Sample(disulfides=(("3", "20"),)), oxidised=frozenset({2, 19}))], fragments=0
    )
    assert rosetta_validators.check_rosetta_inputs(files) == SEQUENCE
    return files


@pytest.mark.parametrize(("name", "pattern", "replacement", "message"), INVALID_EDITS)
def test_each_invalid_edit_is_rejected(valid_rosetta_inputs, name, pattern, replacement, message):
    with pytest.raises(rosetta_validators.FormatError, match=message):
        rosetta_validators.check_rosetta_inputs(
            valid_rosetta_inputs | {name: re.sub(pattern, replacement, valid_rosetta_inputs[name])}
        )
