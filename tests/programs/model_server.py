"""`MODEL` serves a text encoder from two workers, on loopback, until SIGTERM.

MODEL is an ONNX file, for ONNX Runtime, or DistilBERT's safetensors, for PyTorch. The server prints
its port. `GET /N` gives the checksum of the embedding of N tokens.
"""

import hashlib
import json
import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy


def on_onnx_runtime(file):
    import onnxruntime

    session = onnxruntime.InferenceSession(file, providers=["DnnlExecutionProvider"])
    session.disable_fallback()

    def embed(tokens):
        others = {"attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        return session.run(None, {"input_ids": tokens, **others})[0]

    return embed


def on_pytorch(file):
    import torch
    from torch.nn import functional

    data = Path(file).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    index = json.loads(data[8:start])

    def weights(name):
        entry = index[f"distilbert.{name}"]
        first, end = (start + offset for offset in entry["data_offsets"])
        return torch.frombuffer(bytearray(data[first:end]), dtype=torch.float32).view(
            entry["shape"]
        )

    def linear(x, name):
        own = (weights(f"{name}.{part}").to_mkldnn() for part in ("weight", "bias"))
        return functional.linear(x.to_mkldnn(), *own).to_dense()

    def normed(x, name):
        return functional.layer_norm(x, [768], weights(f"{name}.weight"), weights(f"{name}.bias"))

    def layer(x, name):
        heads = (linear(x, f"{name}.attention.{n}_lin").view(-1, 12, 64) for n in "qkv")
        mixed = functional.scaled_dot_product_attention(*(each.transpose(0, 1) for each in heads))
        x = x + linear(mixed.transpose(0, 1).reshape(-1, 768), f"{name}.attention.out_lin")
        x = normed(x, f"{name}.sa_layer_norm")
        hidden = functional.gelu(linear(x, f"{name}.ffn.lin1"))
        return normed(x + linear(hidden, f"{name}.ffn.lin2"), f"{name}.output_layer_norm")

    def embed(tokens):
        x = weights("embeddings.word_embeddings.weight")[tokens[0]]
        x += weights("embeddings.position_embeddings.weight")[: len(x)]
        x = normed(x, "embeddings.LayerNorm")
        for number in range(6):
            x = layer(x, f"transformer.layer.{number}")
        return x.numpy()

    return embed


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        embedding = self.server.embed(1000 + numpy.arange(int(self.path[1:]))[None])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(hashlib.sha256(embedding.tobytes()).hexdigest().encode())

    def log_message(self, *_):
        pass


def work(server):
    # As under a process manager, a worker's stdout is not the server's.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    server.embed = (on_onnx_runtime if sys.argv[1].endswith(".onnx") else on_pytorch)(sys.argv[1])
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
