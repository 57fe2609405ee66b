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
        self.tokens = set()  # (host, authorization) of each request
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

    def entry(self, name, etag):
        size = len(self.blobs[etag])
        large = {"size": size, "sha256": etag, "pointerSize": 130} if size > LARGE else None
        return {"rfilename": name, "lfs": large}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        hub.tokens.add((self.headers["Host"].split(":")[0], self.headers["Authorization"]))
        if found := re.fullmatch(r"/api/models/(.+?)(?:/revision/(.+))?", path):
            revision = unquote(found[2] or "main")
            if (commit := hub.refs.get(revision, revision)) not in hub.commits:
                return self.reply(404, b"", {"X-Error-Code": "RevisionNotFound"})
            siblings = [hub.entry(*file) for file in hub.commits[commit].items()]
            listing = {"id": found[1], "sha": commit, "siblings": siblings}
            return self.reply(200, json.dumps(listing).encode())
        if found := re.fullmatch(r"/.+/resolve/([^/]+)/(.+)", path):
            commit = hub.refs.get(unquote(found[1]), found[1])
            data = hub.blobs[etag := hub.commits[commit][found[2]]]
            headers = {"X-Repo-Commit": commit}
            if len(data) <= LARGE:
                return self.reply(200, data, headers | {"ETag": f'"{etag}"'})
            headers |= {"X-Linked-Etag": f'"{etag}"', "X-Linked-Size": len(data)}
            location = f"http://localhost:{hub.server_port}/{etag}"
            return self.reply(302, b"", headers | {"Location": location})
        return self.large_file(hub.blobs[path[1:]])

    do_HEAD = do_GET

    def large_file(self, data):
        self.reply(200, b"", {"Content-Length": len(data)})
        with suppress(ConnectionError):
            self.server.send(self.wfile, data)

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
