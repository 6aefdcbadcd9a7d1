"""Contact probabilities from the attention maps of ESM-2 (Rao et al. 2021; Lin et al. 2023)."""

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.methods.fusion.language_model import Embedding, _load_language_model


def predict_contact_probabilities(sequence: str, model_name: str) -> NDArray[np.float32]:
    """Return the symmetric (residue, residue) probabilities that two CB atoms are within 8 angstroms.

    The regression was fitted on pairs six or more residues apart. Memory grows with the square of the length.
    """
    return embed_with_contacts(sequence, model_name)[1]


def embed_with_contacts(sequence: str, model_name: str) -> tuple[Embedding, NDArray[np.float32]]:
    """Return `embed_sequence` and `predict_contact_probabilities` from one forward pass, for up to 1,022 residues."""
    tokenizer, model = _load_language_model(model_name)
    import torch

    tokens = tokenizer(sequence, return_tensors="pt")
    default_implementation = model.config._attn_implementation
    model.set_attn_implementation("eager")  # the fused implementations do not return attention maps
    default_thread_count = torch.get_num_threads()
    torch.set_num_threads(1)  # rounding depends on the thread count, and a fold amplifies any difference
    try:
        with torch.inference_mode():
            output = model(**tokens, output_attentions=True)
            probabilities = model.contact_head(tokens["input_ids"], torch.stack(output.attentions, dim=1))
    finally:
        torch.set_num_threads(default_thread_count)
        model.set_attn_implementation(default_implementation)
    embedding = output.last_hidden_state[0, 1:-1].float().numpy()  # without the tokens that mark the ends
    return embedding.astype(np.float16), probabilities[0].float().numpy()
