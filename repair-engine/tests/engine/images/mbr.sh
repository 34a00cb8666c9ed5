truncate -s 128k disk.img
sfdisk disk.img <<END
label-id: 0x12345678
start=8, size=40, type=83, bootable
start=64, size=160, type=5
start=72, size=40, type=c
start=128, size=64, type=82
END
