"""Makes mutants of C files by changing one comparison or condition in each."""
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

# clang-format puts spaces around binary operators, and a function's braces in the first column.
NOT_CODE = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'', re.S)
FUNCTION = re.compile(r"(\w+)\((?:[^(){};]|\([^()]*\))*\)\n(\{\n.*?\n\})", re.S)
TOKEN = re.compile(r"\w+|->|&&|\|\||<<=?|>>=?|[-+*/%&|^<>=!]=|\S")

OPENING, CLOSING = set("([{"), set(")]}")
ENDS_CONDITION = {"?", ":", ",", ";", "return", "=", "|=", "&=", "+=", "-="}
ENDS_OR = ENDS_CONDITION | {"||"}
ENDS_AND = ENDS_OR | {"&&"}
COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
# A loop stops one short. One too many would read the kernel's own heap, where no sanitizer looks.
LOOP_BOUNDS = {**COMPARISONS, "<": "+ 1 <"}


@dataclass(frozen=True)
class Mutant:
    name: str  # holds no file or line, so that code can move
    path: str
    start: int
    end: int
    replacement: str

    def apply(self, source: str) -> str:
        return source[:self.start] + self.replacement + source[self.end:]


def operand_end(tokens: list[str], operator: int, step: int, stops: set[str]) -> int:
    """The operand's furthest token, to the operator's left (step -1) or right (step 1)."""
    inward, outward = (OPENING, CLOSING) if step > 0 else (CLOSING, OPENING)
    depth, at = 0, operator + step
    while depth or not (tokens[at] in stops or tokens[at] in outward):
        depth += (tokens[at] in inward) - (tokens[at] in outward)
        at += step
    return at - step


def edits(tokens: list[str]) -> Iterator[tuple[int, int, int | None, str]]:
    """An expression's first and last token, the operator to replace (None: all), and by what."""
    for at, token in enumerate(tokens):
        if token == "if":
            for value in "true", "false":
                yield at + 2, operand_end(tokens, at + 1, 1, set()), None, value
        elif token == "?":
            for value in "true", "false":
                yield operand_end(tokens, at, -1, ENDS_CONDITION), at - 1, None, value
        elif token in ("&&", "||"):
            stops, neutral = (ENDS_AND, "true") if token == "&&" else (ENDS_OR, "false")
            yield operand_end(tokens, at, -1, stops), at - 1, None, neutral
            yield at + 1, operand_end(tokens, at, 1, stops), None, neutral
        elif token in COMPARISONS:
            first, last = (operand_end(tokens, at, step, ENDS_AND) for step in (-1, 1))
            table = LOOP_BOUNDS if tokens[first - 1] == ";" else COMPARISONS
            yield first, last, at, table[token]


def generate(sources: dict[str, str]) -> Iterator[Mutant]:
    """Names are `function: old => new`, with a number from the second alike on."""
    seen: Counter[str] = Counter()
    for path, source in sources.items():
        code = NOT_CODE.sub(lambda found: ("_" if found[0][0] != "/" else " ") * len(found[0]),
                            source)
        for function in FUNCTION.finditer(code):
            tokens = list(TOKEN.finditer(code, *function.span(2)))
            for first, last, operator, new in dict.fromkeys(edits([token[0] for token in tokens])):
                start, end = tokens[first].start(), tokens[last].end()
                change = new if operator is None else f"{tokens[operator][0]} to {new}"
                name = " ".join(f"{function[1]}: {source[start:end]} => {change}".split())
                if operator is not None:
                    start, end = tokens[operator].span()
                seen[name] += 1
                name += f" ({seen[name]})" if seen[name] > 1 else ""
                yield Mutant(name, path, start, end, new)
