import numpy as np
from support import require_module

from shiftfold.core.methods.fusion.language_model import MODELS, embed_sequence
from shiftfold.core.methods.fusion.language_model_contacts import embed_with_contacts, predict_contact_probabilities

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"


def test_ubiquitin_has_its_first_hairpin():
    require_module("transformers", 'pip install ".[language-model]"')
    probabilities = predict_contact_probabilities(UBIQUITIN, MODELS[1])
    assert probabilities.shape == (76, 76)
    assert probabilities[[2, 3, 4], [14, 13, 12]].mean() > 0.5
    assert np.median(probabilities) < 0.05


def test_single_pass_gives_the_embedding_of_a_prediction():
    require_module("transformers", 'pip install ".[language-model]"')
    embedding, _ = embed_with_contacts(UBIQUITIN, MODELS[0])
    np.testing.assert_allclose(embedding, embed_sequence(UBIQUITIN, MODELS[0]), atol=0.01)
