"""Serves Spark's Thrift server over HTTP on loopback: spark_relay.py HTTP_PORT SPARK_PORT.

Spark's own HTTP mode listens on every address, so it runs in binary mode behind this.
Statements and rows pass unchanged. The relay fills in three fields of the protocol that
only one side knows: its version, a statement's first status, and an error's text.
"""

import io
import queue
import socket
import struct
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STRING, STRUCT, MAP, SET, LIST = 11, 12, 13, 14, 15
WIDTHS = {2: 1, 3: 1, 4: 8, 6: 2, 8: 4, 10: 8}
# Field numbers of TCLIService.
RESULT, HANDLE, ERROR_MESSAGE, DISPLAY_MESSAGE, DIRECT_RESULTS = 0, 2, 5, 1281, 1281
REQUEST, CLIENT_PROTOCOL = 1, 1
VERSION_8 = (8, struct.pack(">i", 7))


def read_value(stream, kind):
    """A struct is a dict of field number to (kind, value); anything else stays bytes."""
    if kind in WIDTHS:
        return stream.read(WIDTHS[kind])
    if kind == STRUCT:
        fields = {}
        while field_kind := stream.read(1)[0]:
            number = int.from_bytes(stream.read(2), "big")
            fields[number] = (field_kind, read_value(stream, field_kind))
        return fields
    kinds = stream.read({STRING: 0, MAP: 2, SET: 1, LIST: 1}[kind])
    size = stream.read(4)
    count = int.from_bytes(size, "big")
    if kind == STRING:
        return size + stream.read(count)
    return kinds + size + b"".join(encode(read_value(stream, k)) for _ in range(count) for k in kinds)


def encode(value):
    if isinstance(value, bytes):
        return value
    return b"".join(struct.pack(">bh", kind, number) + encode(field) for number, (kind, field) in value.items()) + b"\0"


def read_message(stream):
    version, name, sequence = stream.read(4), read_value(stream, STRING), stream.read(4)
    return name[4:], version + name + sequence, read_value(stream, STRUCT)


class Spark:
    """One connection. None is ever closed, since Spark would end the session that it opened."""

    idle = queue.SimpleQueue()

    def __init__(self):
        self.socket = socket.create_connection(("127.0.0.1", int(sys.argv[2])))
        self.stream = self.socket.makefile("rb")

    def call(self, request):
        self.socket.sendall(request)
        name, head, body = read_message(self.stream)
        _, result = body.get(RESULT, (STRUCT, {}))
        if name == b"GetOperationStatus" and ERROR_MESSAGE in result:
            result[DISPLAY_MESSAGE] = result[ERROR_MESSAGE]
        if name == b"ExecuteStatement" and HANDLE in result:
            result[DIRECT_RESULTS] = (STRUCT, {1: (STRUCT, self.status(result[HANDLE]))})
        return head, body

    def status(self, handle):
        """Spark answers when the statement ends, or after five seconds."""
        name = b"GetOperationStatus"
        head = b"\x80\x01\x00\x01" + struct.pack(">i", len(name)) + name + bytes(4)
        return self.call(head + encode({REQUEST: (STRUCT, {1: handle})}))[1][RESULT][1]


class Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        name, head, body = read_message(io.BytesIO(self.rfile.read(int(self.headers["Content-Length"]))))
        if name == b"OpenSession":
            body[REQUEST][1][CLIENT_PROTOCOL] = VERSION_8
        try:
            spark = Spark.idle.get_nowait()
        except queue.Empty:
            spark = Spark()
        head, body = spark.call(head + encode(body))
        Spark.idle.put(spark)
        reply = head + encode(body)
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_request(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Relay).serve_forever()
