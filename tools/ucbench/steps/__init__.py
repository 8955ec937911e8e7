"""The table of steps. `report`, `compare` and `plot` walk it, in this order.

Each of the kernel's steps has one module, with its record parser, its tables and its plot.
Start-up, attempts, skips and impact belong to no one step, but are read and shown the same way.
"""

from ucbench.steps import attempts, costs, impact, l1tf, load, skips, startup

STEPS = (
    load.STEP,
    attempts.STEP,
    startup.STEP,
    impact.STEP,
    costs.STEP,
    l1tf.STEP,
    l1tf.CROSSOVERS,
    skips.STEP,
)
