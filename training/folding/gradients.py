"""The loss and its gradients. On a GPU, each batch shape is compiled once and replayed as a CUDA graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from shiftfold.training.folding.batches import IGNORED_LABEL, Batch
from shiftfold.training.folding.network import NetworkOutputs, PairNetwork
from shiftfold.training.fusion.optimiser import enable_autocast

_HEAD_WEIGHTS = {"distance": 1.0, "omega": 0.3, "theta": 0.3, "phi": 0.3, "torsion": 0.2, "dssp": 0.1}
_WARM_UP_COUNT = 2  # passes before a capture, which must find every kernel compiled and tuned
_MAX_COMPILED_VARIANTS = 64  # of one function: one for each width and length

type Gradients = tuple[Tensor, tuple[Tensor, ...]]  # each head's loss, and each parameter's gradient


def compute_losses(outputs: NetworkOutputs, labels: NetworkOutputs) -> Tensor:
    """Return each head's mean cross-entropy."""
    losses = []
    for logits, label in zip(outputs, labels, strict=True):
        is_true_bin = label[..., None] == torch.arange(logits.shape[-1], device=label.device)
        total = -(logits.float().log_softmax(dim=-1) * is_true_bin).sum(dim=-1).sum()
        losses.append(total / (label != IGNORED_LABEL).sum().clamp(min=1))
    return torch.stack(losses)


class GradientCalculator:
    def __init__(self, network: PairNetwork, use_cuda_graphs: bool) -> None:
        self.network, self.use_cuda_graphs = network, use_cuda_graphs
        self.parameters: list[Tensor] = list(network.parameters())
        self.loss_function: Callable[[NetworkOutputs, NetworkOutputs], Tensor] = compute_losses
        self.graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Batch, Gradients]] = {}
        if use_cuda_graphs:
            torch._dynamo.config.recompile_limit = _MAX_COMPILED_VARIANTS
            torch.backends.cudnn.benchmark = True
            network.compile_pair_modules()
            self.loss_function = torch.compile(compute_losses, dynamic=False)

    def set_gradients(self, batch: Batch) -> Tensor:
        """Set the `grad` of every parameter, and return each head's loss. The next call may overwrite both."""
        losses, gradients = self._replay_graph(batch) if self.use_cuda_graphs else self._compute_gradients(batch)
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            parameter.grad = gradient
        return losses

    def _compute_gradients(self, batch: Batch) -> Gradients:
        with enable_autocast(batch.inputs.mask.device.type):
            outputs = self.network(batch.inputs)
        losses = self.loss_function(outputs, batch.labels)
        weighted = [loss * _HEAD_WEIGHTS[name] for name, loss in zip(outputs._fields, losses, strict=True)]
        gradients = torch.autograd.grad(torch.stack(weighted).sum(), self.parameters)
        return losses.detach(), tuple(gradient.contiguous() for gradient in gradients)

    def _replay_graph(self, batch: Batch) -> Gradients:
        shape = batch.inputs.mask.shape
        if shape not in self.graphs:
            self.graphs[shape] = self._capture_graph(batch)
        graph, static_batch, results = self.graphs[shape]
        for target, source in zip(
            (*static_batch.inputs, *static_batch.labels), (*batch.inputs, *batch.labels), strict=True
        ):
            target.copy_(source)
        graph.replay()
        return results

    def _capture_graph(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Gradients]:
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call, unused-ignore]
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(_WARM_UP_COUNT):
                self._compute_gradients(batch)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            results = self._compute_gradients(batch)
        return graph, batch, results
