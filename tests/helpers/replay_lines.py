"""Seeded verbose lines for each primitive, over layouts, attributes and directions."""

import random

PREFIX = "onednn_verbose,v1,primitive,exec,cpu"
_ELTWISE = (
    *("relu", "tanh", "elu", "square", "abs", "sqrt", "linear", "soft_relu", "hardsigmoid"),
    *("hardswish", "logistic", "exp", "gelu_tanh", "gelu_erf", "swish", "log", "clip", "pow"),
    *("mish", "clip_v2", "tanh_use_dst_for_bwd", "sqrt_use_dst_for_bwd"),
)
_POST_OPS = ("sum", "sum:0.5", "eltwise_relu", "eltwise_swish:1", "binary_mul:f32:2", "prelu:2")


def md(name, tag, dtype="f32"):
    return (
        f"{name}:{dtype}:a:blocked:ab::f0" if tag == "any" else f"{name}:{dtype}::blocked:{tag}::f0"
    )


def line(kind, tensors, problem, *, prop="undef", attributes="", aux="", implementation="ref:any"):
    fields = (kind, implementation, prop, " ".join(tensors), attributes, aux, problem)
    return f"{PREFIX},{','.join(fields)},0.1\n"


def by(*dims):
    return "x".join(map(str, dims))


class Lines:
    """Each public method gives a line of the primitive that it is named after."""

    def __init__(self, seed, *, training=False):
        self._random = random.Random(seed)
        self._pick, self._size = self._random.choice, self._random.randint
        self._training = training

    def _prop(self, *backward):
        forward = ["forward_inference", "forward_training"]
        return self._pick(forward + list(backward or ["backward_data"]) * self._training)

    def _tag(self):
        return self._pick(["abcd", "acdb", "aBcd8b", "aBcd16b"])

    def _dims(self):
        return [self._size(2, 3), 4 * self._size(1, 5), self._size(2, 5), self._size(2, 5)]

    def _image(self):
        return "mb{}ic{}ih{}iw{}".format(*self._dims())

    def _post_ops(self):
        chain = sorted(self._random.sample(_POST_OPS[self._size(0, 1) :: 2], self._size(0, 2)))
        return f"attr-post-ops:{'+'.join(reversed(chain))}" if chain else ""

    def _window(self, *, transposed=False, dilated=True):
        parts = []
        for axis in self._pick(["w", "hw", "dhw"]):
            k, s, d = self._size(1, 3), self._size(1, 2), self._size(0, dilated)
            p, large = self._size(0, k // 2), self._size(5, 8)
            small = (large + 2 * p - (k - 1) * (d + 1) - 1) // s + 1
            sizes = (small, large) if transposed else (large, small)
            named = zip("ioksdp", (*sizes, k, s, d, p), strict=True)
            parts.append("".join(f"{letter}{axis}{size}" for letter, size in named))
        return "_".join(parts), len(parts)

    def matmul(self):
        m, k, n = (self._size(2, 40) for _ in range(3))
        src, wei, dst, quantized = "f32", "f32", "f32", ""
        if self._size(0, 1):
            src, wei, dst = self._pick(["u8", "s8"]), "s8", self._pick(["u8", "s8", "f32", "s32"])
            scales = "attr-scales:src0:0:f32+dst:0:f32+wei:2:f32"
            quantized = self._pick(["", scales, f"{scales} attr-zero-points:src0:0:s32"])
        tensors = [md("src", "ab", src), md("wei", self._pick(["ab", "ba", "any"]), wei)]
        tensors += [md("bia", "ab") + "_mask2"] * self._size(0, 1) + [md("dst", "ab", dst)]
        attributes = f"{quantized} {self._post_ops()}"
        return line("matmul", tensors, f"{m}x{k}:{k}x{n}", attributes=attributes)

    def reorder(self):
        types = ["f32", "bf16", "s8", "u8"]
        tensors = [md(name, self._tag(), self._pick(types)) for name in ("src", "dst")]
        scales = self._pick(["", "attr-scales:src0:0:f32", "attr-scales:dst:0:f32"])
        return line("reorder", tensors, by(*self._dims()), attributes=scales)

    def convolution(self, kind="convolution"):
        window, _ = self._window(transposed=kind == "deconvolution")
        prop = self._prop("backward_data", "backward_weights")
        tensors = [md(name, "any") for name in ("src", "wei", "bia", "dst")]
        sizes = f"{self._pick(['', 'g2'])}mb2_ic{2 * self._size(1, 9)}oc{2 * self._size(1, 9)}"
        after = self._post_ops() if "forward" in prop else ""
        aux = f"alg:{kind}_direct"
        return line(kind, tensors, f"{sizes}_{window}", prop=prop, attributes=after, aux=aux)

    def deconvolution(self):
        return self.convolution("deconvolution")

    def inner_product(self):
        tensors = [md(name, "any") for name in ("src", "wei", "bia", "dst")]
        prop = self._prop("backward_data", "backward_weights")
        return line("inner_product", tensors, f"{self._image()}oc{self._size(1, 20)}", prop=prop)

    def pooling(self):
        window, rank = self._window(dilated=False)
        tag = self._pick(["ab{}", "a{}b", "aB{}8b"]).format("cde"[:rank])
        aux = f"alg:pooling_{self._pick(['max', 'avg_include_padding', 'avg_exclude_padding'])}"
        tensors = [md("src", tag), md("dst", tag)]
        return line("pooling", tensors, f"mb2ic9_{window}", prop=self._prop(), aux=aux)

    def resampling(self):
        tag, aux = self._tag(), f"alg:resampling_{self._pick(['nearest', 'linear'])}"
        sizes = "mb2ic5_ih{}oh{}_iw{}ow{}".format(*(self._size(2, 9) for _ in range(4)))
        tensors = [md("src", tag), md("dst", tag)]
        return line("resampling", tensors, sizes, prop=self._prop(), aux=aux)

    def _normalization(self, kind, tensors, problem, flags):
        prop, aux = self._prop("backward"), f"flags:{self._pick(flags)}"
        return line(kind, tensors, problem, prop=prop, aux=aux)

    def batch_normalization(self):
        tensors, flags = [md("data", self._tag())], ["C", "CH", "GCH", "CHR"]
        return self._normalization("batch_normalization", tensors, self._image(), flags)

    def group_normalization(self):
        tag = self._pick(["abcd", "acdb"])
        tensors, problem = [md("src", tag), md("dst", tag)], f"g2{self._image()}"
        return self._normalization("group_normalization", tensors, problem, ["CH", "GCH"])

    def layer_normalization(self):
        tensors = [md("src", "abc"), md("dst", "abc"), md("stats", self._pick(["ab", "ba"]))]
        problem = by(2, 3, self._size(4, 40))
        return self._normalization("layer_normalization", tensors, problem, ["C", "CH", "GCH"])

    def lrn(self):
        aux = f"alg:lrn_{self._pick(['across_channels', 'within_channel'])}"
        problem = f"{self._image()}ls{self._pick([3, 5])}beta0.75"
        return line("lrn", [md("data", self._tag())], problem, prop=self._prop(), aux=aux)

    def softmax(self):
        aux = f"alg:softmax_{self._pick(['accurate', 'log'])} axis:{self._size(0, 3)}"
        tag = self._tag()
        tensors = [md("src", tag), md("dst", tag)]
        return line("softmax", tensors, by(*self._dims()), prop=self._prop(), aux=aux)

    def eltwise(self):
        aux = f"alg:eltwise_{self._pick(_ELTWISE)} alpha:0.25 beta:1.5"
        tensors = [md("data", self._tag())]
        return line("eltwise", tensors, by(*self._dims()), prop=self._prop(), aux=aux)

    def shuffle(self):
        tensors, aux = [md("data", self._tag())], f"axis:1 group:{self._pick([2, 4])}"
        return line("shuffle", tensors, by(*self._dims()), prop=self._prop(), aux=aux)

    def _narrowed(self):
        dims = self._dims()
        return f"{by(*dims)}:{by(1, *(self._pick([1, size]) for size in dims[1:]))}"

    def prelu(self):
        tensors = [md("data", "abcd"), md("wei", "abcd")]
        return line("prelu", tensors, self._narrowed(), prop=self._prop("backward"))

    def binary(self):
        aux = f"alg:binary_{self._pick(['add', 'sub', 'mul', 'div', 'max', 'min', 'ge', 'ne'])}"
        tensors = [md("src", self._tag()), md("src", "abcd"), md("dst", "any")]
        return line("binary", tensors, self._narrowed(), aux=aux)

    def reduction(self):
        names = ["max", "min", "sum", "mul", "mean", "norm_lp_max", "norm_lp_power_p_sum"]
        aux = f"alg:reduction_{self._pick(names)} p:2 eps:0.5"
        return line("reduction", [md("src", "abcd"), md("dst", "any")], self._narrowed(), aux=aux)

    def sum(self):
        tensors = [md("src", self._tag()) for _ in range(self._size(2, 4))]
        return line("sum", [*tensors, md("dst", "any")], by(*self._dims()))

    def concat(self):
        tensors = [md("src", self._tag()), md("src", self._tag()), md("dst", "any")]
        problem = ":".join(by(2, self._size(1, 17), 3, 3) for _ in range(2))
        return line("concat", tensors, problem, aux="axis:1")

    def rnn(self):
        cells = ["vanilla_rnn", "vanilla_lstm", "vanilla_gru", "lbr_gru", "vanilla_augru"]
        cell, width = self._pick([*cells, "lbr_augru"]), self._size(2, 20)
        directions = ["unidirectional_left2right", "unidirectional_right2left"]
        directions += ["bidirectional_concat", "bidirectional_sum"]
        layers, direction, prop = self._size(1, 2), self._pick(directions), self._prop("backward")
        if "augru" in cell:
            layers, direction, prop = 1, directions[0], "forward_inference"
        tags = {"src_layer": "abc", "src_iter": "abcd", "wei_layer": "any", "wei_iter": "any"}
        if cell == "vanilla_lstm":
            tags |= self._pick([{}, {"wei_peephole": "abcd"}, {"wei_proj": "any"}])
        tags |= {"bias": "abcd", "dst_layer": "abc", "dst_iter": "abcd"}
        sizes = f"l{layers}t3mb2sic{width}slc{width}dhc{width}dic{width}"
        aux = f"alg:{cell} direction:{direction} activation:eltwise_tanh flags:"
        tensors = [md(name, tag) for name, tag in tags.items()]
        return line("rnn", tensors, sizes, prop=prop, aux=aux)
