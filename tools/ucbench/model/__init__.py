"""A CPU that accepts updates, modelled from outside the image through QEMU's GDB stub.

The time of a load is the model's input. It checks the engine, and says nothing of any processor.
"""
