# cmake -DMAP=<link map> -DFOLDER=<build folder> -P dead_unwind_data.cmake
#
# Write FOLDER/dnnl-live.ld: FOLDER/dnnl.ld, and a rule that discards the unwind data of each function
# that the link in MAP dropped. The code of a function f is in the section .text$f, and its unwind
# data in .pdata$f and .xdata$f.

file(READ "${MAP}" map)
string(FIND "${map}" "Linker script and memory map" start)
string(SUBSTRING "${map}" ${start} -1 map)
foreach(kind text pdata xdata)
  string(REGEX MATCHALL "\n [.]${kind}[.$][^ \r\n]+" ${kind} "${map}")
  list(TRANSFORM ${kind} REPLACE "^\n [.]${kind}" "")
endforeach()

set(dead ${pdata} ${xdata})
list(REMOVE_DUPLICATES dead)
list(REMOVE_ITEM dead ${text})
list(TRANSFORM dead REPLACE "(.+)" "\".pdata\\1\" \".xdata\\1\"")
list(JOIN dead " " sections)
file(READ "${FOLDER}/dnnl.ld" script)
if(sections)
  string(PREPEND script "SECTIONS { /DISCARD/ : { *(${sections}) } }\n")
endif()
file(WRITE "${FOLDER}/dnnl-live.ld" "${script}")
