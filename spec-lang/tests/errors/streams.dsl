root data: bytes[16] @ 0;
constraint a: find(data, data[0..2]) == 0; // error
constraint b: find_last(data, "") == 0; // error
constraint c: find("literal", "l") == 0; // error
constraint d: defined(inflate(data)); // error
constraint e: inflate_zlib(data).crc == 0; // error
constraint f: inflate(data, 4).len == 0; // error
constraint g: inflate(data).is_cut mend "grow" { resize(data); }; // error
