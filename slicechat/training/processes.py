"""Training in several processes under `accelerate launch`. With one, nothing here has an effect."""

import atexit
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as distributed
import torch.nn.functional as F
from accelerate import PartialState
from accelerate.utils import broadcast_object_list
from torch import Tensor, nn

PATIENCE = timedelta(days=1)  # the others wait while one reads slides or writes a pack
Result = TypeVar("Result")


def processes() -> Any:
    """Has `num_processes`, `process_index` and `is_main_process`. The first call joins the others,
    and makes "cuda" mean this process's GPU."""
    return PartialState(cpu=not torch.cuda.is_available(), timeout=PATIENCE)


@atexit.register
def _leave() -> None:
    """A connection's thread that outlives Python aborts the process, after all has gone well."""
    if distributed.is_initialized():
        distributed.destroy_process_group()


def on_main(write: Callable[..., Result], *arguments: Any) -> Result:
    """Only the main process makes the call. The others wait for it, and get its result."""
    result = write(*arguments) if processes().is_main_process else None
    return cast(Result, broadcast_object_list([result])[0])


def gather(rows: Tensor) -> Tensor:
    """The rows of all processes, in their order, for a loss that each computes over all of them.

    After the gradients are averaged, they equal those of one process with the whole batch.
    """
    count, index = processes().num_processes, processes().process_index
    if count == 1:
        return rows
    lengths = _sum(F.one_hot(torch.tensor(index), count).to(rows.device) * len(rows))
    around = (int(lengths[:index].sum()), int(lengths[index + 1 :].sum()))
    gathered: Tensor = _Sum.apply(F.pad(rows, (0, 0) * (rows.ndim - 1) + around))
    return gathered


def mean(value: Tensor) -> Tensor:
    return _sum(value.detach().clone()) / int(processes().num_processes)


def copy_from_main(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if processes().num_processes > 1 else ():
        distributed.broadcast(shared := tensor.detach().contiguous(), 0)
        tensor.detach().copy_(shared)


def average_gradients(parameters: Sequence[nn.Parameter]) -> None:
    """A parameter that no process used keeps no gradient, so the optimizer leaves it alone."""
    if processes().num_processes == 1:
        return
    uses = _sum(torch.tensor([p.grad is not None for p in parameters]).to(parameters[0]))
    for parameter, is_used in zip(parameters, uses.tolist(), strict=True):
        if is_used:
            own = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            parameter.grad = mean(own)


def _sum(value: Tensor) -> Tensor:
    value = value.contiguous()
    if processes().num_processes > 1:
        distributed.all_reduce(value)
    return value


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, value: Tensor) -> Tensor:
        return _sum(value.clone())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return _sum(gradient.clone())
