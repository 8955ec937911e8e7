"""A modelled CPU on which the update removes features, slows probes and forms or corrupts results,
or loads get in each other's way.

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
    """`lost`, `slowed`, `corrupted` and `stuck` hold from revision `since` on, or by default after
    any update. With `odd_core`, only the last core has them, and by default from the start.

    `contend` is the share of each load that holds a lock of the package. The last core's load
    takes `straggler` times as long as another's.
    """

    def __init__(
        self, identity: Identity = Identity(), load_ticks: int = 0, lost: Collection[str] = (),
        slowed: Collection[str] = (), since: int | None = None, contend: float = 0,
        straggler: float = 1, corrupted: Collection[str] = (), stuck: Collection[str] = (),
        odd_core: bool = False,
    ) -> None:
        super().__init__(identity, load_ticks)
        self.lost_bits = [FEATURES[name] for name in lost]
        self.slowed_loops = sorted({f"loops_{name.replace('-', '_')}" for name in slowed
                                    if name in PROBES})
        forms = {"slow": set(slowed) - set(PROBES), "corrupt": corrupted, "stuck": stuck}
        self.forms = {effect: names for effect, names in forms.items() if names}
        self.odd_core = odd_core
        self.since = identity.revision + (not odd_core) if since is None else since
        self.locked_ticks = round(contend * load_ticks)
        self.straggler_ticks = round((straggler - 1) * load_ticks)
