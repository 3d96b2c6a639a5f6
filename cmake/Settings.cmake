# Writes each onednn.* config-setting to a file of its own in `folder`, so that users' text
# reaches Python without passing through a command line. pyproject.toml defines the variables.
function(write_settings folder)
  file(REMOVE_RECURSE "${folder}")
  file(MAKE_DIRECTORY "${folder}")
  get_cmake_property(variables CACHE_VARIABLES)
  foreach(variable IN LISTS variables)
    if(variable MATCHES "^ONEDNN_SETTING_(.+)$")
      file(WRITE "${folder}/${CMAKE_MATCH_1}" "${${variable}}")
    endif()
  endforeach()
endfunction()
