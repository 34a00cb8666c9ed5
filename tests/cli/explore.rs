//! `repair explore`, on logs that QEMU and Linux write.

use crate::pages::follow;
use crate::sandbox::Sandbox;

const PAGE: &str = include_str!("../../docs/explore.md");

/// Gives `disk.img` and `writes.log`, after QEMU has run these commands on a copy of the first.
fn logged(sandbox: &Sandbox, log_sector: u32, commands: &str) {
    let options = "driver=blklogwrites,file.filename=live.img,log.filename=writes.log";
    sandbox.must(&format!(
        "cp disk.img live.img && : > writes.log && qemu-io -t writeback --image-opts {options},log-sector-size={log_sector} {commands}"
    ));
}

fn pair() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pair.dsl", "root data: u8 @ 0; root mark: u8 @ 4096; constraint ordered: mark <= data else refuse;");
    sandbox.write("disk.img", [0; 8192]);
    sandbox
}

const EXPLORE: &str = "repair explore disk.img pair.dsl --log writes.log";

#[test]
fn the_examples_of_the_explore_page_are_true() {
    assert!(follow(&Sandbox::new(), PAGE) > 3);
}

#[test]
fn flushes_forced_writes_and_zeros_mean_what_they_should() {
    let sandbox = pair();
    for (log_sector, commands, code) in [
        (512, "-c 'write -P 1 0 512' -c 'write -P 1 4096 512'", 4),
        (512, "-c 'write -P 1 0 512' -c flush -c 'write -P 1 4096 512'", 0),
        (4096, "-c 'write -P 1 0 4096' -c flush -c 'write -P 1 4096 4096'", 0),
        (4096, "-c 'write -P 1 0 8192'", 4),
        (512, "-c 'write -P 1 0 512' -c flush -c 'write -P 1 4096 512' -c flush -c 'write -z 0 8192'", 4),
    ] {
        logged(&sandbox, log_sector, commands);
        sandbox.unchanged_by(|| assert_eq!(sandbox.run(EXPLORE).0, code, "{commands}"));
    }
    let (code, text) = sandbox.run(&format!("{EXPLORE} --json -o worst.img"));
    let json: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert!(
        code == 4
            && json["exploration"]["exhaustive"] == true
            && json["exploration"]["harms"][0]["harm"] == "not_repairable",
        "{text}"
    );
    assert_eq!(sandbox.run("repair check worst.img pair.dsl").0, 4);
}

/// A log as Linux lists it: `d` and `m` write the data and the mark, in capitals if forced. `z` zeroes the data, `|` is a
/// flush, and `.` closes the log.
fn listed(entries: &str) -> Vec<u8> {
    let sector = |words: [u64; 4], rest: &[u8]| {
        let mut bytes = [words.map(u64::to_le_bytes).as_flattened(), rest].concat();
        bytes.resize(512, 0);
        bytes
    };
    let entry = |letter: char| match letter {
        '|' => sector([0, 0, 1, 0], b""),
        '.' => sector([0, 0, 8, 17], b"dm-log-writes-end"),
        'z' => sector([0, 1, 4, 0], b""),
        _ => {
            let (first, flags) = (8 * u64::from("mM".contains(letter)), 2 * u64::from(letter.is_uppercase()));
            [sector([first, 1, flags, 0], b""), vec![1; 512]].concat()
        }
    };
    let header = sector([0x6A_7366_7773_6872, 1, entries.len() as u64, 512], b"");
    header.into_iter().chain(entries.chars().flat_map(entry)).collect()
}

#[test]
fn a_plain_write_may_have_been_issued_before_a_forced_one_that_is_listed_first() {
    let sandbox = pair();
    for (entries, code, words) in [
        ("d|m|", 0, "exhaustive"),
        ("d|M.", 0, "exhaustive"),
        ("D|m|", 0, "exhaustive"),
        ("DM|", 0, "exhaustive"),
        ("d|Dm|", 0, "exhaustive"),
        ("Md|", 4, "--replay flushes:1\n"),
        ("dM|", 4, "--replay flushes:1\n"),
        ("Dz|", 8, "a forced write of the same bytes"),
        ("D", 8, "was not closed"),
        ("Dm.", 8, "--replay reordered,sector:8:1 shows it"),
        ("Dm||", 8, "--replay reordered,sector:8:1 shows it"),
    ] {
        sandbox.write("writes.log", listed(entries));
        let found = sandbox.run(EXPLORE);
        assert!(found.0 == code && found.1.contains(words), "{entries}: {found:?}");
    }
    let (code, text) = sandbox.run(&format!("{EXPLORE} --replay reordered,sector:8:1 -o cut.img"));
    assert!(code == 4 && text.contains("if plain writes were issued before forced ones"), "{text}");
    assert_eq!([0, 4096].map(|at| sandbox.read("cut.img")[at]), [0, 1]);
}

#[test]
fn a_log_that_is_cut_short_or_damaged_or_too_rich_is_never_a_pass() {
    let sandbox = pair();
    logged(&sandbox, 512, "-c 'write -P 1 0 1024' -c flush -c 'write -P 1 4096 512'");
    let (log, expect) = (sandbox.read("writes.log"), |more: &str, words: &str| {
        let (code, text) = sandbox.run(&format!("{EXPLORE} {more}"));
        assert!(code == 8 && text.contains(words), "{words}: {text}");
    });
    expect("--states 2", "Inconclusive: there are more states");
    for len in (0..log.len()).step_by(256) {
        sandbox.write("writes.log", &log[..len]);
        expect("", if len == 0 { "neither a trace nor" } else { "cut short" });
    }
    for (at, value, words) in [
        (0, 0, "neither a trace nor"),
        (8, 2, "of a version other than 1"),
        (16, 1, "more entries than its header counts"),
        (23, 0x7F, "cut short at entry"),
        (25, 3, "header of the log is damaged"),
        (512 + 7, 0xFF, "entry 0 of the log writes past the end"),
        (512 + 15, 0xFF, "entry 0 of the log writes past the end"),
        (512 + 8, 0, "damaged or cut short at entry 0"),
        (512 + 20, 1, "damaged or cut short at entry 0"),
    ] {
        let mut damaged = log.clone();
        damaged[at] = value;
        sandbox.write("writes.log", damaged);
        expect("", words);
    }
    sandbox.write("writes.log", log);
    assert_eq!(sandbox.run(&format!("{EXPLORE} --replay sector:99:1")).0, 16);
}

#[test]
fn a_file_that_mtools_copies_is_judged_as_fsck_fat_judges_it() {
    let sandbox = Sandbox::new();
    sandbox.must("mkfs.fat -C disk.img 1440 && cp disk.img after.img && seq 9000 > f && mcopy -i after.img f ::");
    let (before, after) = (sandbox.read("disk.img"), sandbox.read("after.img"));
    let changed =
        Vec::from_iter((0..after.len() / 512).filter(|it| before[512 * it..][..512] != after[512 * it..][..512]));
    let write = |run: &[usize]| {
        sandbox.write(&format!("run{}", run[0]), &after[512 * run[0]..][..512 * run.len()]);
        format!(" -c 'write -s run{} {} {}'", run[0], 512 * run[0], 512 * run.len())
    };
    logged(&sandbox, 512, &String::from_iter(changed.chunk_by(|a, b| a + 1 == *b).map(write)));
    // Of over 2^80 states, only the tables, the directory and a few other sectors matter.
    let (code, text) = sandbox.run("repair explore disk.img --log writes.log --verbose --states 300");
    assert!(
        code == 4 && changed.len() > 80 && text.contains("loses data: ") && text.contains("were not varied"),
        "{text}"
    );
    let states = Vec::from_iter(text.lines().skip(1).map_while(|line| line.trim().split_once(": ")));
    assert!((8..300).contains(&states.len()), "{text}");
    for (schedule, verdict) in states.into_iter().step_by(11) {
        sandbox.run(&format!("rm -f cut.img; repair explore disk.img --log writes.log --replay {schedule} -o cut.img"));
        // A lost chain is pending work, which a search takes for no harm.
        let (code, text) = sandbox.run("fsck.fat -n cut.img");
        let is_lost_chain = text.lines().nth(1).is_some_and(|line| line.starts_with("Reclaimed"));
        assert_eq!(code == 0 || is_lost_chain, verdict == "consistent", "{schedule}: {text}");
    }
}
