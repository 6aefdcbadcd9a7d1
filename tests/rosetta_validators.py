"""Readers that reject whatever Rosetta or the CS-Rosetta toolbox would misread, crash on or hang on.

They follow the rules of Rosetta's readers, and share no code with the writers. Each takes a file's text and the
query's sequence.
"""

import math
import re
import shlex

LETTERS = "ACDEFGHIKLMNPQRSTVWY"
TORSION_NAMES = ["RESID", "RESNAME", "PHI", "PSI", "DPHI", "DPSI", "DIST", "S2", "COUNT", "CS_COUNT", "CLASS"]
TRUSTED, SKIPPED = {"Good", "Strong", "Generous"}, {"Warn", "Dyn", "None"}
NAMED_SCORES = {"TalosSSSimilarity", "RamaScore", "SecondarySimilarity"}
SCORE_INPUTS = {
    "CSScore": "-in:file:talos_cs",
    "ProfileScoreL1": "-in:file:checkpoint",
    "PhiPsiSquareWell": "-in:file:talos_phi_psi",
    "TorsionBinSimilarity": "-in:file:torsion_bin_probs",
    "AtomPairConstraintsScore": "-constraints:cst_file",
    "FragmentCrmsd": "-in:file:s",
}
PARAMETER_COUNTS = {"CIRCULARHARMONIC": 2, "HARMONIC": 2, "LINEAR_PENALTY": 4}
PATCHES = [f"-abinitio:stage{stage}_patch" for stage in ("1", "2", "3a", "3b", "4")]


class FormatError(Exception):
    pass


def require_condition(condition, message):
    if not condition:
        raise FormatError(message)


def parse_number(word, type_name=float):
    require_condition(re.fullmatch(r"-?\d+" if type_name is int else r"-?\d+\.?\d*", word), f"bad number {word}")
    return type_name(word)


def split_ascii_lines(text, blank_lines=True):
    require_condition(text.isascii(), "not ASCII")
    require_condition("\r" not in text, "not LF")
    require_condition(text.endswith("\n"), "no final newline")
    lines = text.splitlines()
    require_condition(not any(line.isspace() for line in lines), "line of spaces")
    require_condition(blank_lines or all(lines), "empty line")
    return lines


def split_fields(lines):
    return [line.split() for line in lines if line and not line.startswith("#")]


def check_residue_rows(rows, sequence, width):
    require_condition(all(len(row) == width for row in rows), "wrong field count")
    require_condition([row[0] for row in rows] == [str(n + 1) for n in range(len(sequence))], "rows are not 1..N")
    require_condition([row[1] for row in rows] == list(sequence), "register")
    return rows


def parse_probabilities(words):
    values = [parse_number(word) for word in words]
    require_condition(min(values) >= 0 and sum(values) > 0, "not probabilities")
    return [value / sum(values) for value in values]


def parse_fasta(text):
    title, *rest = split_ascii_lines(text)
    require_condition(title.startswith(">") and re.fullmatch(f"[{LETTERS}]+", "".join(rest)), "not twenty capitals")
    return "".join(rest)


def parse_ss2(text, sequence):
    """Return each residue's (helix, strand, coil)."""
    first, *rest = split_ascii_lines(text)
    require_condition(first.split()[:4] == ["#", "PSIPRED", "VFORMAT", "(PSIPRED"], "first line")
    matches, agreeing = [], 0
    for _, _, state, *words in check_residue_rows(split_fields(rest), sequence, 6):
        coil, helix, strand = parse_probabilities(words)
        require_condition(state in ("H", "E", "C"), "state letter")
        agreeing += {"H": helix, "E": strand, "C": coil}[state] == max(coil, helix, strand)
        matches.append((helix, strand, coil))
    require_condition(agreeing > 0.9 * len(matches), "column order")  # PSIPRED smooths a few of its letters
    return matches


def parse_talos_table(text):
    """Return a TALOS table's names, sequence and rows."""
    lines = [line.split() for line in split_ascii_lines(text)]
    starts = [line[:1] for line in lines]
    require_condition(["FORMAT"] in starts, "no FORMAT")
    end = starts.index(["FORMAT"])
    require_condition(starts.count(["VARS"]) == starts[:end].count(["VARS"]) == 1, "one VARS")
    index = starts.index(["VARS"])
    names, rows = lines[index][1:], [line for line in lines[end + 1 :] if line]
    require_condition(len(lines[end]) - 1 == len(names), "FORMAT and VARS differ")
    require_condition(
        not any(lines[index + 1 : end]) and all(row[0].lstrip("-").isdigit() for row in rows), "text after VARS"
    )
    require_condition(all(len(row) == len(names) for row in rows), "wrong field count")
    return names, "".join("".join(line[2:]) for line in lines if line[:2] == ["DATA", "SEQUENCE"]), rows


def parse_talos_states(text, sequence):
    """Return each residue's (helix, strand, loop, confidence, class)."""
    require_condition(re.match(r"REMARK +(Neural network secondary structure|TALOS-N)\s", text), "first line")
    matches = []
    for row in check_residue_rows(parse_talos_table(text)[2], sequence, 9):
        helix, strand, loop = parse_probabilities(row[4:7])
        require_condition(0 <= parse_number(row[7]) <= 1, "confidence scale")
        require_condition(row[8] in list("HELhec"), "state letter")
        called = {"H": helix, "E": strand}.get(row[8].upper(), loop)
        require_condition(called == max(helix, strand, loop) or row[8].islower(), "column order")
        matches.append((helix, strand, loop, float(row[7]), row[8]))
    return matches


def parse_talos_torsions(text, sequence):
    """Return each residue's fields by name."""
    names, letters, rows = parse_talos_table(text)
    require_condition(names in (TORSION_NAMES, [name for name in TORSION_NAMES if name != "CS_COUNT"]), "layout")
    require_condition(letters.upper() == sequence, "DATA SEQUENCE")
    require_condition(set(re.findall(r"^DATA (\S+)", text, re.M)) <= {"SEQUENCE", "FIRST_RESID"}, "other DATA")
    matches = []
    for row in check_residue_rows(rows, sequence, len(names)):
        pairs = zip(names[2:-1], row[2:-1], strict=True)
        values = {name: parse_number(word, int if "COUNT" in name else float) for name, word in pairs} | {
            "CLASS": row[-1]
        }
        require_condition(row[-1] in TRUSTED | SKIPPED, "class would be trusted")
        if row[-1] in TRUSTED:
            require_condition(max(abs(values["PHI"]), abs(values["PSI"])) <= 180, "angle range")
            require_condition(min(values["DPHI"], values["DPSI"]) > 0, "no width")
        matches.append(values)
    return matches


def run_pred2rigid(text, sequence):
    """Return the residues that the toolbox takes for rigid."""
    s2 = [row["S2"] for row in parse_talos_torsions(text, sequence)]
    require_condition(1.0 not in s2, "S2 of 1 is flexible")
    require_condition(min(s2) < 0.7, "nothing flexible")
    marks = "".join("-" if value < 0.7 else "R" for value in s2)
    marks = re.sub(r"(?<=-)R{1,2}(?=-)", lambda gap: "-" * len(gap[0]), marks)
    flexible = {n + 1 for run in re.finditer("-{3,}", marks) for n in range(*run.span())}
    return set(range(1, len(marks) + 1)) - flexible


def parse_talos_shifts(text, sequence):
    """Return ppm by (residue, atom), and the sequence with its lower-case letters."""
    names, letters, rows = parse_talos_table(text)
    require_condition(not text.startswith("DATA SEQUENCE"), "the BMRB's server wants a line first")
    require_condition(names[:4] == ["RESID", "RESNAME", "ATOMNAME", "SHIFT"], "layout")
    require_condition(re.fullmatch(f"[{LETTERS}ch#]+", letters) and letters.upper() == sequence, "DATA SEQUENCE")
    matches = {}
    for row in rows:
        n, atom, ppm = int(row[0]), "HN" if row[2] == "H" else row[2], parse_number(row[3])
        require_condition(1 <= n <= len(sequence) and row[1].upper() == sequence[n - 1], "register")
        require_condition(row[1] != "c" or letters[n - 1] == "c", "c counts only in the sequence")
        require_condition(atom not in ("CO", "C'", "HA1") and (row[1], atom) != ("G", "HA"), "atom is ignored")
        require_condition((n, atom) not in matches, "repeated atom")
        require_condition(0 < abs(ppm) < 999, "placeholder")
        matches[n, atom] = ppm
    return matches, letters


def check_glycine_pairs(text, sequence):
    matches, _ = parse_talos_shifts(text, sequence)
    require_condition(
        all(((n, "HA2") in matches) == ((n, "HA3") in matches) for n, _ in matches), "lone glycine proton"
    )


def parse_torsion_bins(text, sequence):
    first, *rest = split_ascii_lines(text, blank_lines=False)
    require_condition(first.startswith("#"), "first line")
    rows = [[parse_number(word) for word in row[2:]] for row in check_residue_rows(split_fields(rest), sequence, 7)]
    require_condition(all(len(set(row)) == 1 or abs(sum(row) - 1) < 0.01 for row in rows), "not renormalised")
    return rows


def parse_checkpoint(text, sequence):
    count, *rows = split_fields(split_ascii_lines(text))
    require_condition(count == [str(len(sequence))] and [row[0] for row in rows] == list(sequence), "register")
    require_condition(
        all(len(row) == 21 and abs(sum(map(parse_number, row[1:])) - 1) < 0.01 for row in rows), "not frequencies"
    )
    return [dict(zip(LETTERS, map(float, row[1:]), strict=True)) for row in rows]


def parse_weights(text, _sequence=None):
    """Return each score with its prediction's name, or None."""
    matches = []
    for score, priority, weight, cutoff, *extra in split_fields(split_ascii_lines(text, blank_lines=False)):
        require_condition(score in NAMED_SCORES or score in SCORE_INPUTS, "unknown score")
        parse_number(priority, int), parse_number(weight)
        require_condition(cutoff == "-", "cut-off")
        require_condition(len(extra) == (score in NAMED_SCORES), "prediction name or comment")
        matches.append((score, extra[0] if extra else None))
    return matches


def parse_quota(text, _sequence=None):
    lines = split_ascii_lines(text)
    require_condition(all(len(line) > 7 for line in lines if line and line[0] != "#"), "short line is skipped")
    pools = {name: parse_number(fraction) for _, name, fraction in split_fields(lines)}
    require_condition(abs(sum(pools.values()) - 1) < 1e-6, "fractions")
    return pools


def parse_constraints(text, sequence):
    """Return each line's type, (atom, residue) pairs and numbers."""
    require_condition(text and not text.startswith("["), "empty or old format")
    matches = []
    for type_name, *words in split_fields(split_ascii_lines(text, blank_lines=False)):
        size = 2 * {"AtomPair": 2, "Angle": 3, "Dihedral": 4}[type_name]
        atoms = [(name, parse_number(n, int)) for name, n in zip(words[:size:2], words[1:size:2], strict=True)]
        for name, n in atoms:
            require_condition(1 <= n <= len(sequence), "no such residue")
            require_condition(name in ("N", "CA", "C", "O", "H", "CB", "CEN"), "no such atom")
            require_condition(
                (sequence[n - 1], name) not in (("P", "H"), ("G", "CB")) and (n, name) != (1, "H"), "no such atom"
            )
        function, *rest = words[size:]
        if function == "BOUNDED":
            tag = next((i for i, word in enumerate(rest) if word[0].isalpha()), None)
            require_condition(tag in (3, 4), "no tag")
            rest = rest[:tag]
        else:
            require_condition(PARAMETER_COUNTS.get(function) == len(rest), "unknown function")
        values = [parse_number(word) for word in rest]
        if type_name == "Dihedral":
            require_condition(function == "CIRCULARHARMONIC", "does not wrap")
            require_condition(abs(values[0]) < 2 * math.pi and 0 < values[1] < math.pi, "not radians")
        matches.append((type_name, atoms, values))
    return matches


def parse_rigid_core(text, sequence):
    rows = [line.split() for line in text.splitlines()]
    require_condition(all(len(row) == 3 and row[0] == "RIGID" for row in rows), "only RIGID lines")
    require_condition(all(1 <= int(first) <= int(last) <= len(sequence) for _, first, last in rows), "no such residue")
    return {n for _, first, last in rows for n in range(int(first), int(last) + 1)}


def parse_disulfides(text, sequence):
    pairs = [(int(one), int(other)) for one, other in split_fields(split_ascii_lines(text))]
    require_condition(
        all(one < other and sequence[one - 1] == sequence[other - 1] == "C" for one, other in pairs), "not a bond"
    )
    return pairs


def parse_flags(text):
    rows = [shlex.split(line, comments=True) for line in text.splitlines()]
    return {flag.replace("::", ":"): values for flag, *values in filter(None, rows)}


def check_picker_flags(files, name, sequence):
    """Check that every score has its input, and that every input is valid."""
    supplied = parse_flags(files[name])
    pairs = supplied["-frags:ss_pred"]
    predictions = dict(zip(pairs[1::2], (files[file] for file in pairs[::2]), strict=True))
    for text in predictions.values():
        (parse_talos_states if text.startswith("REMARK") else parse_ss2)(text, sequence)
    scores = parse_weights(files[supplied["-frags:scoring:config"][0]])
    for score, prediction in scores:
        require_condition(
            prediction in predictions if prediction else SCORE_INPUTS[score] in supplied, "score lacks its input"
        )
        require_condition(
            score != "TalosSSSimilarity" or predictions[prediction].startswith("REMARK"), "ss2 has no confidence"
        )
    require_condition(sum(score == "RamaScore" for score, _ in scores) <= 1, "only the first RamaScore counts")
    for file in supplied.get("-frags:picking:quota_config_file", ()):
        require_condition(
            all(("SecondarySimilarity", pool) in scores for pool in parse_quota(files[file])), "quota makes no pool"
        )
    readers = {
        "-in:file:talos_cs": check_glycine_pairs,
        "-in:file:talos_phi_psi": run_pred2rigid,
        "-in:file:checkpoint": parse_checkpoint,
        "-in:file:torsion_bin_probs": parse_torsion_bins,
        "-in:fix_disulf": parse_disulfides,
    }
    for flag in readers.keys() & supplied.keys():
        readers[flag](files[supplied[flag][0]], sequence)
    require_condition("-constraints:cst_file" not in supplied, "the picker reads angles as degrees")
    return supplied


def check_folding_flags(files, name, sequence):
    """Check that any restraints have a weight in every stage."""
    supplied = parse_flags(files[name])
    require_condition("-abinitio:kill_hairpins" not in supplied, "rejects the ss2 header")
    require_condition("-out:file:scorefile" not in supplied, "the score file is named by -out:sf")
    matches = []
    if "-constraints:cst_file" in supplied:
        require_condition(len(supplied["-constraints:cst_file"]) == 1, "one file is picked at random")
        matches = parse_constraints(files[supplied["-constraints:cst_file"][0]], sequence)
        require_condition(matches, "empty or old format")
        require_condition("-constraints:cst_weight" in supplied, "distances have no weight")
    if any(type_name == "Dihedral" for type_name, _, _ in matches):
        require_condition({"-constraints:cst_fa_file", "-constraints:cst_fa_weight"} <= set(supplied), "relax")
        for patch in PATCHES:
            require_condition(
                patch in supplied and "dihedral_constraint = 1.0\n" in files[supplied[patch][0]],
                "dihedrals have no weight",
            )
    for file in supplied.get("-in:fix_disulf", ()):
        for one, other in parse_disulfides(files[file], sequence):
            require_condition(
                any(atoms == [("CB", one), ("CB", other)] for _, atoms, _ in matches),
                "no centroid stage scores the bond",
            )
    return supplied


def check_rosetta_inputs(files):
    """Check a whole Rosetta input set, given as text by file name, and return its sequence."""
    sequence = parse_fasta(files["query.fasta"])
    for name in ("picker.flags", "picker_quota.flags"):
        picked = check_picker_flags(files, name, sequence)
        prefix, count = picked["-out:file:frag_prefix"][0], picked["-frags:n_frags"][0]
        for protocol in ("abinitio.flags", "abinitio_restrained.flags"):
            folded = check_folding_flags(files, protocol, sequence)
            generated = {f"{prefix}.{count}.{size}mers" for size in picked["-frags:frag_sizes"]}
            require_condition({*folded["-in:file:frag3"], *folded["-in:file:frag9"]} <= generated, "fragment names")
            require_condition({name for name in files if name.endswith("mers")} in (set(), generated), "fragment names")
    for reader, name in (
        (check_glycine_pairs, "shifts.tab"),
        (run_pred2rigid, "pred.tab"),
        (parse_torsion_bins, "query.abego"),
        (parse_constraints, "backbone.cst"),
        (parse_rigid_core, "core.rigid"),
    ):
        reader(files[name], sequence)
    split_ascii_lines(files["README.txt"])
    return sequence
