"""The model's resident form: runs inside the guest, and checks afterwards what the kernel did.

When one CPU hits a breakpoint QEMU lets the others run on for a moment, longer on a busy host,
which inflates the guest's times. This form sets no breakpoint between start-up and the verdict.
"""

import struct
from inspect import getattr_static

from ucbench import paths
from ucbench.errors import Failure
from ucbench.model import driver, effects, processor as model, updates
from ucbench.model.gdb import Stub

_ORIGIN = 0x6000
_DIRECTORY = struct.Struct("<15Q")
_SETTINGS = struct.Struct("<QIIqIIQ")
_EFFECTS = struct.Struct("<QQ32I5Qq")
_PACKAGES = 1024
_SLOWED_LOOP_SIZE = 16
_FORM = struct.Struct("<IIiii4xB3x")  # costs/forms/forms.h
_VECTOR_FILES = (3, 4)
_STUB, _STUBS_END = struct.Struct("<BIBi"), 0x8000
_EVENT = struct.Struct("<HHIQ")
_STARTED, _ACCESS, _LOADING, _LOADED = range(4)
_LEVELS = ("dies", "modules", "cores")
_FIRST_FREE_VECTOR = 0x80
_REVISION_IN_HEADER = 4


def _in_msr(revision: int, identity: model.Identity) -> int:
    """As MSR 0x8B gives it."""
    return revision << 32 * (identity.vendor == "intel")


def _settings(processor: model.Processor, cores: int) -> bytes:
    identity = processor.identity
    intel = identity.vendor == "intel"
    return b"".join([
        _SETTINGS.pack(
            processor.load_ticks,
            identity.platform << 50 - 32,
            model.MSR_INTEL_LOAD if intel else model.MSR_AMD_LOAD,
            _REVISION_IN_HEADER - updates.INTEL_HEADER.size * intel,
            4 * intel,
            0,
            _id_bits(processor.threads_per_core),
        ),
        struct.pack("<Q", _in_msr(identity.revision, identity)) * cores,
        bytes(cores),
    ])


def _effects(
    processor: effects.WithEffects, symbols: dict[str, int], shape: dict[str, int]
) -> bytes:
    lost_bits = [0] * 32
    for leaf, register, bit in processor.lost_bits:
        lost_bits[4 * leaf + ("eax", "ebx", "ecx", "edx").index(register)] |= 1 << bit
    return b"".join([
        _EFFECTS.pack(
            _in_msr(processor.since, processor.identity), effects.SLOWDOWN, *lost_bits,
            bool(processor.locked_ticks or processor.straggler_ticks),
            processor.locked_ticks, _core_bits(shape), _last_core(shape), processor.straggler_ticks,
            _last_core(shape) if processor.odd_core else -1,
        ),
        bytes(8 * _PACKAGES),
        *(struct.pack("<Q", symbols[name]) for name in processor.slowed_loops),
    ])


def _id_bits(count: int) -> int:
    return (count - 1).bit_length()


def _core_bits(shape: dict[str, int]) -> int:
    """Each level of an APIC ID is rounded up to a power of two."""
    return sum(_id_bits(shape.get(level, 1)) for level in _LEVELS)


def _last_core(shape: dict[str, int]) -> int:
    core = shape["sockets"] - 1
    for count in (shape.get(level, 1) for level in _LEVELS):
        core = core << _id_bits(count) | count - 1
    return core


def _divert(stub: Stub, gates: int, instruction: int, vector: int, handler: int) -> None:
    gate = stub.read(gates + 16 * vector, 16)
    stub.write(gates + 16 * vector, struct.pack("<H4s10x", handler, gate[2:6]))
    stub.write(instruction, bytes([0xCD, vector]))


def _divert_probes(stub: Stub, symbols: dict[str, int], loops: list[str], first: int) -> None:
    handlers = {symbols[name]: first + slot * _SLOWED_LOOP_SIZE for slot, name in enumerate(loops)}
    table = symbols["probes"]
    end = min(address for address in symbols.values() if address > table)
    words = struct.iter_unpack("<Q", stub.read(table, (end - table) // 8 * 8))
    for index, (word,) in enumerate(words):
        if word in handlers:
            stub.write(table + 8 * index, struct.pack("<Q", handlers[word]))


def _divert_forms(stub: Stub, symbols: dict[str, int], planted: effects.WithEffects, free: int,
                  handlers: list[int]) -> None:
    table, names, code = (symbols[name] for name in ("forms", "forms_names", "forms_code"))
    rows = list(_FORM.iter_unpack(stub.read(table, symbols["forms_count"] - table)))
    text = stub.read(names, max(row[0] for row in rows) + 64)
    on_slow, on_integer, on_vector, on_stuck = handlers
    for index, (name, family, check, loop, _, file) in enumerate(rows):
        own = {text[start:text.index(0, start)].decode() for start in (name, family)}
        own |= {one.partition(":")[0].upper() for one in own}
        for effect, field, offset, handler in (
                ("slow", 12, loop, on_slow), ("stuck", 8, check, on_stuck),
                ("corrupt", 8, check, on_vector if file in _VECTOR_FILES else on_integer)):
            if own.isdisjoint(planted.forms.get(effect, ())):
                continue
            if (after := free + _STUB.size) > _STUBS_END:
                raise Failure("the model has no room for effects on so many forms")
            stub.write(free, _STUB.pack(0x68, code + offset, 0xE9, handler - after))  # PUSH, JMP
            stub.write(table + index * _FORM.size + field, struct.pack("<i", free - code))
            free = after


def _replay(stub: Stub, processor: model.Processor, log: bytes) -> None:
    events = list(_EVENT.iter_unpack(log))
    # QEMU numbers the CPUs in order of APIC ID.
    index_of = {apic_id: index for index, apic_id in enumerate(sorted({e[0] for e in events}))}
    for apic_id, kind, msr, value in events:
        cpu = index_of[apic_id]
        if kind == _ACCESS:
            processor.check_siblings(cpu, msr)
        elif kind == _LOADING:
            processor.write_msr(cpu, msr, value, stub.read)
        elif kind == _LOADED:
            processor.finish_load(cpu)


def unsupported(processor: model.Processor) -> list[str]:
    """The members that `processor` overrides. The guest's code cannot call them."""
    return [name for name, member in vars(model.Processor).items()
            if not name.startswith("__") and getattr_static(processor, name) is not member]


def serve(stub: Stub, symbols: dict[str, int], processor: model.Processor) -> None:
    """Runs the boot to its end, and fills in `processor` from the guest's event log."""
    shape = driver.read_shape(stub, processor)
    code = paths.built_file("model.bin").read_bytes()
    (on_rdmsr, on_wrmsr, settings, size_field, events, size_limit, cores,
     on_cpuid, slowed_loops, effect_settings, stubs, *on_forms) = _DIRECTORY.unpack_from(code)
    if _last_core(shape) >= cores or shape["sockets"] > _PACKAGES:
        raise Failure(f"the model has room for {cores} core IDs in {_PACKAGES} packages, not "
                      f"{_last_core(shape) + 1} in {shape['sockets']}")

    # The kernel has its IDT by its first MSR access.
    stub.run_to(symbols["hardware_wrmsr_instruction"])
    stub.write(_ORIGIN, code)
    stub.write(settings, _settings(processor, cores))
    handlers = {"rdmsr": on_rdmsr, "wrmsr": on_wrmsr}
    planted = processor if isinstance(processor, effects.WithEffects) else effects.WithEffects()
    stub.write(effect_settings, _effects(planted, symbols, shape))
    if planted.lost_bits:
        handlers["cpuid"] = on_cpuid
    if planted.slowed_loops:
        _divert_probes(stub, symbols, planted.slowed_loops, slowed_loops)
    if planted.forms:
        _divert_forms(stub, symbols, planted, stubs, on_forms)
    for number, (name, handler) in enumerate(handlers.items()):
        instruction = symbols[f"hardware_{name}_instruction"]
        _divert(stub, symbols["gates"], instruction, _FIRST_FREE_VECTOR + number, handler)

    stub.run_to(symbols["ending_finish"])
    size = int.from_bytes(stub.read(size_field, 4), "little")
    if size > size_limit:
        raise Failure("the boot made more MSR accesses than the model can keep")
    _replay(stub, processor, stub.read(events, size))
    stub.resume()
