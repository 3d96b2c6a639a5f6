"""Hand the body of a parallel loop to the threads by reference, and keep one copy of each loop.

oneDNN passes every body as a `std::function`. For each of its hundreds of lambdas, that takes code
to copy the lambda to the heap and to free it again, and the call is inlined beside that code.
"""

import re

from onednn_config.plan.rewrites.rewrite import ONE_COPY, Original, Rewrite, edited
from onednn_config.upstream import spans
from onednn_config.upstream.catalog import OLDEST

_LOOP_BODY = """\
#if DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_THREADPOOL
template <typename Signature> using loop_body_t = std::function<Signature>;
#else
template <typename Signature> class loop_body_t;
template <typename... Indices> class loop_body_t<void(Indices...)> {
    const void *lambda_;
    void (*call_)(const void *, Indices...);
    template <typename Lambda>
    [[gnu::noinline]] static void foldable(const void *lambda, Indices... indices) {
        (*static_cast<const Lambda *>(lambda))(indices...);
    }
    template <typename Lambda> static void call(const void *lambda, Indices... indices) {
        if (std::is_same<void(Indices...), void(int, int)>::value)
            foldable<Lambda>(lambda, indices...);
        else
            (*static_cast<const Lambda *>(lambda))(indices...);
    }
public:
    template <typename Lambda>
    loop_body_t(const Lambda &lambda) : lambda_(&lambda), call_(&call<Lambda>) {}
    void operator()(Indices... indices) const { call_(lambda_, indices...); }
};
#endif
"""
"""A user's thread pool may run a body after the call has returned, and so gets a copy.

The linker does not fold `call`, whose address is taken, though many bodies are the same for every
ISA. So a body that runs once for each thread, where a jump costs nothing, stands in `foldable`.
"""


def _by_reference(file: Original) -> dict[str, str] | None:
    """Give each loop a `loop_body_t`, which only points to the caller's lambda.

    The loops lose `static`, so that the linker keeps one copy for the whole library.

    Before:  static inline void in_parallel(int n, const std::function<void(int)> &body);
    After:   [[gnu::noinline]] inline void in_parallel(int n, const loop_body_t<void(int)> &body);
    """
    text = file.text
    for old in spans.functions_with(text, "std::function<"):
        new = old.replace("std::function<", "loop_body_t<").removeprefix("static ")
        text = text.replace(old, ONE_COPY + new if re.match(r"inline void parallel", new) else new)
    text = edited(text, {r"^(?=.*\bvoid parallel\(int\b)": _LOOP_BODY})
    return {file.path: text} if text else None


REWRITE = Rewrite(
    name="loop bodies by reference",
    saves="code to copy and free the body of every parallel loop",
    places={OLDEST: ("src/common/dnnl_thread.hpp",)},
    change=_by_reference,
    relies_on=lambda file: spans.functions_with(file.text, "std::function<"),
    is_fixed=True,
)
