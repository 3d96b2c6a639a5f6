# Find what the library depends on. The target dnnl_flags gets what each package needs to compile.

get_filename_component(dnnl_sycl_root "${CMAKE_CXX_COMPILER}" REALPATH)
get_filename_component(dnnl_sycl_root "${dnnl_sycl_root}/../.." ABSOLUTE)

# Only files with device code are compiled with -fsycl, so the others are shown its headers.
function(dnnl_use_sycl)
  set(headers "${dnnl_sycl_root}/include")
  if(NOT EXISTS "${headers}/sycl/sycl.hpp")
    message(FATAL_ERROR "This oneDNN was exported for SYCL, which ${CMAKE_CXX_COMPILER} cannot "
      "compile. Configure a new build folder with CXX=icpx and CC=icx.")
  endif()
  target_include_directories(dnnl_flags SYSTEM INTERFACE "${headers}")
  target_compile_definitions(dnnl_flags INTERFACE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
  # A parent names a host compiler so that it can link with that one, without Intel's libraries.
  if(NOT DNNL_DPCPP_HOST_COMPILER STREQUAL "DEFAULT")
    message(NOTICE "ONEDNN_DPCPP_HOST_COMPILER: ${CMAKE_CXX_COMPILER} compiles the host code too, "
      "in a way that ${DNNL_DPCPP_HOST_COMPILER} can link.")
    if(dnnl_vendor STREQUAL "intel")
      target_compile_options(dnnl_flags INTERFACE -no-intel-lib)
    endif()
  endif()
endfunction()

# Find the Arm Compute Library by the variables that stock oneDNN reads.
function(dnnl_use_acl)
  find_path(ACL_INCLUDE_DIR arm_compute/graph.h PATHS ENV ACL_ROOT_DIR PATH_SUFFIXES include)
  find_library(ACL_LIBRARY arm_compute PATHS ENV ACL_ROOT_DIR PATH_SUFFIXES lib build)
  if(NOT ACL_INCLUDE_DIR OR NOT ACL_LIBRARY)
    message(FATAL_ERROR "This oneDNN was exported with the Arm Compute Library, which was not "
      "found. Set ACL_ROOT_DIR in the environment to its folder.")
  endif()
  target_include_directories(dnnl_flags SYSTEM INTERFACE "${ACL_INCLUDE_DIR}" "${ACL_INCLUDE_DIR}/include")
endfunction()

# Compile for OpenMP as usual, and link to the runtime that the preset names. With a second
# runtime in the process, the program's omp_set_num_threads would not reach oneDNN.
function(dnnl_use_openmp_runtime name)
  if(name MATCHES "^libgomp" AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    message(FATAL_ERROR "This oneDNN was exported for ${name}, which runs only gcc's OpenMP code. "
      "Build with gcc, or export it again with another --openmp-runtime.")
  endif()
  find_library(DNNL_OPENMP_LIBRARY "${name}" HINTS ENV LIBRARY_PATH ENV LD_LIBRARY_PATH
    PATHS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
  if(NOT DNNL_OPENMP_LIBRARY)
    message(FATAL_ERROR "This oneDNN was exported for ${name}, which was not found. "
      "Set DNNL_OPENMP_LIBRARY to its path.")
  endif()
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_compile_options(dnnl_flags INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:${OpenMP_CXX_FLAGS}>")
endfunction()

# Find the BLAS library of ONEDNN_BLAS_VENDOR, by its name in FindBLAS and its header.
function(dnnl_use_blas BLA_VENDOR header)
  find_package(BLAS REQUIRED)
  list(GET BLAS_LIBRARIES 0 library)
  get_filename_component(folder "${library}" DIRECTORY)
  find_path(BLAS_INCLUDE_DIR "${header}" REQUIRED
    HINTS ENV CPATH "${folder}/../include" "${folder}/../../include")
  target_include_directories(dnnl_flags SYSTEM INTERFACE "${BLAS_INCLUDE_DIR}")
  set(BLAS_LIBRARIES "${BLAS_LIBRARIES}" PARENT_SCOPE)
endfunction()

# Find the packages. Sets dnnl_libraries, to link to, and dnnl_packages, which an installed
# library must find again.
function(dnnl_uses)
  cmake_parse_arguments(PARSE_ARGV 0 the "" "OPENMP_RUNTIME" "PACKAGES;BLAS")
  foreach(root TBBROOT OPENCLROOT)
    list(APPEND CMAKE_PREFIX_PATH ${dnnl_settled_${root}} ${${root}} $ENV{${root}})
  endforeach()
  set(target_of_Threads Threads::Threads)
  set(target_of_OpenMP OpenMP::OpenMP_CXX)
  set(target_of_TBB TBB::tbb)
  set(target_of_OpenCL OpenCL::OpenCL)
  set(libraries ${CMAKE_DL_LIBS})
  set(packages "")
  foreach(package ${the_PACKAGES})
    if(package STREQUAL "SYCL")
      dnnl_use_sycl()
      list(APPEND libraries -fsycl)
    elseif(package STREQUAL "ACL")
      dnnl_use_acl()
      list(APPEND libraries "${ACL_LIBRARY}")
    elseif(package STREQUAL "OpenMP" AND the_OPENMP_RUNTIME)
      dnnl_use_openmp_runtime("${the_OPENMP_RUNTIME}")
      list(APPEND libraries "${DNNL_OPENMP_LIBRARY}")
    else()
      if(NOT TARGET ${target_of_${package}})
        find_package(${package} REQUIRED)
      endif()
      list(APPEND packages ${package})
      list(APPEND libraries ${target_of_${package}})
    endif()
  endforeach()
  if(the_BLAS)
    dnnl_use_blas(${the_BLAS})
    list(APPEND libraries ${BLAS_LIBRARIES})
  endif()
  target_link_libraries(dnnl_flags INTERFACE ${libraries})
  set(dnnl_packages ${packages} PARENT_SCOPE)
  set(dnnl_libraries ${libraries} PARENT_SCOPE)
endfunction()
