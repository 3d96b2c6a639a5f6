// Asks for what its arguments name, from several threads of several processes.
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include "dnnl.hpp"

using namespace dnnl;
using type = memory::data_type;
const auto ab = memory::format_tag::ab;

// No generated kernel takes a matmul whose every size comes at run time.
void multiply_sizes_unknown(const engine &cpu) {
    const memory::dim m = 37, k = 129, n = 53, any = DNNL_RUNTIME_DIM_VAL;
    memory::desc open({any, any}, type::f32, {any, 1});
    matmul product(matmul::primitive_desc(cpu, open, open, open));
    std::vector<float> a(m * k), b(k * n), c(m * n);
    for (size_t i = 0; i < a.size(); ++i) a[i] = i % 7;
    for (size_t i = 0; i < b.size(); ++i) b[i] = i % 5;
    stream queue(cpu);
    product.execute(queue,
            {{DNNL_ARG_SRC, memory({{m, k}, type::f32, ab}, cpu, a.data())},
                    {DNNL_ARG_WEIGHTS, memory({{k, n}, type::f32, ab}, cpu, b.data())},
                    {DNNL_ARG_DST, memory({{m, n}, type::f32, ab}, cpu, c.data())}});
    queue.wait();
    for (int i = 0; i < m * n; ++i) {
        for (int j = 0; j < k; ++j) c[i] -= a[i / n * k + j] * b[j * n + i % n];
        if (c[i] != 0) _exit(1);
    }
}

void ask(const engine &cpu, const std::string &what) {
    memory::desc square({64, 64}, type::f32, ab);
    dnnl_primitive_desc_t made = nullptr;
    if (what == "matmul") matmul::primitive_desc(cpu, square, square, square);
    if (what == "fall") multiply_sizes_unknown(cpu);
    if (what == "backward")
        dnnl_softmax_backward_primitive_desc_create(&made, cpu.get(), dnnl_softmax_accurate,
                square.get(), square.get(), square.get(), 1, nullptr, nullptr);
    if (what == "post-ops") {
        post_ops chain;
        chain.append_eltwise(algorithm::eltwise_gelu_erf, 0, 0);
        chain.append_eltwise(algorithm::eltwise_tanh, 0, 0);
        chain.append_binary(algorithm::binary_add, square);
        primitive_attr fused;
        fused.set_post_ops(chain);
        softmax_forward::primitive_desc(cpu, prop_kind::forward_inference,
                algorithm::softmax_accurate, square, square, 1, fused, true);
    }
    if (what == "types") {
        memory::desc half({64, 64}, type::f16, ab);
        softmax_forward::primitive_desc(cpu, prop_kind::forward_inference,
                algorithm::softmax_accurate, half, half, 1, primitive_attr(), true);
    }
}

int main(int count, char **words) {
    fork();
    fork();
    engine cpu(engine::kind::cpu, 0);
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i)
        threads.emplace_back([&] {
            for (int word = 1; word < count; ++word) ask(cpu, words[word]);
        });
    for (auto &thread : threads) thread.join();
    int status = 0, worst = 0;
    while (wait(&status) > 0) worst |= status;
    return worst != 0;
}
