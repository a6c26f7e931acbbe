"""Context parallelism: PyTorch's own ring attention, around stand-ins for the flash kernels."""

# PyTorch does not type an autograd context.
# ruff: noqa: ANN401

from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import torch
import torch.distributed as dist
from caching_allocator import round_up
from finetune_cuda import autocast
from torch import Tensor
from torch.distributed.tensor.experimental._context_parallel import _attention as ring

SEQUENCE = 2  # The dimension of a query that is divided.


def flash_forward(q: Tensor, _k: Tensor, _v: Tensor, is_causal: bool) -> tuple[Tensor, Tensor]:
    return torch.empty_like(q), q.new_empty(q.shape[:-1], dtype=torch.float)


def flash_backward(query: Tensor, key: Tensor, value: Tensor, **_: Any) -> list[Tensor]:
    """Allocates as FusedAttention.backward does."""
    batch, heads, seq, dim = query.shape
    grads = [torch.empty_like(t) for t in (query, key, value)]
    scratch = [query.new_empty(batch, round_up(seq, 128), heads, dim, dtype=torch.float)]
    if key.shape[1] != heads:
        scratch += [key.new_empty(batch, heads, key.shape[2], dim) for _ in (key, value)]
    return grads


class RingAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, group: dist.ProcessGroup, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        out, sums = ring._templated_ring_attention(group, SEQUENCE, flash_forward, q, k, v, True)
        ctx.group = group
        ctx.save_for_backward(q, k, v, out, sums)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ring._templated_ring_attention_backward(
            ctx.group, SEQUENCE, flash_backward, grad, "grad_out", *ctx.saved_tensors, True
        )


def ring_attention(ranks: int) -> AbstractContextManager[object]:
    group = dist.new_group(list(range(ranks)))

    def sdpa(q: Tensor, k: Tensor, v: Tensor, **_: Any) -> Tensor:
        return RingAttention.apply(group, *autocast(q, k, v))

    return patch("torch.nn.functional.scaled_dot_product_attention", sdpa)
