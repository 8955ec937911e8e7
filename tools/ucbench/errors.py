"""Failures that the user sees as one line and an exit code."""


class Failure(Exception):
    """The work could not be done."""

    exit_code = 1


class UsageError(Failure):
    """The command was called wrongly."""

    exit_code = 2
