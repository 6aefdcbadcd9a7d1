"""`Annotation`: the declaration of one per-residue output. Every format and schema is derived from `ANNOTATIONS`.

To add an output, declare it here and pass its array to `Prediction.annotated`.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.constants.nuclei import NUCLEI

AnnotationValues = NDArray[Any]  # one row per residue
ValueType = Literal[
    "number",  # floats, NaN for missing; one column per label if it has labels
    "distribution",  # floats, one column per label; a row sums to 1 or is all NaN
    "flag",  # booleans
    "word",  # strings, None for missing; one of the labels if it has labels
    "letter",  # one-character labels, which a chain's values join into one string
]
JsonLayout = Literal[
    "object",  # {"name": {"label": [one for each residue]}}
    "columns",  # {"prefix_label": [one for each residue]}
    "rows",  # {"name": [[one for each label] or null]}
]

POPULATION_STATES = ("helix", "strand", "ppii", "coil")  # ppii is polyproline II


@dataclass(frozen=True)
class Annotation:
    name: str  # its key in the JSON result
    value_type: ValueType
    description: str
    unit: str = ""
    digits: int = 3  # decimal places in output
    labels: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    title: str = ""  # its row label in the report; by default `name`
    prefix: str = ""  # the prefix of its column names; by default `name`
    json_layout: JsonLayout = "object"  # if it has several columns
    is_tabulated: bool = True  # included in the formats that have one row per residue
    in_viewers: bool = True  # exported to PyMOL and ChimeraX, for colouring and selection
    is_required: bool = False  # every method provides it

    @property
    def is_numeric(self) -> bool:
        return self.value_type in ("number", "distribution")

    @property
    def has_columns(self) -> bool:
        return self.is_numeric and bool(self.labels)

    @property
    def column_names(self) -> list[str]:
        if self.has_columns:
            return [f"{self.prefix or self.name}_{label}" for label in self.labels]
        return [self.name]

    def to_array(self, values: object, residue_count: int) -> AnnotationValues:
        """Convert `values` to the declared dtype. Raises ValueError for a shape that does not match `residue_count`."""
        dtypes = {"number": np.float64, "distribution": np.float64, "flag": np.bool_}
        array: AnnotationValues = np.asarray(values, dtype=dtypes.get(self.value_type, object))
        shape = (residue_count, len(self.labels)) if self.has_columns else (residue_count,)
        if array.shape != shape:
            raise ValueError(f"{self.name} must have the shape {shape}, got {array.shape}")
        return array


def _declare_angle(name: str, description: str, title: str) -> Annotation:
    return Annotation(name, "number", description, unit="degrees", digits=1, title=title, in_viewers=False)


_DECLARED_ANNOTATIONS = (
    Annotation("ss", "letter", "The most probable state.", labels=tuple("HEC"), in_viewers=False, is_required=True),
    Annotation(
        "probabilities",
        "distribution",
        "The probability of the state.",
        digits=4,
        labels=("helix", "strand", "coil"),
        prefix="p",
        json_layout="columns",
        is_required=True,
    ),
    Annotation(
        "from_shifts",
        "flag",
        "False where only the sequence is used: no shift lies within one residue, or the method uses no shifts.",
        is_required=True,
    ),
    _declare_angle("phi", "The backbone angle about N-CA.", "φ"),
    _declare_angle("psi", "The backbone angle about CA-C.", "ψ"),
    _declare_angle("dphi", "The half-width about phi that holds 68% of true angles.", "φ error"),
    _declare_angle("dpsi", "The half-width about psi that holds 68% of true angles.", "ψ error"),
    Annotation(
        "torsion_class",
        "word",
        "The reliability of phi and psi, as a TALOS-N class.",
        labels=("Strong", "Generous", "Warn", "Dyn", "None"),
        title="class",
        in_viewers=False,
    ),
    Annotation(
        "p_abego",
        "distribution",
        "The probability of each of Rosetta's torsion bins.",
        digits=4,
        labels=tuple("ABEGO"),
        is_tabulated=False,
    ),
    Annotation("s2", "number", "The order parameter by the Random Coil Index.", title="RCI S²", is_required=True),
    Annotation(
        "shifts", "number", "As read, before any correction.", "ppm", 6, NUCLEI, is_tabulated=False, is_required=True
    ),
    Annotation(
        "propensity",
        "number",
        "The population of helix minus that of strand, from -1 to 1. Absent where its error is too large.",
        limits=(-1, 1),
    ),
    Annotation(
        "propensity_error", "number", "Propensity's standard error.", title="propensity error", in_viewers=False
    ),
    Annotation(
        "populations",
        "distribution",
        "The fraction of the time that five residues around this one are in the state. Absent with propensity.",
        labels=POPULATION_STATES,
        title="population of helix, strand, PPII, coil",
        prefix="population",
    ),
    Annotation(
        "population_errors",
        "number",
        "The standard error of the state's population.",
        digits=2,
        labels=POPULATION_STATES,
        title="population errors",
        prefix="population_error",
        in_viewers=False,
    ),
    Annotation(
        "order_score",
        "number",
        "A CheZOD-type Z score: under 3 is disordered, and over 8 ordered.",
        digits=1,
        title="order score",
    ),
    Annotation("flexible", "flag", "In a flexible segment, by S2. False without shifts."),
    Annotation(
        "secondary_shifts",
        "number",
        "Corrected shifts minus the random coil.",
        unit="ppm",
        labels=NUCLEI,
        prefix="secondary",
        in_viewers=False,
        is_required=True,
    ),
    Annotation(
        "p_dssp8",
        "distribution",
        "The probability of each DSSP state.",
        digits=4,
        labels=tuple("HGIEBTS-"),
        is_tabulated=False,
    ),
    Annotation("turn", "word", "The beta-turn type, on the turn's two central residues.", in_viewers=False),
    Annotation(
        "chi1",
        "number",
        "The angle about CA-CB of the most probable rotamer: 60, 180 or -60.",
        unit="degrees",
        digits=1,
        title="χ1",
    ),
    Annotation(
        "p_chi1",
        "distribution",
        "The probabilities that chi1 is near +60, 180 and -60 degrees. Absent for Gly, Ala, Pro and X.",
        digits=4,
        labels=("plus60", "180", "minus60"),
        title="χ1 +60°, 180°, \N{MINUS SIGN}60°",
        json_layout="rows",
    ),
    Annotation(
        "p_cis",
        "number",
        "The probability that the peptide bond before the residue is cis.",
        digits=4,
        limits=(0, 1),
        title="P(cis)",
    ),
    Annotation(
        "cis",
        "flag",
        "The peptide bond before the residue is declared cis in the input, or p_cis is over 0.5.",
        is_required=True,
    ),
)
# In output order.
ANNOTATIONS = {annotation.name: annotation for annotation in _DECLARED_ANNOTATIONS}
