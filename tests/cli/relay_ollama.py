"""The stand-in for Ollama, passing the Messages API on to the scripted model whose URL it is given."""

import os
import sys
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer

from tests.model.fake_ollama import Handler


class Relay(Handler):
    def do_POST(self):
        if not self.path.startswith("/v1/"):
            return super().do_POST()
        model = HTTPConnection(sys.argv[1].removeprefix("http://"))
        model.request("POST", self.path, self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        reply = model.getresponse()
        self.send_response(reply.status)
        self.send_header("content-type", reply.headers["content-type"])
        self.end_headers()
        return self.wfile.write(reply.read())


if __name__ == "__main__":
    host, port = os.environ["OLLAMA_HOST"].split(":")
    ThreadingHTTPServer((host, int(port)), Relay).serve_forever()
