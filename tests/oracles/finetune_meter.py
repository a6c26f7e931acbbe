"""A meter that tells the device's bytes from the host's, and can list what a peak holds."""

# PyTorch does not type the arguments of a dispatched operator.
# ruff: noqa: ANN401

import sys
import weakref
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType
from typing import Any
from unittest.mock import patch

import torch
from caching_allocator import round_up
from finetune_cuda import hidden_bytes
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.distributed.tensor import DTensor
from torch.distributed.tensor._sharding_prop import ShardingPropagator
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
DEVICE, HOST = "device", "host"
NUMBERED = torch.device("cpu", 0)
PLUMBING = {"finetune_meter", "_compile", "eval_frame", "_ops", "storage", "_dispatch", "_tensor"}
PLUMBING |= {"utils", "functional", "_contextlib", "_api", "_device", "nvtx"}


@dataclass(frozen=True)
class Block:
    side: str
    size: int
    origin: str


def origin() -> str:
    """The function, or the node of the backward pass, that is allocating."""
    frame: FrameType = sys._getframe()
    while frame.f_back and Path(frame.f_code.co_filename).stem in PLUMBING:
        frame = frame.f_back
    node = torch._C._current_autograd_node()
    if node is not None and frame.f_code.co_name == "_engine_run_backward":
        return node.name()
    return frame.f_code.co_qualname


class Meter(TorchDispatchMode):
    """Counts as StorageMeter does, follows FSDP's resize_, and sees a DTensor as its shard.

    Every tensor here is on the CPU, so a storage's side is a label. What is computed from the
    host's tensors alone is the host's too.
    """

    def __init__(self) -> None:
        super().__init__()
        self.blocks: dict[int, Block] = {}
        self.live = {DEVICE: 0, HOST: 0}
        self.peak = dict(self.live)
        self.highest = dict(self.live)
        self.at_highest: dict[str, list[Block]] = {DEVICE: [], HOST: []}
        self.paused = False
        self.forced_side: str | None = None

    def take_peak(self) -> int:
        peak, self.peak[DEVICE] = self.peak[DEVICE], self.live[DEVICE]
        return peak

    def forget_peaks(self) -> None:
        self.peak, self.highest = dict(self.live), dict.fromkeys(self.live, 0)

    def note_peak(self, unseen: int = 0) -> None:
        for side, total in ((DEVICE, self.live[DEVICE] + unseen), (HOST, self.live[HOST])):
            self.peak[side] = max(self.peak[side], total)
            if total > self.highest[side]:
                self.highest[side], self.at_highest[side] = total, list(self.blocks.values())

    def explain(self, side: str) -> str:
        sizes: Counter[str] = Counter()
        counts: Counter[str] = Counter()
        for block in self.at_highest[side]:
            if block.side == side and block.size:
                sizes[block.origin] += block.size
                counts[block.origin] += 1
        return "".join(
            f"  {side:6} {size:14,} in {counts[name]:3} of {name}\n"
            for name, size in sizes.most_common()
            if size * 1000 > self.highest[side]
        )

    def put(self, key: int, block: Block | None) -> None:
        if old := self.blocks.pop(key, None):
            self.live[old.side] -= old.size
        if block:
            self.blocks[key] = block
            self.live[block.side] += block.size

    def side_of(self, tensor: Tensor) -> str:
        block = self.blocks.get(id(tensor.untyped_storage()))
        return block.side if block else DEVICE

    def move_to_host(self, tensor: Tensor) -> Tensor:
        key = id(tensor.untyped_storage())
        self.put(key, replace(self.blocks[key], side=HOST))
        return tensor

    def copy_to(self, side: str, tensor: Tensor) -> Tensor:
        if self.side_of(tensor) == side:
            return tensor
        with patch.object(self, "forced_side", side):
            return tensor.clone()

    def side_of_result(self, result: Tensor, arguments: Any) -> str:
        inputs = [t for t in tree_leaves(arguments) if isinstance(t, Tensor) and t.ndim]
        on_host = inputs and all(self.side_of(t) == HOST for t in inputs)
        return self.forced_side or (HOST if on_host else DEVICE)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if DTensor in types:
            return NotImplemented
        if func is aten._local_scalar_dense.default and isinstance(args[0], FakeTensor):
            # Step counts and norms are 1, and flags of overflow are clear.
            return 1.0 if args[0].is_floating_point() else 0
        if func is torch.ops._c10d_functional.wait_tensor.default:
            return args[0]  # As the real one does; the fake one makes a new tensor.
        result = func(*args, **(kwargs or {}))
        # Collectives write into tensors that exist.
        unmetered = func in (torch.ops.prim.device.default, aten.lift_fresh.default)
        if self.paused or unmetered or func.namespace == "c10d":
            return result
        tensors = [t for t in tree_leaves(result) if isinstance(t, Tensor)]
        for tensor in (t for t in tensors if t.device.type != "meta"):
            if id(held := tensor.untyped_storage()) not in self.blocks:
                name = f"{origin()} {str(tensor.dtype).removeprefix('torch.')}"
                self.put(
                    id(held),
                    Block(self.side_of_result(tensor, args), round_up(held.nbytes()), name),
                )
                weakref.finalize(held, self.put, id(held), None)
        in_backward = torch._C._current_autograd_node() is not None and not torch.is_grad_enabled()
        if not (func is aten.add.Tensor and in_backward and not args[0]._is_view()):
            self.note_peak(hidden_bytes(func, args, result))
        return result

    @contextmanager
    def running(self) -> Iterator[None]:
        resize = torch.UntypedStorage.resize_
        propagate = ShardingPropagator._propagate_tensor_meta_non_cached

        def resized(storage: torch.UntypedStorage, size: int) -> torch.UntypedStorage:
            if block := self.blocks.get(id(storage)):
                name = f"{origin()} {block.origin.split()[-1]}"
                self.put(id(storage), Block(block.side, round_up(size), name))
                self.note_peak()
            return resize(storage, size)

        def unmetered(*args: Any) -> Any:  # DTensor runs each operator once at the global shape.
            with patch.object(self, "paused", True):
                return propagate(*args)

        with (
            patch.object(torch.UntypedStorage, "resize_", resized),
            patch.object(ShardingPropagator, "_propagate_tensor_meta_non_cached", unmetered),
            self,
        ):
            yield

    @contextmanager
    def transfers(self, sides: Mapping[str, str]) -> Iterator[None]:
        """In the named functions, Tensor.to(a device) and empty_like allocate on the given side."""
        to, empty_like = Tensor.to, torch.empty_like

        def moved(tensor: Tensor, *args: Any, **options: Any) -> Tensor:
            side = sides.get(sys._getframe(1).f_code.co_name)
            if side and args and isinstance(args[0], torch.device | str):
                tensor = self.copy_to(side, tensor)
            return to(tensor, *args, **options)

        def placed(tensor: Tensor, **options: Any) -> Tensor:
            with patch.object(self, "forced_side", sides.get(sys._getframe(1).f_code.co_name)):
                return empty_like(tensor, **options)

        with patch.object(Tensor, "to", moved), patch("torch.empty_like", placed):
            yield


class TwoDeviceMeter(Meter):
    """For code that can be told that its device is NUMBERED, which fake tensors keep apart."""

    def side_of_result(self, result: Tensor, arguments: Any) -> str:
        return DEVICE if result.device == NUMBERED else HOST
