import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import support
import synthetic
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.image import imread

import shiftfold
from shiftfold import ShiftTable
from shiftfold.adapters.writers.figures import colours
from shiftfold.core.analysis.propensity import HELIX_PPM
from shiftfold.core.constants.nuclei import CA, CB
from shiftfold.core.preprocessing.random_coil import compute_random_coil
from shiftfold.writing import export

IMAGE_FORMATS = ("svg", "png", "pdf")
MM_PER_INCH = 25.4


def export_figure(prediction, image_format):
    return export(prediction, [image_format])[f"figure.{image_format}"]


def extract_texts(drawn):
    """Return the texts of an SVG file's content, or of a figure saved as SVG."""
    if isinstance(drawn, Figure):
        drawn.savefig(stream := io.BytesIO(), format="svg")
        drawn = stream.getvalue()
    return [node.text for node in ElementTree.fromstring(drawn).iter("{http://www.w3.org/2000/svg}text")]


def get_track_axes(figure):
    """Return the axes of the first row, by track."""
    return {axes.get_label().removeprefix("row1-"): axes for axes in figure.axes if axes.get_label()[:5] == "row1-"}


def get_bar_heights(axes, *shades):
    """Return the far end of each bar in these colours, by residue."""
    expected = [to_rgb(shade) for shade in shades or (colours.HELIX, colours.STRAND)]
    paths = [patch.get_path() for patch in axes.patches if patch.get_fill() and patch.get_facecolor()[:3] in expected]
    shapes = [shape for path in paths for shape in path.to_polygons()]
    return {round(shape[:4, 0].mean()): shape[2, 1] for shape in shapes if len(shape) == 5}


def predict_repeated_chain(table, residues):
    copies = residues // len(table) + 1
    chain = ShiftTable.from_sequence((table.sequence * copies)[:residues], np.tile(table.ppm, (copies, 1))[:residues])
    return shiftfold.predict(chain)


@pytest.fixture(scope="module")
def renumbered_prediction(ubiquitin_table):
    return shiftfold.predict(replace(ubiquitin_table, residue_ids=tuple(map(str, range(235, 311)))), ph=5.5)


def test_the_figure_has_its_tracks_the_users_numbers_and_the_conditions(renumbered_prediction):
    texts = extract_texts(export_figure(renumbered_prediction, "svg"))
    assert {"Probability", "Propensity", "Δδ Cβ", "RCI S²", "235", "240", "310"} <= set(texts)
    assert renumbered_prediction.table.sequence in "".join(texts)
    assert "pH 5.5 (as given)" in "".join(texts)


def test_a_range_tracks_limits_title_and_width_are_as_requested(renumbered_prediction):
    options = {"residues": (240, 280), "tracks": ["cartoon", "CA-CB", "s2"], "limits": {"s2": (0.5, 1)}}
    figure = shiftfold.plot(renumbered_prediction, title="My domain", columns=1, per_row=41, **options)
    assert isinstance(figure, Figure)
    assert figure.get_figwidth() * MM_PER_INCH == pytest.approx(85)
    drawn = get_track_axes(figure)
    assert list(drawn) == ["cartoon", "sequence", "CA-CB", "s2"]
    assert (drawn["s2"].get_xlim(), drawn["s2"].get_ylim()) == ((239.5, 280.5), (0.5, 1))
    helical = 262 - 235
    difference = (
        renumbered_prediction.secondary_shifts[helical, CA] - renumbered_prediction.secondary_shifts[helical, CB]
    )
    assert get_bar_heights(drawn["CA-CB"])[262] == pytest.approx(difference)
    assert {"My domain", "250"} <= set(texts := extract_texts(figure))
    assert renumbered_prediction.table.sequence[5:46] in "".join(texts)


def test_a_jump_in_the_numbering_shows():
    joined = synthetic.make_prediction(residue_ids=tuple(map(str, [*range(-3, 6), *range(103, 117)])))
    assert extract_texts(shiftfold.plot(joined, residues="-2-112", tracks=["numbers"]))[:4] == ["-2", "0", "103", "110"]


def test_no_bar_is_clipped_without_axis_limits(ubiquitin_prediction):
    shifts = ubiquitin_prediction.secondary_shifts.copy()
    shifts[30, CA] = 19
    outlying = replace(ubiquitin_prediction, secondary_shifts=shifts)
    axes = get_track_axes(shiftfold.plot(outlying, tracks=["CA"]))["CA"]
    assert get_bar_heights(axes)[31] == 19 < axes.get_ylim()[1]
    assert get_track_axes(shiftfold.plot(outlying, tracks=["CA"], residues="40-"))["CA"].get_ylim()[1] < 10


def test_the_image_shows_states_and_gaps_where_they_are(ubiquitin_table):
    ppm = ubiquitin_table.ppm.copy()
    ppm[50:62] = np.nan
    gapped = shiftfold.predict(replace(ubiquitin_table, ppm=ppm))
    pixels = imread(io.BytesIO(export_figure(gapped, "png")))[..., :3]
    figure = shiftfold.plot(gapped)

    def measure_colour_fraction(residue, colour):
        x = figure.axes[0].transData.transform((residue, 0))[0] / figure.bbox.width
        return (np.abs(pixels[:, round(x * pixels.shape[1])] - to_rgb(colour)).max(axis=1) < 0.01).mean()

    assert measure_colour_fraction(28, colours.HELIX) > 0.12 > measure_colour_fraction(4, colours.HELIX)
    assert measure_colour_fraction(4, colours.STRAND) > 0.12 > measure_colour_fraction(28, colours.STRAND)
    assert measure_colour_fraction(57, colours.NO_DATA) > 0.35
    assert measure_colour_fraction(57, colours.HELIX) == 0
    assert "Pale: from sequence alone" in extract_texts(figure)


def test_angles_rotamers_and_cis_bonds_are_drawn():
    residues = len(synthetic.SEQUENCE)
    p_cis = np.where(np.arange(residues) == 11, 0.8, 0.0)
    full = synthetic.make_prediction(cis=frozenset({4})).annotated(
        p_chi1=np.tile([0.1, 0.2, 0.7], (residues, 1)), p_cis=p_cis
    )
    drawn = get_track_axes(shiftfold.plot(full, tracks="angles, chi1, cis"))
    assert drawn["phi"].lines[-1].get_ydata()[3] == full.torsions.phi[3]
    assert get_bar_heights(drawn["chi1"], colours.AMBER)[2] == pytest.approx(0.3)
    assert (get_bar_heights(drawn["cis"], colours.DARK), get_bar_heights(drawn["cis"], colours.PINK)) == (
        {12: 0.8},
        {5: 1},
    )


def test_a_disordered_chain_shows_propensity_first():
    sequence = "GSEKTDNAQSGLKEAMRQAEELRKGSTNDVQGESKTAYG"
    ppm = compute_random_coil(sequence, shiftfold.Sample())
    ppm[12:22] += 0.15 * HELIX_PPM
    drawn = list(get_track_axes(shiftfold.plot(shiftfold.predict(ShiftTable.from_sequence(sequence, ppm)))))
    assert drawn[2:4] == ["propensity", "populations"]
    assert drawn[-1] == "order"


def test_populations_are_drawn_with_their_errors():
    residues = len(synthetic.SEQUENCE)
    shares, errors = np.tile([0.4, 0.1, 0.2, 0.3], (residues, 1)), np.tile([0.15, 0.01, 0.02, 0.1], (residues, 1))
    known = synthetic.make_prediction().annotated(populations=shares, population_errors=errors)
    axes = get_track_axes(shiftfold.plot(known, tracks=["populations"]))["populations"]
    assert {line.get_color(): line.get_ydata()[5] for line in axes.lines}[colours.HELIX] == 0.4
    assert get_bar_heights(axes, colours.HELIX)[6] == pytest.approx(0.55)
    assert axes.get_ylim() == pytest.approx((0, 0.6))


def test_a_track_without_values_is_drawn_only_on_request():
    alone = shiftfold.predict(ShiftTable.from_sequence(synthetic.SEQUENCE))
    assert list(get_track_axes(shiftfold.plot(alone))) == ["cartoon", "sequence", "probability"]
    assert list(get_track_axes(shiftfold.plot(alone, tracks=["s2"]))) == ["sequence", "s2"]


def test_predictions_are_overlaid_residue_on_residue(ubiquitin_table, ubiquitin_prediction):
    shorter = shiftfold.predict(
        ShiftTable.from_sequence(ubiquitin_table.sequence[10:], ubiquitin_table.ppm[10:], first_residue=501)
    )
    figure = shiftfold.plot({"whole": ubiquitin_prediction, "cut": shorter}, tracks=["cartoon", "CA"])
    clipped, unclipped = (line.get_ydata() for line in get_track_axes(figure)["CA"].lines)
    assert np.isnan(clipped[:10]).all()
    np.testing.assert_allclose(clipped[14:], unclipped[14:], atol=0.3)
    assert extract_texts(figure).count("cut") == 2  # in the legend, and beside its cartoon


def test_another_protein_gets_a_panel_of_its_own(ubiquitin_prediction):
    figure = shiftfold.plot([ubiquitin_prediction, synthetic.make_prediction()], tracks=["s2"])
    assert [axes.get_xlim()[1] for axes in figure.axes] == [76.5, 76.5, 23.5, 23.5]


def test_370_residues_fit_a_page_and_longer_chains_have_more(ubiquitin_table):
    assert shiftfold.plot(predict_repeated_chain(ubiquitin_table, 370)).get_figheight() * MM_PER_INCH <= 247
    assert len(re.findall(rb"/Type /Page\b", export_figure(predict_repeated_chain(ubiquitin_table, 600), "pdf"))) == 2


def test_a_very_long_chain_has_no_more_rows():
    figure = shiftfold.plot(synthetic.make_prediction("HHHHHHCCEEEEC.." * 400), tracks=["cartoon", "probability"])
    assert len(figure.axes) == 12 * 3
    assert figure.axes[-1].get_xlim()[1] == 6000.5


@pytest.mark.parametrize(("method", "residues"), [("fusion", 1), ("csi", 2), ("pci", 101)])
def test_any_chain_can_be_drawn(ubiquitin_table, method, residues):
    chain = ShiftTable.from_sequence(
        (ubiquitin_table.sequence * 2)[:residues], np.tile(ubiquitin_table.ppm, (2, 1))[:residues]
    )
    svg = export_figure(shiftfold.predict(chain, method=method), "svg")
    assert ("Index" if method == "csi" else "Probability") in extract_texts(svg)
    assert b"nan" not in svg


@pytest.mark.parametrize(
    ("invalid_options", "message"),
    [
        ({"residues": (400, 500)}, "choose from 1 to 76"),
        ({"residues": "20-10"}, "as in 240-280"),
        ({"tracks": ["CG"]}, "no track 'CG'"),
        ({"tracks": ["structure"]}, "give a structure"),
        ({"limits": {"CA": (4, -4)}}, "as in CA=-4:4"),
        ({"columns": 3}, "from 1 to 2"),
        ({"labels": ["a", "b"]}, "2 labels for 1"),
    ],
)
def test_invalid_options_are_named_in_the_error(ubiquitin_prediction, invalid_options, message):
    with pytest.raises(shiftfold.InputError, match=message):
        shiftfold.plot(ubiquitin_prediction, **invalid_options)


@pytest.mark.filterwarnings("error", "ignore:no installed font")
def test_names_are_not_parsed_as_markup():
    named = synthetic.make_prediction(source="$\\bad{$ <b>&\x01 蛋白.tab")
    assert "$\\bad{$ <b>&? 蛋白.tab, chain A" in extract_texts(export_figure(named, "svg"))
    assert export_figure(named, "png").startswith(b"\x89PNG")
    assert b"/Type3" not in export_figure(named, "pdf")
    assert "$x^$" in extract_texts(shiftfold.plot([named, named], labels=["$x^$", "b"], tracks=["cartoon"]))


def test_threads_and_the_users_matplotlib_settings_change_nothing():
    alone = [export_figure(synthetic.make_prediction(), image_format) for image_format in IMAGE_FORMATS]
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight"}), ThreadPoolExecutor(3) as pool:
        assert (
            list(pool.map(lambda image_format: export_figure(synthetic.make_prediction(), image_format), IMAGE_FORMATS))
            == alone
        )
        assert matplotlib.rcParams["text.usetex"]


def test_only_a_figure_imports_matplotlib_and_nothing_pyplot(shifts_path, tmp_path):
    script = (
        "import sys, shiftfold\n"
        "from shiftfold.adapters.writers.series.files import render_result\n"
        "import shiftfold.kit, shiftfold.adapters.writers.comparison\n"
        "(table,) = shiftfold.read(sys.argv[1])\n"
        "render_result(shiftfold.series([table, table])).files['pml']()\n"
        "for name in ('a.json', 'a.tsv', 'a.nef', 'a.html'):\n"
        "    shiftfold.write(shiftfold.predict(table), name)\n"
        "    print('matplotlib' in sys.modules, 'matplotlib.pyplot' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, shifts_path], cwd=tmp_path, text=True)
    assert output.splitlines() == ["False False"] * 3 + ["True False"]


def test_the_command_draws_the_requested_tracks_beside_a_structure(shifts_path, pdb_path, tmp_path):
    options = ("--residues", "20-45", "--tracks", "cartoon,structure,ca-cb", "--title", "Core", "--structure", pdb_path)
    support.run_shiftfold("plot", shifts_path, "-o", tmp_path / "a.svg", "-o", tmp_path / "a.PDF", *options)
    assert {"Core", "Shifts", "Structure", "40"} <= set(texts := extract_texts((tmp_path / "a.svg").read_bytes()))
    assert "10" not in texts[: texts.index("20")]
    assert (tmp_path / "a.PDF").read_bytes().startswith(b"%PDF")
    support.run_shiftfold("plot", shifts_path, "-o", tmp_path / "a.doc", status=2)


@pytest.mark.parametrize("tracks", [["cartoon", "s2"], ["s2"]])
def test_a_structure_is_drawn_with_any_tracks(tracks, ubiquitin_prediction, pdb_path):
    figure = shiftfold.plot(ubiquitin_prediction, structure=pdb_path, tracks=tracks)
    assert "row1-structure" in [axes.get_label() for axes in figure.axes]


def test_a_character_that_no_font_has_gets_a_note(tmp_path):
    unassigned_character = "\U00013fff"
    process = support.run_shiftfold(
        "plot", support.EXAMPLE, "--title", f"Δδ {unassigned_character}", "-o", tmp_path / "title.png"
    )
    assert "note: no installed font has" in process.stderr
    assert "Δ" not in process.stderr


def test_a_character_that_only_another_font_has_is_drawn_with_it(ubiquitin_prediction):
    figure = shiftfold.plot(ubiquitin_prediction, title="\N{SCRIPT SMALL G}")  # in STIX, which matplotlib bundles
    assert len(figure.texts[0].get_fontfamily()) == 3
