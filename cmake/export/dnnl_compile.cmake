# How the units are compiled: the rows of the table of flags, the sets of flags, and the parts.

if(NOT CMAKE_CXX_STANDARD OR CMAKE_CXX_STANDARD EQUAL 98 OR CMAKE_CXX_STANDARD LESS dnnl_standard)
  set(CMAKE_CXX_STANDARD ${dnnl_standard})
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The units are unity groups already, and two of them may clash.
set(CMAKE_UNITY_BUILD OFF)

# Start each compiler through launch.sh, without which ccache refuses a precompiled header. Where
# that cannot be done, nothing is precompiled. Neither is it for a launcher that sends preprocessed
# text to other machines.
get_property(global_launcher GLOBAL PROPERTY RULE_LAUNCH_COMPILE)
get_directory_property(inherited_launcher RULE_LAUNCH_COMPILE)
if(MSVC OR NOT CMAKE_HOST_UNIX OR global_launcher OR inherited_launcher
   OR CMAKE_CXX_COMPILER_LAUNCHER MATCHES "distcc|icecc")
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
if(DNNL_SHIP OR NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  dnnl_script(launch launch.sh)
  set(paths absolute)
  if(DNNL_SHIP)
    set(paths relative)
  endif()
  foreach(language C CXX)
    list(LENGTH CMAKE_${language}_COMPILER_LAUNCHER words)
    list(PREPEND CMAKE_${language}_COMPILER_LAUNCHER ${launch} ${paths} ${words})
  endforeach()
endif()

add_library(dnnl_flags INTERFACE)
if(DNNL_LIBRARY_TYPE STREQUAL "SHARED" OR DNNL_SHIP)
  target_compile_definitions(dnnl_flags INTERFACE DNNL_DLL DNNL_DLL_EXPORTS)
endif()
# As in stock oneDNN, these reach the linker too, and an -O among them yields to the build's own.
string(REGEX REPLACE "(^| )-O[0-9a-z]*" "" machine_flags "${DNNL_ARCH_OPT_FLAGS}")
if(NOT machine_flags STREQUAL "")
  target_compile_options(dnnl_flags INTERFACE "SHELL:${machine_flags}")
endif()
if(NOT MSVC)
  string(PREPEND CMAKE_SHARED_LINKER_FLAGS "${machine_flags} ")
endif()

# Verbose messages hold __FILE__, which should be the path in oneDNN's tree wherever the export
# lies. A file is reached through an include folder, or from a unit.
if(NOT MSVC)
  set(map -fmacro-prefix-map)
  if(DNNL_SHIP)
    set(map -ffile-prefix-map)
    target_compile_options(dnnl_flags INTERFACE -fdebug-prefix-map=/proc/self/cwd=.)
  endif()
  target_compile_options(dnnl_flags INTERFACE
    "${map}=${PROJECT_SOURCE_DIR}/=" "${map}=${PROJECT_SOURCE_DIR}/units/../=")
endif()
if(DNNL_SHIP AND DNNL_DEBUG_SYMBOLS)
  target_compile_options(dnnl_flags INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:-g>")
endif()

# All the flags that the parent gives, for a row that yields to one of them.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
get_directory_property(options COMPILE_OPTIONS)
get_directory_property(definitions COMPILE_DEFINITIONS)
get_directory_property(link_options LINK_OPTIONS)
string(JOIN " " dnnl_parents_flags "${CMAKE_CXX_FLAGS}" "${CMAKE_CXX_FLAGS_${build_type}}"
  "${CMAKE_SHARED_LINKER_FLAGS}" ${options} ${definitions} ${link_options})

# Read a row of the table of flags into the_*, and leave the calling function if it does not apply.
macro(dnnl_read_row)
  cmake_parse_arguments(PARSE_ARGV 1 the "CXX_ONLY;OPTIMISED;FOR_USERS" "SINCE;UNLESS" "COMPILERS;ROLES")
  if(NOT (dnnl_compiler IN_LIST the_COMPILERS OR dnnl_vendor IN_LIST the_COMPILERS)
     OR (the_SINCE AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS the_SINCE)
     OR (the_UNLESS AND dnnl_parents_flags MATCHES "${the_UNLESS}"))
    return()
  endif()
endmacro()

function(dnnl_compile_with flags)
  dnnl_read_row()
  set(flags "SHELL:${flags}")
  if(the_CXX_ONLY)
    set(flags "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
  endif()
  if(the_OPTIMISED)
    set(flags "$<$<NOT:$<CONFIG:Debug>>:${flags}>")
  endif()
  if(NOT the_ROLES)
    target_compile_options(dnnl_flags INTERFACE "${flags}")
  endif()
  foreach(role ${the_ROLES})
    set(dnnl_flags_of_${role} ${dnnl_flags_of_${role}} "${flags}" PARENT_SCOPE)
  endforeach()
endfunction()

# Its object is never linked, and to preprocess it takes a fraction of the time.
set_source_files_properties(cmake/empty.cpp PROPERTIES COMPILE_OPTIONS "-E;-P")

# What several parts are compiled with, as the target dnnl_flags.<name>. The name follows from the
# content, so that a command is the same in every export, and a compile cache can serve them all.
function(dnnl_flag_set name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "ROLE" "OPTIONS;DEFINES;INCLUDES;PRECOMPILE")
  set(target dnnl_flags.${name})
  add_library(${target} INTERFACE)
  target_link_libraries(${target} INTERFACE dnnl_flags)
  target_compile_definitions(${target} INTERFACE ${the_DEFINES})
  target_include_directories(${target} INTERFACE ${the_INCLUDES})
  target_compile_options(${target} INTERFACE ${dnnl_flags_of_${the_ROLE}} ${the_OPTIONS})
  if(the_PRECOMPILE AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    add_library(dnnl_precompiled.${name} OBJECT cmake/empty.cpp)
    dnnl_compile_as(dnnl_precompiled.${name} ${name})
    # A name in quotes is looked for in the include folders, and stays free of this folder's path.
    list(TRANSFORM the_PRECOMPILE REPLACE "(.+)" "\"\\1\"")
    target_precompile_headers(dnnl_precompiled.${name} PRIVATE ${the_PRECOMPILE})
  endif()
endfunction()

function(dnnl_compile_as target flag_set)
  target_link_libraries(${target} PRIVATE dnnl_flags.${flag_set})
  # Our folders come before the parent's, which may hold another oneDNN's headers.
  get_target_property(folders dnnl_flags.${flag_set} INTERFACE_INCLUDE_DIRECTORIES)
  target_include_directories(${target} BEFORE PRIVATE ${folders})
endfunction()

# The units of one component that share a set of flags, as the object library dnnl_<name>.
function(dnnl_part name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "FLAGS" "SOURCES")
  add_library(dnnl_${name} OBJECT ${the_SOURCES})
  dnnl_compile_as(dnnl_${name} ${the_FLAGS})
  if(TARGET dnnl_precompiled.${the_FLAGS})
    target_precompile_headers(dnnl_${name} REUSE_FROM dnnl_precompiled.${the_FLAGS})
  endif()
endfunction()

# An option's macro goes only to the units that read it, so that a change of it compiles only those.
function(dnnl_option_macro definition)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "SOURCES")
  set_property(SOURCE ${the_SOURCES} APPEND PROPERTY COMPILE_DEFINITIONS "${definition}")
endfunction()
