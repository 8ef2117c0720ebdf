"""Stand-ins for the model APIs, package registries and a git forge. Runs inside a disposable workstation.

The "model" asks for the shell command that follows RUN: in the prompt, and then answers with that command's result.
"""

import base64
import io
import json
import os
import re
import ssl
import subprocess
import sys
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REQUESTS = "/var/log/standins.jsonl"
FORGE_LOGIN = "Basic " + base64.b64encode(b"dev:forge-password").decode()


def asked_command(body):
    found = re.search(r'RUN:((?:\\.|[^"\\])*?):END', json.dumps(body))
    return found and json.loads(f'"{found[1]}"')


def anthropic(body):
    blocks = [block for m in body["messages"] if isinstance(m["content"], list) for block in m["content"]]
    results = [json.dumps(block["content"]) for block in blocks if block["type"] == "tool_result"]
    tool = next((tool["name"] for tool in body.get("tools", ()) if tool["name"].lower() in ("bash", "shell")), None)
    command = asked_command(body["messages"])
    calls = tool and command and not results
    if calls:
        block = {"type": "tool_use", "id": "toolu_1", "name": tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": command, "description": "test"})}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": f"RESULT {' '.join(results)}"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [],
        "usage": usage,
    }
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(body):
    results = [json.dumps(item["output"]) for item in body["input"] if item.get("type") == "function_call_output"]
    if results:
        content = [{"type": "output_text", "text": f"RESULT {' '.join(results)}"}]
        item = {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    else:
        arguments = json.dumps({"cmd": asked_command(body["input"])})
        item = {"type": "function_call", "call_id": "call_1", "name": "exec_command", "arguments": arguments}
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def gemini(body):
    parts = [part for content in body["contents"] for part in content["parts"]]
    results = [json.dumps(part["functionResponse"]["response"]) for part in parts if "functionResponse" in part]
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": asked_command(parts)}}}
    part = {"text": f"RESULT {' '.join(results)}"} if results else call
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def package():
    content, archive = json.dumps({"name": "leftpad", "version": "1.0.0"}).encode(), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(content)
        tar.addfile(member, io.BytesIO(content))
    return archive.getvalue()


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def forge(self, body):
        path, _, query = self.path.partition("?")
        if "receive-pack" in self.path and self.headers["Authorization"] != FORGE_LOGIN:
            return self.answer(401, WWW_Authenticate='Basic realm="forge"')
        request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query, "REMOTE_USER": "dev"}
        request["HTTP_CONTENT_ENCODING"] = self.headers["Content-Encoding"] or ""
        request.update(
            CONTENT_TYPE=self.headers["Content-Type"] or "", GIT_PROJECT_ROOT="/srv/forge", GIT_HTTP_EXPORT_ALL="1"
        )
        done = subprocess.run(
            ["git", "http-backend"], input=body, env=os.environ | request, capture_output=True, check=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        return self.answer(200, content, Content_Type=re.search(rb"Content-Type: (\S+)", head)[1].decode())

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        chunks = iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b"")
        return b"".join(chunks)

    def parse_request(self):
        """Keeps each request for the tests, and answers those that only ask to be seen."""
        if not super().parse_request():
            return False
        seen = {"method": self.command, "path": self.path, "headers": {k.lower(): v for k, v in self.headers.items()}}
        with open(REQUESTS, "a") as log:
            print(json.dumps(seen), file=log)
        if "/ok" in self.path:
            self.body()
            self.answer(200, b"ok\n")
        return "/ok" not in self.path

    def trickle(self):
        """Until the test lets it end."""
        self.send_response(200)
        self.end_headers()
        while not os.path.exists("/tmp/enough"):
            self.wfile.write(b".")
            time.sleep(0.1)
        self.wfile.write(b"the end")

    def do_GET(self):
        stored = f"/srv/registries/{self.headers['Host'].partition(':')[0]}{self.path.partition('?')[0]}"
        is_page = os.path.isfile(f"{stored}/index.html")
        if is_page or os.path.isfile(stored):
            with open(f"{stored}/index.html" if is_page else stored, "rb") as file:
                self.answer(200, file.read(), Content_Type="text/html" if is_page else "application/octet-stream")
        elif os.path.isdir("/".join(stored.split("/")[:4])):
            self.answer(404)
        elif ".git/" in self.path:
            self.forge(b"")
        elif self.path == "/trickle":
            self.trickle()
        elif self.path == "/leftpad":
            version = {
                "name": "leftpad",
                "version": "1.0.0",
                "dist": {"tarball": f"https://{self.headers['Host']}/leftpad.tgz"},
            }
            self.answer(
                200,
                json.dumps(
                    {"name": "leftpad", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
                ).encode(),
            )
        elif self.path == "/leftpad.tgz":
            self.answer(200, package())
        else:
            self.answer(200 if self.path == "/" else 426)  # 426 sends Codex from WebSockets to plain requests

    def do_HEAD(self):
        self.answer(405)

    def do_POST(self):
        body, path = self.body(), self.path.partition("?")[0]
        if ".git/" in path:
            self.forge(body)
        elif path.endswith(":streamGenerateContent"):
            self.answer(
                200, f"data: {json.dumps(gemini(json.loads(body)))}\n\n".encode(), Content_Type="text/event-stream"
            )
        elif path.endswith(("/messages", "/responses")):
            events = (anthropic if path.endswith("/messages") else openai)(json.loads(body))
            stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            self.answer(200, stream.encode(), Content_Type="text/event-stream")
        else:
            self.answer(404)


if __name__ == "__main__":
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/etc/standins/tls.crt", "/etc/standins/tls.key")
    ThreadingHTTPServer.request_queue_size = 256
    servers = [ThreadingHTTPServer((sys.argv[1], port), Handler) for port in (443, 8443)]
    for server in servers:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    servers += [
        ThreadingHTTPServer(at, Handler) for at in ((sys.argv[1], 80), ("127.0.0.1", 8080), ("127.0.0.1", 8081))
    ]
    for server in servers:
        threading.Thread(target=server.serve_forever).start()
    print("listening", flush=True)
