// Tells the user when the library refuses a problem, or runs it slowly, because it was trimmed.
// It uses only the public API, so that it serves every release.

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#ifdef _WIN32
#include <io.h>
#include <windows.h>
#define secure_getenv getenv
#define APPEND_AND_CLOSE_ON_EXEC "a+bN"
#else
#include <sys/file.h>
#define APPEND_AND_CLOSE_ON_EXEC "a+e"
#endif
#ifdef __aarch64__
#include <sys/prctl.h>
#endif

#include "oneapi/dnnl/dnnl.h"
#include "oneapi/dnnl/dnnl_debug.h"

namespace {

enum speed_t { reference_loop, plain_code, generated_kernel };

struct trim_t {
    bool is_built;
    bool lost_types;
    int fastest_cut; // A speed_t, of the implementations that were cut by name.
    const char *usual;
    const char *lifting_flags;
};

struct primitive_t {
    const char *name;
    trim_t cpu, gpu;
};

struct step_t {
    const char *name;
    int mask; // The bits that dnnl_get_effective_cpu_isa has from this step on.
};

// SELECTION

bool is_verbose() {
    const char *level = getenv("ONEDNN_VERBOSE");
    if (!level) level = getenv("DNNL_VERBOSE");
    return level && *level && strcmp(level, "0") && strcmp(level, "none");
}

const char *misses_file() {
    // A setuid program must not append to a file of its caller's choosing.
    const char *path = secure_getenv("ONEDNN_CONFIG_MISSES");
    return path && *path ? path : nullptr;
}

bool is_watched() {
    static const bool watched = tells_every_miss || is_verbose() || misses_file();
    return watched;
}

// Each word of a list stands between spaces.
bool lists(const char *list, const std::string &word) {
    return strstr(list, (" " + word + " ").c_str());
}

// It takes no lock, which a fork could leave held.
bool is_new(const std::string &line) {
    static std::atomic<size_t> seen[1024];
    const size_t hash = std::hash<std::string>()(line) | 1;
    for (auto &slot : seen) {
        size_t held = 0;
        if (slot.compare_exchange_strong(held, hash)) return true;
        if (held == hash) return false;
    }
    return true;
}

// Where the file cannot be locked, a line may stand twice, and is still whole.
void lock(FILE *file, bool is_held) {
#ifdef _WIN32
    const auto handle = HANDLE(_get_osfhandle(_fileno(file)));
    OVERLAPPED start {};
    if (is_held) LockFileEx(handle, LOCKFILE_EXCLUSIVE_LOCK, 0, MAXDWORD, 0, &start);
    else UnlockFileEx(handle, 0, MAXDWORD, 0, &start);
#else
    while (flock(fileno(file), is_held ? LOCK_EX : LOCK_UN) && errno == EINTR) {}
#endif
}

bool append_once(const char *path, const std::string &line) {
    FILE *file = fopen(path, APPEND_AND_CLOSE_ON_EXEC);
    if (!file) return false;
    setbuf(file, nullptr);
    lock(file, true);
    const long size = fseek(file, 0, SEEK_END) ? 0 : ftell(file), most = 1 << 22;
    std::string known(size > 0 && size < most ? size : 0, '\0');
    rewind(file);
    const bool is_there = fread(&known[0], 1, known.size(), file) && known.find(line) != known.npos;
    fseek(file, 0, SEEK_END);
    const bool is_written = is_there || fwrite(line.data(), line.size(), 1, file);
    lock(file, false);
    fclose(file);
    return is_written;
}

struct miss_t {
    std::string cut, flags;

    void blame(const std::string &what, const std::string &remedy) {
        cut += (cut.empty() ? "" : " and ") + what;
        flags += (flags.empty() ? "" : " ") + remedy;
    }

    // A miss is urgent if the program cannot be relied on to notice it. It then goes to stderr
    // whether or not anyone is watching.
    void tell(const std::string &event, bool is_urgent = false) const {
        if (cut.empty()) return;
        const std::string message = "onednn-config: " + event
                + ". The library was built without " + cut
                + (flags.empty() ? ". No flag adds it.\n" : ". Add `" + flags + "`.\n");
        const std::string line = "onednn_verbose,info," + message;
        if (!is_new(line)) return;
        if (is_urgent || tells_every_miss) fputs(message.c_str(), stderr);
        if (is_verbose()) {
            fputs(line.c_str(), stdout);
            fflush(stdout);
        }
        const char *path = misses_file();
        if (path && !append_once(path, line))
            fprintf(stderr, "onednn-config: cannot append to %s: %s\n", path, strerror(errno));
    }
};

void tell(const char *event, const char *cut, const char *flags, bool is_urgent) {
    miss_t miss;
    miss.blame(cut, flags);
    miss.tell(event, is_urgent);
}

// Of conv:any+jit:avx2, the last part does the work.
speed_t speed_of(const char *implementation) {
    const char *plus = strrchr(implementation, '+');
    std::string words = std::string(" ") + (plus ? plus + 1 : implementation) + " ";
    speed_t speed = generated_kernel;
    if (words.find("acl") != words.npos) return speed;
    for (size_t start = 1, end; (end = words.find_first_of(":_ ", start)) != words.npos;
            start = end + 1) {
        const std::string word = words.substr(start, end - start);
        if (lists(reference_words, word)) return reference_loop;
        if (lists(plain_words, word) || (word == "gemm" && words.find(" jit") != 0))
            speed = plain_code;
    }
    return speed;
}

std::string cut_types_among(const void *const *descriptors, int count) {
    std::string found;
    for (int i = 0; i < count; ++i) {
        dnnl_data_type_t type = dnnl_data_type_undef;
        const auto descriptor = static_cast<const_dnnl_memory_desc_t>(descriptors[i]);
        if (descriptor) dnnl_memory_desc_query(descriptor, dnnl_query_data_type, &type);
        const std::string name = dnnl_dt2str(type);
        if (lists(cut_types, name) && (found + ",").find("," + name + ",") == found.npos)
            found += "," + name;
    }
    return found;
}

// Whether a whole oneDNN was seen to pick this, anywhere or on a CPU like this one.
bool is_usual(const trim_t &trim, const char *implementation) {
    const int isa = dnnl_get_effective_cpu_isa();
    std::string here;
    for (const step_t &step : steps)
        if ((isa & step.mask) == step.mask) here = step.name;
    return lists(trim.usual, implementation) || lists(trim.usual, here + "/" + implementation);
}

void judge(const primitive_t &primitive, bool is_backward, bool is_on_cpu,
        const char *implementation, const std::string &types) {
    const std::string name = primitive.name;
    const bool is_refused = !implementation;
    const int speed = is_refused ? -1 : speed_of(implementation);
    const trim_t &trim = is_on_cpu ? primitive.cpu : primitive.gpu;
    miss_t miss;
    if (is_refused && !trim.is_built) miss.blame(name, "--with " + name);
    // Where all work is served, a backward pass that was not chosen runs on general code.
    const bool is_slow = tells_every_miss && speed < trim.fastest_cut;
    if ((is_refused || is_slow) && is_backward && !has_backward)
        miss.blame(is_refused ? "backward passes" : "the kernels for backward passes",
                "--workload training");
    // On a GPU, only GEMM loses anything by type.
    if (((is_refused && is_on_cpu) || (speed < generated_kernel && trim.lost_types))
            && !types.empty())
        miss.blame("the kernels for " + types.substr(1), "--dtypes " + (kept_types + types));
    if (*trim.lifting_flags && speed < trim.fastest_cut
            && (is_refused || !is_usual(trim, implementation)))
        miss.blame("some " + name + " implementations", trim.lifting_flags);
    if (is_on_cpu && is_refused && miss.cut.empty() && *cpu_isa_limit)
        miss.blame(std::string("the ISAs above ") + cpu_isa_limit, "--cpu-isa all");
    miss.tell((is_backward ? "backward " : "") + name
            + (is_refused ? " was refused" : std::string(" fell to ") + implementation));
}

// The post-ops of a descriptor that were cut, each after a comma, as `--post-ops` names them.
std::string cut_post_ops_of(const_dnnl_primitive_desc_t descriptor, bool is_eltwise) {
    std::string found;
    const auto add = [&](const std::string &name) {
        if (lists(cut_post_ops, name) && (found + ",").find("," + name + ",") == found.npos)
            found += "," + name;
    };
    const auto add_eltwise = [&](dnnl_alg_kind_t algorithm) {
        const std::string name = dnnl_alg_kind2str(algorithm) + strlen("eltwise_");
        add(name.substr(0, name.find("_use_dst")));
    };
    dnnl_alg_kind_t algorithm;
    if (is_eltwise && !dnnl_primitive_desc_query(descriptor, dnnl_query_alg_kind, 0, &algorithm))
        add_eltwise(algorithm);
    const_dnnl_primitive_attr_t attributes = nullptr;
    const_dnnl_post_ops_t chain = nullptr;
    dnnl_primitive_desc_get_attr(descriptor, &attributes);
    dnnl_primitive_attr_get_post_ops(attributes, &chain);
    for (int i = 0; i < dnnl_post_ops_len(chain); ++i) {
        const auto kind = dnnl_post_ops_get_kind(chain, i);
        float alpha, beta;
        if (kind == dnnl_binary || kind == dnnl_prelu) add("binary");
        else if (!dnnl_post_ops_get_params_eltwise(chain, i, &algorithm, &alpha, &beta))
            add_eltwise(algorithm);
    }
    return found;
}

dnnl_status_t refuse(dnnl_primitive_desc_t *made) {
    dnnl_primitive_desc_destroy(*made);
    *made = nullptr;
    return dnnl_unimplemented;
}

bool has_the_floor() {
    const int isa = dnnl_get_effective_cpu_isa();
#ifdef __aarch64__
    // oneDNN has no public name for the ISA of a CPU with SME, and a CPU that is wider than the
    // library's ceiling is told to use no SVE. In both cases only the system knows the width.
    const int answer = prctl(PR_SVE_GET_VL), width = answer < 0 ? 0 : answer & PR_SVE_VL_LEN_MASK;
    if (isa == dnnl_cpu_isa_default || (widest_vector && width > widest_vector))
        return width >= narrowest_vector;
#endif
    return (isa & cpu_floor) == cpu_floor;
}

// A CPU below the floor would get slow kernels for some problems and none for others, so it gets
// none at all.
bool is_below_the_floor() {
    static const bool is_below = [] {
        if (has_the_floor()) return false;
        fprintf(stderr, "onednn-config: this library needs a CPU with %s. This one has less, or "
                "ONEDNN_MAX_CPU_ISA says so.\n", cpu_floor_name);
        return true;
    }();
    return is_below;
}

} // namespace

// The body of every stub. A caller that ignores the status would go on with numbers that were never
// computed, so this is always said.
extern "C" dnnl_status_t onednn_config_left_out(const char *what, const char *flags) {
    tell("a call was refused", what, flags, true);
    return dnnl_unimplemented;
}

// It stands where the Graph API would have created a primitive that was cut.
extern "C" dnnl_status_t onednn_config_not_built(const char *what, const char *flags) {
    tell("a partition was refused", what, flags, false);
    return dnnl_unimplemented;
}

// It stands where a GEMM kernel was cut. On `unimplemented`, oneDNN runs its reference loop.
extern "C" dnnl_status_t onednn_config_slow_gemm(const char *flags) {
    static std::atomic<bool> is_told(false);
    if (!is_told.load(std::memory_order_relaxed) && !is_told.exchange(true))
        tell("GEMM fell to the reference loop, which is right but slow", "its kernels", flags, true);
    return dnnl_unimplemented;
}

extern "C" void onednn_config_wide_vectors() {
    const std::string cut = std::string("the ISAs above ") + cpu_isa_limit;
    tell("a CPU with wider vectors fell to Advanced SIMD", cut.c_str(), "--cpu-isa all", true);
}

extern "C" void onednn_config_no_patterns() {
    tell("a graph fell to its caller, with every partition unsupported", "the Graph API's patterns",
            "--with graph", true);
}

extern "C" dnnl_status_t onednn_config_created(dnnl_status_t status, const char *name,
        bool is_backward, dnnl_primitive_desc_t *made, dnnl_engine_t engine,
        const void *const *descriptors, int count) {
    if (status != dnnl_success && status != dnnl_unimplemented) return status;
    dnnl_engine_kind_t kind = dnnl_any_engine;
    if (engine) dnnl_engine_get_kind(engine, &kind);
    if (cpu_floor && kind == dnnl_cpu && is_below_the_floor()) {
        if (status == dnnl_success) refuse(made);
        if (is_watched())
            tell("a call was refused", "the kernels for older CPUs", lifting_the_floor, false);
        return dnnl_unimplemented;
    }
    if (*kept_post_ops && kind == dnnl_cpu && status == dnnl_success) {
        const std::string cut = cut_post_ops_of(*made, !strcmp(name, "eltwise"));
        if (!cut.empty()) {
            miss_t miss;
            miss.blame("the post-ops " + cut.substr(1), "--post-ops " + (kept_post_ops + cut));
            miss.tell(std::string(name) + " was refused");
            return refuse(made);
        }
    }
    if (!is_watched()) return status;
    const char *implementation = nullptr;
    if (status == dnnl_success)
        dnnl_primitive_desc_query(*made, dnnl_query_impl_info_str, 0, &implementation);
    for (const primitive_t &primitive : primitives)
        if (!strcmp(primitive.name, name))
            judge(primitive, is_backward, kind == dnnl_cpu, implementation,
                    cut_types_among(descriptors, count));
    return status;
}
