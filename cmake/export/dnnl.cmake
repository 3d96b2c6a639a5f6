# The functions that CMakeLists.txt calls. This folder is written by onednn-config, and is the same
# in every export.

if(NOT CMAKE_SYSTEM_NAME STREQUAL dnnl_system OR NOT CMAKE_SYSTEM_PROCESSOR IN_LIST dnnl_processors)
  list(GET dnnl_processors 0 processor)
  message(FATAL_ERROR "This oneDNN was exported for ${dnnl_system} on ${processor}, and the build "
    "is for ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}. Export it again with that --target.")
endif()

# The names by which a row of the table of flags picks its compiler.
set(dnnl_vendor none)
if(CMAKE_CXX_COMPILER_ID STREQUAL "IntelLLVM" AND NOT MSVC)
  set(dnnl_vendor intel)
endif()
if(MSVC)
  set(dnnl_compiler msvc)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang|IntelLLVM")
  set(dnnl_compiler clang)
else()
  set(dnnl_compiler gcc)
endif()

# Copy a shell script into the build folder, since a checkout may have given it CRLF line ends.
function(dnnl_script result name)
  configure_file(cmake/${name} ${name} @ONLY NEWLINE_STYLE LF)
  set(${result} sh "${PROJECT_BINARY_DIR}/${name}" PARENT_SCOPE)
endfunction()

foreach(part options packages compile link install)
  include("${CMAKE_CURRENT_LIST_DIR}/dnnl_${part}.cmake")
endforeach()
