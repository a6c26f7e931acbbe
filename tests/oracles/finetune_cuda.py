"""What lets a step on the CPU's fake tensors allocate as it would on a CUDA device."""

# PyTorch types neither the arguments of a dispatched operator nor an autograd context.
# ruff: noqa: ANN401

import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
import torch.nn.functional as F
from bitsandbytes.autograd._functions import MatMul8bitLt
from caching_allocator import round_up
from torch import Tensor, nn
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AttentionInterface

aten = torch.ops.aten
FLASH = "unmasked_kernel"


def hidden_bytes(func: Any, args: Any, result: Any) -> int:
    """What bitsandbytes' CUDA operators allocate within themselves."""
    if func.name() == "bitsandbytes::gemm_4bit":  # The matrix, dequantised.
        return args[2][0] * args[2][1] * args[0].element_size()
    if func.name() == "bitsandbytes::int8_scaled_mm":  # The product, in int32.
        return 4 * result.numel()
    return 0


class StorageMeter(TorchDispatchMode):
    """Counts the live storages that operators return, in the CUDA allocator's 512 B blocks."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[int] = set()
        self.live = self.peak = 0

    def take_peak(self) -> int:
        peak, self.peak = self.peak, self.live
        return peak

    def note(self, storage: torch.UntypedStorage, size: int) -> None:
        self.seen.add(id(storage))
        self.live += size
        weakref.finalize(storage, self.release, id(storage), size)

    def release(self, key: int, size: int) -> None:
        self.seen.remove(key)
        self.live -= size

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is aten._local_scalar_dense.default and isinstance(args[0], FakeTensor):
            return 1.0  # AdamW reads its step count; the value does not affect memory.
        result = func(*args, **(kwargs or {}))
        if func is torch.ops.prim.device.default or func is aten.lift_fresh.default:
            return result  # torch.tensor(x) stays on the host.
        for tensor in tree_leaves(result):
            if isinstance(tensor, Tensor) and id(held := tensor.untyped_storage()) not in self.seen:
                self.note(held, round_up(held.nbytes()))
        # Autograd sums two gradients in place unless the first is a view, but never under a
        # dispatch mode. The first is freed straight after, so the sum is no new high point.
        in_backward = torch._C._current_autograd_node() is not None and not torch.is_grad_enabled()
        if not (func is aten.add.Tensor and in_backward and not args[0]._is_view()):
            self.peak = max(self.peak, self.live + hidden_bytes(func, args, result))
        return result


class FusedAttention(torch.autograd.Function):
    """Allocates what the flash and memory-efficient kernels allocate; computes nothing."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None) -> Tensor:
        batch, heads, seq, _ = q.shape
        if bias is None and q.dtype != torch.float32 and q.shape[-1] == v.shape[-1]:
            out = torch.zeros_like(q)
        else:
            out = q.new_zeros(batch, seq, heads, v.shape[-1]).transpose(1, 2)
        ctx.save_for_backward(q, k, v, bias, out, q.new_empty(batch, heads, seq, dtype=torch.float))
        return out

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, *_rest = ctx.saved_tensors
        batch, heads, seq, dim = q.shape
        grads = [torch.zeros_like(t) for t in (q, k, v)]
        # An fp32 accumulator for dq and, with grouped queries, dk and dv for every query head.
        shape = (batch, round_up(seq, 128), heads, round_up(dim, 32))
        scratch = [q.new_empty(shape, dtype=torch.float)]
        scratch += [torch.empty_like(q) for t in (k, v) if t.shape[1] != heads]
        return *grads, None


class GroupedProduct(torch.autograd.Function):
    """grouped_mm, whose version for fake tensors takes only bf16."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrices: Tensor) -> Tensor:
        wants_rows, wants_matrices = ctx.needs_input_grad
        ctx.save_for_backward(rows if wants_matrices else None, matrices if wants_rows else None)
        ctx.layouts = [(t.shape, t.stride()) for t in (rows, matrices)]
        return rows.new_empty(rows.shape[0], matrices.shape[-1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        _unpacked = ctx.saved_tensors
        return tuple(
            grad.new_empty_strided(*layout) if wanted else None
            for layout, wanted in zip(ctx.layouts, ctx.needs_input_grad, strict=True)
        )


class ChunkedLoss(torch.autograd.Function):
    """The tensors of Liger Kernel 0.8's fused_linear_cross_entropy_forward."""

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, weight: Tensor) -> Tensor:
        tokens, width = hidden.shape
        share = -(-tokens // -(-weight.shape[0] // width))
        chunk = hidden[: 1 << (share - 1).bit_length()]
        grad_hidden = torch.zeros_like(hidden)
        grad_weight = torch.zeros_like(weight) if weight.requires_grad else None
        logits = chunk @ weight.t()
        if logits.dtype != weight.dtype:
            grad_hidden[: len(chunk)] = logits @ weight
        if grad_weight is not None and (logits.dtype == torch.float32 or weight.itemsize == 4):
            grad_weight += torch.mm(logits.t(), chunk).float()
        ctx.save_for_backward(grad_hidden, grad_weight)
        return hidden.new_zeros((), dtype=torch.float)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        return tuple(ctx.saved_tensors)


def autocast(*tensors: Tensor) -> tuple[Tensor, ...]:
    if not torch.is_autocast_enabled("cpu"):
        return tensors
    return tuple(t.to(torch.get_autocast_dtype("cpu")) for t in tensors)


def sdpa(
    q: Tensor, k: Tensor, v: Tensor, attn_mask: Tensor | None = None, *rest: Any, **options: Any
) -> Tensor:
    q, k, v = autocast(q, k, v)
    if q.dtype == torch.float32 and k.shape[1] != q.shape[1]:
        # No fused kernel takes fp32 with grouped queries: the S x S matrix is built.
        return aten._scaled_dot_product_attention_math(q, k, v, attn_mask, *rest, **options)[0]
    bias = None
    if attn_mask is not None:  # Each call makes the boolean mask an additive one, and saves it.
        bias = q.new_empty(*attn_mask.shape[:-1], round_up(attn_mask.shape[-1], 8))
    return FusedAttention.apply(q, k, v, bias)


def flash(_: nn.Module, q: Tensor, k: Tensor, v: Tensor, *_a: Any, **_k: Any) -> tuple[Any, None]:
    """FlashAttention takes windows and grouped queries as they are, so it gets no mask."""
    return FusedAttention.apply(*autocast(q, k, v), None).transpose(1, 2), None


def dropout(x: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    return torch.native_dropout(x, p, True)[0] if training and p > 0 else x


def grouped_mm(rows: Tensor, matrices: Tensor, offs: Tensor) -> Tensor:
    return GroupedProduct.apply(rows.to(matrices.dtype), matrices)


def fp32_under_autocast(op: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def widen(value: Any) -> Any:
        return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value

    def wrapped(*args: Any, **kwargs: Any) -> Tensor:
        return op(*(map(widen, args) if torch.is_autocast_enabled("cpu") else args), **kwargs)

    return wrapped


@contextmanager
def cuda_behaviour() -> Iterator[None]:
    """Replaces the operators whose CPU versions keep other tensors than their CUDA versions."""
    is_autocast_enabled = torch.is_autocast_enabled
    replacements: dict[str, Callable[..., Any]] = {
        "torch.nn.functional.scaled_dot_product_attention": sdpa,
        "torch.nn.functional.dropout": dropout,
        "torch.nn.functional.softmax": fp32_under_autocast(F.softmax),
        "torch.nn.functional.layer_norm": fp32_under_autocast(F.layer_norm),
        "torch.pow": fp32_under_autocast(torch.pow),
        "torch.is_autocast_enabled": lambda device="cpu": is_autocast_enabled(device),
        "bitsandbytes.autograd._functions.MatMul8bitFp.apply": MatMul8bitLt.apply,
        "transformers.integrations.moe._grouped_mm": grouped_mm,
        # Fake tensors hold no positions to show that the rows are not packed sequences.
        "transformers.masking_utils.find_packed_sequence_indices": lambda _: None,
    }
    with ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(patch(name, replacement))
        yield


AttentionInterface.register(FLASH, flash)
