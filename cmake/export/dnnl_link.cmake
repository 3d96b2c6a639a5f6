# Link the parts into the target dnnl, with only the code that its exported functions reach.

include(CheckLinkerFlag)

set(dnnl_link_flags "")
set(dnnl_users_link_flags "")

# A row of the table of flags. One that is FOR_USERS also goes to whatever links a static library.
function(dnnl_link_with flags)
  dnnl_read_row()
  set(dnnl_link_flags ${dnnl_link_flags} "SHELL:${flags}" PARENT_SCOPE)
  if(the_FOR_USERS)
    set(dnnl_users_link_flags ${dnnl_users_link_flags} "SHELL:${flags}" PARENT_SCOPE)
  endif()
endfunction()

# The target dnnl, also known as DNNL::dnnl. PARTS are in the order in which they are linked.
function(dnnl_library)
  cmake_parse_arguments(PARSE_ARGV 0 the "" "NAME;SOVERSION;EXPORT_LIST" "PARTS;PACKAGE_SETTINGS")
  list(TRANSFORM the_PARTS REPLACE "(.+)" "$<TARGET_OBJECTS:dnnl_\\1>" OUTPUT_VARIABLE objects)
  if(WIN32)
    set(the_NAME ${DNNL_LIBRARY_NAME})
  elseif(NOT DNNL_LIBRARY_NAME STREQUAL "dnnl")
    set(the_NAME lib${DNNL_LIBRARY_NAME})
  endif()
  if(MINGW)
    dnnl_write_mingw_script()
  endif()
  # Parents look for the library where stock oneDNN builds it.
  foreach(kind ARCHIVE LIBRARY RUNTIME)
    if(NOT DNNL_SHIP AND NOT CMAKE_${kind}_OUTPUT_DIRECTORY)
      set(CMAKE_${kind}_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/src")
    endif()
  endforeach()

  if(DNNL_LIBRARY_TYPE STREQUAL "SHARED")
    dnnl_add_shared(dnnl)
    if(MINGW)
      dnnl_drop_dead_unwind_data()
    endif()
    if(DNNL_SHIP)
      dnnl_ship_stripped()
    endif()
  elseif(DNNL_SHIP)
    dnnl_add_one_object_archive()
  else()
    add_library(dnnl STATIC ${objects})
    set_target_properties(dnnl PROPERTIES LINKER_LANGUAGE CXX OUTPUT_NAME ${DNNL_LIBRARY_NAME})
    # Dead code may name a source that was left out, so a program links only if that is dropped.
    target_link_options(dnnl INTERFACE ${dnnl_users_link_flags})
    if(MINGW)
      target_link_options(dnnl INTERFACE "$<BUILD_INTERFACE:-T${PROJECT_BINARY_DIR}/dnnl.ld>")
    endif()
    dnnl_slim_archive()
  endif()

  add_library(DNNL::dnnl ALIAS dnnl)
  target_include_directories(dnnl PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Stock oneDNN generates these there, and parents name that folder.
  file(COPY include/oneapi DESTINATION include FILES_MATCHING REGEX "dnnl_(config|version.*)[.]h")
  target_link_libraries(dnnl PUBLIC ${dnnl_libraries})
  if("-fsycl" IN_LIST dnnl_libraries)
    # The library needs the compiler's libintlc. When GNU ld links a program, it does not look for
    # a library's own dependencies in the folders that the compiler gives it.
    target_link_options(dnnl INTERFACE "$<BUILD_INTERFACE:LINKER:-rpath-link=${dnnl_sycl_root}/lib>")
  endif()
  dnnl_install(${the_PACKAGE_SETTINGS})
endfunction()

# The functions below read `objects` and the_* from dnnl_library.

function(dnnl_add_shared target)
  add_library(${target} SHARED ${objects})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX PREFIX "" OUTPUT_NAME ${the_NAME})
  if(DEFINED the_SOVERSION)
    set_target_properties(${target} PROPERTIES SOVERSION ${the_SOVERSION})
  endif()
  if(the_SOVERSION STREQUAL PROJECT_VERSION_MAJOR AND NOT DNNL_SHIP)
    set_target_properties(${target} PROPERTIES VERSION ${the_SOVERSION}.${PROJECT_VERSION_MINOR})
  endif()
  if(DNNL_SHIP)
    # A run path into this machine's folders would tie the library to them.
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endif()
  target_link_options(${target} PRIVATE ${dnnl_link_flags})
  if(MSVC)
    return()
  endif()
  # `onednn-config size` reads the map.
  target_link_options(${target} PRIVATE "SHELL:-Xlinker \"-Map=$<TARGET_FILE:${target}>.map\"")
  if(the_EXPORT_LIST)
    set(list "${PROJECT_SOURCE_DIR}/${the_EXPORT_LIST}")
    target_link_options(${target} PRIVATE "SHELL:-Xlinker \"--version-script=${list}\"")
  endif()
  if(NOT MINGW)
    dnnl_fold_identical_code(${target})
  endif()
endfunction()

# A parent that finds the archive by its path never gets dnnl_users_link_flags, so the dead code is
# dropped from the archive itself. That cannot be done where a parent may call any internal function,
# or where the objects hold more than machine code, as with SYCL and link-time optimisation.
function(dnnl_slim_archive)
  if(NOT the_EXPORT_LIST OR WIN32 OR NOT CMAKE_HOST_UNIX OR "-fsycl" IN_LIST dnnl_libraries
     OR CMAKE_INTERPROCEDURAL_OPTIMIZATION OR CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE
     OR CMAKE_INTERPROCEDURAL_OPTIMIZATION_${build_type} OR dnnl_parents_flags MATCHES "-flto")
    return()
  endif()
  # GNU's tools cannot read an object that lld has joined, and the parent may link with either.
  execute_process(COMMAND "${CMAKE_LINKER}" --version OUTPUT_VARIABLE version ERROR_QUIET)
  if(version MATCHES "^GNU ld")
    set(DNNL_GNU_LD "${CMAKE_LINKER}")
  elseif(NOT CMAKE_CROSSCOMPILING)
    find_program(DNNL_GNU_LD ld.bfd)
  endif()
  if(NOT (CMAKE_NM AND DNNL_GNU_LD AND CMAKE_OBJCOPY))
    message(STATUS "oneDNN: nm, GNU ld or objcopy was not found, so link libdnnl.a with --gc-sections")
    return()
  endif()
  dnnl_script(slim slim_archive.sh)
  add_custom_command(TARGET dnnl POST_BUILD VERBATIM
    COMMAND ${slim} "${CMAKE_NM}" "${DNNL_GNU_LD}" "${CMAKE_OBJCOPY}" "${CMAKE_AR}" $<TARGET_FILE:dnnl>)
endfunction()

# Never --icf=all: oneDNN compares the addresses of functions. The parent's own linker wins.
function(dnnl_fold_identical_code target)
  set(candidates "")
  if(NOT CMAKE_LINKER_TYPE AND NOT "${CMAKE_CXX_COMPILER_ARG1} ${dnnl_parents_flags}" MATCHES "-fuse-ld|--ld-path")
    list(TRANSFORM dnnl_linkers_of_${dnnl_compiler} REPLACE "(.+)" "-fuse-ld=\\1 -Wl,--icf=safe"
      OUTPUT_VARIABLE candidates)
  endif()
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_EXE_LINKER_FLAGS "${CMAKE_SHARED_LINKER_FLAGS}")
  foreach(candidate ${candidates} "-Wl,--icf=safe")
    string(MAKE_C_IDENTIFIER "dnnl_links_with${candidate}" works)
    separate_arguments(candidate)
    check_linker_flag(CXX "${candidate}" ${works})
    if(${works})
      target_link_options(${target} PRIVATE ${candidate})
      return()
    endif()
  endforeach()
  message(STATUS "oneDNN: the linker cannot fold identical code, so the library is a little larger")
endfunction()

# MinGW's ld keeps every function for the sake of its unwind data. dnnl.ld is its own script
# without that rule.
function(dnnl_write_mingw_script)
  execute_process(COMMAND "${CMAKE_LINKER}" --verbose OUTPUT_VARIABLE script)
  if(NOT script MATCHES "=====\r?\n(.*)KEEP\\((\\*\\(.pdata\\*\\))\\)(.*)\n=====")
    message(FATAL_ERROR "${CMAKE_LINKER} is not a linker whose script is known. Use MinGW-w64's GNU ld.")
  endif()
  file(WRITE "${PROJECT_BINARY_DIR}/dnnl.ld" "${CMAKE_MATCH_1}${CMAKE_MATCH_2}${CMAKE_MATCH_3}")
endfunction()

# With dnnl.ld the dead functions go, but their unwind data stays. A trial link shows which they
# are, and the real link then discards that data by name.
function(dnnl_drop_dead_unwind_data)
  dnnl_add_shared(dnnl_trial)
  set_target_properties(dnnl_trial PROPERTIES OUTPUT_NAME dnnl_trial)
  target_link_libraries(dnnl_trial PRIVATE ${dnnl_libraries})
  target_link_options(dnnl_trial PRIVATE "-T${PROJECT_BINARY_DIR}/dnnl.ld")
  add_dependencies(dnnl dnnl_trial)
  add_custom_command(TARGET dnnl PRE_LINK VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DMAP=$<TARGET_FILE:dnnl_trial>.map" "-DFOLDER=${PROJECT_BINARY_DIR}"
      -P "${PROJECT_SOURCE_DIR}/cmake/dead_unwind_data.cmake")
  target_link_options(dnnl PRIVATE "-T${PROJECT_BINARY_DIR}/dnnl-live.ld")
endfunction()

# Write the stripped library, and any debug symbols, for the install component dnnl_ship.
function(dnnl_ship_stripped)
  set(stripped "${PROJECT_BINARY_DIR}/ship/$<TARGET_FILE_NAME:dnnl>")
  set(only_to_ship COMPONENT dnnl_ship EXCLUDE_FROM_ALL)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/ship")
  if(WIN32)
    # With -p, a DLL does not get the time of day.
    set(strip "${CMAKE_STRIP}" -p -o "${stripped}" $<TARGET_FILE:dnnl>)
    install(PROGRAMS "${stripped}" DESTINATION bin ${only_to_ship})
    install(FILES $<TARGET_LINKER_FILE:dnnl> DESTINATION lib ${only_to_ship})
  else()
    # strip.sh fills in the id.
    string(REPEAT 0 40 zeros)
    target_link_options(dnnl PRIVATE LINKER:--build-id=0x${zeros})
    dnnl_script(strip strip.sh)
    list(APPEND strip "${CMAKE_STRIP}" "${CMAKE_OBJCOPY}" $<TARGET_FILE:dnnl> "${stripped}")
    install(PROGRAMS "${stripped}" DESTINATION lib ${only_to_ship})
    if(DNNL_DEBUG_SYMBOLS)
      list(APPEND strip "${PROJECT_BINARY_DIR}/ship/debug")
      install(DIRECTORY "${PROJECT_BINARY_DIR}/ship/debug" DESTINATION lib ${only_to_ship})
    endif()
  endif()
  add_custom_command(TARGET dnnl POST_BUILD COMMAND ${strip} VERBATIM)
endfunction()

# A static library of one object, which holds what a shared library would. A program links it with
# no special flag, and still meets no reference to a source that was left out.
function(dnnl_add_one_object_archive)
  dnnl_add_shared(dnnl_shared)
  target_link_libraries(dnnl_shared PRIVATE ${dnnl_libraries})
  file(GENERATE OUTPUT objects.txt CONTENT "\"$<JOIN:${objects},\"\n\">\"\n")
  dnnl_script(join one_object.sh)
  add_custom_command(OUTPUT dnnl.o DEPENDS dnnl_shared VERBATIM
    COMMAND ${join} "${CMAKE_NM}" "${CMAKE_LINKER}" "${CMAKE_STRIP}" $<TARGET_FILE:dnnl_shared>)
  add_library(dnnl STATIC "${PROJECT_BINARY_DIR}/dnnl.o")
  set_target_properties(dnnl PROPERTIES LINKER_LANGUAGE CXX OUTPUT_NAME ${DNNL_LIBRARY_NAME})
  install(FILES $<TARGET_FILE:dnnl> DESTINATION lib COMPONENT dnnl_ship EXCLUDE_FROM_ALL)
endfunction()

if(DNNL_SHIP)
  # D leaves the time and the user out of the archive.
  set(CMAKE_CXX_CREATE_STATIC_LIBRARY "<CMAKE_AR> rcsD <TARGET> <OBJECTS>")
endif()
