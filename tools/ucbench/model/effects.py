"""A modelled CPU on which the update also removes features, or slows probes down.

resident.py carries the effects out, so the times stay exact.
"""

from collections.abc import Collection

from ucbench.model.processor import Identity, Processor

# Features that QEMU emulates, by the kernel's names: (leaf, register, bit).
FEATURES = {"RDRAND": (1, "ecx", 30), "AVX2": (7, "ebx", 5), "ERMS": (7, "ebx", 9)}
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
        self.lost_bits = [FEATURES[name] for name in lost]
        self.slowed_loops = sorted({f"loops_{name.replace('-', '_')}" for name in slowed})
