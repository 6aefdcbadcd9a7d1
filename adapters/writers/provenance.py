"""The sequence and conditions that a prediction used, and the source of each."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import wrap
from typing import Literal, NamedTuple

from shiftfold.adapters.writers import chain_summary
from shiftfold.adapters.writers.identifiers import PROGRAM, sanitise_comment
from shiftfold.core.data.prediction import Prediction
from shiftfold.core.data.table import ShiftTable
from shiftfold.core.preprocessing.random_coil import ASSUMED_PH, ASSUMED_TEMPERATURE

ValueSource = Literal["input", "option", "shifts", "assumed"]
SOURCE_DESCRIPTIONS: dict[ValueSource, str] = {
    "input": "from the input",
    "option": "as given",
    "shifts": "judged from the shifts",
    "assumed": "assumed",
}
_LINE_WIDTH = 110
_ASSUMED_CONDITIONS = {"ph": ASSUMED_PH, "temperature": ASSUMED_TEMPERATURE, "deuteration": 0.0}
_CONDITION_FORMATS = {"ph": "pH {:g}", "temperature": "{:g} K", "deuteration": "{:.0%} deuterated"}


class Condition(NamedTuple):
    name: str  # a field of Sample
    value: float
    origin: ValueSource

    def __str__(self) -> str:
        is_protonated = self.name == "deuteration" and self.value == 0
        value = "not deuterated" if is_protonated else _CONDITION_FORMATS[self.name].format(self.value)
        return f"{value} ({SOURCE_DESCRIPTIONS[self.origin]})"


def list_conditions(prediction: Prediction) -> list[Condition]:
    """Return the pH, the temperature and the deuteration."""
    conditions = []
    for name, default_value in _ASSUMED_CONDITIONS.items():
        effective_value = getattr(prediction.corrected.sample, name)
        if effective_value is None:
            conditions.append(Condition(name, default_value, "assumed"))
        elif getattr(prediction.options, name) is not None:
            conditions.append(Condition(name, effective_value, "option"))
        elif effective_value == getattr(prediction.table.sample, name):
            conditions.append(Condition(name, effective_value, "input"))
        else:
            conditions.append(Condition(name, effective_value, "shifts"))
    return conditions


def get_origins(prediction: Prediction) -> dict[str, str]:
    by_name = {condition.name: condition.origin for condition in list_conditions(prediction)}
    return {"sequence": prediction.table.sequence_origin, **by_name}


def build_fields(prediction: Prediction) -> dict[str, str]:
    """Return the sequence's origin, and each condition with its origin, as named fields."""
    fields = {"sequence_origin": prediction.table.sequence_origin}
    for name, value, origin in list_conditions(prediction):
        fields |= {name: f"{value:g}", f"{name}_origin": origin}
    return fields


def describe_conditions(prediction: Prediction) -> str:
    """Return one line of text. It contains a user-supplied file name, which the caller must escape."""
    parts = [f"Sequence from {prediction.table.sequence_origin}", *map(str, list_conditions(prediction))]
    return ", ".join(parts)


def build_preamble(predictions: Sequence[Prediction], subject: str = "Secondary structure") -> list[str]:
    """Return a result file's header lines: the basis and each chain's conditions, sanitised for comments."""
    methods = chain_summary.format_methods(predictions)
    sentences = [f"{subject} {chain_summary.describe_basis(predictions)}, by {PROGRAM} ({methods})"]
    for prediction in predictions:
        chain = f"Chain {prediction.table.chain}"
        sentences.append(f"{chain}: {describe_conditions(prediction)}.")
        if ranges := chain_summary.list_sequence_only_ranges(prediction):
            sentences.append(f"{chain}, called {chain_summary.SEQUENCE_ALONE}: {', '.join(ranges)}.")
        if bonds := chain_summary.describe_cis_bonds(prediction):
            sentences.append(f"{chain}, cis peptide bonds: {', '.join(bonds)}.")
    return [
        line for sentence in sentences for line in wrap(sanitise_comment(sentence), _LINE_WIDTH, break_on_hyphens=False)
    ]


def get_declared_table(item: ShiftTable | Prediction) -> ShiftTable:
    """Return the shifts as read, with the conditions that the input or an option declares and none inferred."""
    if isinstance(item, ShiftTable):
        return item
    effective_sample = item.corrected.sample
    option_values = {
        name: getattr(effective_sample, name) for name in _ASSUMED_CONDITIONS if getattr(item.options, name) is not None
    }
    sample = replace(item.table.sample, disulfides=effective_sample.disulfides, **option_values)
    return replace(item.table, sample=sample)
