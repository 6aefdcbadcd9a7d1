"""`shiftfold train`."""

import io
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from shiftfold.adapters.output.atomic_writes import check_not_existing, write_files
from shiftfold.commands.flags import Data, Overwrite, with_flags
from shiftfold.commands.messages import print_status
from shiftfold.core.data.errors import make_missing_extra_error
from shiftfold.core.data.options import Method
from shiftfold.training.folding import config as folding_config
from shiftfold.training.fusion.config import TrainingConfig

FusionPart = Literal["network", "side-chains", "second-stage", "knowledge"]
Part = FusionPart | Literal["folding"]

_SIDE_CHAINS_HELP = (
    "fusion: fit how each residue's own shifts correct the chi1 and cis bonds of the run in this directory."
)
_SECOND_STAGE_HELP = "fusion: fit the language model's second stage for the run in this directory."
_KNOWLEDGE_HELP = "fusion: fit the language models' heads, and the joining step on the errors of --model."
_LANGUAGE_MODELS_HELP = "The ESM-2 model to fit for; --knowledge takes several. Else those that shiftfold supports."
_FOLDING = "Pack the data for the pair network of `shiftfold fold`, and fit it."
_BENCHMARK = "With --folding: the directory of targets.jsonl.gz and projects/; else `folding` beside the corpus."
_STRUCTURE_DATABASE = "With --folding: ProMod3's structure_db.dat."
_MINUTES = "With --folding: the training time, which the learning rate follows."
_LAST_FILES: dict[Part, str] = {
    "network": "fusion.npz",
    "side-chains": "side_chains.npz",
    "second-stage": "second_stage.npz",
    "knowledge": "join.onnx",
    "folding": "pair_network.onnx",
}


def _require_torch() -> None:
    if not all(map(find_spec, ("torch", "onnxscript"))):
        raise make_missing_extra_error("training needs torch", "train")


def _fit_pair_network(
    sources: folding_config.DataSources, run_directory: Path, seed: int, minutes: float
) -> list[Path]:
    _require_torch()
    from shiftfold.training.folding.pipeline import train_pair_network

    return train_pair_network(
        sources, run_directory, seed, folding_config.TrainingConfig(duration_s=60 * minutes), print_status
    )


def _fit_fusion(
    part: FusionPart,
    data: Path,
    directory: Path,
    seed: int,
    training_config: TrainingConfig,
    model: Path | None,
    language_models: list[str],
) -> list[Path]:
    _require_torch()
    from shiftfold.core.inference.model_weights import ModelWeights
    from shiftfold.core.methods.fusion.language_model import DEFAULT_MODEL, MODELS
    from shiftfold.training.fusion import fit, second_stage, sequence_features, side_chains

    match part:
        case "network":
            return fit.train_fusion_model(data, directory, seed, training_config)
        case "side-chains":
            return side_chains.fit_side_chains(data, directory, ModelWeights.from_directory(directory))
        case "second-stage":
            name = language_models[0] if language_models else DEFAULT_MODEL
            return second_stage.fit_second_stage(
                data, directory, seed, name, second_stage.SecondStageConfig(), print_status
            )
        case "knowledge":
            return sequence_features.fit_sequence_feature_models(
                data, directory, seed, ModelWeights.from_directory(model), language_models or MODELS, print_status
            )


def _fit_tables(method: Method, data: Path, target: Path, seed: int, search: bool, published: bool) -> list[Path]:
    import numpy as np

    from shiftfold.training.published import csi, pci, psicsi

    if method == "csi":
        tables = csi.train_csi(data, seed, print_status, published)
    elif method == "pci":
        tables = pci.train_pci(data, seed, print_status, search)
    else:
        tables = psicsi.train_psicsi(data, seed, print_status)
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **tables)
    write_files({target: archive.getvalue()}, overwrite=True)
    return [target]


@with_flags
def run_command(
    data: Data,
    training_config: TrainingConfig,
    method: Annotated[Method, typer.Option(help="The method to fit.")] = "fusion",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The run's directory; else runs/METHOD.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed and corpus give the same model.")] = 0,
    install: Annotated[bool, typer.Option("--install", help="Also replace this installation's model.")] = False,
    side_chains: Annotated[bool, typer.Option("--side-chains", help=_SIDE_CHAINS_HELP)] = False,
    second_stage: Annotated[bool, typer.Option("--second-stage", help=_SECOND_STAGE_HELP)] = False,
    knowledge: Annotated[bool, typer.Option("--knowledge", help=_KNOWLEDGE_HELP)] = False,
    model: Annotated[Path | None, typer.Option(help="With --knowledge: a run that held out a fold.")] = None,
    language_models: Annotated[
        list[str] | None, typer.Option("--language-model-path", help=_LANGUAGE_MODELS_HELP)
    ] = None,
    search: Annotated[bool, typer.Option("--search", help="pci: first run the genetic search.")] = False,
    published: Annotated[bool, typer.Option("--published", help="csi: keep the published values.")] = False,
    folding: Annotated[bool, typer.Option("--folding", help=_FOLDING)] = False,
    benchmark: Annotated[Path | None, typer.Option(help=_BENCHMARK)] = None,
    structure_database: Annotated[
        Path, typer.Option(help=_STRUCTURE_DATABASE)
    ] = folding_config.DEFAULT_STRUCTURE_DATABASE,
    minutes: Annotated[float, typer.Option(min=0.01, help=_MINUTES)] = folding_config.DEFAULT_DURATION_MINUTES,
    overwrite: Overwrite = False,
) -> None:
    """Fit a method's model on a corpus. An interrupted fusion or folding run resumes when it is repeated."""
    from shiftfold.adapters.output.directory import lock_directory
    from shiftfold.core.inference.model_weights import WEIGHTS_DIRECTORY

    flags: dict[Part, bool] = {
        "side-chains": side_chains,
        "second-stage": second_stage,
        "knowledge": knowledge,
        "folding": folding,
    }
    parts = [part for part, is_requested in flags.items() if is_requested]
    if len(parts) > 1:
        raise typer.BadParameter(f"--{parts[0]} and --{parts[1]} are separate steps; give one at a time")
    if method != "fusion" and (parts or training_config != TrainingConfig()):
        raise typer.BadParameter("the network's parts and settings go with --method fusion")
    if folding and training_config != TrainingConfig():
        raise typer.BadParameter("the fusion network's settings do not apply to --folding")
    if not folding and minutes != folding_config.DEFAULT_DURATION_MINUTES:
        raise typer.BadParameter("--minutes goes with --folding")
    if search and method != "pci":
        raise typer.BadParameter("--search goes with --method pci")
    if published and method != "csi":
        raise typer.BadParameter("--published goes with --method csi")
    part: Part = parts[0] if parts else "network"
    directory = output or Path("runs", "folding" if folding else method)
    target = directory / (_LAST_FILES[part] if method == "fusion" else f"{method}.npz")
    if not overwrite:
        check_not_existing([target])

    with lock_directory(directory):
        if part == "folding":
            sources = folding_config.DataSources(
                data, benchmark or data.resolve().parent / "folding", structure_database
            )
            written = _fit_pair_network(sources, directory, seed, minutes)
        elif method == "fusion":
            written = _fit_fusion(part, data, directory, seed, training_config, model, language_models or [])
        else:
            written = _fit_tables(method, data, target, seed, search, published)
    installed = {WEIGHTS_DIRECTORY / path.name: path.read_bytes() for path in written if install}
    write_files(installed, overwrite=True)
    for path in (*written, *installed):
        print_status(f"wrote {path}")
