"""Builds a mutant in a scratch folder, and runs test cases until one fails."""
import math
import os
import re
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

# A mutant is caught if a process takes so many times its case's usual CPU time, which a busy
# machine does not stretch. The limit on wall time catches nothing: it stops the whole run.
SLOWDOWN = 5
WALL_SECONDS = 900

Case = tuple[str, str]  # a test program, and a case's name


class DoesNotBuild(Exception):
    pass


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_program(program: Path, case: str, usual: float = 60) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "CMOCKA_MESSAGE_OUTPUT": "subunit", "TEST_CASE": case}
    limited = ["prlimit", "--core=0", f"--cpu={math.ceil(SLOWDOWN * usual)}", str(program)]
    return subprocess.run(limited, env=environment, capture_output=True, text=True,
                          errors="replace", timeout=WALL_SECONDS)


class Trials:
    """Holds a copy of the headers and objects, so that the checkout may change meanwhile."""

    def __init__(self, folder: Path, compiler: list[str], objects: list[Path]) -> None:
        self.folder, self.compiler = folder, compiler
        for part in "kernel", "smp", "ucode":
            shutil.copytree(part, folder / part)
        for path in objects:
            shutil.copy(path, folder)
        # For each program, the linker's list of what it took from the archive.
        self.programs = {path.stem: self.link(folder / path.stem)
                         for path in objects if path.name.startswith("test_")}

    def link(self, program: Path, *mutated: Path) -> str:
        """A mutated object comes first, so that the archive's own is left out."""
        return subprocess.check_output(
            [*self.compiler, f"{program.name}.o", "one_case.o", *mutated, "kernel.a", "-lcmocka",
             "-Wl,--strip-all,--trace,--trace", "-o", program], cwd=self.folder, text=True,
            timeout=WALL_SECONDS)

    def time_cases(self) -> dict[Case, float]:
        """Each case's CPU time on the kernel as it is, where all have to pass."""
        seconds = {}
        for name in self.programs:
            program = self.folder / name
            listing = run_program(program, "*")
            if listing.returncode:
                raise SystemExit(f"{listing.stdout}{name} fails without any mutant")
            for case in re.findall(r"^success: (.*)", listing.stdout, re.M):
                before = cpu_seconds()
                if run_program(program, case).returncode:
                    raise SystemExit(f"{name} fails when '{case}' is run alone")
                seconds[name, case] = cpu_seconds() - before
        return seconds

    def first_failure(self, path: str, source: str, cases: dict[Case, float]) -> Case | None:
        """Tries `source` in place of the file `path`, in the programs that use that file."""
        member = re.compile(rf"[()]{Path(path).stem}\.o\b")
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            scratch = Path(name)
            mutated = scratch / "mutant.o"
            command = [*self.compiler, "-O0", "-g0", "-w", "-xc", "-c", "-", "-o", str(mutated)]
            if subprocess.run(command, cwd=self.folder, input=source, text=True,
                              capture_output=True, timeout=WALL_SECONDS).returncode:
                raise DoesNotBuild
            for (program, case), usual in cases.items():
                if not member.search(self.programs[program]):
                    continue
                if not (scratch / program).exists():
                    self.link(scratch / program, mutated)
                if run_program(scratch / program, case, usual).returncode:
                    return program, case
        return None
