# sh launch.sh relative|absolute COUNT LAUNCHER... COMPILER ARGUMENT...
#
# Run one compile through a launcher of COUNT words, such as ccache, in a way that lets it share
# objects. With `relative`, the working folder is taken out of every path, so that the command and
# the object are the same in any folder and on any machine.
paths=$1 count=$2
shift 2

here=$(pwd -P) previous= output= depfile=
for word; do
  shift
  case $paths:$word in relative:*"$here"/*) word=${word%%"$here"/*}${word#*"$here"/} ;; esac
  case $previous in -o) output=$word ;; -MF) depfile=$word ;; esac
  previous=$word
  set -- "$@" "$word"
done
# Debug information and clang's precompiled headers record this name for the working folder.
if [ "$paths" = relative ]; then export PWD=/proc/self/cwd; fi

# ccache takes a precompiled header only with these settings. They add to the user's own.
ccache=ccache
case $1 in */ccache) ccache=$1 ;; esac
theirs=$("$ccache" --get-config sloppiness 2>/dev/null)
export CCACHE_SLOPPINESS="$theirs,pch_defines,time_macros,include_file_ctime,include_file_mtime"
export CCACHE_PCH_EXTSUM=1

# Only ccache can store a precompiled header, and only gcc's is of use in another folder.
case ${1##*/}:$output in
  ccache:*.gch) ;;
  *.gch | *.pch) shift "$count" && count=0 ;;
esac

said=$("$@" 2>&1)
status=$?
blames_the_source=
case $said in *:[0-9]*": error: "* | *:[0-9]*": fatal error: "*) blames_the_source=yes ;; esac
if [ $status != 0 ] && [ "$count" != 0 ] && [ -z "$blames_the_source" ]; then
  name=${1##*/} why=$said
  shift "$count"
  said=$("$@" 2>&1)
  status=$?
  if [ $status = 0 ]; then echo "$name failed, so files were compiled without it: $why"; fi
fi
if [ "$said" ]; then printf '%s\n' "$said" >&2; fi

# A precompiled header's bytes differ from run to run, so ccache goes by this list of its inputs.
case $status:$output in
  0:*.gch | 0:*.pch)
    inputs=$(sed -e '1s/^[^:]*://' -e 's/\\$//' "$depfile" 2>/dev/null) &&
      printf '%s\n' "$inputs" | xargs sha256sum >"$output.sum" 2>/dev/null ||
      rm -f "$output.sum" 2>/dev/null
    ;;
esac
exit $status
