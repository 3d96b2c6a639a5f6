# The options that a parent project may set, and the check of those that the export has settled.

option(DNNL_SHIP "Build as `onednn-config build` does, for the install component dnnl_ship" OFF)
option(DNNL_DEBUG_SYMBOLS "With DNNL_SHIP, also write the debug symbols as a file of their own" OFF)
if(DNNL_SHIP AND NOT (CMAKE_HOST_UNIX AND CMAKE_GENERATOR STREQUAL "Ninja"))
  message(FATAL_ERROR "DNNL_SHIP needs the Ninja generator, on Linux.")
endif()

# A setting of stock oneDNN, under either of its prefixes.
function(dnnl_setting name default)
  if(DEFINED ONEDNN_${name})
    set(DNNL_${name} "${ONEDNN_${name}}" PARENT_SCOPE)
  elseif(NOT DEFINED DNNL_${name})
    set(DNNL_${name} "${default}" PARENT_SCOPE)
  endif()
endfunction()

dnnl_setting(LIBRARY_TYPE SHARED)
dnnl_setting(LIBRARY_NAME dnnl)
dnnl_setting(DPCPP_HOST_COMPILER DEFAULT)
dnnl_setting(ARCH_OPT_FLAGS HostOpts)
string(TOUPPER "${DNNL_LIBRARY_TYPE}" DNNL_LIBRARY_TYPE)
if(NOT DNNL_LIBRARY_TYPE MATCHES "^(SHARED|STATIC)$")
  message(FATAL_ERROR "ONEDNN_LIBRARY_TYPE is ${DNNL_LIBRARY_TYPE}. Give SHARED or STATIC.")
endif()
if(DNNL_ARCH_OPT_FLAGS STREQUAL "HostOpts")
  set(DNNL_ARCH_OPT_FLAGS "")
  # clang-cl takes gcc's -m flags, and cl needs none.
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
    set(DNNL_ARCH_OPT_FLAGS "${dnnl_baseline}")
  endif()
endif()

function(dnnl_canonical result value)
  string(TOUPPER "${value}" value)
  string(REGEX REPLACE "^(1|TRUE|YES|Y)$" ON value "${value}")
  string(REGEX REPLACE "^(0|FALSE|NO|N)$" OFF value "${value}")
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# An option that the export has settled. The parent may repeat it, ask for a part of a list, or give
# one of the further arguments, which name a part of what the export holds.
function(dnnl_settled name value)
  dnnl_canonical(exported "${value}")
  foreach(option ONEDNN_${name} DNNL_${name})
    dnnl_canonical(lacking "${${option}}")
    list(REMOVE_ITEM lacking "" ${exported} ${ARGN})
    if(NOT lacking STREQUAL "" AND NOT (exported STREQUAL "ALL" AND name MATCHES "_(PRIMITIVE|GPU_ISA)$"))
      message(FATAL_ERROR "${option} is \"${${option}}\", and this oneDNN was exported with "
        "\"${value}\". Remove the option, or change ${PROJECT_SOURCE_DIR}/preset.toml and run "
        "`onednn-config export` again.")
    endif()
  endforeach()
  set(dnnl_settled_${name} "${value}" PARENT_SCOPE)
endfunction()

# An option that only defines a macro. If the parent turns it the other way, every unit gets `flag`,
# which comes after the exported macros on the command line.
function(dnnl_switch name exported flag)
  dnnl_setting(${name} "${exported}")
  if((DNNL_${name} AND NOT exported) OR (exported AND NOT DNNL_${name}))
    target_compile_options(dnnl_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${flag}>")
  endif()
endfunction()

# Options for the parts of stock oneDNN that an export does not have.
function(dnnl_unread)
  foreach(name ${ARGN})
    if(ONEDNN_${name} OR DNNL_${name})
      message(NOTICE "ONEDNN_${name} is not read: this oneDNN is an export of the library alone.")
    endif()
  endforeach()
endfunction()
