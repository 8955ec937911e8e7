"""What every reader of a fleet gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ServerType:
    name: str  # Empty until the reader of its host or file gives it one.
    signature: int
    platform: int | None = None  # None for AMD, or if the file does not say
    running: int | None = None  # None if the file does not say
    vendor: str | None = None  # if the file says
    cache_per_core: int = 0  # in bytes; 0 if the file does not say
    virtual: bool = False


def list_instead(cpu: ServerType = ServerType("", 0x50654, 0, 0x2006E05)) -> str:
    """The way out of every dump that cannot be read."""
    platform = "" if cpu.platform is None else cpu.platform
    running = "-" if cpu.running is None else hex(cpu.running)
    return ("write a list instead, with one line of name, signature, platform ID and running "
            f"revision for each type, such as: web1,{cpu.signature:#x},{platform},{running}")
