cmake_minimum_required(VERSION 3.18)
project(softmax CXX)

add_subdirectory(third_party/onednn)
add_executable(softmax main.cpp)
target_link_libraries(softmax PRIVATE DNNL::dnnl)
