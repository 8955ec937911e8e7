"""The timeline's earlier import path. It is drawn in steps/load.py."""

from ucbench.steps.load import draw

__all__ = ["draw"]
