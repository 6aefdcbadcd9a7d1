"""Sequences: FASTA, bare letters, and the .seq files of XEASY, CYANA and NMRView."""

import re

from shiftfold.adapters.readers.limits import FILE_LIMITS, Limits, check_length
from shiftfold.adapters.readers.nomenclature.names import (
    PARENTS,
    expand_letters,
    get_component_name,
    get_residue_letter,
    is_residue_name,
    parse_residue_number,
)
from shiftfold.adapters.readers.rows import Molecule, Residue
from shiftfold.core.data.errors import InputError

_COMMENT = re.compile(r"^[ \t]*[#;!].*|[ \t]#.*", re.MULTILINE)
_KEYWORD = re.compile(
    r"^[ \t]*(?:(?:protein|sequence)\b[ \t:=]*|seq[ \t]*[:=])+(?=[ \t]*(?-i:[A-Z]{5}|$))", re.I | re.M
)
_TITLE = re.compile(r"^[ \t\"]*>(.*)", re.MULTILINE)
_NOT_A_RESIDUE = re.compile(r"[^A-Za-z\s\d*,;\"-]")
_PROSE = re.compile(r"[bjouz:_]|\b[A-Z][a-z]{3}")  # letters that no standard residue has, or a capitalised word
_CHAIN_OF_NUMBER = re.compile(r"^([ \t]*[A-Za-z]{3,4}[+-]?)[ \t]+[A-Z](?=-?\d+[ \t]*$)", re.MULTILINE)  # CYANA's HIS A1
_VALUE = re.compile(r"\d[.,]\d")
# One residue: a modified one's name in brackets, or a letter. In upper case, a lower-case p marks a phosphate.
_BRACKETED = re.compile(r"[(\[](\w{1,5})[)\]]")
_RESIDUE = re.compile(rf"{_BRACKETED.pattern}|([A-Za-z])")
_PHOSPHATE = re.compile(r"p([STY])")
_SAMPLE_CHARACTERS = 20_000
_MIN_NUCLEIC_ACID_LENGTH = 12  # letters; a shorter run of A, C, G and T may be a peptide
_RARE_LETTERS = {"B": "X", "U": "SEC", "O": "PYL"}


def parse_letters(letters: str, title: str = "", first_number: int | None = None) -> Molecule:
    """Return a molecule from one-letter codes, where `pS` or `(SEP)` is one residue. Other text is skipped."""
    letters = _PHOSPHATE.sub(r"(P\1)", _BRACKETED.sub(lambda name: name[0].upper(), letters))
    check_length(len(re.sub(r"[^A-Za-z]+", "", _BRACKETED.sub("X", letters))))
    raw_names = expand_letters([name or letter for name, letter in _RESIDUE.findall(letters)])
    names = {name: _RARE_LETTERS.get(name.upper()) or get_component_name(name) for name in set(raw_names)}
    residues = [
        Residue(str(number), names[name])
        for number, name in enumerate(raw_names, 1 if first_number is None else first_number)
    ]
    return Molecule(residues, title, numbered=first_number is not None, contiguous=True)


def _is_long_residue_name(name: str) -> bool:
    return len(name) > 2 and bool(get_residue_letter(name) or get_component_name(name) in PARENTS)


def _parse_residue_names(text: str, title: str) -> Molecule | None:
    """Return a molecule from residue names with optional numbers; None if `text` has another format."""
    if re.search(r"[A-Za-z]{20}", text) or re.search(rf"[A-Z]{{2}}{_BRACKETED.pattern}[A-Z]{{2}}", text):
        return None
    text = _CHAIN_OF_NUMBER.sub(r"\1 ", text)
    words = re.findall(r"[A-Za-z][A-Za-z\d]*\+?|(?<![A-Za-z])-?\d+", re.sub(r"\b([A-Za-z]{3})(?=\d)", r"\1 ", text))
    names = [word for word in words if not parse_residue_number(word)]
    has_long_names = sum(map(_is_long_residue_name, names)) > len(names) / 2
    if not has_long_names and not (all(len(name) == 1 for name in names) and 0 < len(names) * 2 == len(words)):
        return None
    check_length(len(names))
    if parse_residue_number(words[0]):  # numbers come before their names
        words = (
            [word for pair in zip(words[1::2], words[::2], strict=False) for word in pair]
            if len(words) == 2 * len(names)
            else names
        )
    residues: list[Residue] = []
    number = 0
    for word, next_word in zip(words, [*words[1:], ""], strict=True):
        if not parse_residue_number(word) and (len(word) > 1 or not has_long_names):
            number = (parse_residue_number(next_word) or (number + 1,))[0]
            residues.append(Residue(str(number), get_component_name(word)))
    return Molecule(residues, title, numbered=len(names) < len(words))


def _parse_record(title: str, body: str, line: int) -> Molecule:
    if molecule := _parse_residue_names(body, title):
        return molecule
    masked_body = _BRACKETED.sub(lambda match: "X" if is_residue_name(match[1]) else match[0], body)
    if invalid_match := _NOT_A_RESIDUE.search(masked_body):
        hint = "write the sequence in one-letter code, with X for any other residue"
        message = f"{invalid_match[0]!r} is not a residue; {hint}"
        raise InputError("bad_sequence", message, line=line + masked_body.count("\n", 0, invalid_match.start()))
    return parse_letters(body, title)


def _strip_comments(text: str) -> str:
    """Blank the comments, the keyword `sequence` and, if `text` has no `>` line, a first line of prose."""
    text = _KEYWORD.sub("", _COMMENT.sub("", text))
    first = re.match(r"\s*(.*)\n", text)
    if not first or _TITLE.search(text):
        return text
    title, remainder = (
        " ".join(word for word in re.split(r"[\s\d,;]+", part) if not get_residue_letter(word))
        for part in (first[1], text[first.end() : first.end() + 2000])
    )
    return text.replace(first[1], "", 1) if _PROSE.search(title) and not _PROSE.search(remainder) else text


def _is_protein(molecule: Molecule) -> bool:
    names = {residue.name for residue in molecule.residues}
    has_only_bases = len(names) > 2 and names <= {*"ACGTN", _RARE_LETTERS["U"]}
    return bool(names - {"X"}) and not (has_only_bases and len(molecule.residues) >= _MIN_NUCLEIC_ACID_LENGTH)


def make_no_protein_error() -> InputError:
    return InputError("no_protein", "it holds no protein sequence; give amino acids, in one-letter code")


def parse_sequences(text: str, limits: Limits = FILE_LIMITS) -> list[Molecule]:
    """Return the protein records, titled by their first word. Text above the first `>` is ignored."""
    preamble, *parts = _TITLE.split(_strip_comments(text))
    line = 1 + preamble.count("\n") if parts else 1
    molecules, residue_count = [], 0
    for title, body in zip(parts[::2], parts[1::2], strict=True) if parts else [("", preamble)]:
        molecule = _parse_record("".join(title.split()[:1]), body, line)
        limits.check_counts(residues=(residue_count := residue_count + len(molecule.residues)))
        if _is_protein(molecule):
            molecules.append(molecule)
        line += body.count("\n")
    if not molecules:
        raise make_no_protein_error()
    return molecules


def has_values(text: str) -> bool:
    return bool(_VALUE.search(text, 0, _SAMPLE_CHARACTERS))


def is_sequence_text(text: str) -> bool:
    """Return whether `text`, which holds no table, is a sequence and not prose or a table's header."""
    body = _strip_comments(text[:_SAMPLE_CHARACTERS])
    if _TITLE.search(body) or _parse_residue_names(body, ""):
        return not _VALUE.search(_TITLE.sub("", body))
    body = _PHOSPHATE.sub(r"\1", body)
    words = re.findall(r"[A-Za-z]+", body)
    if not words or words[0] in ("REMARK", "DATA") or _NOT_A_RESIDUE.search(body) or _PROSE.search(body.lower()):
        return False
    if "".join(expand_letters(list("".join(words)))).isupper():
        return len(set(map(len, words[1:-1]))) < 2 or min(map(len, words[1:-1])) >= 5 or "\n" in body.strip()
    return all(len(word) >= 10 for word in words[:-1] or words)
