"""shiftfold in PyMOL: the command `shiftfold`."""

import os
import tempfile
from typing import Any

from pymol import CmdException, cmd, gui

from shiftfold.plugin.hosts.launcher import DEUTERATION_PROMPT, TITLE, HostError, send_request

Colour = tuple[float, float, float]  # red, green and blue, from 0 to 255

COLOURS = {"H": (213, 94, 0), "E": (0, 114, 178), "C": (190, 190, 190)}
ROTAMER_COLOURS = {60: (230, 159, 0), 180: (0, 158, 115), -60: (86, 180, 233)}
MAGENTA, WHITE, UNKNOWN = (204, 0, 102), (255, 255, 255), (90, 90, 90)
SEQUENCE_ALONE_STRENGTH = 0.4  # how much of its colour such a call keeps; the rest is UNKNOWN
COLOURINGS = ("prediction", "disagreement", "chi1", "cis")
DEUTERATION = {"yes": 1.0, "no": 0.0, "file": None}
TRUE_COLOUR = 0x40000000  # marks a colour index as 0xRRGGBB


def show_dialog(dialog_type: str, text: str) -> bool | None:
    """Show a Qt message box, and return whether the answer was yes, or None if PyMOL has no window."""
    window = gui.get_qtwindow()
    if window is None:
        return None
    from pymol.Qt import QtWidgets

    box = QtWidgets.QMessageBox
    yes, no = box.StandardButton.Yes, box.StandardButton.No
    buttons_and_default = (yes | no, no) if dialog_type == "question" else ()
    return bool(
        cmd._call_in_gui_thread(lambda: getattr(box, dialog_type)(window, TITLE, text, *buttons_and_default)) == yes
    )


def blend_colours(base: Colour, colour: Colour, strength: float) -> Colour:
    red, green, blue = (start + (end - start) * strength for start, end in zip(base, colour, strict=True))
    return red, green, blue


def encode_colour(colour: Colour) -> int:
    return TRUE_COLOUR | int.from_bytes(bytes(map(round, colour)), "big")


def compute_confidence(probabilities: list[float]) -> float:
    """Return 0 where three classes are equally likely, and 1 where one is certain."""
    return max(0.0, (3 * max(probabilities) - 1) / 2)


def get_residue_colour(chain: dict[str, Any], match: dict[str, Any], i: int, by: str) -> Colour | None:
    """Return the colour of residue `i`, or None if it has no value."""
    if by == "disagreement":
        disagreement = match["disagreement"][i]
        return None if disagreement is None else blend_colours(WHITE, MAGENTA, disagreement)
    if by == "prediction":
        probabilities = [chain[name][i] for name in ("p_helix", "p_strand", "p_coil")]
        colour = blend_colours(WHITE, COLOURS[chain["ss"][i]], compute_confidence(probabilities))
    elif chain[f"p_{by}"][i] is None:
        return None
    elif by == "chi1":
        colour = blend_colours(WHITE, ROTAMER_COLOURS[chain["chi1"][i]], compute_confidence(chain["p_chi1"][i]))
    else:
        colour = blend_colours(WHITE, MAGENTA, 1.0 if chain["cis"][i] else chain["p_cis"][i])
    return colour if chain["from_shifts"][i] else blend_colours(UNKNOWN, colour, SEQUENCE_ALONE_STRENGTH)


def assign_colours(chains: list[dict[str, Any]], by: str) -> dict[tuple[str, str], int]:
    """Return colours by structure chain and residue. If several predicted chains match, the same name is preferred."""
    if by in ("chi1", "cis") and f"p_{by}" not in chains[0]:
        raise HostError(f"The model in SHIFTFOLD_MODEL was trained without {by}.")
    pairs = [(chain, match) for chain in chains for match in chain["structure"]]
    colour_by_residue = {}
    for chain, match in sorted(pairs, key=lambda pair: pair[0]["chain"] == pair[1]["chain"]):
        for i, label in enumerate(match["residue_ids"]):
            if colour := get_residue_colour(chain, match, i, by):
                colour_by_residue[match["chain"], label] = encode_colour(colour)
    return colour_by_residue


def colour_structure(path: str, selection: str, by: str, deuterated: str, shift_list: str) -> None:
    protein = f"({selection}) and polymer.protein"
    if by not in COLOURINGS or deuterated not in ("", *DEUTERATION):
        raise HostError("Give by=prediction, disagreement, chi1 or cis, and deuterated=yes, no or file.")
    if not cmd.count_atoms(protein) or len(cmd.get_object_list(protein)) > 1:
        raise HostError("Load a protein and select one object, as in: shiftfold protein.str, 1ubq")
    answer = DEUTERATION[deuterated] if deuterated else show_dialog("question", DEUTERATION_PROMPT)
    options = {"deuteration": None if answer is None else float(answer), "list_name": shift_list or None}
    with tempfile.TemporaryDirectory() as directory:
        structure = os.path.join(directory, "selection.cif")
        cmd.save(structure, protein, state=0)
        request = {"input": os.path.abspath(cmd.exp_path(path)), "structure": structure, "options": options}
        chains = send_request(request)["chains"]
    lists = sorted({chain["list"] for chain in chains})
    if len(lists) > 1:
        raise HostError("The file has several shift lists. Add shift_list= and one of: " + ", ".join(lists))
    colour_by_residue = assign_colours(chains, by)
    if not colour_by_residue:
        raise HostError("No chain of the selection has the sequence of these shifts.")
    namespace = {"colour_by_residue": colour_by_residue, "unknown": encode_colour(UNKNOWN)}
    cmd.alter(protein, "color = colour_by_residue.get((chain or segi or 'A', resi), unknown)", space=namespace)
    cmd.recolor(protein)
    for chain in chains:
        print(chain["summary"])


def shiftfold(
    path: str, selection: str = "all", by: str = "prediction", deuterated: str = "", shift_list: str = ""
) -> None:
    """
    DESCRIPTION

        Colour a structure from a file of chemical shifts. Only the colours change.
        by=prediction: helix orange, strand blue, coil light grey; paler is less sure.
        by=disagreement: from white to magenta as the shifts contradict the structure.
        by=chi1: +60 yellow, 180 green, -60 sky blue; paler is less sure.
        by=cis: from white to magenta as the bond before the residue is likely cis.
        A call from the sequence alone is darkened. Dark grey has no answer.

    USAGE

        shiftfold path [, selection [, by [, deuterated=yes|no|file [, shift_list ]]]]
    """
    try:
        colour_structure(path, selection, by.lower(), deuterated.lower(), shift_list)
    except HostError as error:
        show_dialog("critical", error.args[0])
        raise CmdException(error.args[0], TITLE) from None


cmd.extend("shiftfold", shiftfold)
