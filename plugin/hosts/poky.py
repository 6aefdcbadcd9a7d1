"""shiftfold in POKY. Run this file in the Notepad (`Pn`) once a session; after that, type `sf`."""

from typing import Any

import sputil

import __main__
from shiftfold.plugin.hosts.conditions import (
    KEYS,
    MENU_TEXT,
    SEQUENCE_PROMPT,
    find_sequence_file,
    list_conditions,
    predict_condition,
)
from shiftfold.plugin.hosts.launcher import DEUTERATION_PROMPT, TITLE, HostError


def ask_deuterated(session: Any) -> bool:
    """Ask for a typed answer, since POKY's yes-or-no dialog takes no default."""
    answer = (session.show_inputdialog(TITLE, DEUTERATION_PROMPT + " Type yes or no.", "no") or "no").strip().lower()
    if answer not in ("yes", "y", "no", "n"):
        raise HostError("Answer yes or no to: " + DEUTERATION_PROMPT)
    return answer.startswith("y")


def run_prediction(session: Any) -> None:
    project = session.project
    try:
        condition, *others = list_conditions(project)
        if others:
            label = session.show_conditionselectiondialog("Which condition?", 0)
            if not label:
                return
            condition = sputil.name_to_condition(label, session)
        sequence = find_sequence_file(project) or session.open_filedialog(SEQUENCE_PROMPT, "Any (*)", "")
        deuterated = ask_deuterated(session)
        session.show_message(TITLE, predict_condition(project, condition, sequence, deuterated))
    except HostError as error:
        session.show_message(TITLE + " failed", error.args[0])


__main__.main_session.add_command(KEYS, MENU_TEXT, lambda: run_prediction(__main__.main_session))
run_prediction(__main__.main_session)
