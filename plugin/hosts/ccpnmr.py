"""shiftfold in CcpNmr Analysis 3: Plugins > User Plugins > Secondary structure (shiftfold)."""

import os
from typing import Any

import pandas
from ccpn.core.lib.ContextManagers import undoBlockWithoutSideBar
from ccpn.framework.lib.Plugin import Plugin
from ccpn.ui.gui.widgets import MessageDialog

from shiftfold.plugin.hosts.launcher import (
    DEUTERATION_PROMPT,
    TITLE,
    HostError,
    sanitise_name,
    save_results,
    send_request,
)

CONFORMATIONS = {"H": "HELX_P", "E": "STRN", "C": "COIL"}  # as in the table that CcpNmr makes from an mmCIF file
COLLECTIONS = ("helices", "strands", "sequence_alone", "cis")
COLUMNS = (
    *("p_helix", "p_strand", "p_coil", "from_shifts", "phi", "psi", "dphi", "dpsi", "torsion_class", "s2"),
    *("chi1", "p_cis", "cis"),
)
ROTAMER_COLUMNS = ("p_chi1_plus60", "p_chi1_180", "p_chi1_minus60")


def choose_item(items: list[Any], noun: str) -> Any:
    """Return the only item, or the one that the user picks, or None if they cancel."""
    if not items:
        raise HostError(f"The project has no {noun}.")
    if len(items) == 1:
        return items[0]
    by_pid = {str(item.pid): item for item in items}
    return by_pid.get(MessageDialog.showMulti(TITLE, f"Which {noun}?", [*by_pid, "Cancel"]))


def collect_residues(chain: Any, shift_list: Any) -> tuple[list[dict[str, Any]], int]:
    """Return the residues in a request's format, and the number of spin systems not assigned to a residue."""
    residues = {
        residue.pid: {
            "id": residue.sequenceCode,
            "name": residue.residueType,
            "variant": residue.residueVariant,
            "shifts": {},
        }
        for residue in chain.residues
    }
    unassigned = set()
    for shift in shift_list.chemicalShifts:
        if shift.nmrAtom is None or shift.value is None:
            continue
        system = shift.nmrAtom.nmrResidue
        offset = system.relativeOffset
        if offset is not None:
            system = system.mainNmrResidue
        if system.residue is None:
            unassigned.add(system)
        elif system.residue.pid in residues:
            residues[system.residue.pid]["shifts"][shift.atomName + (f"{offset:+d}" if offset else "")] = shift.value
    return list(residues.values()), len(unassigned)


def build_row(predicted: dict[str, Any], i: int, residue: Any) -> dict[str, Any]:
    """Return a row of the data table. A model that was trained without chi1 or cis bonds gives no such columns."""
    row = {
        "id": i + 1,
        "sequenceCode": residue.sequenceCode,
        "residueType": residue.residueType,
        "residuePID": str(residue.pid),
        "conf_type_id": CONFORMATIONS[predicted["ss"][i]],
    }
    row |= {column: predicted[column][i] for column in COLUMNS if column in predicted}
    if "p_chi1" in predicted:
        row |= dict.fromkeys(ROTAMER_COLUMNS)
        row |= dict(zip(ROTAMER_COLUMNS, predicted["p_chi1"][i] or (), strict=False))
    return row


def list_collections(predicted: dict[str, Any], i: int) -> list[str]:
    """Return the collections of residue `i`. Calls from the sequence alone are not in the helices or strands."""
    categories = ["cis"] if predicted["cis"][i] else []
    if not predicted["from_shifts"][i]:
        categories.append("sequence_alone")
    elif predicted["ss"][i] == "H":
        categories.append("helices")
    elif predicted["ss"][i] == "E":
        categories.append("strands")
    return categories


def write_results(project: Any, chain: Any, name: str, predicted: dict[str, Any]) -> None:
    """Replace the objects of this name, as one undo step."""
    by_code = {residue.sequenceCode: residue for residue in chain.residues}
    rows = [(i, by_code[code]) for i, code in enumerate(predicted["residue_ids"]) if code in by_code]
    records = [build_row(predicted, i, residue) for i, residue in rows]
    with undoBlockWithoutSideBar():
        for pid in (f"DT:{name}", f"SD:{name}", *(f"CO:{name}_{category}" for category in COLLECTIONS)):
            if (existing := project.getByPid(pid)) is not None:
                existing.delete()
        project.newDataTable(name=name, data=pandas.DataFrame(records), comment=predicted["summary"])
        for category in COLLECTIONS:
            members = [residue for i, residue in rows if category in list_collections(predicted, i)]
            project.newCollection(f"{name}_{category}", items=members)
        table = project.newStructureData(name=name).newRestraintTable(
            "Dihedral", name=name, origin="chemical_shift", potentialType="square-well-parabolic"
        )
        for restraint in predicted["restraints"] + predicted["chi1_restraints"] + predicted["omega_restraints"]:
            atoms = [
                f"{chain.shortName}.{code}.{by_code[code].residueType}.{atom}" for code, atom in restraint["atoms"]
            ]
            table.createSimpleRestraint(
                targetValue=restraint["target"],
                error=(restraint["upper"] - restraint["lower"]) / 2,
                lowerLimit=restraint["lower"],
                upperLimit=restraint["upper"],
                weight=1.0,
                comment="{angle} {torsion_class} p={probability:.2f}".format(**restraint),
                restraintItems=[tuple(atoms)],
            )


def predict_project(project: Any) -> None:
    chain = choose_item(list(project.chains), "chain")
    shift_list = None if chain is None else choose_item(list(project.chemicalShiftLists), "chemical shift list")
    if shift_list is None:
        return
    list_name = str(shift_list.pid).partition(":")[2]
    name = sanitise_name(f"shiftfold_{chain.shortName}_{list_name}")
    residues, unassigned_count = collect_residues(chain, shift_list)
    if not any(residue["shifts"] for residue in residues):
        raise HostError(f"No shift of the list {list_name} is assigned to chain {chain.shortName}.")
    request = {
        "source": name,
        "chains": [{"list": list_name, "chain": chain.shortName, "residues": residues, "contiguous": True}],
        # Unlike showYesNo, this dialog has No as its default.
        "options": {"deuteration": float(MessageDialog.showYesNoWarning(TITLE, DEUTERATION_PROMPT))},
        "restraints": True,
        "exports": ["html"],
    }
    result = send_request(request)
    write_results(project, chain, name, result["chains"][0])
    save_results(result, os.path.join(project.dataPath, "shiftfold"))
    unassigned_note = f"{unassigned_count} spin systems are not yet assigned to a residue, and were not used."
    MessageDialog.showInfo(TITLE, f"{result['chains'][0]['summary']}\n{unassigned_note}\nThe results are named {name}.")


class Shiftfold(Plugin):  # type: ignore[misc]
    PLUGINNAME = "Secondary structure (shiftfold)"
    guiModule = None
    UiPlugin = False

    def run(self) -> None:
        try:
            predict_project(self.project)
        except HostError as error:
            MessageDialog.showError(TITLE, error.args[0])


Shiftfold.register()
