import os
from pathlib import Path

import hypothesis
import pytest

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60
)
hypothesis.settings.load_profile("seeded")

# Slow variants of tests that stay. QUICK=1 skips them, which keeps CI within its time.
SLOW_VARIANTS = (
    "test_every_workload_runs_under_every_policy[corei7_skylake_x",
    "test_l1tf_prints_its_table",
    "test_a_screenshot_gives_what_the_records_hold[bios",
    "test_ipxe[bios",
    "test_every_cpu_comes_up[255",
    "test_it_boots_its_options_unattended[disk-uefi",
    "test_it_boots_its_options_unattended[cdrom-bios",
    "test_linux_kexecs_into_the_main_job_and_the_machine_reboots[uefi",
    "test_grub_linux[uefi",
    "test_through_the_iso[uefi",
)


def pytest_collection_modifyitems(items):
    for item in items:
        if os.environ.get("QUICK") and item.name.startswith(SLOW_VARIANTS):
            item.add_marker(pytest.mark.skip(reason="a slow variant, and QUICK is set"))


@pytest.fixture(scope="session")
def corpus():
    """The folder of real microcode files, ACPI tables and CPUID dumps."""
    folder = os.environ.get("CORPUS")
    if not folder:
        pytest.skip("CORPUS is not set")
    assert Path(folder).is_dir(), f"CORPUS={folder} is not a folder"
    return Path(folder).resolve()
