// Doubles each length of vector up to 200, in place and not, between guard values.
// It prints the implementation, and each length that came out wrong or spoiled a guard.
#include <cstdio>
#include <vector>

#include "dnnl.hpp"

int main() {
    using namespace dnnl;
    engine cpu(engine::kind::cpu, 0);
    stream queue(cpu);
    const int margin = 128;
    const float guard = -7;
    for (int length = 200; length > 0; --length)
        for (bool is_in_place : {true, false}) {
            std::vector<float> source(length + 2 * margin, guard), other = source;
            auto &result = is_in_place ? source : other;
            for (int i = 0; i < length; ++i) source[margin + i] = i + 1;
            memory::desc line({length}, memory::data_type::f32, memory::format_tag::a);
            eltwise_forward::primitive_desc doubling(cpu, prop_kind::forward_inference,
                    algorithm::eltwise_linear, line, line, 2.f, 0.f);
            eltwise_forward(doubling).execute(queue,
                    {{DNNL_ARG_SRC, memory(line, cpu, &source[margin])},
                            {DNNL_ARG_DST, memory(line, cpu, &result[margin])}});
            queue.wait();
            if (length == 200 && is_in_place) std::puts(doubling.impl_info_str());
            int wrong = 0;
            for (int i = -margin; i < length + margin; ++i)
                wrong += result[margin + i] != (i >= 0 && i < length ? 2 * (i + 1) : guard);
            if (wrong) std::printf("%d wrong at length %d\n", wrong, length);
        }
}
