cmake_minimum_required(VERSION 3.19)
project(tiny_softmax CXX)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import onednn_config; print(onednn_config.cmake_module_dir())"
  OUTPUT_VARIABLE modules OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
include("${modules}/OneDNNConfig.cmake")
onednn_config_add_library(dnn PRESET onednn.toml DESTINATION tiny_softmax.libs USED_FROM .)

pybind11_add_module(tiny_softmax module.cpp)
target_link_libraries(tiny_softmax PRIVATE dnn)
install(TARGETS tiny_softmax DESTINATION .)
