//! No false alarm, whoever wrote the archive.

use crate::archive::{Archive, DESCRIPTOR, END, RECORD, STORED, ZIP, python, writers};
use crate::programs::{REPAIR, run};

#[track_caller]
fn assert_clean(archive: &Archive) -> String {
    let before = archive.bytes();
    archive.expect(0, &["fix"]);
    assert!(archive.bytes() == before);
    archive.expect(0, &["check"])
}

#[test]
fn every_writer_s_archive_is_clean() {
    let more = [
        r#"bsdtar --format zip -ncf - "$@" | cat > ../a.zip"#,
        r#"bsdtar --format zip --options zip:zip64 -ncf ../a.zip "$@""#,
        r#"bsdtar --format zip --options zip:compression=store -ncf ../a.zip "$@""#,
        r#"zip -q0 - "$@" | cat > ../a.zip"#,
        r#"zip -q - - < first.txt | cat > ../a.zip"#,
        r#"zip -q -fz ../b.zip "$@" && cat ../stub ../b.zip > ../a.zip"#,
        r#"zip -q ../a.zip "$@" && zip -qd ../a.zip empty && echo more >> first.txt && zip -q ../a.zip first.txt"#,
        r#"zip -q ../a.zip "$@" && echo 'trailing bytes' >> ../a.zip"#,
        r#"ln -s first.txt link && zip -qy ../a.zip link "$@""#,
        // As a document or a jar is laid out.
        r#"printf application/epub+zip > mimetype && zip -qX0 ../a.zip mimetype && zip -qXD9 ../a.zip "$@""#,
        r#"python3 -m zipfile -c ../a.zip ."#,
        r#"echo pass > __main__.py && python3 -m zipapp -c -p '/usr/bin/env python3' -o ../a.zip ."#,
        r#"cp ../stub ../a.zip && python3 -c "import zipfile; zipfile.ZipFile('../a.zip', 'a').write('last.txt')""#,
    ];
    for writer in writers().into_iter().chain(more.map(String::from)) {
        let archive = Archive::by(&writer);
        let text = assert_clean(&archive);
        let prefix = text.split_once("bytes before the ZIP archive.\n").filter(|_| !archive.bytes().starts_with(b"PK"));
        assert_eq!(prefix.map_or(&*text, |(_, rest)| rest), "a.zip: clean.\n");
        assert!(prefix.is_some() || !writer.ends_with("cat ../stub ../b.zip > ../a.zip"));
    }
}

#[test]
fn an_empty_archive_is_clean() {
    assert_clean(&Archive::by(r#"python3 -c "import zipfile; zipfile.ZipFile('../a.zip', 'w').close()""#));
    assert_clean(&Archive::by("bsdtar --format zip -cf ../a.zip -T /dev/null"));
}

#[test]
fn a_directory_may_have_its_own_order_and_leave_entries_out() {
    let script = "import sys, zipfile
with zipfile.ZipFile('../a.zip', 'w', 8) as archive:
    for name in sys.argv[1:]: archive.write(name)
    archive.filelist[:] = archive.filelist[:0:-1]";
    assert_clean(&Archive::by(&format!(r#"python3 -c "{script}" "$@""#)));
}

#[test]
fn a_signing_block_may_precede_the_directory() {
    let archive = Archive::by(ZIP);
    let (directory, end) = (archive.directory(), archive.places(END)[0]);
    let signed = |bytes: &mut Vec<u8>| {
        bytes[end + 16..end + 20].copy_from_slice(&(directory as u32 + 56).to_le_bytes());
        bytes.splice(directory..directory, [&[7; 40][..], b"APK Sig Block 42"].concat());
    };
    assert_clean(archive.damage(signed));
    let whole = archive.bytes();
    archive.damage(signed).damage(|bytes| *bytes = whole[..whole.len() - 22].into()).assert_fix_keeps_all();
    assert!(archive.bytes() == whole);
    for cut in [directory + 56, directory + 76] {
        archive.damage(|bytes| *bytes = whole[..cut].into()).assert_fix_keeps_all();
        assert!(archive.bytes()[..directory + 56] == whole[..directory + 56]);
    }
    // Even what would be put right elsewhere stays, since the signature covers it.
    let text = assert_clean(archive.damage(|bytes| (signed(bytes), bytes[directory + 56 + 34] = 1).0));
    assert!(text.contains("not checked: the APK's signature"), "{text}");
}

#[test]
fn the_descriptions_may_differ_in_what_readers_pass_over() {
    let archive = Archive::by(ZIP);
    // The system in the version, an unused flag, and the UTF-8 flag of a name in ASCII.
    for (field, bit) in [(7, 3), (9, 1), (9, 8)] {
        assert_clean(archive.damage(|bytes| bytes[archive.directory() + field] ^= bit));
    }
}

#[test]
fn a_directory_may_end_with_a_digital_signature() {
    let archive = Archive::by(ZIP);
    let end = archive.places(END)[0];
    let size = (end - archive.directory() + 9) as u32;
    assert_clean(archive.damage(|bytes| {
        bytes[end + 12..end + 16].copy_from_slice(&size.to_le_bytes());
        bytes.splice(end..end, *b"PK\x05\x05\x03\0abc");
    }));
}

/// Takes the signature off each descriptor.
pub fn unsigned(archive: &Archive, bytes: &mut Vec<u8>) {
    let offsets = archive.places(RECORD).into_iter().map(|record| record + 42).chain([archive.places(END)[0] + 16]);
    for (before, at) in (0..).zip(offsets) {
        let offset = u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) - 4 * before;
        bytes[at..at + 4].copy_from_slice(&offset.to_le_bytes());
    }
    archive.places(DESCRIPTOR).into_iter().rev().for_each(|at| drop(bytes.drain(at..at + 4)));
}

#[test]
fn a_descriptor_needs_no_signature() {
    for (method, zip64) in [(0, false), (0, true), (8, false), (8, true)] {
        let archive = Archive::by(&python(method, true, zip64));
        assert_clean(archive.damage(|bytes| unsigned(&archive, bytes)));
        let directory = archive.directory() - 4 * archive.files.len();
        archive.damage(|bytes| (unsigned(&archive, bytes), bytes.truncate(directory)).0).assert_fix_keeps_all();
    }
}

#[test]
fn data_that_cannot_be_read_is_listed_as_not_checked() {
    let writers = [
        (r#"zip -qD -P secret ../a.zip "$@""#, "7 entries"),
        (r#"head -c 9M /dev/zero > big && zip -qm -Z bzip2 ../a.zip big && zip -q ../a.zip last.txt"#, "1 entry"),
        (r#"bsdtar --format zip --options zip:encryption=aes256 --passphrase secret -cf ../a.zip *.txt"#, "2 entries"),
        (&python(14, true, false), "8 entries"),
    ];
    for (writer, count) in writers {
        let text = assert_clean(&Archive::by(writer));
        assert!(text.contains(&format!("not checked: the data of {count}: encrypted")), "{text}");
    }
    assert!(!assert_clean(&Archive::by(STORED)).contains("the data of"));
}

#[test]
fn extract_unpacks_the_entries_of_any_writer() {
    for writer in writers().into_iter().chain([python(12, false, false)]) {
        let archive = Archive::by(&writer);
        let extracted = run(archive.folder(), REPAIR, &["extract", "a.zip", "saved"]);
        assert_eq!(extracted.code, 0, "{}", extracted.text);
        crate::files::assert_same(&crate::files::read(&archive.folder().join("saved")), &archive.files);
    }
}
