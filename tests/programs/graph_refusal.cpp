// Prints what the Graph API makes of one matmul, one convolution and one ReLU.
#include <iostream>
#include <vector>

#include "oneapi/dnnl/dnnl_graph.hpp"

using namespace dnnl::graph;

static logical_tensor tensor_of(size_t id) {
    return {id, logical_tensor::data_type::f32, {4, 4, 4, 4}, logical_tensor::layout_type::strided};
}

// Compiles through the C function, so an exception that crossed it would end the program.
static void report(const char *name, const op &operation) {
    dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    graph whole(engine.get_kind());
    whole.add_op(operation);
    whole.finalize();
    partition part = whole.get_partitions().at(0);

    std::vector<logical_tensor> ports = part.get_input_ports();
    ports.push_back(part.get_output_ports().at(0));
    std::vector<dnnl_graph_logical_tensor_t> plain(ports.size());
    std::vector<const dnnl_graph_logical_tensor_t *> pointers;
    for (size_t i = 0; i < ports.size(); ++i) {
        dnnl_graph_logical_tensor_init_with_dims(&plain[i], ports[i].get_id(), dnnl_f32, 4,
                ports[i].get_dims().data(), dnnl_graph_layout_type_strided,
                dnnl_graph_tensor_property_undef);
        pointers.push_back(&plain[i]);
    }
    dnnl_graph_compiled_partition_t compiled;
    dnnl_graph_compiled_partition_create(&compiled, part.get());
    dnnl_status_t status = dnnl_graph_partition_compile(part.get(), compiled, pointers.size() - 1,
            pointers.data(), 1, &pointers.back(), engine.get());
    dnnl_graph_compiled_partition_destroy(compiled);
    std::cout << name << (part.is_supported() ? " supported" : " unsupported")
              << (status == dnnl_success ? " compiled" : " refused") << "\n";
}

int main() {
    report("matmul", op(0, op::kind::MatMul, {tensor_of(0), tensor_of(1)}, {tensor_of(2)}, "m"));

    op convolution(0, op::kind::Convolution, {tensor_of(0), tensor_of(1)}, {tensor_of(2)}, "c");
    convolution.set_attr<std::vector<int64_t>>(op::attr::strides, {1, 1});
    convolution.set_attr<std::vector<int64_t>>(op::attr::dilations, {1, 1});
    convolution.set_attr<std::vector<int64_t>>(op::attr::pads_begin, {1, 1});
    convolution.set_attr<std::vector<int64_t>>(op::attr::pads_end, {2, 2});
    report("convolution", convolution);

    report("relu", op(0, op::kind::ReLU, {tensor_of(0)}, {tensor_of(1)}, "r"));
}
