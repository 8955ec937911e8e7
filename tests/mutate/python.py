"""Mutants of the host command's checks, and their trial by pytest in a scratch copy."""
import ast
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from mutate.mutants import Mutant
from mutate.trial import WALL_SECONDS

# These judge in their own process, and so take seconds.
TESTS = ["tests/command/test_reasons.py", "tests/command/test_answers.py::test_check",
         "tests/command/test_form_answers.py", "-k", "not snapshot"]
SWAPS = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.Eq: ast.NotEq,
         ast.NotEq: ast.Eq, ast.In: ast.NotIn, ast.NotIn: ast.In, ast.Is: ast.IsNot,
         ast.IsNot: ast.Is}
MILDER = {"no_go": "unknown", "unknown": "unchecked", "any": "all", "all": "any", "max": "min",
          "min": "max"}


def edits(node: ast.AST) -> Iterator[tuple[ast.expr, str]]:
    if isinstance(node, (ast.If, ast.IfExp)):
        yield from ((node.test, f"({ast.unparse(node.test)}) {way}")
                    for way in ("or True", "and False"))
    elif isinstance(node, ast.BoolOp):
        neutral = "and False" if isinstance(node.op, ast.Or) else "or True"
        yield from ((value, f"({ast.unparse(value)}) {neutral}") for value in node.values
                    if not isinstance(value, (ast.Constant, ast.List)))
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        swapped = SWAPS[type(node.ops[0])]()
        yield node, ast.unparse(ast.Compare(node.left, [swapped], node.comparators))
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in MILDER:
        yield node.func, MILDER[ast.unparse(node.func)]


def generate(sources: dict[str, str]) -> Iterator[Mutant]:
    """Named as the C mutants are. What only words a message is left alone."""
    seen: Counter[str] = Counter()
    for path, source in sources.items():
        starts = [0, 0, *accumulate(map(len, source.splitlines(keepends=True)))]
        for function in ast.walk(tree := ast.parse(source)):
            if not isinstance(function, ast.FunctionDef):
                continue
            wording = {inner for node in ast.walk(tree) if isinstance(node, ast.JoinedStr)
                       for inner in ast.walk(node)}
            for node, new in (edit for one in ast.walk(function) if one not in wording
                              for edit in edits(one)):
                old = ast.unparse(node)
                name = f"{function.name}: {old} => {new.replace(f'({old})', 'it')}"
                seen[name] += 1
                yield Mutant(name + f" ({seen[name]})" * (seen[name] > 1), path,
                             starts[node.lineno] + node.col_offset,
                             starts[node.end_lineno or 0] + (node.end_col_offset or 0), f"({new})")


def is_caught(path: str, source: str) -> bool:
    with tempfile.TemporaryDirectory() as name:
        for part in "tools", "tests":
            shutil.copytree(part, Path(name, part))
        for part in "build", "VERSION", "setup.cfg":
            Path(name, part).symlink_to(Path(part).resolve())
        Path(name, path).write_text(source)
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-xq", *TESTS], cwd=name,
            env=os.environ | {"PYTHONPATH": ""}, capture_output=True, timeout=WALL_SECONDS,
        ).returncode != 0
