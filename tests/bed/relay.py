"""relay.py FD PORT: passes connections from an inherited listener to that port on this namespace's loopback."""

import contextlib
import socket
import sys
import threading


def pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def serve(client: socket.socket) -> None:
    with client, contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as server:
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=pump, args=(client, server), daemon=True).start()
        pump(server, client)


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0],), daemon=True).start()
