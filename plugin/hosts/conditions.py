"""What POKY and Sparky share: their conditions, resonances and groups are alike. For Python 2.7 and 3."""

import os

from shiftfold.plugin.hosts.launcher import HostError, sanitise_name, save_results, send_request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

KEYS, MENU_TEXT = "sf", "Secondary structure (shiftfold)"
SEQUENCE_PROMPT = "Choose the sequence file, or cancel to go on with the assigned residues alone"


def format_condition(condition):
    # type: (Any) -> str
    return "%s / %s" % (condition.molecule.name, condition.name)


def list_conditions(project):
    # type: (Any) -> list[Any]
    if not project.save_path:
        raise HostError("Save the project first: the results go beside it.")
    conditions = [condition for condition in project.condition_list() if condition.resonance_list()]
    if not conditions:
        raise HostError("The project has no assigned resonances.")
    return conditions


def find_sequence_file(project):
    # type: (Any) -> str | None
    path = project.save_path + ".seq"
    return path if os.path.isfile(path) else None


def predict_condition(project, condition, sequence_path, deuterated):
    # type: (Any, Any, str | None, bool) -> str
    """Predict, save the figure, report and TALOS files beside the project, and return what to tell the user."""
    residues = {}  # type: dict[tuple[int, str], dict[str, float]]
    skipped = set()
    for resonance in condition.resonance_list():
        group = resonance.group
        if group.number is None or group.suffix:
            skipped.add(group.name)
        elif resonance.frequency:
            residues.setdefault((group.number, group.symbol), {})[resonance.atom.name] = resonance.frequency
    if not residues:
        raise HostError("No group of this condition is assigned to a residue, as in T12.")
    residue_items = [
        {"id": str(number), "name": name, "shifts": residues[number, name]} for number, name in sorted(residues)
    ]
    label = format_condition(condition)
    options = {"deuteration": float(deuterated), "sequence": sequence_path or None}
    request = {"source": "shiftfold", "options": options, "exports": ["svg", "html", "talos"]}
    result = send_request(dict(request, chains=[{"list": label, "residues": residue_items}]))
    directory = os.path.join(
        os.path.splitext(project.save_path)[0] + "_shiftfold", sanitise_name(label.replace(" / ", "_"))
    )
    save_results(result, directory)
    skipped_note = "Skipped %d groups that have a suffix or no number." % len(skipped)
    # bytes in Python 2
    directory_text = directory.decode("utf-8", "replace") if isinstance(directory, bytes) else directory
    return "\n".join(
        [result["chains"][0]["summary"], skipped_note, "Figure, report and TALOS files: " + directory_text]
    )
