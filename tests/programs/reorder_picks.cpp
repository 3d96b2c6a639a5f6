// Prints the implementation that a library picks for each pair of layouts in "pairs.inc".
#include <cstdio>

#include "common/c_types_map.hpp"
#include "common/memory_desc.hpp"
#include "oneapi/dnnl/dnnl.h"

using namespace dnnl::impl::data_type;
using namespace dnnl::impl::format_tag;

struct pair_t {
    const char *name;
    dnnl_data_type_t from_type;
    dnnl_format_tag_t from;
    dnnl_data_type_t to_type;
    dnnl_format_tag_t to;
    bool is_compensated, has_groups, is_depthwise;
};

static const pair_t pairs[] = {
#include "pairs.inc"
};

static dnnl_memory_desc_t describe(
        int rank, const dnnl_dims_t dims, dnnl_data_type_t type, dnnl_format_tag_t tag) {
    dnnl_memory_desc_t md = nullptr;
    if (tag == any) tag = dnnl_format_tag_t(dnnl_a + rank - 1);
    return dnnl_memory_desc_create_with_tag(&md, rank, dims, type, tag) ? nullptr : md;
}

static void show(dnnl_engine_t engine, const pair_t &pair, int rank, int channels, int variant) {
    dnnl_dims_t dims = {3, 3, 3, 3, 3, 3};
    dims[pair.has_groups] = dims[pair.has_groups + 1] = pair.is_depthwise ? 1 : channels;
    if (pair.is_depthwise) dims[0] = channels;
    auto from = describe(rank, dims, pair.from_type, pair.from);
    auto to = describe(rank, dims, pair.to_type, pair.to);
    if (!from || !to) return;
    const int mask = pair.has_groups ? 3 : 1;
    if (pair.is_compensated) {
        using namespace dnnl::impl::memory_extra_flags;
        to->extra.flags = variant == 2 ? compensation_conv_asymmetric_src : compensation_conv_s8s8;
        (variant == 2 ? to->extra.asymm_compensation_mask : to->extra.compensation_mask) = mask;
    }
    dnnl_primitive_attr_t attr;
    dnnl_primitive_attr_create(&attr);
    if (variant) dnnl_primitive_attr_set_scales_mask(attr, DNNL_ARG_SRC, variant == 1 ? mask : 0);
    dnnl_primitive_desc_t pd;
    const char *picked = "refused";
    if (!dnnl_reorder_primitive_desc_create(&pd, from, engine, to, engine, attr))
        dnnl_primitive_desc_query(pd, dnnl_query_impl_info_str, 0, &picked);
    std::printf("%s, %d channels, variant %d: %s\n", pair.name, channels, variant, picked);
}

int main() {
    dnnl_engine_t engine;
    dnnl_engine_create(&engine, dnnl_cpu, 0);
    for (const auto &pair : pairs)
        for (int rank = 2; rank <= 6; rank++)
            for (int channels : {1, 3, 20, 64, 136})
                for (int variant = 0; variant < 3; variant++)
                    show(engine, pair, rank, channels, variant);
}
