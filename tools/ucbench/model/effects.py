"""A modelled CPU on which the update also removes features, or slows probes down."""

from collections.abc import Collection

from ucbench.model.processor import Identity, Processor

# Features that QEMU emulates, by the kernel's names: (leaf, register, bit).
FEATURES = {"RDRAND": (1, "rcx", 30), "AVX2": (7, "rbx", 5), "ERMS": (7, "rbx", 9)}
# Probes that are one loop of costs/loops.asm, and that QEMU runs.
PROBES = ("gather-avx2", "rdrand", "jump-crossing", "interleaved-stores", "movsb-short",
          "movsb-long", "locked-add", "store-forward")
SLOWDOWN = 4


class WithEffects(Processor):
    def __init__(
        self, identity: Identity = Identity(), load_ticks: int = 0, lost: Collection[str] = (),
        slowed: Collection[str] = (),
    ) -> None:
        super().__init__(identity, load_ticks)
        self._lost = [FEATURES[name] for name in lost]
        self.edited_leaves = frozenset(leaf for leaf, _, _ in self._lost)
        self.slowed_loops = {f"loops_{name.replace('-', '_')}": SLOWDOWN for name in slowed}

    def edit_cpuid(self, cpu: int, leaf: int, subleaf: int, registers: dict[str, int]) -> None:
        if self.revision_of(cpu) == self.identity.revision:
            return
        for its_leaf, register, bit in self._lost:
            if leaf == its_leaf and (leaf == 1 or subleaf == 0):
                registers[register] &= ~(1 << bit)
