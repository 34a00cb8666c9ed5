root byte: u8[256] @ 0;
root digits: bytes[9] @ '1';

constraint castagnoli: crc32c(~0, digits) ^ 0xFFFF_FFFF == 0xE306_9283;
constraint ieee: crc32(~0, "123456789") ^ 0xFFFF_FFFF == 0xCBF4_3926;
constraint high_bits_first: crc32_msb(~0, digits) == 0x0376_E6E7;
constraint arc: crc16(0, digits) == 0xBB3D and crc16(~0, digits) == 0x4B37;

constraint parts: crc32c(7, "12", digits[2..5], "", "6789") == crc32c(7, digits);
constraint numbers: crc32(1, le16(0xFF_3231), le32(u32le @ '3'), "789") == crc32(1, digits);
constraint wide: crc16(u64le @ 248, le64(u64le @ 248)) == crc16(0xF9F8, bytes[8] @ 248);
constraint unreadable: not defined(crc32(0, bytes[2] @ 255)) and not defined(crc32(byte[256], ""))
    and not defined(crc32(0, le16(byte[256])));
