# sh slim_archive.sh NM LD OBJCOPY AR ARCHIVE
#
# Replace the members of ARCHIVE by one object, which holds only what the public functions reach.
set -eu
nm=$1 ld=$2 objcopy=$3 ar=$4 archive=$5
work=$archive.slim
rm -rf "$work"
mkdir "$work"
cd "$work"

"$nm" --defined-only -g "$archive" >defined.txt
sed -nE 's/^[0-9a-f]+ T (dnnl_[^ ]*)$/-u \1/p' defined.txt >roots.txt
# One assembly source does not say that it needs no executable stack.
"$ld" -r -z noexecstack --gc-sections @roots.txt -o joined.o --whole-archive "$archive"

# The other C names are those of ittnotify, of which the parent may link a copy of its own.
sed -nE '/ (dnnl_|_Z)/d; s/^[0-9a-f]+ [TDBR] //p' defined.txt >private.txt
# A name that only dropped code referred to would still be asked of the parent's link.
"$nm" -u joined.o | sed 's/.* //' >undefined.txt
"$objcopy" --localize-symbols=private.txt --strip-unneeded-symbols=undefined.txt joined.o dnnl.o

"$ar" rcsD slim.a dnnl.o
mv slim.a "$archive"
cd ..
rm -r "$work"
