"""What every reader of a fleet gives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ServerType:
    name: str
    signature: int
    platform: int | None  # None for AMD, or if the file does not say
    running: int | None  # None if the file does not say
    vendor: str | None  # if the file says
    cache_per_core: int  # in bytes; 0 if the file does not say
    virtual: bool = False
