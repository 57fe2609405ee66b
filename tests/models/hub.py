"""A model hub on loopback. Like the public one, it sends large files from another origin."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

LARGE = 1 << 20


class Hub(ThreadingHTTPServer):
    """Offers the same commits under any name."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.refs, self.blobs = {}, {}, {}
        self.requests = []
        self.offsets = []  # at which each download of a large file began
        self.tokens = set()  # (host, authorization) of each request
        self.honours_ranges = True
        self.send = lambda stream, data: stream.write(data)  # of a large file
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)

    def push(self, files, ref="main"):
        commit = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        etags = {
            name: (hashlib.sha256 if len(data) > LARGE else hashlib.sha1)(data).hexdigest()
            for name, data in files.items()
        }
        self.blobs |= {etags[name]: data for name, data in files.items()}
        self.commits[commit], self.refs[ref] = etags, commit
        return commit


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        hub.tokens.add((self.headers["Host"].split(":")[0], self.headers["Authorization"]))
        if found := re.fullmatch(r"/api/models/(.+?)(?:/revision/(.+))?", path):
            revision = unquote(found[2] or "main")
            if (commit := hub.refs.get(revision, revision)) not in hub.commits:
                return self.reply(404, b"", {"X-Error-Code": "RevisionNotFound"})
            siblings = [{"rfilename": name} for name in hub.commits[commit]]
            listing = {"id": found[1], "sha": commit, "siblings": siblings}
            return self.reply(200, json.dumps(listing).encode())
        if found := re.fullmatch(r"/.+/resolve/(\w+)/(.+)", path):
            data = hub.blobs[etag := hub.commits[found[1]][found[2]]]
            headers = {"X-Repo-Commit": found[1]}
            if len(data) <= LARGE:
                return self.reply(200, data, headers | {"ETag": f'"{etag}"'})
            headers |= {"X-Linked-Etag": f'"{etag}"', "X-Linked-Size": len(data)}
            location = f"http://localhost:{hub.server_port}/{etag}"
            return self.reply(302, b"", headers | {"Location": location})
        return self.large_file(hub.blobs[path[1:]])

    do_HEAD = do_GET

    def large_file(self, data):
        asked = self.server.honours_ranges and self.headers["Range"]
        start = int(re.search(r"\d+", asked)[0]) if asked else 0
        self.server.offsets.append(start)
        part = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if asked else {}
        self.reply(206 if asked else 200, b"", part | {"Content-Length": len(data) - start})
        with suppress(ConnectionError):
            self.server.send(self.wfile, data[start:])

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
