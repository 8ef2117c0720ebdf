"""resolver.py: a cluster's DNS, which knows the API server's name. Runs in the nodes' network namespace."""

import socket

if __name__ == "__main__":
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("10.42.1.1", 53))
    while True:
        query, client = server.recvfrom(512)
        known = b"\x0akubernetes\x07default\x03svc\x07cluster\x05local\x00\x00\x01" in query
        answer = b"\xc0\x0c\x00\x01\x00\x01\x00\x00\x00\x05\x00\x04" + socket.inet_aton("10.96.0.1") if known else b""
        server.sendto(query[:2] + b"\x81\x80\x00\x01\x00" + bytes([known]) + bytes(4) + query[12:] + answer, client)
