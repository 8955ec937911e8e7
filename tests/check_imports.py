"""Imports in the host command run one way: each part uses only those before it, and no cycle."""

import ast
import graphlib
import sys
from pathlib import Path

ORDER = ("errors terminal units paths library kernel_options "
         "files log microcode fleet media lab model results decide render commands cli").split()
MOST_LOOSE = 10


def _imports(path, modules):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in modules)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield from [name for name in (f"{node.module}.{alias.name}", node.module)
                            if name in modules][:1]


def problems(package):
    modules = {".".join(path.relative_to(package.parent).with_suffix("").parts)
               .removesuffix(".__init__"): path for path in package.glob("**/*.py")}
    del modules[package.name]
    graph = {name: set(_imports(path, modules)) for name, path in modules.items()}
    rank = {name: ORDER.index(part) for name in modules if (part := name.split(".")[1]) in ORDER}
    yield from (f"{name} has no place in the order" for name in modules if name not in rank)
    for name in rank:
        yield from (f"{name} must not import {other}" for other in graph[name]
                    if rank.get(other, 0) > rank[name])
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "these import each other: " + " ".join(error.args[1])
    if len(list(package.glob("*.py"))) > MOST_LOOSE:
        yield f"more than {MOST_LOOSE} modules lie loose"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path("tools/ucbench"))) or 0)
