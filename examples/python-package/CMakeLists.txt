cmake_minimum_required(VERSION 3.18)
project(tiny_softmax CXX)
find_package(pybind11 CONFIG REQUIRED)

# Linked into the module, so that the wheel has no second library to find.
set(ONEDNN_LIBRARY_TYPE STATIC CACHE STRING "")
add_subdirectory(third_party/onednn EXCLUDE_FROM_ALL)

pybind11_add_module(tiny_softmax module.cpp)
target_link_libraries(tiny_softmax PRIVATE DNNL::dnnl)
install(TARGETS tiny_softmax DESTINATION .)
