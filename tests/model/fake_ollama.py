"""Stands in for `ollama serve`. The model's name chooses what happens. Like the real one, it has a child."""

import json
import os
import signal
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

installed = {"present": ["completion", "tools"], "toolless": ["completion"]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        name = json.loads(self.rfile.read(int(self.headers["content-length"])))["model"]
        if self.path == "/api/show" and name in installed:
            self.answer(200, {"capabilities": installed[name]})
        elif self.path == "/api/show":
            self.answer(400 if " " in name else 404, {"error": "invalid model name"})
        elif name == "crash":
            os._exit(1)
        else:
            updates = [{"status": "pulling manifest"}, {"status": "pulling abc", "completed": 5, "total": 10}]
            endings = {"unknown": [{"error": "file does not exist"}], "cut": []}
            installed[name] = ["completion", "tools"]
            self.answer(200, *updates, *endings.get(name, [{"status": "success"}]))

    def answer(self, status, *lines):
        self.send_response(status)
        self.end_headers()
        self.wfile.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())


if __name__ == "__main__":
    if "FAKE_FAILURE" in os.environ or sys.argv[1:] != ["serve"]:
        sys.exit("starting\nError: no space left on device")
    if "FAKE_STUBBORN" in os.environ:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    runner = subprocess.Popen(["/bin/sleep", "120"])
    report = {"pids": [os.getpid(), runner.pid], "environment": dict(os.environ)}
    (Path.home() / "started.json").write_text(json.dumps(report))
    host, port = os.environ["OLLAMA_HOST"].split(":")
    HTTPServer((host, int(port)), Handler).serve_forever()
