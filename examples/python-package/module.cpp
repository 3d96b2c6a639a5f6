// tiny_softmax.softmax(list), computed by oneDNN.
#include <vector>

#include <oneapi/dnnl/dnnl.hpp>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

static std::vector<float> softmax(std::vector<float> values) {
    dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    dnnl::stream queue(cpu);
    dnnl::memory::desc row({static_cast<dnnl::memory::dim>(values.size())},
            dnnl::memory::data_type::f32, dnnl::memory::format_tag::a);
    dnnl::memory data(row, cpu, values.data());
    dnnl::softmax_forward primitive({cpu, dnnl::prop_kind::forward_inference,
            dnnl::algorithm::softmax_accurate, row, row, 0});
    primitive.execute(queue, {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}});
    queue.wait();
    return values;
}

PYBIND11_MODULE(tiny_softmax, module) {
    module.def("softmax", &softmax);
}
