// Multiplies two matrices of ones. With an argument, it also calls a function of the Graph API.
#include <cstdio>
#include <vector>

#include "dnnl.hpp"

extern "C" int dnnl_graph_graph_destroy(void *);

int main(int count, char **) {
    using namespace dnnl;
    engine cpu(engine::kind::cpu, 0);
    stream queue(cpu);
    memory::desc square({64, 64}, memory::data_type::f32, memory::format_tag::ab);
    std::vector<float> ones(64 * 64, 1), result(64 * 64);
    memory in(square, cpu, ones.data()), out(square, cpu, result.data());
    matmul product(matmul::primitive_desc(cpu, square, square, square));
    product.execute(queue, {{DNNL_ARG_SRC, in}, {DNNL_ARG_WEIGHTS, in}, {DNNL_ARG_DST, out}});
    queue.wait();
    std::printf("the sum is %g\n", result[0]);
    if (count > 1) std::printf("the stub gives %d\n", dnnl_graph_graph_destroy(nullptr));
    return result[0] != 64;
}
