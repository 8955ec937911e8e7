"""Reaches a machine under test: its serial console and its BMC."""
