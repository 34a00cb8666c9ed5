# Runs before each format's script: fixes the time, and makes a small tree to store.
export SOURCE_DATE_EPOCH=1700000000 E2FSPROGS_FAKE_TIME=1700000000 MTOOLS_SKIP_CHECK=1 LC_ALL=C.UTF-8 TZ=UTC
mkdir -p tree/outer/inner
seq 3000 >tree/big
echo small >'tree/outer/A name in two parts.txt'
: >tree/outer/inner/empty
find tree -exec touch -d @$SOURCE_DATE_EPOCH {} +
