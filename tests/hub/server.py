"""A Hugging Face Hub on loopback, for one test. It ends when its standard input closes.

In the working directory:
  hub/ORG/NAME/COMMIT/...   the files of a commit
  hub/ORG/NAME/refs/REF     the commit that a revision names
  quirks/NAME               switches a behaviour on; its text is the argument
  requests                  written here: port's role, token, range and target of each request
"""

import json
import re
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from urllib.parse import quote, unquote, urlsplit

LOCK = threading.Lock()
ROLES: dict[int, str] = {}
MEETING = threading.Barrier(2)


def quirk(name: str) -> str:
    path = Path("quirks", name)
    return path.read_text() if path.exists() else ""


def spend(name: str) -> str:
    """Takes the first line of a quirk that has one for each request."""
    with LOCK:
        first, _, rest = quirk(name).partition("\n")
        if first:
            Path("quirks", name).write_text(rest)
        return first


class Hub(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def start(self, status: int, headers: dict[str, str]) -> None:
        self.send_response(status)
        for key, value in headers.items():
            if not (quirk("bare") and key.startswith("X-")):
                self.send_header(key, value)
        self.end_headers()

    def reply(self, status: int, headers: dict[str, str], body: bytes = b"") -> None:
        self.start(status, {"Content-Length": str(len(body)), **headers})
        self.wfile.write(body)

    def do_GET(self) -> None:
        role = ROLES[self.connection.getsockname()[1]]
        self.token = self.headers.get("Authorization", "-").removeprefix("Bearer ")
        with LOCK, open("requests", "a") as log:
            print(role, self.token, self.headers.get("Range", "-"), self.path, file=log)
        path = urlsplit(self.path).path.removeprefix("/prefix")
        if fault := spend("faults"):
            self.misbehave(fault)
        elif path.startswith("/store/"):
            self.send_file(Path(unquote(path.removeprefix("/store/"))), {})
        elif path.startswith("/api/") and quirk("no_api"):
            self.reply(int(quirk("no_api")), {}, b"<html>")
        elif "/acme/old-name/" in path:
            self.reply(307, {"Location": self.path.replace("old-name", "tiny")})
        elif found := re.fullmatch(r"/api/models/(.+)/revision/([^/]+)()", path) or re.fullmatch(
            r"/(.+?)/resolve/([^/]+)/(.+)", path
        ):
            self.serve(*map(unquote, found.groups()))
        else:
            self.reply(404, {})

    def misbehave(self, fault: str) -> None:
        """A fault is "hang", "drop", or a status and headers, between bars."""
        if fault in ("hang", "drop"):
            self.rfile.read(fault == "hang")
            self.close_connection = True
        else:
            status, *headers = fault.split("|")
            self.reply(int(status), dict(each.split(": ", 1) for each in headers), b"no")

    def serve(self, name: str, revision: str, file: str) -> None:
        repository = Path("hub", name)
        ref = repository / "refs" / revision
        commit = ref.read_text() if ref.is_file() else revision
        folder = repository / commit
        refusal = 401 if self.token == "-" else 403
        if not repository.is_dir():
            self.reply(401 if self.token == "-" and not quirk("bare") else 404, {})
        elif file and quirk("gate") not in ("", self.token):
            self.reply(refusal, {"X-Error-Code": "GatedRepo"})
        elif not folder.is_dir():
            self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        elif not file:
            self.send_listing(folder)
        elif not (folder / file).is_file():
            self.reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        elif quirk("store"):
            target = f"{quirk('store')}/store/{quote(str(folder / file))}"
            self.reply(302, {"Location": target, "X-Repo-Commit": commit})
        else:
            self.send_file(folder / file, {"X-Repo-Commit": commit})

    def send_listing(self, folder: Path) -> None:
        siblings = [
            {"rfilename": str(each.relative_to(folder))}
            | ({} if quirk("no_sizes") else {"size": each.stat().st_size})
            for each in sorted(folder.rglob("*"))
            if each.is_file()
        ]
        self.reply(200, {}, json.dumps({"sha": folder.name, "siblings": siblings}).encode())

    def send_file(self, path: Path, headers: dict[str, str]) -> None:
        size = path.stat().st_size
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        if spend("meet"):
            MEETING.wait(5)  # passes only if another request is in flight
            Path("met").touch()
        with path.open("rb") as file:
            if quirk("no_ranges"):
                is_announced = quirk("no_ranges") == "announced"
                self.start(200, {"Content-Length": str(size)} if is_announced else {})
                self.close_connection = True
                while block := file.read(1 << 16):
                    self.wfile.write(block)
            elif first >= size:
                self.reply(416, headers)
            else:
                last = min(last, size - 1)
                file.seek(first)
                extent = {"Content-Range": f"bytes {first}-{last}/{size}"}
                self.reply(206, headers | extent, file.read(last + 1 - first))


class Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exc_info()[1], OSError):
            raise


def listen(role: str) -> int:
    server = Server(("127.0.0.1", 0), Hub)
    if role == "secure" and Path("key.pem").exists():
        import ssl

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("certificate.pem", "key.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
    ROLES[server.server_address[1]] = role
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_address[1]


def main() -> None:
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # ours, but not listening
        print(*map(listen, ["hub", "other", "secure"]), dead.getsockname()[1], flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main()
