// Names: UTF-16, 15 units to an entry, compared through the volume's up-case table.

stream name_bytes(f: Entry) over k count part(f, 1).name_parts => part(f, k + 2).bytes[2..32];
fn name_text(f: Entry) = name_bytes(f)[0..2 * part(f, 1).name_len];
fn name(f: Entry) = records(u16le, name_text(f));

// The table lists the upper case of each unit in turn. 0xFFFF and a number skip so many.
stream table(e: Entry) over c from e.first step (if is_flat(e) { c + 1 } else { FAT[c] }) count spanned(e.len)
    => cluster(c);
fn listed(e: Entry, i) = records(u16le, table(e))[i];
view places() { for (Kind.UpCase, e) in tables, i in 0..e.len / 2,
    not holds(listed(e, i - 1) == 0xFFFF) => (e, i); }
relation gaps(place: int, units: int); relation upper(int, int);
rule for (e, i) in places(), listed(e, i) == 0xFFFF, i + 1 < e.len / 2 => (i, listed(e, i + 1)) in gaps;
rule for (e, i) in places(), let u = i + sum((at, n) in gaps, at < i => n - 2), listed(e, i) not in [u, 0xFFFF]
    => (u, listed(e, i)) in upper;
fn up(u) = if u < 128 { u - 32 * int(u in 'a'..'z' + 1) } else { max((u, other) in upper => other) ?? u };
fn folded(f: Entry) = [u in name(f) => up(u)];
fn name_hash(f: Entry) = fold(a = 0, u in folded(f) => turn(16, turn(16, a, u & 255), u >> 8));

// The recommended table: a first unit, its upper case, and how many go on so. 0x80 marks a step of two.
fn usual_upper(u) = max(r in [
    0x61_0041_1A, 0xE0_00C0_17, 0xF8_00D8_07, 0xFF_0178_01, 0x101_0100_98, 0x133_0132_83, 0x13A_0139_88, 0x14B_014A_97,
    0x17A_0179_83, 0x180_0243_01, 0x183_0182_82, 0x188_0187_01, 0x18C_018B_01, 0x192_0191_01, 0x195_01F6_01,
    0x199_0198_01, 0x19A_023D_01, 0x19E_0220_01, 0x1A1_01A0_83, 0x1A8_01A7_01, 0x1AD_01AC_01, 0x1B0_01AF_01,
    0x1B4_01B3_82, 0x1B9_01B8_01, 0x1BD_01BC_01, 0x1BF_01F7_01, 0x1C6_01C4_01, 0x1C9_01C7_01, 0x1CC_01CA_01,
    0x1CE_01CD_88, 0x1DD_018E_01, 0x1DF_01DE_89, 0x1F3_01F1_01, 0x1F5_01F4_01, 0x1F9_01F8_94, 0x223_0222_89,
    0x23A_2C65_01, 0x23C_023B_01, 0x23E_2C66_01, 0x242_0241_01, 0x247_0246_85, 0x253_0181_01, 0x254_0186_01,
    0x256_0189_02, 0x259_018F_01, 0x25B_0190_01, 0x260_0193_01, 0x263_0194_01, 0x268_0197_01, 0x269_0196_01,
    0x26B_2C62_01, 0x26F_019C_01, 0x272_019D_01, 0x275_019F_01, 0x27D_2C64_01, 0x280_01A6_01, 0x283_01A9_01,
    0x288_01AE_01, 0x289_0244_01, 0x28A_01B1_02, 0x28C_0245_01, 0x292_01B7_01, 0x37B_03FD_03, 0x3AC_0386_01,
    0x3AD_0388_03, 0x3B1_0391_11, 0x3C2_03A3_01, 0x3C3_03A3_09, 0x3CC_038C_01, 0x3CD_038E_02, 0x3D9_03D8_8C,
    0x3F2_03F9_01, 0x3F8_03F7_01, 0x3FB_03FA_01, 0x430_0410_20, 0x450_0400_10, 0x461_0460_91, 0x48B_048A_9B,
    0x4C2_04C1_87, 0x4CF_04C0_01, 0x4D1_04D0_A2, 0x561_0531_26, 0x1D7D_2C63_01, 0x1E01_1E00_CB, 0x1EA1_1EA0_AD,
    0x1F00_1F08_08, 0x1F10_1F18_06, 0x1F20_1F28_08, 0x1F30_1F38_08, 0x1F40_1F48_06, 0x1F51_1F59_84, 0x1F60_1F68_08,
    0x1F70_1FBA_02, 0x1F72_1FC8_04, 0x1F76_1FDA_02, 0x1F78_1FF8_02, 0x1F7A_1FEA_02, 0x1F7C_1FFA_02, 0x1F80_1F88_08,
    0x1F90_1F98_08, 0x1FA0_1FA8_08, 0x1FB0_1FB8_02, 0x1FB3_1FBC_01, 0x1FCC_1FC3_01, 0x1FD0_1FD8_02, 0x1FE0_1FE8_02,
    0x1FE5_1FEC_01, 0x1FFC_1FF3_01, 0x214E_2132_01, 0x2170_2160_10, 0x2184_2183_01, 0x24D0_24B6_1A, 0x2C30_2C00_2F,
    0x2C61_2C60_01, 0x2C68_2C67_83, 0x2C76_2C75_01, 0x2C81_2C80_B2, 0x2D00_10A0_26, 0xFF41_FF21_1A,
], let by = 1 + (r >> 7 & 1), let n = u - (r >> 24), n in 0..by * (r & 0x7F), n % by == 0 => (r >> 8 & 0xFFFF) + n);
view skips() { (1415, 0x17F6); (2449, 0x34B); (2477, 0x746); (2725, 0xD21B); }
fn usual_unit(i) = { let u = i + sum((at, n) in skips(), i > at => n - 2);
    max((at, n) in skips(), i - at in 0..2 => if i == at { 0xFFFF } else { n }) ?? usual_upper(u) ?? u };
