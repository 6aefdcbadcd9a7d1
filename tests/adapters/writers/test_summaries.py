"""The terminal, the report, the figure and the hosts' dialog make one statement, which the data support."""

import re
from dataclasses import replace

import numpy as np
import pytest
import support

import shiftfold
from shiftfold.adapters.writers.report import page
from shiftfold.commands.summary import render_terminal_summary
from shiftfold.core.analysis.propensity import HELIX_PPM
from shiftfold.core.data.table import Sample
from shiftfold.core.preprocessing.random_coil import COIL_SD_PPM, compute_random_coil
from shiftfold.plugin.summary import render_summary

SEQUENCE = "GSEKAQDTKSAEGKNQSETAKDGSQEKALEEAKRQAEKSGQEKADGSTKNQSEGKAQDTS"
RENDERERS = {
    "terminal": lambda prediction: render_terminal_summary([prediction]),
    "report": lambda prediction: page.render_page([prediction]),
    "host": render_summary,
}


def predict_disordered_chain(helix_population):
    ppm = compute_random_coil(SEQUENCE, Sample())
    ppm += COIL_SD_PPM * np.random.default_rng(0).standard_normal(ppm.shape)
    ppm[26:38] += helix_population * HELIX_PPM
    return shiftfold.predict(shiftfold.ShiftTable.from_sequence(SEQUENCE, ppm))


@pytest.mark.parametrize("output", RENDERERS)
def test_a_random_coil_gets_a_negative_result_with_its_detection_limit(output):
    text = RENDERERS[output](predict_disordered_chain(0))
    assert re.search(r"no significant helix or strand .* detection limit is a population of about \d+%", text)
    assert re.search(r"mean population \d+ ± \d+% helix, \d+ ± \d+% strand", text)
    assert not re.search("polyproline|PPII|mean confidence", text)


def test_a_helix_at_the_detection_limit_is_reported():
    limit_percent = int(re.search(r"population of about (\d+)%", render_summary(predict_disordered_chain(0)))[1])
    text = render_summary(predict_disordered_chain(limit_percent / 100))
    assert "Helical: " in text
    assert "no significant strand in" in text


@pytest.mark.parametrize("output", RENDERERS)
def test_a_disordered_chain_has_populations_and_no_call_fractions(output):
    prediction = predict_disordered_chain(0.3)
    called_helix = replace(prediction, probabilities=np.tile([0.8, 0.0, 0.2], (len(SEQUENCE), 1)))
    text = RENDERERS[output](called_helix)
    assert "disordered" in text
    assert not re.search(r"100% helix|called helix|helices  |<h3>Helices", text)


def test_polyproline_is_drawn_only_on_request():
    prediction = predict_disordered_chain(0)
    assert not any("PPII" in text.get_text() for text in shiftfold.plot(prediction).texts)
    assert any("PPII" in text.get_text() for text in shiftfold.plot(prediction, tracks=["ppii"]).texts)


def test_a_helix_of_one_residue_is_not_listed():
    prediction = shiftfold.predict(support.load_example())
    states = np.full(len(prediction.table), 2)
    states[[10, 20, 21, 22]] = 0
    text = render_terminal_summary([replace(prediction, probabilities=0.1 + 0.7 * np.eye(3)[states])])
    (line,) = (line for line in text.splitlines() if "helices" in line)
    assert re.findall(r"[A-Z](\d+)", line) == list(prediction.table.residue_ids[20:23:2])
