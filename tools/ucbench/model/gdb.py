"""The part of GDB's remote protocol that the model needs, for QEMU's x86-64 stub."""

import re
import socket
import struct
import time

REGISTERS = "rax rbx rcx rdx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip".split()
_STATE = struct.Struct(f"<{len(REGISTERS)}Q3I")
# In hexadecimal this fits the 4096 bytes of a packet.
_CHUNK = 2000


class Disconnected(Exception):
    """QEMU has exited."""


class Stub:
    """Registers and memory are those of the CPU that stopped last."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self._connection = connection
        self._deadline = deadline
        self._received = b""
        # QEMU refuses single registers until the target description has been read.
        self._request("qXfer:features:read:target.xml:0,ffb")

    def _send(self, packet: str) -> None:
        body = packet.encode()
        try:
            self._connection.sendall(b"+$%s#%02x" % (body, sum(body) & 0xFF))
        except ConnectionError as error:
            raise Disconnected from error

    def _receive(self) -> str:
        while not (match := re.search(rb"\$([^#]*)#..", self._received)):
            self._connection.settimeout(max(self._deadline - time.monotonic(), 0.001))
            try:
                more = self._connection.recv(65536)
            except ConnectionError as error:
                raise Disconnected from error
            if not more:
                raise Disconnected
            self._received += more
        self._received = self._received[match.end():]
        return match[1].decode("latin-1")

    def _request(self, packet: str) -> str:
        self._send(packet)
        return self._receive()

    def _expect_ok(self, packet: str) -> None:
        if (reply := self._request(packet)) != "OK":
            raise OSError(f"QEMU answered {reply!r} to {packet[:40]!r}")

    def monitor(self, command: str) -> str:
        output = b""
        reply = self._request("qRcmd," + command.encode().hex())
        while reply != "OK":
            output += bytes.fromhex(reply[1:])
            reply = self._receive()
        return output.decode()

    def break_at(self, address: int) -> None:
        self._expect_ok(f"Z1,{address:x},1")

    def unbreak_at(self, address: int) -> None:
        self._expect_ok(f"z1,{address:x},1")

    def resume(self) -> int:
        """Runs to the next breakpoint, and gives the index of the CPU that hit it."""
        stop = re.search(r"thread:([0-9a-f]+)", self._request("c"))
        if not stop:
            raise Disconnected
        return int(stop[1], 16) - 1

    def run_to(self, address: int) -> None:
        self.break_at(address)
        self.resume()
        self.unbreak_at(address)

    def step(self, cpu: int) -> None:
        """Runs one instruction on `cpu` alone, even from a breakpoint."""
        self._request(f"vCont;s:{cpu + 1:x}")

    def registers(self) -> dict[str, int]:
        values = _STATE.unpack_from(bytes.fromhex(self._request("g")))
        return dict(zip([*REGISTERS, "rflags", "cs", "ss"], values))

    def set_registers(self, **values: int) -> None:
        for name, value in values.items():
            self._expect_ok(f"P{REGISTERS.index(name):x}={value.to_bytes(8, 'little').hex()}")

    def read(self, address: int, size: int) -> bytes:
        """Stops short at the first byte that is not mapped."""
        data = b""
        while len(data) < size:
            reply = self._request(f"m{address + len(data):x},{min(size - len(data), _CHUNK):x}")
            if reply.startswith("E"):
                break
            data += bytes.fromhex(reply)
        return data

    def write(self, address: int, data: bytes) -> None:
        for offset in range(0, len(data), _CHUNK):
            chunk = data[offset:offset + _CHUNK]
            self._expect_ok(f"M{address + offset:x},{len(chunk):x}:{chunk.hex()}")
