# Build a trimmed oneDNN while a project configures, and give a target to link.
#
#   onednn_config_add_library(<target> PRESET <name or file>
#                             [STATIC] [SOURCE <folder or archive>] [FLAGS <flag>...]
#                             [DESTINATION <folder> [USED_FROM <folder>...]])
#
# With DESTINATION, the shared library is installed there, and whatever links to <target> gets a run
# path to it. USED_FROM names the folders that those binaries are installed in, if they are others.
# FLAGS go to `onednn-config build`. Relative paths start at the calling CMakeLists.txt.
# The built folder is left in <target>_ROOT. Set ONEDNN_CONFIG_EXECUTABLE if the tool is not on PATH.

include_guard(GLOBAL)
cmake_policy(VERSION 3.19...3.31)

# The preset's file and those it extends, as a list.
function(_onednn_config_preset_files output preset)
  execute_process(
    COMMAND "${ONEDNN_CONFIG_EXECUTABLE}" presets "--files=${preset}"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    RESULT_VARIABLE result
    OUTPUT_VARIABLE lines
    ERROR_VARIABLE problem
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT result EQUAL 0)
    message(FATAL_ERROR "onednn-config failed (${result}):\n${problem}")
  endif()
  string(REPLACE "\n" ";" files "${lines}")
  set(${output} "${files}" PARENT_SCOPE)
endfunction()

# The run path is relative, so the installed files can move together, as they do in a wheel.
function(_onednn_config_install target destination)
  get_target_property(type DNNL::dnnl TYPE)
  if(NOT type STREQUAL "SHARED_LIBRARY")
    return()
  endif()
  get_target_property(library DNNL::dnnl IMPORTED_LOCATION)
  install(PROGRAMS "${library}" DESTINATION "${destination}")
  if(WIN32)
    return()
  endif()
  get_filename_component(destination "${destination}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  foreach(folder IN LISTS ARGN)
    get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
    file(RELATIVE_PATH way "${folder}" "${destination}")
    string(REGEX REPLACE "/$" "" way "$ORIGIN/${way}")
    target_link_options(${target} INTERFACE "SHELL:-Xlinker \"-rpath=${way}\"")
  endforeach()
endfunction()

function(onednn_config_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC" "PRESET;SOURCE;DESTINATION" "FLAGS;USED_FROM")
  list(REMOVE_ITEM arg_KEYWORDS_MISSING_VALUES FLAGS)
  if(NOT DEFINED arg_PRESET OR DEFINED arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES
     OR (DEFINED arg_USED_FROM AND NOT DEFINED arg_DESTINATION))
    message(FATAL_ERROR "Usage: onednn_config_add_library(<target> PRESET <name or file> "
                        "[STATIC] [SOURCE <folder or archive>] [FLAGS <flag>...] "
                        "[DESTINATION <folder> [USED_FROM <folder>...]])")
  endif()
  if(TARGET DNNL::dnnl)
    message(FATAL_ERROR "DNNL::dnnl already exists in this directory. A program can link only one "
                        "oneDNN: remove the other, or make each call in a directory of its own.")
  endif()
  find_program(ONEDNN_CONFIG_EXECUTABLE onednn-config DOC "The onednn-config command")
  if(NOT ONEDNN_CONFIG_EXECUTABLE)
    message(FATAL_ERROR "onednn-config is not on PATH. Install it, or set ONEDNN_CONFIG_EXECUTABLE.")
  endif()

  _onednn_config_preset_files(inputs "${arg_PRESET}")
  set(root "${CMAKE_CURRENT_BINARY_DIR}/onednn-config/${target}")
  set(flags "--preset=${arg_PRESET}" "--out=${root}")
  if(arg_STATIC)
    list(APPEND flags --static)
  endif()
  if(CMAKE_CXX_COMPILER_LAUNCHER)
    list(JOIN CMAKE_CXX_COMPILER_LAUNCHER "' '" launcher)
    list(APPEND flags "--launcher='${launcher}'")
  endif()
  set(source "")
  if(DEFINED arg_SOURCE)
    get_filename_component(source "${arg_SOURCE}" ABSOLUTE)
    list(APPEND flags "--source=${source}")
    if(EXISTS "${source}" AND NOT IS_DIRECTORY "${source}")
      list(APPEND inputs "${source}")
    endif()
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${inputs})

  # A build replaces the headers, which recompiles the project, so it runs only after a change.
  file(TIMESTAMP "${ONEDNN_CONFIG_EXECUTABLE}" installed UTC)
  set(wanted "${ONEDNN_CONFIG_EXECUTABLE};${installed};${flags};${arg_FLAGS}")
  foreach(input IN LISTS inputs)
    file(SHA256 "${input}" checksum)
    string(APPEND wanted ";${checksum}")
  endforeach()
  set(stamp "${root}.stamp")
  set(package "${root}/lib/cmake/dnnl/dnnl-config.cmake")
  set(made "")
  # Only the tool can tell whether a source folder has changed.
  if(EXISTS "${stamp}" AND EXISTS "${package}" AND NOT IS_DIRECTORY "${source}")
    file(READ "${stamp}" made)
  endif()

  if(NOT made STREQUAL wanted)
    message(STATUS "Building oneDNN from the preset ${arg_PRESET}")
    file(REMOVE "${stamp}")
    execute_process(
      COMMAND "${ONEDNN_CONFIG_EXECUTABLE}" build ${flags} ${arg_FLAGS}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      RESULT_VARIABLE result)
    if(NOT result EQUAL 0)
      message(FATAL_ERROR "onednn-config build failed (${result}). The cause is above.")
    endif()
    file(WRITE "${stamp}" "${wanted}")
  endif()

  include("${package}")
  add_library(${target} INTERFACE)
  target_link_libraries(${target} INTERFACE DNNL::dnnl)
  if(DEFINED arg_DESTINATION)
    if(NOT DEFINED arg_USED_FROM)
      set(arg_USED_FROM "${arg_DESTINATION}")
    endif()
    _onednn_config_install(${target} "${arg_DESTINATION}" ${arg_USED_FROM})
  endif()
  set(${target}_ROOT "${root}" PARENT_SCOPE)
endfunction()
