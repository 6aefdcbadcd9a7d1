"""The library as a notebook uses it."""

import io
import subprocess
import sys
from dataclasses import replace

import nbclient
import nbformat
import pandas
import pytest
from support import EXAMPLE, ROOT

import shiftfold
from shiftfold.writing import render_format


def test_a_frame_is_the_tsv(ubiquitin_prediction):
    frame = ubiquitin_prediction.to_frame()
    tsv = io.StringIO(render_format(ubiquitin_prediction, "tsv")[""])
    read_back = pandas.read_csv(tsv, sep="\t", dtype={"residue": str}, keep_default_na=False, na_values=[""])
    pandas.testing.assert_frame_equal(frame, read_back, check_dtype=False)
    assert frame["p_helix"].to_numpy() == pytest.approx(ubiquitin_prediction.probabilities[:, 0], abs=3e-4)
    secondary = ubiquitin_prediction.secondary_shifts[:, shiftfold.NUCLEI.index("CA")]
    assert frame["secondary_CA"].to_numpy() == pytest.approx(secondary, abs=1e-3, nan_ok=True)


def test_an_absent_column_is_still_numbers():
    frame = shiftfold.predict(shiftfold.ShiftTable.from_sequence("MKTAYIAKQR")).to_frame()
    assert frame["s2"].dtype == float
    assert frame["s2"].isna().all()


def test_a_series_has_a_frame(ubiquitin_table):
    moved = replace(ubiquitin_table, ppm=ubiquitin_table.ppm.copy())
    moved.ppm[20, shiftfold.NUCLEI.index("H")] += 0.3
    frame = shiftfold.series([ubiquitin_table, moved], labels=["free", "bound"]).to_frame()
    assert len(frame) == 2 * len(ubiquitin_table)
    assert frame.loc[frame["perturbation_ppm"].idxmax(), ["point", "residue"]].tolist() == ["bound", "21"]


def test_only_to_frame_needs_pandas():
    script = f"""
import sys; sys.modules["pandas"] = None
import shiftfold
prediction = shiftfold.predict({str(EXAMPLE)!r})
assert "matplotlib" not in sys.modules
try: prediction.to_frame()
except shiftfold.InputError as error: print(error)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert 'pip install ".[pandas]"' in process.stdout


def test_a_prediction_shows_briefly_as_text_and_fully_in_a_notebook():
    prediction = shiftfold.predict(EXAMPLE, ph=5.5)
    assert repr(prediction).startswith("<Prediction by fusion for protein.tab")
    assert len(repr(prediction)) < 120
    assert len(repr(prediction.table)) < 120
    escaped_html = replace(prediction, table=replace(prediction.table, chain="<script>"))._repr_html_()
    assert "pH 5.5 (as given)" in escaped_html
    assert "<svg" in escaped_html
    assert "<script" not in escaped_html


def test_dir_lists_the_api():
    assert {"read", "predict", "predict_files", "write", "plot", "Prediction"} <= set(dir(shiftfold))
    assert all(hasattr(shiftfold, name) for name in dir(shiftfold))


def test_predict_takes_a_path_or_a_list(tmp_path):
    (table,) = shiftfold.read(EXAMPLE)
    expected = shiftfold.predict(table, method="csi").ss
    assert [item.ss for item in shiftfold.predict([table, EXAMPLE, str(EXAMPLE)], method="csi")] == [expected] * 3
    (both,) = shiftfold.write([table, replace(table, chain="B")], tmp_path / "two.nef")
    with pytest.raises(shiftfold.InputError, match="choose one with `chain`"):
        shiftfold.predict(both)
    assert shiftfold.predict(both, chain="B").table.chain == "B"
    with pytest.raises(shiftfold.InputError, match="read already"):
        shiftfold.predict(table, chain="B")
    with pytest.raises(shiftfold.InputError, match="cannot take a DataFrame"):
        shiftfold.predict(pandas.DataFrame({"CA": [55.0]}))


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_does_not_stop_the_rest(tmp_path, jobs):
    for name, content in (("a.tab", EXAMPLE.read_text()), ("b.tab", "\0\1"), ("c.tab", EXAMPLE.read_text())):
        (tmp_path / name).write_text(content)
    first, bad, last, missing = shiftfold.predict_files([tmp_path, tmp_path / "d.tab"], jobs=jobs, ph=5.0)
    alone = shiftfold.predict(EXAMPLE, ph=5.0)
    for result in (first, last):
        assert result.error is None
        assert (result.predictions[0].probabilities == alone.probabilities).all()
    assert last.source.endswith("c.tab")
    assert len(last.predictions[0].to_frame()) == 76
    assert bad.predictions == []
    assert "b.tab" in str(bad.error)
    assert missing.error.code == "unreadable"


def test_example_notebook_runs(tmp_path):
    for example in (ROOT / "examples").glob("protein.*"):
        (tmp_path / example.name).symlink_to(example)
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    displayed = {cell.id: cell.outputs[-1].get("data", {}) for cell in notebook.cells if cell.get("outputs")}
    assert "<svg" in displayed["predict"]["text/html"]
    assert "image/png" in displayed["plot"]
    assert float(displayed["fewer-nuclei"]["text/plain"]) > 0.7
    assert "No such file" in displayed["many-files"]["text/html"]
    assert "PHI" in (tmp_path / "results" / "dihedrals.aco").read_text()
