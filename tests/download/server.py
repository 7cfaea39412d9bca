"""A loopback server that behaves, and misbehaves, as the public sources do."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DENIED = b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>'
WEB_PAGE = b"<!DOCTYPE html><html><body>We are down for maintenance.</body></html>"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=b"", *, sent=None, **headers):
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def do_GET(self):
        server, path = self.server, urlsplit(self.path).path
        if path.startswith("/download/"):
            return self.reply(302, Location=f"/bucket{path}")
        path = path.removeprefix("/bucket")
        server.requests.append((self.path if "://" in self.path else path, self.headers["Range"]))
        fault = faults.pop(0) if (faults := server.faults.get(path)) else None
        if callable(fault):
            fault = fault()
        if path not in server.files or fault == 403:
            return self.reply(403, DENIED)
        if fault == "web page":
            return self.reply(200, WEB_PAGE, Content_Type="text/html")
        if isinstance(fault, int):
            return self.reply(fault, WEB_PAGE)
        file = server.files[path]
        body = file if isinstance(file, bytes) else file.read_bytes()
        headers = {"ETag": f'"{hash(body)}"'} | ({"Content_Encoding": "gzip"} if body[:2] == b"\x1f\x8b" else {})
        same = self.headers["If-Range"] in (None, headers["ETag"])
        resumed = self.headers["Range"] and same and fault != "no ranges"
        if path.startswith("/data/1"):  # nothing promises that the GDC tells versions apart
            del headers["ETag"]
        if resumed:
            start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
            headers["Content_Range"], body = f"bytes {start}-{len(body) - 1}/{len(body)}", body[start:]
        return self.reply(206 if resumed else 200, body, sent=len(body) // 2 if fault == "cut" else None, **headers)


@contextmanager
def serving_files(files):
    """`files` gives bytes or a file for each path. `faults` lists what the next requests for a path meet."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.requests = dict(files), {}, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
