"""`fold`, `compare` and `rank` with NOESY peak lists."""

import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from noesy_samples import create_structure, create_table, simulate_peaks
from support import EXAMPLE, require_shared_path, run_shiftfold

import shiftfold
from shiftfold.adapters.readers.structure import read_ensemble
from shiftfold.adapters.writers.coordinates import format_pdb
from shiftfold.api.noesy import NoesyOptions, load_peak_lists
from shiftfold.api.restraints import RestraintOptions, load_restraints
from shiftfold.core.data.errors import InputError
from shiftfold.plugin.protocol import build_response
from shiftfold.plugin.request import Request
from shiftfold.plugin.schemas.fold import build_schema
from shiftfold.training.evaluation.folding_cases import load_project


def write_sparky_list(path, axes):
    peaks = simulate_peaks(axes)[0]
    np.savetxt(path, np.c_[peaks.positions_ppm, peaks.intensities], "?-?-? %.3f %.3f %.3f %.0f")
    return peaks


@pytest.fixture
def model_paths(tmp_path):
    """The true structure, and the same with its first strand moved away. Both lack hydrogens."""
    structure = create_structure()
    coordinates = np.where(structure.table.is_hydrogen[:, None], np.nan, structure.coordinates)
    offsets = 20.0 * (structure.table.residue_indices[:, None] < 30)
    for name, model in (("moved", coordinates + offsets), ("true", coordinates)):
        (tmp_path / f"{name}.pdb").write_text(format_pdb([replace(structure, coordinates=model)]))
    return [tmp_path / "moved.pdb", tmp_path / "true.pdb"]


def test_rank_puts_the_structure_that_explains_the_peaks_first(tmp_path, model_paths):
    write_sparky_list(tmp_path / "c13.list", "HhC")
    ranking = shiftfold.rank(create_table(), model_paths, noesy=tmp_path / "c13.list")
    sources = [model.fit.sources[-1] for model in ranking.models]
    assert [Path(model.source).stem for model in ranking.models] == ["true", "moved"]
    assert [(item.source, item.verdict) for item in sources] == [("noesy", "fits"), ("noesy", "does not fit")]


def test_compare_takes_a_peak_list_as_content(tmp_path, model_paths):
    write_sparky_list(tmp_path / "c13.list", "HhC")
    noesy = [("c13.list", (tmp_path / "c13.list").read_bytes())]
    comparison = shiftfold.compare(create_table(), model_paths[0], noesy=noesy)
    assert comparison.fit.verdict == "does not fit"
    assert comparison.fit.sources[-1].measures["long_range_recall"] < 0.7
    assert "peak_axes" in [note.code for note in comparison.notes]


def test_sparky_list_gives_assigned_files_and_statistics(tmp_path):
    peaks = write_sparky_list(path := tmp_path / "n15.list", "hNH")
    result = shiftfold.fold(create_table(), noesy=[path], models=1, jobs=1, output=tmp_path / "out")
    document = json.loads((tmp_path / "out" / "fold.json").read_text())
    jsonschema.validate(document, build_schema())
    assert document["noesy"]["lists"][0]["peak_count"] == len(peaks)
    assert document["noesy"]["recall"] > 0.8
    assert document["restraints"]["distances"]["long_range_count"] > 20
    assert {"assigned.nef", "assigned.upl", "assigned_n15.peaks"} <= {
        item.name for item in (tmp_path / "out").iterdir()
    }
    assert f"of {len(peaks):,} assigned" in repr(result)


def test_file_without_peaks_is_rejected_before_the_calculation(tmp_path):
    (tmp_path / "empty.list").write_text("Assignment w1 w2\n")
    with pytest.raises(InputError, match="no NOESY peaks"):
        shiftfold.fold(create_table(), noesy=[tmp_path / "empty.list"])


def test_inputs_peaks_are_left_out_if_it_holds_distances():
    table = shiftfold.read(require_shared_path("folding/projects/2loj/2loj.nef.gz"))[0]
    peak_lists, notes = load_peak_lists(table, NoesyOptions(), load_restraints([table], RestraintOptions()))
    assert peak_lists == ()
    assert [note.code for note in notes] == ["peaks_unused"]


@pytest.mark.parametrize(("names_input", "expected_source_count"), [(False, 0), (True, 2)])
def test_no_restraints_ranks_by_shifts_alone_unless_noesy_names_the_input(names_input, expected_source_count):
    path = require_shared_path("folding/projects/2loj/2loj.nef.gz")
    flags = ["--no-restraints", "--json", *(["--noesy", path] if names_input else [])]
    ranking = json.loads(run_shiftfold("rank", path, path.with_name("reference.pdb.gz"), *flags).stdout)
    assert len(ranking["models"][0]["sources"]) == expected_source_count


def test_real_project_is_folded_from_its_peaks(tmp_path):
    path = require_shared_path("folding/projects/2loj/2loj.nef.gz")
    completed = run_shiftfold("fold", path, "--no-restraints", "--models", 2, "--json", "-o", tmp_path)
    noesy = json.loads(completed.stdout)["noesy"]
    assert [item["peak_count"] for item in noesy["lists"]] == [1596, 26, 270, 835]
    assert noesy["verdict"] == "fits"
    rmsds, _ = load_project(path.parent).score_models(read_ensemble(tmp_path / "ensemble.cif"))
    assert rmsds[0] < 2.2


def test_remote_request_compares_a_structure_with_its_peak_lists(tmp_path, model_paths):
    write_sparky_list(tmp_path / "n15.list", "HhN")
    document = {
        "schema": "shiftfold.request/1",
        "text": EXAMPLE.read_text(),
        "structure_text": model_paths[1].read_text(),
        "noesy_files": [{"source": "n15.list", "text": (tmp_path / "n15.list").read_text()}],
    }
    (chain,) = build_response(Request.from_document(document))["chains"]
    source = chain["structure"][0]["fit"]["sources"][-1]
    assert source["source"] == "noesy"
    assert source["recall"] > 0.5
