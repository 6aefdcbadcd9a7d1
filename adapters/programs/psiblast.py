"""Building a sequence profile with a local `psiblast`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from shiftfold.adapters.programs import runner


class SearchResult(NamedTuple):
    pssm: str | None  # the ASCII matrix; None if the database has no homolog
    report: str  # the hits and their alignments


def run_search(sequence: str, database: Path) -> SearchResult:
    """Search `database` with three iterations at E = 0.001, as in PSIPRED and PCI-SS."""
    with TemporaryDirectory() as directory:
        pssm_path = Path(directory, "query.pssm")
        report = runner.run_program(
            [
                *("psiblast", "-db", f'"{database}"'),  # BLAST splits an unquoted name at its spaces
                *("-num_iterations", "3", "-evalue", "0.001", "-inclusion_ethresh", "0.001"),
                *("-out_ascii_pssm", str(pssm_path), "-save_pssm_after_last_round"),
            ],
            package="ncbi-blast+",
            hint=t"give {'blast_db':option} the name that `makeblastdb -dbtype prot` made, without an extension",
            stdin=f">query\n{sequence}\n",
            env={"BLAST_USAGE_REPORT": "false"},  # BLAST otherwise reports each search to the NCBI
        )
        return SearchResult(pssm_path.read_text() if pssm_path.exists() else None, report)
