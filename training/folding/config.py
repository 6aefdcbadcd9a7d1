"""Settings of the pair network's training."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

DEFAULT_STRUCTURE_DATABASE = Path("/usr/share/promod3/loop_data/structure_db.dat")
DEFAULT_DURATION_MINUTES = 24.0
_CPU_BATCH_DIVISOR, _CPU_CHECKPOINT_INTERVAL_S = 14, 1800


@dataclass(frozen=True)
class DataSources:
    corpus_directory: Path
    benchmark_directory: Path  # holds targets.jsonl.gz and projects/
    structure_database: Path = DEFAULT_STRUCTURE_DATABASE


@dataclass(frozen=True)
class NetworkConfig:
    sequence_width: int = 128
    sequence_dilations: tuple[int, ...] = (1, 1, 2, 4, 1, 2, 4, 1)
    fine_width: int = 64  # channels of a pair of residues
    coarse_width: int = 128  # channels of a pair of dipeptides
    encoder_block_count: int = 2
    coarse_block_count: int = 20
    decoder_block_count: int = 4


class LengthBucket(NamedTuple):
    """The crops that are longer than those of the previous bucket, and padded to `length`."""

    length: int  # residues; an even number
    batch_size: int
    frequency: float  # of its batches, relative to the other buckets'
    start_progress: float  # the fraction of the run after which it is used


@dataclass(frozen=True)
class TrainingConfig:
    """The run ends at `step_count` or after `duration_s`, whichever is first, and the schedule follows the nearer."""

    network: NetworkConfig = NetworkConfig()
    buckets: tuple[LengthBucket, ...] = (
        LengthBucket(80, 56, 0.2, 0),
        LengthBucket(112, 32, 0.36, 0),
        LengthBucket(160, 16, 0.36, 0.12),
        LengthBucket(256, 6, 0.12, 0.5),
    )
    step_count: int = 1_000_000
    duration_s: float = 60 * DEFAULT_DURATION_MINUTES
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    simulator_step_count: int = 1200
    checkpoint_interval_s: float = 60
    use_cuda_graphs: bool = True  # with torch.compile; on a GPU only


def adapt_to_cpu(config: TrainingConfig) -> TrainingConfig:
    """Return `config` with smaller batches, for more steps in less memory, and with less time spent on validation."""
    buckets = tuple(
        bucket._replace(batch_size=max(bucket.batch_size // _CPU_BATCH_DIVISOR, 1)) for bucket in config.buckets
    )
    return replace(config, buckets=buckets, checkpoint_interval_s=_CPU_CHECKPOINT_INTERVAL_S)
