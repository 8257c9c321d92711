"""The few routes of the Hugging Face Hub that a download uses, on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import golden
import torch

from slicechat.model.conch import Conch
from slicechat.model.config import ConchConfig

REVISION = "a" * 40
RELEASE, CONCH, BASE = "alike01b/SLICEChat", "MahmoodLab/conchv1_5", "Qwen/Qwen2.5-VL-7B-Instruct"


class MockHub(ThreadingHTTPServer):
    def __init__(self, scratch):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.granted = True
        self.budget = None  # bytes of weights to send before every connection breaks
        self.corrupts = False
        self.sent = []  # (file, first byte, length)
        runs = golden.FOLDER / "mllm"
        release = {"README.md": b"", "../outside.yaml": b"x"}
        for prefix, source in (
            ("runs/slideinstruct_ckpt", "consolidated_ckpt"),
            ("runs/slideinstruct_ckpt", "zero3_ckpt"),  # present too, and not needed
            ("runs/wsibench_ckpt", "zero3_ckpt"),
        ):
            for name, data in contents(runs / source).items():
                named = data.replace(b"../base_llm", BASE.encode())
                release.setdefault(f"{prefix}/{name}", named)
        torch.manual_seed(0)
        conch = Conch(ConchConfig(width=32, depth=1, pool_width=32))
        torch.save(conch.state_dict(), scratch / "conch.bin")
        self.repositories = {
            RELEASE: release,
            BASE: contents(runs / "base_llm"),
            CONCH: {"pytorch_model_vision.bin": (scratch / "conch.bin").read_bytes(), "x.bin": b""},
        }
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def environment(self, folder):
        return {"HF_ENDPOINT": self.url, "HF_HOME": str(folder), "HF_HUB_OFFLINE": "0"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        pattern = r"(/api/models)?/([^/]+/[^/?]+)(?:/resolve/[^/]+/([^?]+)|(/auth-check))?"
        is_api, repository, name, checks = re.match(pattern, self.path).groups()
        files = self.server.repositories.get(repository)
        if files is None or (name and name not in files):
            self.reply(404, b"", {"X-Error-Code": "EntryNotFound"})
        elif repository == CONCH and (name or checks) and not self.server.granted:
            self.reply(403, b"", {"X-Error-Code": "GatedRepo"})
        elif is_api:
            siblings = [describe(name, data) for name, data in files.items()]
            info = {"id": repository, "sha": REVISION, "siblings": siblings}
            self.reply(200, json.dumps(info).encode(), {})
        else:
            self.send_file(name, files[name])

    do_HEAD = do_GET

    def send_file(self, name, data):
        hub, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        headers = {"X-Repo-Commit": REVISION, "ETag": hashlib.sha256(data).hexdigest()}
        body, length = data[start:], len(data) - start
        if name.endswith(".bin") and hub.corrupts:
            body = body[::-1]
        if name.endswith(".bin") and hub.budget is not None:
            body = body[: hub.budget]
            hub.budget -= len(body)
        if self.command == "GET":
            hub.sent.append((name, start, len(body)))
        self.reply(206 if start else 200, body, headers | {"Content-Length": length})

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def describe(name, data):
    large = {"size": len(data), "sha256": hashlib.sha256(data).hexdigest(), "pointerSize": 1}
    entry = {"rfilename": name, "size": len(data)}
    return entry | {"lfs": large} if name.endswith((".bin", ".pt")) else entry
