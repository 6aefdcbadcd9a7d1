"""Fakes for POKY (Python 3) and NMRFAM-SPARKY (Python 2.7), with only the members that the scripts may use.

Usage: sparky_family.py SCENARIO.json. It starts as the host does, types `sf`, and prints what happened as JSON.
"""

import json
import os
import re
import sys
import types
import webbrowser
from collections import namedtuple

with open(sys.argv[1]) as stream:
    scenario = json.load(stream)
log = {"dialogs": [], "opened": []}
commands = {}

Named = namedtuple("Named", "name")
Group = namedtuple("Group", "name symbol number suffix")
Resonance = namedtuple("Resonance", "group atom frequency")
Condition = namedtuple("Condition", "name molecule resonance_list")
Project = namedtuple("Project", "save_path condition_list")


def make_resonance(group, atom, frequency):
    symbol, number, suffix = re.match(r"(\D*)(\d*)(.*)", str(group)).groups()
    return Resonance(Group(str(group), symbol, int(number) if number else None, suffix), Named(str(atom)), frequency)


def make_condition(name, rows):
    return Condition(str(name), Named("protein"), lambda: [make_resonance(*row) for row in rows])


def make_dialog(type_name, is_prompt):
    def show_dialog(*texts, **named):
        log["dialogs"].append([type_name, " ".join(text for text in texts + tuple(named.values()) if text)])
        answer = scenario["answers"].pop(0) if is_prompt else None
        if type_name == "type":  # the last text is what the box starts with
            return {"Enter": texts[-1], True: "Yes", False: "no"}[answer]
        return named.get("default", "yes") == "yes" if answer == "Enter" else answer

    return show_dialog


def install_module(name, **members):
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)


class Session(object):
    project = Project(os.path.abspath("a.proj"), lambda: [make_condition(*pair) for pair in scenario["conditions"]])

    def add_command(self, keys, menu_text, function):
        commands[keys] = function


webbrowser.open = log["opened"].append
main_session = Session()
if sys.version_info[0] == 2:
    install_module(
        "tkMessageBox",
        askyesno=make_dialog("ask", True),
        showinfo=make_dialog("tell", False),
        showerror=make_dialog("tell", False),
    )
    install_module("tkFileDialog", askopenfilename=make_dialog("file", True))
    sys.path.insert(0, os.path.expanduser("~/Sparky/Python"))
    __import__("sparky_init").initialize_session(main_session)
    commands["sf"]()
else:
    main_session.show_message = make_dialog("tell", False)
    main_session.show_conditionselectiondialog = make_dialog("ask", True)
    main_session.show_inputdialog = make_dialog("type", True)
    main_session.open_filedialog = make_dialog("file", True)
    by_label = {"protein / " + item.name: item for item in main_session.project.condition_list()}
    install_module("sputil", name_to_condition=lambda name, session: by_label[name])
    with open(os.path.expanduser("~/Poky/Python/shiftfold_poky.py")) as stream:
        exec(stream.read(), {})
print(json.dumps(dict(log, commands=sorted(commands))))
