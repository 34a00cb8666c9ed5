//! Encrypted and verity files. No checker has the keys, so any bytes will do for names and hashes.

use std::fs;

use crate::files::{assert_same, holder};
use crate::volume::{Volume, each, each_case};

// Without checksums, so that bytes can be written in place.
const ENCRYPTING: &[&str] = &["ext4 -N 256 -O encrypt,^metadata_csum"];
const VERIFYING: &[&str] = &["ext4 -N 256 -O verity"];
const SECRET: &str = "vacant/0123456789abcdef";
/// The offset of an inode's first attribute.
const ATTRIBUTE: u64 = 164;

/// Gives a file a policy of the first or second version, whose key is named by repeats of `key`.
fn encrypt(volume: &Volume, path: &str, version: u8, key: u8) {
    let (modes, nonce) = ([version, 1, 4, 0], [volume.inode(path) as u8; 16]);
    let key = if version == 1 { vec![key; 8] } else { [vec![0; 4], vec![key; 16]].concat() };
    fs::write(volume.path("context"), [&modes[..], &key, &nonce].concat()).unwrap();
    volume.edit(&format!("ea_set -f context {path} user.c; sif {path} flags 0x80800"));
    // debugfs has no prefix for the attributes of encryption.
    volume.write(volume.inode_at(path) + ATTRIBUTE + 1, &[9]);
}

/// Moves `alpha` into an encrypted folder. Gives the address of its entry.
fn add_secret(volume: &mut Volume, version: u8) -> u64 {
    volume.edit(&format!("ln alpha {SECRET}"));
    volume.remove_name("alpha");
    encrypt(volume, SECRET, version, 1);
    encrypt(volume, "vacant", version, 1);
    volume.remember();
    volume.entry_at("vacant", &SECRET[7..])
}

#[test]
fn an_encrypted_name_may_hold_any_byte() {
    each_case(ENCRYPTING, &[1, 2], |volume, &version| {
        let entry = add_secret(volume, version);
        volume.write(entry + 8, b"\0/\xFF\n");
        volume.assert_clean();
    });
}

#[test]
fn a_file_that_its_encrypted_folder_cannot_open_moves_to_lost_and_found() {
    let damage: [fn(&Volume, u64); _] = [
        |volume, _| volume.write(volume.inode_at(SECRET) + 256 - 30, b"another key"),
        |volume, _| drop(volume.edit(&format!("sif {SECRET} flags 0x80000"))),
        // A name that is shorter than one block of the cipher.
        |volume, entry| volume.write(entry + 6, &[5]),
    ];
    each_case(ENCRYPTING, &damage, |volume, damage| {
        let entry = add_secret(volume, 2);
        damage(volume, entry);
        let rest = volume.others_intact(volume.fix(), &[SECRET]);
        assert!(holder(&rest, &volume.files[SECRET]).starts_with("lost+found/#"));
    });
}

#[test]
fn a_verity_file_keeps_the_hashes_behind_its_end() {
    each(VERIFYING, |volume| {
        let last = volume.block("big", 290);
        volume.edit("sif big flags 0x180000; sif big size 200000");
        volume.remember();
        volume.assert_clean();
        volume.edit("sif big blocks 2; sif big links_count 4");
        volume.assert_fix_restores();
        assert_eq!(volume.block("big", 290), last);
    });
}

#[test]
fn blocks_that_are_shared_on_purpose_stay_shared() {
    each(&["ext4 -N 256 -O ^has_journal"], |volume| {
        volume.edit("copy_inode beta empty; feature shared_blocks");
        volume.remember();
        volume.assert_clean();
        volume.edit("sif alpha links_count 4");
        assert_same(&volume.fix(), &volume.files);
        assert_eq!(volume.block("empty", 0), volume.block("beta", 0));
    });
}
