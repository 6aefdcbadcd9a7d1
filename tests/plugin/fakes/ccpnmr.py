"""A fake of CcpNmr Analysis 3.2, with only those members of its API that the plugin may use.

Usage: ccpnmr.py SCENARIO.json. It runs the installed plugins as CcpNmr does, and prints what happened as JSON.
"""

import json
import re
import runpy
import sys
import webbrowser
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

scenario = json.loads(Path(sys.argv[1]).read_text())
log = {"dialogs": [], "opened": [], "undo_steps": 0, "objects": {}}
plugins, undo_depth = [], []
DEFAULT_BUTTONS = {"showYesNo": True, "showYesNoWarning": False}


@dataclass(eq=False)
class NmrResidue:
    residue: object
    relativeOffset: int | None = None
    mainNmrResidue: object = None


@contextmanager
def undoBlockWithoutSideBar():
    undo_depth.append(1)
    yield
    undo_depth.pop()
    log["undo_steps"] += 1


def create_object(pid, content):
    assert undo_depth, "a write outside the undo block"
    assert re.fullmatch(r"[A-Z]{2}:\w+", pid), pid
    assert pid not in log["objects"], pid
    log["objects"][pid] = content
    return content


class Project:
    def __init__(self):
        residues = {
            (chain, code): SimpleNamespace(
                sequenceCode=code, residueType=name, residueVariant=variant, pid=f"MR:{chain}.{code}.{name}"
            )
            for chain, code, name, variant in scenario["sequence"]
        }
        self.chains = [
            SimpleNamespace(shortName=name, pid=f"MC:{name}", residues=[residues[k] for k in residues if k[0] == name])
            for name in dict.fromkeys(chain for chain, _ in residues)
        ]
        systems = {}

        def make_shift(chain, code, atom, value):
            main, offset = re.fullmatch(r"(.+?)([-+]1)?", code).groups()
            system = systems.setdefault((chain, main), NmrResidue(residues.get((chain, main))))
            system = NmrResidue(None, int(offset), system) if offset else system
            return SimpleNamespace(value=value, atomName=atom, nmrAtom=SimpleNamespace(nmrResidue=system))

        detached = SimpleNamespace(value=55.0, atomName=None, nmrAtom=None)
        self.chemicalShiftLists = [
            SimpleNamespace(pid=f"CL:{name}", chemicalShifts=[detached, *(make_shift(*row) for row in rows)])
            for name, rows in scenario["lists"].items()
        ]
        self.dataPath = Path.cwd() / "data"

    def getByPid(self, pid):
        def delete():
            assert undo_depth, "a deletion outside the undo block"
            del log["objects"][pid]

        return SimpleNamespace(delete=delete) if pid in log["objects"] else None

    def newDataTable(self, name, data, comment=None):
        create_object(f"DT:{name}", data.records)

    def newCollection(self, name, items):
        create_object(f"CO:{name}", [residue.pid for residue in items])

    def newStructureData(self, name):
        restraints = create_object(f"SD:{name}", [])

        def createSimpleRestraint(*, targetValue, error, lowerLimit, upperLimit, weight, comment, restraintItems):
            [atoms] = restraintItems
            restraints.append({"atoms": atoms, "range": [lowerLimit, targetValue, upperLimit]})

        def newRestraintTable(type_name, name, origin, potentialType):
            assert type_name == "Dihedral"
            return SimpleNamespace(createSimpleRestraint=createSimpleRestraint)

        return SimpleNamespace(newRestraintTable=newRestraintTable)


class Plugin:
    project = Project()

    @classmethod
    def register(cls):
        assert cls.PLUGINNAME
        plugins.append(cls)


def make_dialog(type_name):
    def show_dialog(title, message, *texts):
        log["dialogs"].append([type_name, message, *texts])
        answer = scenario["answers"].pop(0) if type_name == "showMulti" or type_name in DEFAULT_BUTTONS else None
        return DEFAULT_BUTTONS[type_name] if answer == "Enter" else answer

    return show_dialog


dialogs = SimpleNamespace(
    **{type_name: make_dialog(type_name) for type_name in ("showInfo", "showError", "showMulti", *DEFAULT_BUTTONS)}
)
sys.modules |= {
    "pandas": SimpleNamespace(DataFrame=lambda records: SimpleNamespace(records=records)),
    "ccpn.core.lib.ContextManagers": SimpleNamespace(undoBlockWithoutSideBar=undoBlockWithoutSideBar),
    "ccpn.framework.lib.Plugin": SimpleNamespace(Plugin=Plugin),
    "ccpn.ui.gui.widgets": SimpleNamespace(MessageDialog=dialogs),
}
webbrowser.open = log["opened"].append

scripts = [runpy.run_path(str(path)) for path in (Path.home() / ".ccpn/plugins").rglob("*.py")]
assert not log["dialogs"], "loading a plugin must do nothing"
for _ in range(scenario.get("runs", 1)):
    plugins[0]().run()
print(json.dumps(log))
