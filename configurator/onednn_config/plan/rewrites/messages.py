"""Print the messages of oneDNN's checks through one shared function.

Each check that can refuse a problem says why under `ONEDNN_VERBOSE`, through the macro `VINFO`.
Upstream's macro expands to all the code that formats and prints the line, at every check.
"""

import re

from onednn_config.plan.rewrites.rewrite import Original, Rewrite
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_PRINTS = re.compile(r"^#define VFORMAT\(stamp, (flagkind, )?apitype, logtype, logsubtype,", re.M)
_LOGS = re.compile(
    r"^#define VINFO\(apitype, logtype, logsubtype, component, msg, \.\.\.\)[\\\s]*do \{[\\\s]*"
    r'if \([^;]*VFORMAT\([^;]*#component "," msg ",%s:%d",[^;]*;[\\\s]*\} while \(0\)$',
    re.M,
)
# The shared function prints through upstream's `VFORMAT`, so that a line keeps the prefix and the
# logger of its own release.
_SHARED = """\
#include <cstdarg>
#include <string>
#define VERBOSE_as_given "%s"
#define VERBOSE_left_out ""
namespace dnnl { namespace impl {
#ifdef __GNUC__
__attribute__((cold))
#endif
inline void print_shared_message(verbose_t::flag_kind kind, const char *columns, const char *file,
        int line, const char *format, ...) {
    va_list values, again;
    va_start(values, format);
    va_copy(again, values);
    const int size = vsnprintf(nullptr, 0, format, values);
    std::string text(size < 0 ? 1 : size + 1, '\\0');
    vsnprintf(&text[0], text.size(), format, again);
    va_end(again);
    va_end(values);
    std::string api(columns);
    const size_t comma = api.find(',');
    api[comma] = '\\0';
    VFORMAT(get_msec(), KIND as_given, left_out, api.c_str(), "%s,%s:%d", columns + comma + 1,
            text.c_str(), file, line);
    (void)kind;
}
} }
#undef VINFO
#define VINFO(api, stage, step, part, format, ...) \\
    do { \\
        constexpr auto shared_kind_ = dnnl::impl::verbose_t::stage##_##step; \\
        if (dnnl::impl::get_verbose(shared_kind_)) \\
            dnnl::impl::print_shared_message(shared_kind_, \\
                    CONCAT2(VERBOSE_, api) "," VERBOSE_##stage VERBOSE_##step "," #part, \\
                    __FILENAME__, __LINE__, format, ##__VA_ARGS__); \\
    } while (0)
"""


def _shared(file: Original) -> dict[str, str] | None:
    """Redefine `VINFO` at the end of its header, so that a check holds only a test and a call.

    `VFORMAT` takes the kind of message as an argument in some releases only, which is what the word
    `KIND` in `_SHARED` is for.

    Before:  #define VINFO(...) if (is_verbose()) { /* read the clock, format, print */ }
    After:   #define VINFO(...) if (is_verbose()) print_shared_message(__FILE__, __LINE__, ...);
    """
    before, guard_end, after = file.text.rpartition("#endif")
    if not ((prints := _PRINTS.search(before)) and _LOGS.search(before)):
        return None
    own = _SHARED.replace("KIND ", "kind, " if prints[1] else "")
    return {file.path: before + own + guard_end + after}


REWRITE = Rewrite(
    name="shared messages",
    saves="code to print a message at every check",
    places={OLDEST: ("src/common/verbose.hpp",)},
    change=_shared,
    relies_on=lambda file: spans.macros(file.text, "VINFO|VFORMAT"),
    is_fixed=True,
)
