// Prints the softmax of three numbers, as oneDNN computes it.
#include <cstdio>
#include <vector>

#include <oneapi/dnnl/dnnl.hpp>

int main() {
    std::vector<float> values = {1, 2, 3};
    dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    dnnl::stream queue(cpu);
    dnnl::memory::desc row({3}, dnnl::memory::data_type::f32, dnnl::memory::format_tag::a);
    dnnl::memory data(row, cpu, values.data());
    dnnl::softmax_forward softmax({cpu, dnnl::prop_kind::forward_inference,
            dnnl::algorithm::softmax_accurate, row, row, 0});
    softmax.execute(queue, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
    queue.wait();
    std::printf("%.3f %.3f %.3f\n", values[0], values[1], values[2]);
}
