"""Reaches a machine under test: its console and its power."""
