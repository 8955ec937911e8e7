"""The table of steps. `report`, `compare` and `plot` walk it, in this order.

Each of the kernel's steps has one module, with its record parser, its tables and its plot.
Start-up, skips and impact belong to no one step, but are read and shown the same way.
"""

from ucbench.steps import costs, impact, l1tf, load, skips, startup

STEPS = (
    load.STEP,
    startup.STEP,
    impact.STEP,
    costs.STEP,
    l1tf.STEP,
    skips.STEP,
)
