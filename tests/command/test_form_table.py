"""The table of forms, as it was assembled, against objdump's reading of the same bytes."""

import re
import struct
import subprocess

import pytest

from ucbench import library, paths
from ucbench.model.driver import read_symbols

REGISTERS = {"r8": "[a-d]l|r\\d+b", "r16": "[a-d]x|r\\d+w", "r32": "e[a-d]x|r\\d+d",
             "r64": "r[a-d]x|r\\d+", "mm": "mm\\d", "xmm": "xmm\\d+", "ymm": "ymm\\d+",
             "zmm": "zmm\\d+", "k": "k\\d", "st": "st", "m8": "BYTE", "m16": "WORD", "m32": "DWORD",
             "m64": "QWORD", "m128": "XMMWORD|OWORD", "m256": "YMMWORD", "m512": "ZMMWORD",
             "imm8": "0x", "imm64": "0x", "cl": "cl", "1": "1", "m": "\\[|BYTE", "vm": ".WORD"}
# objdump has other names for these, gives no size, or folds the immediate into the mnemonic.
RENAMED = re.compile(r"v?lddqu|(cmov|set)n?[cz]:|v?p?cmp(u?[bwdq]|[ps][sd]):|mov:r64,imm64|nop")


@pytest.fixture(scope="module")
def loops():
    """By name: whether it is a latency, and the instructions of its loop."""
    elf, image = paths.built_file("ucodebench.elf"), paths.built_file("ucodebench.bin").read_bytes()
    addresses = read_symbols(elf)
    symbols = {name: at - addresses["LINK_ADDRESS"] for name, at in addresses.items()}
    rows = list(struct.iter_unpack("<I4xii4x6x?x", image[symbols["forms"]:symbols["forms_count"]]))
    listing = subprocess.check_output(
        [paths.program("objdump", "binutils"), "-d", "-Mintel", "--no-show-raw-insn",
         paths.built_file("image/costs/forms/forms.asm.o")], text=True)
    code = listing.partition("<forms_code>:")[2]
    bodies = re.findall(r"jmp +\w+ <\S+again>\n(.*?)\tdec +r15d", code, re.DOTALL)
    assert len(bodies) == len(rows)
    return {image[(start := symbols["forms_names"] + name):image.index(0, start)].decode():
            (is_latency, re.findall(r":\t(?!int3)(?:\{evex\} )?(.*)", body))
            for (name, _, _, is_latency), body in zip(rows, bodies)}


def test_there_are_enough_and_each_has_a_name_of_its_own(loops):
    names = library.probe_names()
    assert len(loops) >= 1500 and len(set(names)) == len(names) and set(loops) < set(names)


def test_each_is_what_its_name_says(loops):
    for name, (_, body) in loops.items():
        mnemonic, _, kinds = name.partition("/")[0].partition(":")
        if "+" in mnemonic or RENAMED.match(name):
            continue
        operands = ",".join(f"({REGISTERS[kind[:2] if kind[:2] == 'vm' else kind]})[^,]*"
                            for kind in kinds.split(",") if kind)
        stem = mnemonic[:4] if "/rep" in name else mnemonic
        pattern = rf"(lock |rep |repn?z )?{stem}\b *{operands}"
        assert any(re.match(pattern, one) for one in body), (name, body[0])


def test_a_latency_is_a_chain(loops):
    """What one copy writes, the next names again: as a source, or as what it changes."""
    def number(register):
        return re.sub(r"^[xyz]mm|^[er](?=.x)|(?<=\d)[bwd]$|(?<=^[a-d])[lx]$|\{.*", "", register)[:2]

    for name, (is_latency, body) in loops.items():
        if is_latency and ":" in name and not re.search(r"\+|^lea|^i?div|^i?mul:r\d+$|:st", name):
            first, second = ([number(one).rstrip("x") for one in text.split()[1].split(",")]
                             for text in body[:2])
            assert first[0] in second, name
