"""Embeddings from the ESM-2 protein language model (Lin et al. 2023), and three-state predictions from them."""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftfold.core.data.errors import InputError, make_missing_extra_error
from shiftfold.core.data.table import Floats
from shiftfold.core.inference.fusion_network import apply_softmax
from shiftfold.core.inference.model_weights import ModelWeights

# The commits at huggingface.co whose embeddings the bundled heads and second stage were fitted to.
REVISIONS = {
    "facebook/esm2_t6_8M_UR50D": "c731040fcd8d73dceaa04b0a8e6329b345b0f5df",
    "facebook/esm2_t12_35M_UR50D": "6fbf070e65b0b7291e7bbcd451118c216cff79d8",
    "facebook/esm2_t33_650M_UR50D": "08e4846e537177426273712802403f7ba8261b6c",
}
MODELS = tuple(REVISIONS)
DEFAULT_MODEL = MODELS[-1]

Embedding = NDArray[np.float16]

_WINDOW, _MARGIN = 800, 100  # ESM-2 was trained on at most 1,022 residues


def get_head_name(width: int) -> str:
    return f"language_head_{width}"


@cache
def _load_language_model(name: str) -> tuple[Any, Any]:
    try:
        import torch
        import transformers
    except ImportError:
        raise make_missing_extra_error("the language model needs torch and transformers", "language-model") from None
    untyped_transformers: Any = transformers
    untyped_transformers.logging.set_verbosity_error()
    revision = REVISIONS.get(name)
    try:
        tokenizer = untyped_transformers.EsmTokenizer.from_pretrained(name, revision=revision)
        # Always float32, so that a prediction does not depend on the processor.
        model = untyped_transformers.EsmModel.from_pretrained(
            name, revision=revision, add_pooling_layer=False, dtype=torch.float32
        )
        return tokenizer, model.eval()
    except Exception as error:  # the hub client, the file system and the weights reader raise unrelated exception types
        cause = str(error).strip().partition("\n")[0]
        hint = t"check the connection to huggingface.co, or give a local copy with {'language_model_path':option}"
        raise InputError("no_language_model", t"the model could not be loaded ({cause}); {hint}", name) from None


@lru_cache(maxsize=4)
def embed_sequence(sequence: str, name: str) -> Embedding:
    """Return the last hidden layer of the model `name` as (residue, width). Long chains use overlapping windows."""
    tokenizer, model = _load_language_model(name)
    import torch

    parts = []
    for start in range(0, len(sequence), _WINDOW):
        margin_start = max(start - _MARGIN, 0)
        tokens = tokenizer(sequence[margin_start : start + _WINDOW + _MARGIN], return_tensors="pt")
        with torch.inference_mode():
            residues = model(**tokens).last_hidden_state[0, 1:-1]  # without the start and end tokens
        parts.append(residues[start - margin_start :][:_WINDOW].float().numpy())
    return np.concatenate(parts, dtype=np.float16)


def predict_state_probabilities(model: ModelWeights, embedding: Embedding) -> Floats:
    """Return (residue, 3) probabilities of helix, strand and coil from `embedding` alone."""
    head = get_head_name(embedding.shape[1])
    if not model.get_path(f"{head}.onnx").exists():
        raise InputError("no_language_model", f"there is no head for that model; use one of {', '.join(MODELS)}")
    return apply_softmax(
        model.run_network(head, {"embedding": embedding.astype(np.float32)})["logits"].astype(np.float64)
    )
