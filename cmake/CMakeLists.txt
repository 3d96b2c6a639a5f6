# The project that scikit-build-core builds when any onednn.* setting is given.
#
# Its one target runs the pipeline, which configures oneDNN's own CMake, plans, compiles what the
# selection reaches, links, and verifies. ONEDNN_CONFIG_REQUEST names the request's file.
cmake_minimum_required(VERSION 3.25)
project(onednn_config LANGUAGES NONE)

if(NOT SKBUILD OR NOT DEFINED ENV{ONEDNN_CONFIG_REQUEST})
  message(FATAL_ERROR
    "This project is built by pip or onednn-config. From CMake, include OneDNNConfig.cmake.")
endif()

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH project_root)
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
cmake_path(GET CMAKE_MAKE_PROGRAM PARENT_PATH ninja_folder)
set(stage "${PROJECT_BINARY_DIR}/onednn")

add_custom_target(trimmed_onednn ALL
  COMMAND "${CMAKE_COMMAND}" -E env
    --modify "PYTHONPATH=path_list_prepend:${project_root}/configurator"
    --modify "PATH=path_list_append:${ninja_folder}"
    --modify "PATH=path_list_append:${cmake_folder}"
    "${Python_EXECUTABLE}" -m onednn_config.builder.backend "${stage}"
  COMMENT "Building a trimmed oneDNN"
  USES_TERMINAL VERBATIM)

install(DIRECTORY "${stage}/" DESTINATION . USE_SOURCE_PERMISSIONS)
