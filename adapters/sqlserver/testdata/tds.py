"""Speaks enough of TDS for go-mssqldb, on loopback: tds.py PASSWORD.

It prints its port, and ends when its input closes.
"""

import datetime
import os
import socketserver
import struct
import sys
import threading

from engine import Session
from tsql import Refused

BATCH, LOGIN, PRELOGIN = 1, 16, 18
FAILED, COUNTED = 2, 16


def counted(text, width):
    data = text.encode("utf-16-le")
    return (len(data) // 2).to_bytes(width, "little") + data


def token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def done(status=0, count=0):
    return struct.pack("<BHHQ", 0xFD, status, 0, count)


def error(refused):
    body = struct.pack("<iBB", refused.number, 1, 16) + counted(str(refused)[:2000], 2) + bytes(6)
    return token(0xAA, body) + done(FAILED)


def day(value):
    return (value.toordinal() - 1).to_bytes(3, "little")


def moment(value):
    if value.tzinfo:
        return moment(value.astimezone(datetime.timezone.utc).replace(tzinfo=None)) + bytes(2)
    ticks = ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond
    return ticks.to_bytes(5, "little") + day(value)


def long_text(value):
    if value is None:
        return b"\xff" * 8
    data = str(value).encode("utf-16-le")
    return struct.pack("<Q", len(data)) + (struct.pack("<I", len(data)) + data if data else b"") + bytes(4)


def wire_type(name):
    """Gives a DuckDB type's description, and the function that writes a value of it."""

    def short(encode):
        return lambda value: b"\0" if value is None else bytes([len(encode(value))]) + encode(value)

    if name.startswith("DECIMAL"):
        precision, scale = map(int, name[8:-1].split(","))
        digits = lambda value: int(f"{value:.{scale}f}".replace(".", "").lstrip("-"))
        return bytes([0x6A, 17, precision, scale]), short(lambda value: bytes([value >= 0]) + digits(value).to_bytes(16, "little"))
    if name.endswith(("INT", "INTEGER")):
        return b"\x26\x08", short(lambda value: struct.pack("<q", value))
    return {
        "BOOLEAN": (b"\x68\x01", short(lambda value: bytes([value]))),
        "FLOAT": (b"\x6d\x04", short(lambda value: struct.pack("<f", value))),
        "DOUBLE": (b"\x6d\x08", short(lambda value: struct.pack("<d", value))),
        "DATE": (b"\x28", short(day)),
        "TIMESTAMP": (b"\x2a\x06", short(moment)),
        "TIMESTAMP WITH TIME ZONE": (b"\x2b\x06", short(moment)),
    }.get(name, (b"\xe7\xff\xff" + bytes(5), long_text))


def result(columns, rows, count):
    if not columns:
        return done(COUNTED, count)
    types = [wire_type(kind) for _, kind in columns]
    out = struct.pack("<BH", 0x81, len(columns))
    for (name, _), (description, _) in zip(columns, types):
        out += struct.pack("<IH", 0, 1) + description + counted(name[:128], 1)
    for row in rows:
        out += b"\xd1" + b"".join(write(value) for (_, write), value in zip(types, row))
    return out + done(COUNTED, len(rows))


def sign_in(message):
    start, length = struct.unpack_from("<HH", message, 44)
    scrambled = (byte ^ 0xA5 for byte in message[start : start + 2 * length])
    if bytes(byte >> 4 | byte << 4 & 0xF0 for byte in scrambled).decode("utf-16-le") != sys.argv[1]:
        raise Refused("Login failed for user.", 18456)
    return token(0xAD, b"\x01\x74\x00\x00\x04" + counted("emulator", 1) + b"\x10\0\0\0") + done()


class Client(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def receive(self):
        message = b""
        while header := self.rfile.read(8):
            kind, last, length = struct.unpack_from(">BBH", header)
            message += self.rfile.read(length - 8)
            if last & 1:
                return kind, message
        return None, b""

    def send(self, message):
        for start in range(0, len(message), 4000):
            part = message[start : start + 4000]
            self.wfile.write(struct.pack(">BBHI", 4, start + 4000 >= len(message), len(part) + 8, 0) + part)

    def handle(self):
        session = Session()
        try:
            for kind, message in iter(self.receive, (None, b"")):
                if session.killed:
                    break
                try:
                    self.send(self.answer(session, kind, message))
                except Refused as refused:
                    self.send(error(refused))
        finally:
            session.end()

    def answer(self, session, kind, message):
        if kind == PRELOGIN:
            # A version, and no encryption.
            return struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + b"\x10\0\0\0\0\0\x02"
        if kind == LOGIN:
            return sign_in(message)
        if kind != BATCH:
            raise Refused(f"the emulator takes no message of kind {kind}")
        headers = int.from_bytes(message[:4], "little")
        return result(*session.run(message[headers:].decode("utf-16-le")))


server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Client)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_address[1], flush=True)
sys.stdin.read()
os._exit(0)
