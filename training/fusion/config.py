"""The settings of a fusion training run. The defaults are those of the bundled model."""

from shiftfold.core.data.declarations import declare_option, options_class


@options_class
class TrainingConfig:
    simulators: int = declare_option(4, "Number of independently trained shift simulators.", "Fusion")
    simulator_steps: int = declare_option(1000, "Optimiser steps of each simulator.", "Fusion")
    steps: int = declare_option(9000, "Optimiser steps on simulated shifts.", "Fusion")
    crops: int = declare_option(64, "Crops of 96 residues in each step.", "Fusion")
    finishes: int = declare_option(
        3, "Fine-tuning runs on measured shifts, from the same weights; they are averaged.", "Fusion"
    )
    finish: int = declare_option(500, "Optimiser steps of each fine-tuning run.", "Fusion")
    real: int = declare_option(32, "Crops with measured shifts in each fine-tuning step.", "Fusion")
    finish_rate: float = declare_option(1e-3, "Peak learning rate of fine-tuning.", "Fusion")
    width: int = declare_option(128, "Channels of the network.", "Fusion")
    depth: int = declare_option(10, "Blocks of the network.", "Fusion")
    rate: float = declare_option(3e-3, "Peak learning rate.", "Fusion")
    decay: float = declare_option(0.1, "Weight decay.", "Fusion")
    dropout: float = declare_option(0.05, "Dropout probability of a channel.", "Fusion")
    hold_out: int | None = declare_option(None, "Exclude this training fold and all its homologs.", "Fusion")
    compile: bool = declare_option(True, "Speed training up with torch.compile, which needs a C++ compiler.", "Fusion")
