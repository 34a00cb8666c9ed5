// Volumes and containers that a spec refuses by name, unless its own signature matches.

fn has(at, magic: bytes) = holds((bytes[len(magic)] @ at) == magic);

// Wrappers come first, since what they wrap may show through.
foreign "a gzip file" advice "unpack it first: gzip -dc < FILE > IMAGE": has(0, "\x1F\x8B\x08");
foreign "an xz file" advice "unpack it first: xz -dc < FILE > IMAGE": has(0, "\xFD7zXZ\0");
foreign "a Zstandard file" advice "unpack it first: zstd -dc < FILE > IMAGE":
    has(0, "\x28\xB5\x2F\xFD") or has(0, "\x50\x2A\x4D\x18");
foreign "a bzip2 file" advice "unpack it first: bzip2 -dc < FILE > IMAGE": has(0, "BZh") and has(4, "1AY&SY");
foreign "a qcow2 virtual disk" advice "convert it first: qemu-img convert -f qcow2 -O raw FILE IMAGE":
    has(0, "QFI\xFB");
foreign "a VMDK virtual disk" advice "convert it first: qemu-img convert -f vmdk -O raw FILE IMAGE":
    has(0, "KDMV") or has(0, "# Disk DescriptorFile");
foreign "a VDI virtual disk" advice "convert it first: qemu-img convert -f vdi -O raw FILE IMAGE":
    has(64, "\x7F\x10\xDA\xBE");
foreign "a VHDX virtual disk" advice "convert it first: qemu-img convert -f vhdx -O raw FILE IMAGE":
    has(0, "vhdxfile");
// One of a fixed size is a raw image with a footer.
fn has_vhd_footer() = has(image_size() - 512, "conectix");
foreign "a VHD virtual disk" advice "convert it first: qemu-img convert -f vpc -O raw FILE IMAGE":
    has(0, "conectix") or has_vhd_footer();

foreign "an exFAT volume": has(3, "EXFAT   ");
foreign "an NTFS volume": has(3, "NTFS    ");
foreign "a BitLocker volume": has(3, "-FVE-FS-");
foreign "an ReFS volume": has(3, "ReFS\0\0\0\0");
foreign "an XFS volume": has(0, "XFSB");
foreign "a Btrfs volume": has(0x10040, "_BHRfS_M");
foreign "an F2FS volume": has(1024, "\x10\x20\xF5\xF2");
foreign "an HFS+ volume": has(1024, "H+\0\x04") or has(1024, "HX\0\x05");
foreign "an APFS container": has(32, "NXSB");
foreign "a SquashFS image": has(0, "hsqs");
foreign "an EROFS image": has(1024, "\xE2\xE1\xF5\xE0");
foreign "an ISO 9660 image": has(0x8001, "CD001");
foreign "a UDF volume": has(0x8001, "BEA01");
foreign "a LUKS volume": has(0, "LUKS\xBA\xBE");
foreign "an LVM physical volume": has(512, "LABELONE");
foreign "a member of a RAID array": has(0, "\xFC\x4E\x2B\xA9") or has(4096, "\xFC\x4E\x2B\xA9");
foreign "a swap area": has(4086, "SWAPSPACE2") or has(65526, "SWAPSPACE2");
