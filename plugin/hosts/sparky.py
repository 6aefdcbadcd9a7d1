"""shiftfold in NMRFAM-SPARKY, under Python 2.7: type `sf`. `sparky_init.py` calls `register`."""

import tkFileDialog
import tkMessageBox

from shiftfold.plugin.hosts.conditions import (
    KEYS,
    MENU_TEXT,
    SEQUENCE_PROMPT,
    find_sequence_file,
    format_condition,
    list_conditions,
    predict_condition,
)
from shiftfold.plugin.hosts.launcher import DEUTERATION_PROMPT, TITLE, HostError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401


def run_prediction(project):
    # type: (Any) -> None
    try:
        conditions = list_conditions(project)
        for condition in conditions:
            if len(conditions) == 1 or tkMessageBox.askyesno(TITLE, "Use %s?" % format_condition(condition)):
                sequence = find_sequence_file(project) or tkFileDialog.askopenfilename(title=SEQUENCE_PROMPT)
                deuterated = tkMessageBox.askyesno(TITLE, DEUTERATION_PROMPT, default="no")
                tkMessageBox.showinfo(TITLE, predict_condition(project, condition, sequence, deuterated))
                return
    except HostError as error:
        tkMessageBox.showerror(TITLE, error.args[0])


def register(session):
    # type: (Any) -> None
    session.add_command(KEYS, MENU_TEXT, lambda: run_prediction(session.project))
