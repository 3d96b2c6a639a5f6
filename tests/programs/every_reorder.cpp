// Prints the implementation and a checksum of the result for reorders of every pair of data types,
// and of a matmul's s8 weights. With an argument, it prints times for larger tensors instead.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "common/memory_desc.hpp"
#include "oneapi/dnnl/dnnl.hpp"
#include "oneapi/dnnl/dnnl_debug.h"

using namespace dnnl;
using tag = memory::format_tag;
using type = memory::data_type;

static engine cpu(engine::kind::cpu, 0);
static bool is_timing;

// Without the second bit of each byte, a number of any type is finite.
static memory random_tensor(const memory::desc &layout) {
    memory made(layout, cpu);
    std::minstd_rand chance(layout.get_size());
    auto bytes = static_cast<unsigned char *>(made.get_data_handle());
    std::generate_n(bytes, layout.get_size(), [&] { return chance() >> 8 & 0xBF; });
    return made;
}

template <typename Number> static memory filled(type kind, Number value, memory::dim count = 1) {
    memory made({{count}, kind, tag::a}, cpu);
    std::fill_n(static_cast<Number *>(made.get_data_handle()), count, value);
    return made;
}

enum variant_t { plain, scaled, with_everything };

static void show(const std::string &name, const memory::desc &from, const memory::desc &to,
        variant_t variant) {
    primitive_attr attributes;
    std::unordered_map<int, memory> given {
            {DNNL_ARG_FROM, random_tensor(from)}, {DNNL_ARG_TO, random_tensor(to)}};
    if (variant == scaled) {
        attributes.set_scales_mask(DNNL_ARG_SRC, 0);
        given[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC] = filled(type::f32, 50.3f);
    } else if (variant == with_everything) {
        // No generated kernel takes scales in bf16. 0x4249 is 50.25.
        attributes.set_scales(DNNL_ARG_SRC, 2, {}, type::bf16);
        given[DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC]
                = filled(type::bf16, uint16_t(0x4249), from.get_dims()[1]);
        attributes.set_scales_mask(DNNL_ARG_DST, 0);
        given[DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST] = filled(type::f32, 1.7f);
        for (int tensor : {DNNL_ARG_SRC, DNNL_ARG_DST}) {
            attributes.set_zero_points_mask(tensor, 0);
            given[DNNL_ARG_ATTR_ZERO_POINTS | tensor] = filled(type::s32, 3 * tensor);
        }
        post_ops after;
        after.append_sum(0.5f);
        attributes.set_post_ops(after);
    }
    std::printf("%s to %s, %s, variant %d: ", dnnl_dt2str(from.get()->data_type),
            dnnl_dt2str(to.get()->data_type), name.c_str(), variant);
    const reorder::primitive_desc described(cpu, from, cpu, to, attributes, true);
    if (!described) return void(std::puts("refused"));
    stream queue(cpu);
    const reorder primitive(described);
    double least = 1e9;
    for (int round = 0; round < (is_timing ? 9 : 1); ++round) {
        const auto start = std::chrono::steady_clock::now();
        static_cast<const dnnl::primitive &>(primitive).execute(queue, given);
        queue.wait();
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        least = std::min(least, taken.count());
    }
    const std::string result(
            static_cast<char *>(given[DNNL_ARG_TO].get_data_handle()), to.get_size());
    if (is_timing) std::printf("%s %g\n", described.impl_info_str(), least);
    else std::printf("%s %zx\n", described.impl_info_str(), std::hash<std::string>()(result));
}

static void every_pair_of_types() {
    const type types[] = {type::f32, type::bf16, type::f16, type::s32, type::s8, type::u8,
            type::f8_e5m2, type::f8_e4m3, type::e8m0, type::s4, type::u4, type::f4_e2m1};
    const memory::dims shape = {is_timing ? 60 : 2, 20, 6};
    for (type from : types)
        for (type to : types)
            for (variant_t variant : {plain, scaled, with_everything}) {
                show("transposed", {shape, from, tag::abc}, {shape, to, tag::acb}, variant);
                show("blocked", {shape, from, tag::abc}, {shape, to, tag::aBc16b}, variant);
            }
}

static void weights(const memory::dims &shape, tag from, tag to, type kind) {
    using namespace dnnl::impl::memory_extra_flags;
    const unsigned s8s8 = compensation_conv_s8s8, zero_point = compensation_conv_asymmetric_src;
    for (unsigned flags : {s8s8, zero_point, s8s8 | zero_point}) {
        const memory::desc packed(shape, type::s8, to);
        auto &extra = packed.get()->extra;
        extra.flags = flags;
        extra.compensation_mask = extra.asymm_compensation_mask = shape.size() == 2 ? 2 : 5;
        const auto name = std::string("weights ") + dnnl_fmt_tag2str(dnnl_format_tag_t(from)) + " "
                + dnnl_fmt_tag2str(dnnl_format_tag_t(to)) + " " + std::to_string(shape.back()) + " "
                + std::to_string(flags);
        for (variant_t variant : {plain, scaled}) show(name, {shape, kind, from}, packed, variant);
    }
}

int main(int count, char **) {
    is_timing = count > 1;
    every_pair_of_types();
    for (type kind : {type::f32, type::bf16, type::s8})
        for (memory::dim columns : {5, 64, 131}) {
            for (tag from : {tag::ab, tag::ba})
                for (tag to : {tag::BA16a16b4a, tag::BA16a32b4a, tag::BA16a48b4a, tag::BA16a64b4a})
                    weights({70, columns}, from, to, kind);
            for (tag from : {tag::abc, tag::acb})
                for (tag to :
                        {tag::aCB16b16c4b, tag::aCB16b32c4b, tag::aCB16b48c4b, tag::aCB16b64c4b})
                    weights({2, 70, columns}, from, to, kind);
        }
}
