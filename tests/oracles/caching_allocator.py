"""Replays one stream's allocations by the rules of PyTorch's CUDACachingAllocator.cpp.

What a job reserves on a large card says little of what it needs, since the allocator gives its idle
segments back before it fails. A replay finds the smallest card on which it does not fail.
"""

from bisect import bisect_left, insort
from dataclasses import dataclass

MIB = 2**20
SMALL = MIB


def round_up(value: int, multiple: int = 512) -> int:
    return -(-value // multiple) * multiple


def segment_bytes(size: int) -> int:
    if size <= SMALL:
        return 2 * MIB
    return 20 * MIB if size < 10 * MIB else round_up(size, 2 * MIB)


@dataclass(slots=True)
class Block:
    pool: list[tuple[int, int, "Block"]]  # the free ones of its class, small or large, by size
    address: int
    size: int
    before: "Block | None" = None
    after: "Block | None" = None
    is_free: bool = False

    def offer(self) -> None:
        self.is_free = True
        insort(self.pool, (self.size, self.address, self))

    def take(self) -> None:
        self.is_free = False
        del self.pool[bisect_left(self.pool, (self.size, self.address))]

    def split(self, size: int) -> None:
        rest = Block(self.pool, self.address + size, self.size - size, self, self.after)
        if self.after:
            self.after.before = rest
        self.size, self.after = size, rest
        rest.offer()

    def join(self, after: "Block") -> None:
        self.size, self.after = self.size + after.size, after.after
        if self.after:
            self.after.before = self

    def free(self) -> None:
        if (after := self.after) and after.is_free:
            after.take()
            self.join(after)
        if (before := self.before) and before.is_free:
            before.take()
            before.join(self)
            before.offer()
        else:
            self.offer()


class Allocator:
    def __init__(self, limit: float) -> None:
        self.limit, self.reserved, self.most, self.end = limit, 0, 0, 0
        self.pools: dict[bool, list[tuple[int, int, Block]]] = {False: [], True: []}

    def release_idle_segments(self) -> None:
        for pool in self.pools.values():
            self.reserved -= sum(size for size, _, each in pool if not (each.before or each.after))
            pool[:] = [entry for entry in pool if entry[2].before or entry[2].after]

    def allocate(self, asked: int) -> Block:
        size = round_up(asked)
        pool = self.pools[size <= SMALL]
        if (best := bisect_left(pool, (size,))) < len(pool):
            block = pool[best][2]
            block.take()
        else:
            block = Block(pool, self.end, segment_bytes(size))
            if self.reserved + block.size > self.limit:
                self.release_idle_segments()
            if self.reserved + block.size > self.limit:
                raise MemoryError
            self.end += block.size
            self.reserved += block.size
            self.most = max(self.most, self.reserved)
        if block.size - size > (0 if size <= SMALL else SMALL):
            block.split(size)
        return block


def reserved_bytes(events: list[int], limit: float = float("inf")) -> int | None:
    """The most that is reserved, or None if it runs out.

    An event is the size of an allocation, or minus the number, from 1, of one that is freed.
    """
    allocator = Allocator(limit)
    blocks: list[Block] = []
    try:
        for event in events:
            if event > 0:
                blocks.append(allocator.allocate(event))
            else:
                blocks[-event - 1].free()
    except MemoryError:
        return None
    return allocator.most


def least_bytes(events: list[int], step: int) -> int:
    """The least limit from which on, in steps of that size, every greater one suffices too.

    A smaller limit can suffice by luck, as it makes the allocator give segments back earlier.
    """
    limit = reserved_bytes(events) or 0
    while reserved_bytes(events, limit - step):
        limit -= step
    return limit
