// Runs one inference LSTM for each narrow type, and prints every number of each result.
// The weights take the layout that the library asks for, which may be packed for its GEMM.
#include <cstdio>
#include <vector>

#include "oneapi/dnnl/dnnl.hpp"

using namespace dnnl;
using type = memory::data_type;
using tag = memory::format_tag;

static const engine cpu(engine::kind::cpu, 0);
static stream work(cpu);

// Whole numbers from `lowest` to `lowest + 6`, times `unit`, in the type and layout of `wanted`.
static memory filled(const memory::desc &wanted, tag plain, int lowest, float unit,
        const primitive_attr &attributes = {}) {
    memory numbers({wanted.get_dims(), type::f32, plain}, cpu), result(wanted, cpu);
    auto *at = static_cast<float *>(numbers.get_data_handle());
    for (size_t i = 0; i < numbers.get_desc().get_size() / sizeof(float); ++i)
        at[i] = unit * float(lowest + int((i * i + i / 3) % 7));
    reorder(numbers, result, attributes).execute(work, numbers, result);
    return result;
}

static void run(const char *name, type data, type weights) {
    const memory::dim steps = 3, batch = 5, width = 24;
    const bool is_int8 = weights == type::s8;
    primitive_attr attributes;
    if (is_int8) {
        attributes.set_rnn_data_qparams(16, 0);
        attributes.set_rnn_weights_qparams(0, {16});
    }
    const memory::desc source({steps, batch, width}, data, tag::tnc), none;
    const memory::desc result({steps, batch, width}, is_int8 ? type::f32 : data, tag::tnc);
    const memory::desc any({1, 1, width, 4, width}, weights, tag::any);
    const memory::desc bias({1, 1, 4, width}, type::f32, tag::ldgo);
    const lstm_forward::primitive_desc lstm(cpu, prop_kind::forward_inference,
            rnn_direction::unidirectional_left2right, source, none, none, any, any, bias, result,
            none, none, attributes);
    memory out(result, cpu), shown({result.get_dims(), type::f32, tag::tnc}, cpu);
    lstm_forward(lstm).execute(work, {
        {DNNL_ARG_SRC_LAYER, filled(source, tag::tnc, data == type::u8 ? 0 : -3, is_int8 ? 4 : .25)},
        {DNNL_ARG_WEIGHTS_LAYER, filled(lstm.weights_layer_desc(), tag::ldigo, -3, .125, attributes)},
        {DNNL_ARG_WEIGHTS_ITER, filled(lstm.weights_iter_desc(), tag::ldigo, -3, .125, attributes)},
        {DNNL_ARG_BIAS, filled(bias, tag::ldgo, -3, .125)},
        {DNNL_ARG_DST_LAYER, out}});
    reorder(out, shown).execute(work, out, shown);
    work.wait();
    std::printf("%s", name);
    for (memory::dim i = 0; i < steps * batch * width; ++i)
        std::printf(" %g", static_cast<float *>(shown.get_data_handle())[i]);
    std::printf("\n");
    std::fflush(stdout);
}

int main() {
    run("u8", type::u8, type::s8);
    run("s8", type::s8, type::s8);
    run("bf16", type::bf16, type::bf16);
}
