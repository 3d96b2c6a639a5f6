# The project that scikit-build-core builds when any onednn.* setting is given.
#
# What has to be compiled is only certain after a link, and one CMake run cannot add sources to
# itself. So a single target runs the pipeline, which configures oneDNN's own CMake, compiles
# what the selection reaches, links, and verifies.
cmake_minimum_required(VERSION 3.25)
project(onednn_config LANGUAGES NONE)

if(NOT SKBUILD)
  message(FATAL_ERROR
    "This project is built by pip or onednn-config. From CMake, include OneDNNConfig.cmake.")
endif()

include(Settings.cmake)
set(settings "${PROJECT_BINARY_DIR}/settings")
write_settings("${settings}")

cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH project_root)
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
cmake_path(GET CMAKE_MAKE_PROGRAM PARENT_PATH ninja_folder)
set(stage "${PROJECT_BINARY_DIR}/onednn")

add_custom_target(trimmed_onednn ALL
  COMMAND "${CMAKE_COMMAND}" -E env
    --modify "PYTHONPATH=path_list_prepend:${project_root}/configurator"
    --modify "PATH=path_list_append:${ninja_folder}"
    --modify "PATH=path_list_append:${cmake_folder}"
    "${Python_EXECUTABLE}" -m onednn_config.pipeline.backend
    "${settings}" "${stage}" "${project_root}"
  COMMENT "Building a trimmed oneDNN"
  USES_TERMINAL VERBATIM)

install(DIRECTORY "${stage}/" DESTINATION . USE_SOURCE_PERMISSIONS)
