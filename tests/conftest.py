import os
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """The folder of real microcode files, ACPI tables and CPUID dumps."""
    folder = os.environ.get("CORPUS")
    if not folder:
        pytest.skip("CORPUS is not set")
    assert Path(folder).is_dir(), f"CORPUS={folder} is not a folder"
    return Path(folder).resolve()
