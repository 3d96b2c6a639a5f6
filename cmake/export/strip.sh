# sh strip.sh STRIP OBJCOPY LINKED STRIPPED [SYMBOLS]
#
# Write the library LINKED without its symbols to STRIPPED, and the symbols into the folder SYMBOLS.
# A debugger joins the two by their build id. The linker's own id would cover the symbols, so the id
# is a checksum of the stripped file. The library is then the same with and without symbols, and
# they can be made after it has shipped.
set -eu
strip=$1 objcopy=$2 linked=$3 stripped=$4 symbols=${5-}

"$strip" -o "$stripped" "$linked"
checksum=$(sha256sum <"$stripped")
id=$(printf %.40s "$checksum")

# An ELF note: the lengths of its owner and of the id, its type, the owner, and the id's bytes.
note=$stripped.note
printf '\4\0\0\0\24\0\0\0\3\0\0\0GNU\0' >"$note"
rest=$id
while [ "$rest" ]; do
  printf "\\$(printf %o "0x$(printf %.2s "$rest")")" >>"$note"
  rest=${rest#??}
done
for file in "$stripped" "$linked"; do
  "$objcopy" --update-section ".note.gnu.build-id=$note" "$file"
done

if [ "$symbols" ]; then
  folder=$symbols/.build-id/$(printf %.2s "$id")
  mkdir -p "$folder"
  "$objcopy" --only-keep-debug --compress-debug-sections "$linked" "$folder/${id#??}.debug"
fi
