"""The entries of the first screen. Each setting names the one that holds its rows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Submenu:
    name: str
    title: str
    heading: str
    """What it stands under on the first screen."""
    summary: str
    is_one_choice: bool = False
    """It asks one question, so it opens on the present answer and closes on a new one."""

    @property
    def key(self) -> str:
        return f"submenu:{self.name}"


_FIRST, _MORE = "What to build", "More settings"

# fmt: off
SUBMENUS = (
    Submenu("workload", "Workload", _FIRST, is_one_choice=True,
            summary="Whether the library only runs models, or trains them too. Inference leaves "
            "out the backward passes."),
    Submenu("primitives", "Primitives", _FIRST,
            "The operations in the library, such as matmul. Choose those that your program calls: "
            "what they need comes along."),
    Submenu("gpu", "GPU ISAs", _FIRST,
            "The generations of Intel GPU to build kernels for. With none, the library runs on "
            "CPUs only."),
    Submenu("release", "oneDNN release", _FIRST, is_one_choice=True,
            summary="The version of oneDNN. Choosing a primitive or a GPU that it lacks switches "
            "it for you."),
    Submenu("cpu", "CPU", _MORE,
            "The processors to build kernels for, and how the library uses threads."),
    Submenu("dtypes", "Data types", _MORE,
            "The number formats to keep kernels for. Fewer make a smaller library."),
    Submenu("apis", "APIs", _MORE,
            "The interfaces beside the primitives: the Graph API, the BLAS functions and more."),
    Submenu("packaging", "Packaging", _MORE,
            "The system that the library is for, and the name that programs load it by."),
    Submenu("advanced", "Advanced", _MORE,
            "What few builds change. A preset's CMake options and trimmed implementations are "
            "here too."),
    Submenu("build", "Source and jobs", _MORE,
            "Where oneDNN's source comes from, and how many compilers run at once. A preset holds "
            "neither."),
)
# fmt: on
SUBMENU = {submenu.name: submenu for submenu in SUBMENUS}
