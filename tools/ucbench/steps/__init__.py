"""The table of steps. `report`, `compare` and `plot` walk it, in this order.

Each of the kernel's steps has one module, with its record parser, its tables and its plot.
Start-up and skips belong to no step, but are read and shown the same way.
"""

from ucbench.steps import costs, l1tf, load, skips, startup

STEPS = (
    load.STEP,
    startup.STEP,
    costs.STEP,
    l1tf.STEP,
    skips.STEP,
)
