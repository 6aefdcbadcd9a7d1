"""The README's commands, the docs' Python and the examples, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import gemmi
import pytest
from support import ROOT, SHIFTFOLD

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("core/weights/*.md"), ROOT / "examples/README.md"]


def create_shell_runner(directory):
    """Return a function that runs a script in `directory`, with the examples there and shiftfold on PATH."""
    (directory / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(SHIFTFOLD).parent}{os.pathsep}{os.environ['PATH']}"}

    def run_script(script, program="sh"):
        process = subprocess.run(
            [program, "-c", script], cwd=directory, env=environment, capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_script


@pytest.fixture
def run_shell(tmp_path):
    return create_shell_runner(tmp_path)


@pytest.fixture(scope="module")
def readme_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("readme")


@pytest.fixture(scope="module")
def readme_summaries(readme_directory):
    """The standard output of each of the README's commands, by its `-o` argument. A fold makes only two models."""
    run_script = create_shell_runner(readme_directory)
    commands = "".join(extract_code_blocks("README.md", "sh")).replace("\\\n", "").splitlines()
    return {
        re.search(r" -o (\S+)", command)[1]: run_script(command.replace("shiftfold fold", "shiftfold fold --models 2"))
        for command in commands
    }


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def make_anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def split_cells(row):
    return [cell.strip() for cell in row.strip("|").split("|")]


def extract_section_tables(page, anchor):
    """Return each table of a page's section, as rows of cells."""
    sections = re.split(r"^#+ (.*)\n", (ROOT / page).read_text(), flags=re.MULTILINE)
    (section,) = [
        text for title, text in zip(sections[1::2], sections[2::2], strict=True) if make_anchor(title) == anchor
    ]
    return [list(map(split_cells, table.splitlines())) for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)]


@pytest.mark.parametrize(
    "name",
    [
        "results/report.html",
        "from_shifts/report.html",
        "from_shifts/ensemble.pdb",
        "from_peaks/assigned.nef",
        "comparison.pdf",
        "kit/query.200.9mers",
        "kit/restraints.centroid.cst",
        "ranked/best_01.pdb",
        "titration/series.pml",
        "figure.pdf",
    ],
)
def test_readme_commands_write_the_documented_file(readme_summaries, readme_directory, name):
    assert (readme_directory / name).stat().st_size > 0


@pytest.mark.parametrize(
    ("output", "expected_pattern"),
    [
        ("from_shifts", r"^(Reliable|Uncertain|Unreliable)"),
        ("from_project", r"Data +shifts, [\d,]+ distances.*73 RDCs"),
        ("from_peaks", r"NOESY peaks +3,\d{3} of 4,215 assigned"),
        ("comparison.pdf", r"shifts: fits.*\n +distances: fits.*\n +RDCs: fits"),
        ("ranked", r"1,572 distances, 73 RDCs"),
        ("titration", r"vanished +E36"),
    ],
)
def test_readme_summaries_have_the_documented_content(readme_summaries, output, expected_pattern):
    assert re.search(expected_pattern, readme_summaries[output])


@pytest.mark.parametrize(
    ("output", "max_rmsd_angstrom"), [("structure", 3), ("from_project", 1.5), ("from_peaks", 1.5)]
)
def test_readme_folds_match_the_deposited_structure(readme_summaries, readme_directory, output, max_rmsd_angstrom):
    paths = readme_directory / output / "ensemble.pdb", ROOT / "examples/2l9r/reference.pdb"
    chains = [gemmi.read_structure(str(path))[0][0] for path in paths]
    positions = [[chain[index]["CA"][0].pos for index in range(9, 59)] for chain in chains]
    assert gemmi.superpose_positions(*positions).rmsd < max_rmsd_angstrom


def test_readme_titration_interval_contains_the_simulated_kd(readme_summaries):
    low, high = re.search(r"jointly.*95%: (\S+) to (\S+)\)", readme_summaries["titration"]).groups()
    assert float(low) < 60 < float(high)


def test_readme_restraints_leave_the_unassigned_end_free(readme_summaries, readme_directory):
    lines = (readme_directory / "restraints/dihedrals.aco").read_text().splitlines()
    residue_numbers = [int(line.split()[0]) for line in lines if not line.startswith("#")]
    assert len(residue_numbers) > 40
    assert min(residue_numbers) > 10


def test_the_readmes_figures_are_those_of_the_pages_that_it_links_to():
    """A row's figures must stand in one column of one table there, each in the row of the name beside it."""
    (headline,) = extract_section_tables("README.md", "accuracy")
    assert len(headline) > 5
    for measure, *figures in headline[2:]:
        page, anchor = re.search(r"\((\S+)#(\S+)\)", measure).groups()
        named = [item.rstrip("%").rpartition(" ") for cell in figures if cell for item in cell.split(", ")]
        claimed = {(name or "shiftfold", number) for name, _, number in named}
        columns = [
            {(re.sub(r"'s .*", "", row[0]), row[column].rstrip("%")) for row in table}
            for table in extract_section_tables(page, anchor)
            for column in range(1, len(table[0]))
        ]
        assert any(claimed <= column for column in columns), (measure, claimed)


def test_the_readme_has_no_other_figure_and_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert not [line for line in readme.splitlines() if re.search(r"\d%", line) and not line.startswith("| [")]
    manual = readme.partition("## Manual")[2]
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in manual]


def test_make_demo(run_shell, tmp_path):
    (tmp_path / "environment").mkdir()
    (tmp_path / "environment" / "bin").symlink_to(Path(SHIFTFOLD).parent)
    run_shell(f"make -f '{ROOT}/Makefile' VENV=environment FOLD_OPTIONS=--models=1 -o environment/installed demo")
    assert (tmp_path / "demo" / "structure" / "ensemble.cif").exists()


def test_the_readmes_python_finds_the_long_helix_and_strand(run_shell):
    (code,) = extract_code_blocks("README.md", "python")
    states = run_shell(code, sys.executable).strip()
    assert len(states) == 76
    assert states[14:22] == "H" * 8
    assert states[30:35] == "E" * 5


def test_the_manuals_python_prints_what_it_says(run_shell):
    segments, restraint_sources, written_files, frame, many_files, own_arrays = (
        run_shell(code, sys.executable) for code in extract_code_blocks("docs/python.md", "python")
    )
    helices = [(int(first), int(last)) for first, last in re.findall(r"^H (\d+) (\d+)$", segments, re.MULTILINE)]
    assert any(abs(first - 13) <= 2 and abs(last - 24) <= 2 for first, last in helices)
    assert restraint_sources == "shifts distances fits\n"
    assert written_files == "residues.tsv dihedrals.aco\n"
    assert (frame, many_files, own_arrays) == ("H True True\n", "1\nunreadable\n", "HHHHHH\n")


def test_fold_page_python_returns_two_models(run_shell, tmp_path):
    (code,) = extract_code_blocks("docs/fold.md", "python")
    assert run_shell(code, sys.executable).split()[1:] == ["2", "76"]
    assert (tmp_path / "structure" / "report.html").exists()


def test_example_script_runs(run_shell, tmp_path):
    assert "helices" in run_shell("examples/command.sh out")
    assert (tmp_path / "out" / "rosetta" / "query.ss2").exists()
    assert run_shell("python examples/library.py examples/protein.tab out/dihedrals.aco").count("\n") >= 4
    assert "PHI" in (tmp_path / "out" / "dihedrals.aco").read_text()


def test_link_targets_exist():
    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert links
    for page, path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), (page, path)
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in map(make_anchor, headings), page
