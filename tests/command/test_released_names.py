"""The functions and classes of release 0.1.0 can still be imported and called as they were."""

import functools
import importlib
import inspect
from pathlib import Path

import pytest

# A line is a module, a name in it, and the parameters of that name. "=" marks a default.
LINES = Path(__file__).with_name("released_names.txt").read_text().splitlines()


def accepts(function, parameters):
    names = [word.rstrip("=") for word in parameters]
    signature = inspect.signature(function)
    signature.bind(*(word for word in parameters if not word.endswith("=")))
    return list(signature.bind(*names).arguments) == names


@pytest.mark.parametrize("module", sorted({line.split()[0] for line in LINES}))
def test_released_names(module):
    imported = importlib.import_module(f"ucbench.{module}")
    for _, name, *parameters in (line.split() for line in LINES if line.split()[0] == module):
        found = functools.reduce(getattr, name.split("."), imported)
        assert not parameters or accepts(found, parameters), name
