"""A workload's job in PyTorch, with its inputs ready in memory."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from torch_models import THREE_MERS, MaskedAutoencoder, SetBert, VitClassifier
from workloads import READ_TOKENS, SETBERT_GENERA, THREADS, VIT_GENERA, Workload

Job = Callable[[], object]

# A stream for each core, of one thread and small batches, beats cores that share every operation.
STREAMS = ThreadPoolExecutor(THREADS)


def in_streams(call: Callable[[Any], Any], batches: Sequence[Any]) -> list[Any]:
    return list(STREAMS.map(call, batches))


def make_model(work: Workload) -> nn.Module:
    torch.manual_seed(0)
    if work.is_setbert:
        return SetBert(work.stack, SETBERT_GENERA)
    return MaskedAutoencoder(work.stack) if work.task == "pretrain" else VitClassifier(work.stack, VIT_GENERA)


def make_inputs(work: Workload) -> Tensor:
    if work.is_setbert:
        return torch.randint(THREE_MERS, (work.items, READ_TOKENS))
    return torch.randn(work.items, 1, 32, 32)


def classifying(work: Workload, precision: str, compiled: bool) -> Job:
    torch.set_num_threads(1)
    model, inputs = make_model(work).eval(), make_inputs(work)
    if precision == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {nn.Linear}, inplace=True)
    if precision == "bf16":
        model, inputs = model.bfloat16(), inputs if work.is_setbert else inputs.bfloat16()
    network = model.reads if work.is_setbert else model
    infer = torch.inference_mode()(torch.compile(network, options={"freezing": True}) if compiled else network)
    batches = inputs.split(work.batch)
    infer(batches[0])  # compiles, before the streams share it

    @torch.inference_mode()
    def job() -> object:
        results = torch.cat(in_streams(infer, batches))
        return model(results) if work.is_setbert else results

    return job


def training(work: Workload, precision: str, compiled: bool) -> Job:
    torch.set_num_threads(THREADS)
    model, inputs = make_model(work), make_inputs(work)
    network = model.reads if work.is_setbert else model
    network = torch.compile(network) if compiled else network
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)

    def loss(part: Tensor) -> Tensor:
        if work.task == "pretrain":
            return network(part)
        labels = torch.arange(len(part))
        if not work.is_setbert:
            return functional.cross_entropy(network(part), labels)
        alone = torch.cat([network(reads) for reads in part.split(work.batch)])
        return functional.cross_entropy(model(alone), labels) + functional.cross_entropy(model.head(alone), labels)

    def job() -> object:
        for part in inputs.chunk(work.samples) if work.is_setbert else inputs.split(work.batch):
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16"):
                value = loss(part)
            value.backward()
        return take_step(optimizer, model)

    return job


def take_step(optimizer: torch.optim.Optimizer, model: nn.Module) -> Tensor:
    """Clips the gradients, applies them and drops them. Gives their norm."""
    norm = nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
    optimizer.step()
    optimizer.zero_grad()
    return norm
