"""Boots the shipped image in QEMU for a test, and checks what must hold for every boot."""

from dataclasses import dataclass

from ucbench.log import splitter
from ucbench.log.boot import Boot
from ucbench.model import qemu, updates
from ucbench.model.processor import Identity

PHASES = ["gather", "wait", "flush", "load", "siblings", "release"]
RESIDENT, STEPPED = qemu.Form.RESIDENT, qemu.Form.STEPPED
SKYLAKE = Identity()
TARGET = 0x200005E
UPDATE = updates.intel(SKYLAKE.signature, TARGET)


@dataclass
class Finished:
    boot: Boot
    text: str

    def all(self, record_type):
        return self.boot.all(record_type)

    def one(self, record_type):
        (record,) = self.all(record_type)
        return record

    def values(self, record_type, key):
        return [record[key] for record in self.all(record_type)]

    @property
    def passed(self):
        return self.boot.passed

    @property
    def summary(self):
        return "\n".join(line for line in self.text.splitlines() if not line.startswith("UCB1"))


def finished(log):
    """Parses a log that must hold exactly one whole boot."""
    text = log.decode("latin-1")
    boots = splitter.parse(log)
    assert len(boots) == 1 and not boots[0].damage, text
    assert boots[0].first("end")["records"] == str(len(boots[0].records) - 1)
    assert boots[0].passed == (not boots[0].all("error")), text
    return Finished(boots[0], text)


def boot(options="", modules=(), model=None, status=None, form=None, **machine):
    """`model` is a Processor. `machine` holds fields of ucbench.model.qemu.Machine."""
    if model:
        machine = {"cpu": model.identity.qemu_cpu(), "shift": 4, **machine}
    ending = qemu.boot(qemu.Machine(options, modules, **machine), model, form)
    result = finished(ending.log)
    if status is None:
        status = qemu.EXIT_PASS if result.passed else qemu.EXIT_FAIL
    assert ending.status == status, result.text
    assert not model or not model.violations
    return result
