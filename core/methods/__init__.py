"""The prediction methods: a module each, with `predict_NAME(preprocessed, sequence_features, options, model)`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.table import Floats, Note
from shiftfold.core.inference.model_weights import ModelWeights


@dataclass(frozen=True, eq=False)
class SequenceFeatures:
    """Optional inputs from the sequence and its homologs. Probabilities are (residue, 3): helix, strand, coil."""

    profile: Floats | None = None  # (residue, 20) PSI-BLAST log-odds in the order of AMINO_ACIDS
    psipred: Floats | None = None
    language_model: Floats | None = None
    notes: tuple[Note, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # psiblast's output, by file name
    embedding: NDArray[np.float16] | None = None  # (residue, width): the language model's last layer

    def get_state_probabilities(self, model: ModelWeights) -> Floats | None:
        """Return the state probabilities of the language model, else of PSIPRED, else from the profile, else None."""
        if self.language_model is not None:
            return self.language_model
        if self.psipred is not None or self.profile is None:
            return self.psipred
        from shiftfold.core.methods.pci import method as pci

        return pci.predict_from_profile(model, self.profile)
