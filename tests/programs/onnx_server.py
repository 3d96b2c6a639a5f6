"""`MODEL` serves a text encoder on ONNX Runtime from two workers, on loopback, until SIGTERM.

It prints its port. `GET /N` gives the checksum of the embedding of N tokens.
"""

import hashlib
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        tokens = 1000 + numpy.arange(int(self.path[1:]))[None]
        given = {
            "input_ids": tokens,
            "attention_mask": tokens * 0 + 1,
            "token_type_ids": tokens * 0,
        }
        embedding = self.server.session.run(None, given)[0]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(hashlib.sha256(embedding.tobytes()).hexdigest().encode())

    def log_message(self, *_):
        pass


def work(server):
    import onnxruntime

    # As under a process manager, a worker's stdout is not the server's.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    server.session = onnxruntime.InferenceSession(sys.argv[1], providers=["DnnlExecutionProvider"])
    server.session.disable_fallback()
    server.serve_forever()


def stop(*_):
    for worker in workers:
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.raise_signal(signal.SIGTERM)


server = HTTPServer(("127.0.0.1", 0), Handler)
workers = [os.fork() or work(server) for _ in range(2)]
signal.signal(signal.SIGTERM, stop)
print(server.server_port, flush=True)
signal.pause()
