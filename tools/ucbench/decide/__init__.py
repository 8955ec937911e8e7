"""Gives each subject go, no-go or unknown. Nothing else sets an exit code."""
