"""Detection of a restraint file's format from its content."""

import re
from pathlib import PurePath

from shiftfold.adapters.readers.content import decode_text, decompress_content
from shiftfold.adapters.readers.formats.detection import is_star
from shiftfold.adapters.readers.restraints.formats import nef, nmrstar
from shiftfold.adapters.readers.restraints.rows import ParsedFile

_NEF_TAG = re.compile(r"_(?i:nef_\w+\.)")
WORKBOOK_MAGIC = b"PK\x03\x04"
_HEAD_LENGTH = 100_000  # the characters in which a format other than STAR must show itself
_HEAD_LINE_COUNT = 500


def _parse_plain_text(text: str, source: str, list_name: str) -> ParsedFile | None:
    from shiftfold.adapters.readers.restraints.formats import cyana, pales, rosetta, table, xplor  # slow to compile

    head = text[:_HEAD_LENGTH]
    head_lines = [line for line in head.split("\n") if line.partition("#")[0].strip()][:_HEAD_LINE_COUNT]
    if pales.is_pales(head):
        return pales.parse_text(text, list_name)
    if xplor.is_xplor(head):
        return xplor.parse_text(text, list_name)
    if rosetta.is_constraint_file(head_lines):
        return rosetta.parse_constraints(text, list_name)
    is_cyana = cyana.is_cyana(head_lines)
    # The comments of a CYANA file may read like headings, but only its own parser knows the rule of zero limits.
    headed_text = "\n".join(head_lines) if is_cyana else head
    if not (is_cyana and cyana.get_limit_suffix(source)) and table.has_header(headed_text):
        return table.parse_text(text, list_name)
    if is_cyana:
        return cyana.parse_text(text, source, list_name)
    if rosetta.is_coupling_file(head_lines):
        return rosetta.parse_couplings(text, list_name)
    return table.parse_text(text, list_name)


def _parse_workbook(content: bytes, list_name: str) -> ParsedFile:
    from shiftfold.adapters.readers.tabular import workbook

    combined = ParsedFile()
    sheets = {name: text for name, text in workbook.read_sheets(content).items() if text.strip()}
    for sheet_name, text in sheets.items():
        combined.add_sheet(sheet_name, _parse_plain_text(text, "", sheet_name if len(sheets) > 1 else list_name))
    return combined


def parse_content(content: bytes | str, source: str, *, is_star_only: bool = False) -> ParsedFile | None:
    """Return None if the content is in no known restraint format. `source` names the lists that have no name."""
    list_name = PurePath(source.removesuffix(".gz")).stem or "default"
    content = decompress_content(content) if isinstance(content, bytes) else content
    if isinstance(content, bytes) and content.startswith(WORKBOOK_MAGIC):
        return None if is_star_only else _parse_workbook(content, list_name)
    text = decode_text(content)
    if is_star(text):
        return nef.parse_text(text) if _NEF_TAG.search(text) else nmrstar.parse_text(text)
    return None if is_star_only else _parse_plain_text(text, source, list_name)
