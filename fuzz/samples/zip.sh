# Archives from two writers: stored, deflated, streamed, ZIP64, with comments, a link and a prefix.
mkdir -p tree/docs
seq 200 >tree/docs/numbers
echo hello >tree/hello
: >tree/empty
ln -s hello tree/link
find tree -exec touch -h -d @1700000000 {} +
names='tree/docs tree/docs/numbers tree/hello tree/empty tree/link'

zip -qXy stored.zip -0 $names
echo comment | zip -qXyz deflated.zip $names
zip -qXy -fz wide.zip $names
zip -qXy - $names | cat >streamed.zip
{ printf '#!/bin/sh\nexit\n'; cat deflated.zip; } >prefixed.zip
zip -qA prefixed.zip
python3 - <<'END'
import zipfile
with zipfile.ZipFile("python.zip", "w") as archive:
    for name, method in [("größe", zipfile.ZIP_DEFLATED), ("other", zipfile.ZIP_BZIP2)]:
        archive.writestr(zipfile.ZipInfo(name), name * 30, method)
END
mv *.zip out
