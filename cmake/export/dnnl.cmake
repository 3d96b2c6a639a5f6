# The functions that CMakeLists.txt calls. Written by onednn-config, and the same in every export.

include(CheckLinkerFlag)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|amd64|AMD64")
  message(FATAL_ERROR "This oneDNN was exported for Linux on x86-64, and the build is for "
    "${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}. Use stock oneDNN there.")
endif()

# From C++14 on, Xbyak's registers need no start-up code.
if(NOT CMAKE_CXX_STANDARD OR CMAKE_CXX_STANDARD MATCHES "^(98|11)$")
  set(CMAKE_CXX_STANDARD 14)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# The units are unity groups already, and two of them may clash.
set(CMAKE_UNITY_BUILD OFF)

# Below -O3, gcc 12 drops stores to bit fields, which spoils GPU kernels.
set(dnnl_guards "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 11)
  set(dnnl_guards -fno-ipa-modref)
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
dnnl_setting(ARCH_OPT_FLAGS HostOpts)
string(TOUPPER "${DNNL_LIBRARY_TYPE}" DNNL_LIBRARY_TYPE)
if(NOT DNNL_LIBRARY_TYPE MATCHES "^(SHARED|STATIC)$")
  message(FATAL_ERROR "ONEDNN_LIBRARY_TYPE is ${DNNL_LIBRARY_TYPE}. Give SHARED or STATIC.")
endif()
if(DNNL_ARCH_OPT_FLAGS STREQUAL "HostOpts")
  set(DNNL_ARCH_OPT_FLAGS -msse4.1)
endif()

function(dnnl_canonical result value)
  string(TOUPPER "${value}" value)
  string(REGEX REPLACE "^(1|TRUE|YES|Y)$" ON value "${value}")
  string(REGEX REPLACE "^(0|FALSE|NO|N)$" OFF value "${value}")
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# An option that the export has settled. The parent may repeat it, or ask for a part of a list.
function(dnnl_settled name value)
  dnnl_canonical(exported "${value}")
  foreach(option ONEDNN_${name} DNNL_${name})
    dnnl_canonical(lacking "${${option}}")
    list(REMOVE_ITEM lacking "" ${exported})
    if(NOT lacking STREQUAL "" AND NOT (exported STREQUAL "ALL" AND name MATCHES "_(PRIMITIVE|GPU_ISA)$"))
      message(FATAL_ERROR "${option} is \"${${option}}\", and this oneDNN was exported with "
        "\"${value}\". Remove the option, or change ${PROJECT_SOURCE_DIR}/preset.toml and run "
        "`onednn-config export` again.")
    endif()
  endforeach()
endfunction()

# Options for the parts of stock oneDNN that an export does not have.
function(dnnl_unread)
  foreach(name ${ARGN})
    if(ONEDNN_${name} OR DNNL_${name})
      message(NOTICE "ONEDNN_${name} is not read: this oneDNN is an export of the library alone.")
    endif()
  endforeach()
endfunction()

# Only files with device code are compiled with -fsycl, so the others are shown its headers.
function(dnnl_use_sycl)
  get_filename_component(compiler "${CMAKE_CXX_COMPILER}" REALPATH)
  get_filename_component(headers "${compiler}/../../include" ABSOLUTE)
  if(NOT EXISTS "${headers}/sycl/sycl.hpp")
    message(FATAL_ERROR "This oneDNN was exported for SYCL, which ${CMAKE_CXX_COMPILER} cannot "
      "compile. Configure a new build folder with CXX=icpx and CC=icx.")
  endif()
  target_include_directories(dnnl_flags SYSTEM INTERFACE "${headers}")
  target_compile_features(dnnl_flags INTERFACE cxx_std_17)
  # By default this compiler reorders floating-point arithmetic.
  target_compile_options(dnnl_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-ffp-model=precise;-fno-reciprocal-math>")
endfunction()

# What every component is compiled with.
function(dnnl_common)
  cmake_parse_arguments(PARSE_ARGV 0 the "" "" "DEFINES;INCLUDES;USES")
  add_library(dnnl_flags INTERFACE)
  target_include_directories(dnnl_flags BEFORE INTERFACE ${the_INCLUDES})
  target_compile_definitions(dnnl_flags INTERFACE ${the_DEFINES} $<$<CONFIG:>:NDEBUG>)
  if(DNNL_LIBRARY_TYPE STREQUAL "SHARED")
    target_compile_definitions(dnnl_flags INTERFACE DNNL_DLL DNNL_DLL_EXPORTS)
  endif()
  separate_arguments(flags UNIX_COMMAND "${DNNL_ARCH_OPT_FLAGS}")
  list(APPEND flags -w $<$<CONFIG:>:-O3> -ffunction-sections -fdata-sections -fvisibility=hidden
    -fstack-protector-strong -fcf-protection=full -fno-omit-frame-pointer)
  if(NOT CMAKE_CXX_FLAGS MATCHES "_FORTIFY_SOURCE")
    list(APPEND flags "$<$<NOT:$<CONFIG:Debug>>:SHELL:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2>")
  endif()
  target_compile_options(dnnl_flags INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>"
    "$<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden;-fno-sized-deallocation;-U__cpp_rtti>")

  set(target_of_Threads Threads::Threads)
  set(target_of_OpenMP OpenMP::OpenMP_CXX)
  set(target_of_TBB TBB::tbb)
  set(target_of_OpenCL OpenCL::OpenCL)
  set(libraries ${CMAKE_DL_LIBS})
  if("SYCL" IN_LIST the_USES)
    list(REMOVE_ITEM the_USES SYCL)
    list(APPEND libraries -fsycl)
    dnnl_use_sycl()
  endif()
  foreach(package ${the_USES})
    if(NOT TARGET ${target_of_${package}})
      find_package(${package} REQUIRED)
    endif()
    list(APPEND libraries ${target_of_${package}})
  endforeach()
  target_link_libraries(dnnl_flags INTERFACE ${libraries})
  set(dnnl_packages ${the_USES} PARENT_SCOPE)
  set(dnnl_libraries ${libraries} PARENT_SCOPE)
endfunction()

# One object library. A unit's folder is its role, which says how hard it is optimised.
function(dnnl_component name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "DEPENDS;SOURCES;DEVICE_CODE")
  add_library(${name} OBJECT ${the_SOURCES})
  target_link_libraries(${name} PRIVATE dnnl_flags ${the_DEPENDS})
  foreach(source ${the_SOURCES})
    if(source MATCHES "^units/([a-z]+)/")
      set(optimised "${dnnl_flags_${CMAKE_MATCH_1}}")
      # Verbose messages hold __FILE__, which is reached from the unit or from an include folder.
      set(from_root "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/")
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS
        "${from_root}=;${from_root}${CMAKE_MATCH_0}../../=;$<$<NOT:$<CONFIG:Debug>>:${optimised}>")
    endif()
  endforeach()
  set_property(SOURCE ${the_DEVICE_CODE} APPEND PROPERTY COMPILE_OPTIONS -fsycl)
  set_property(DIRECTORY APPEND PROPERTY DNNL_OBJECTS $<TARGET_OBJECTS:${name}>)
endfunction()

# The aggregate of all components: dnnl, also known as DNNL::dnnl.
function(dnnl_library)
  cmake_parse_arguments(PARSE_ARGV 0 the "" "NAME;SOVERSION;EXPORT_LIST" "ROLES")
  get_directory_property(objects DNNL_OBJECTS)
  add_library(dnnl ${DNNL_LIBRARY_TYPE})
  add_library(DNNL::dnnl ALIAS dnnl)
  # The first copy of an inline function wins, so the fastest role comes first.
  foreach(role ${the_ROLES})
    target_sources(dnnl PRIVATE "$<FILTER:${objects},INCLUDE,[.]dir/units/${role}/>")
  endforeach()
  target_sources(dnnl PRIVATE "$<FILTER:${objects},EXCLUDE,[.]dir/units/>")
  set_target_properties(dnnl PROPERTIES LINKER_LANGUAGE CXX PREFIX "" OUTPUT_NAME ${the_NAME})
  dnnl_setting(LIBRARY_NAME dnnl)
  if(NOT DNNL_LIBRARY_NAME STREQUAL "dnnl" OR DNNL_LIBRARY_TYPE STREQUAL "STATIC")
    set_target_properties(dnnl PROPERTIES OUTPUT_NAME lib${DNNL_LIBRARY_NAME})
  endif()
  if(DEFINED the_SOVERSION)
    set_target_properties(dnnl PROPERTIES SOVERSION ${the_SOVERSION})
  endif()
  target_include_directories(dnnl PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Stock oneDNN generates these there, and parents name that folder.
  file(COPY include/oneapi DESTINATION include FILES_MATCHING REGEX "dnnl_(config|version.*)[.]h")
  target_link_libraries(dnnl PUBLIC ${dnnl_libraries})

  if(DNNL_LIBRARY_TYPE STREQUAL "STATIC")
    # Dead code may name a source that was left out.
    target_link_options(dnnl INTERFACE LINKER:--gc-sections)
  else()
    dnnl_link_small("${the_EXPORT_LIST}")
  endif()
  dnnl_install()
endfunction()

function(dnnl_link_small export_list)
  # `onednn-config size` reads the map.
  target_link_options(dnnl PRIVATE LINKER:--gc-sections,-O2,-z,noexecstack,-z,relro,-z,now
    -Xlinker -Map=$<TARGET_FILE:dnnl>.map)
  if(export_list)
    target_link_options(dnnl PRIVATE "SHELL:-Xlinker \"--version-script=${PROJECT_SOURCE_DIR}/${export_list}\"")
  endif()
  # Never --icf=all: oneDNN compares the addresses of functions. The parent's own linker wins.
  set(candidates "-Wl,--icf=safe")
  get_directory_property(inherited LINK_OPTIONS)
  if(NOT CMAKE_LINKER_TYPE AND NOT "${CMAKE_SHARED_LINKER_FLAGS} ${CMAKE_CXX_FLAGS} ${inherited}" MATCHES "-fuse-ld|--ld-path")
    list(APPEND candidates ${dnnl_folding_linkers})
  endif()
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_EXE_LINKER_FLAGS "${CMAKE_SHARED_LINKER_FLAGS}")
  foreach(candidate ${candidates})
    string(MAKE_C_IDENTIFIER "dnnl_links_with${candidate}" works)
    separate_arguments(candidate)
    check_linker_flag(CXX "${candidate}" ${works})
    if(${works})
      target_link_options(dnnl PRIVATE ${candidate})
      return()
    endif()
  endforeach()
  message(STATUS "oneDNN: the linker cannot fold identical code, so the library is a little larger")
endfunction()

function(dnnl_install)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/dnnl")
  set(config "include(CMakeFindDependencyMacro)\n")
  foreach(dependency ${dnnl_packages})
    string(APPEND config "find_dependency(${dependency})\n")
  endforeach()
  string(APPEND config [[include("${CMAKE_CURRENT_LIST_DIR}/dnnl-targets.cmake")]])
  file(WRITE "${PROJECT_BINARY_DIR}/package/dnnl-config.cmake" "${config}\n")
  write_basic_package_version_file(package/dnnl-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS dnnl EXPORT dnnl-targets)
  install(EXPORT dnnl-targets NAMESPACE DNNL:: DESTINATION "${package}")
  install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package}")
  install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES LICENSE THIRD-PARTY-PROGRAMS DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/dnnl")
endfunction()
