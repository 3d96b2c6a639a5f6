# sh one_object.sh NM LD STRIP SHARED
#
# Join the objects that objects.txt lists into dnnl.o, and keep only the code that the exports of the
# library SHARED reach.
set -eu
nm=$1 ld=$2 strip=$3 shared=$4

"$nm" --defined-only -Dg "$shared" >exported.txt
sed -nE 's/.* ((dnnl_|_Z)[^ ]*)$/-u \1/p' exported.txt >roots.txt
"$ld" -r --gc-sections @roots.txt -o dnnl.o @objects.txt
"$strip" --strip-unneeded --remove-section=.onednn_config dnnl.o
