"""Every method's states for one chain, which the page shows beside those of the selected method."""

from typing import Any

import numpy as np

from shiftfold.api.predict import predict
from shiftfold.core.data.errors import InputError
from shiftfold.core.data.options import METHODS, Method, Options
from shiftfold.core.data.prediction import STATES, Prediction
from shiftfold.core.data.table import Bools, Floats
from shiftfold.core.inference.model_weights import ModelWeights
from shiftfold.core.methods import SequenceFeatures
from shiftfold.core.methods.pci import method as pci
from shiftfold.plugin.fields import spell_page_label

_METHOD_DESCRIPTIONS = {
    "fusion": "One network over the shifts and the sequence. It is the most accurate.",
    "psicsi": "PsiCSI: database potentials of the shifts, joined with a prediction from the sequence.",
    "csi": "The chemical shift index, with its consensus rule. It gives no probabilities.",
    "pci": "PCI-SS, from the sequence and its profile. It reads no shifts.",
    "pci first stage": "The first stage of PCI-SS, from the profile to the states.",
    "pci cascade": "The second stage of PCI-SS, which smooths the first.",
    "pci consensus": "The first stage of PCI-SS joined with PSIPRED.",
    "PSIPRED": "The prediction in your .ss2 file.",
}
_STAGE_NAMES = {pci.SEQUENCE: "pci first stage", pci.CASCADE: "pci cascade", pci.CONSENSUS: "pci consensus"}


def compare_methods(prediction: Prediction, features: SequenceFeatures, options: Options) -> dict[str, Any]:
    """`methods` has the selected method first, then each other that can run; `unavailable` has the rest's reasons."""
    table = prediction.table
    methods = [_serialise_method(prediction.method, prediction.probabilities, prediction.from_shifts)]
    unavailable = []
    for method in METHODS:
        if method == prediction.method:
            continue
        if reason := _describe_missing_input(method, prediction, features):
            unavailable.append({"name": method, "reason": reason})
        elif method != "pci":  # whose stages follow
            try:
                other = predict(table, options, knowledge=features, method=method)
                methods.append(_serialise_method(method, other.probabilities, other.from_shifts))
            except InputError as error:
                unavailable.append({"name": method, "reason": error.respell_options(spell_page_label).message})
    no_shifts = np.zeros(len(table), bool)
    if features.profile is not None:
        stages = pci.classify_stages(ModelWeights.from_directory(options.model), table.sequence, features)
        methods += [
            _serialise_method(_STAGE_NAMES[stage], stages[stage].probabilities, no_shifts) for stage in reversed(stages)
        ]
    if features.psipred is not None:
        methods.append(_serialise_method("PSIPRED", features.psipred, no_shifts))
    return {
        "title": f"List {table.list_name}, chain {table.chain}",
        "sequence": table.sequence,
        "residue_ids": table.residue_ids,
        "shift_counts": np.isfinite(table.ppm).sum(axis=1).tolist(),
        "methods": methods,
        "unavailable": unavailable,
    }


def _describe_missing_input(method: Method, prediction: Prediction, features: SequenceFeatures) -> str | None:
    if method == "pci" and features.profile is None:
        return "it needs a profile"
    if method == "csi" and not np.isfinite(prediction.table.ppm).any():
        return "it needs shifts"
    return None


def _serialise_method(name: str, probabilities: Floats, from_shifts: Bools) -> dict[str, Any]:
    return {
        "name": name,
        "description": _METHOD_DESCRIPTIONS[name],
        "ss": "".join(STATES[state] for state in probabilities.argmax(axis=1)),
        "confidence": None if name == "csi" else probabilities.max(axis=1).round(2).tolist(),
        "from_shifts": from_shifts.tolist(),
    }
