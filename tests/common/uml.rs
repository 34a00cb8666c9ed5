//! A Linux kernel that runs as a process, for drivers that the host may lack. It needs no privileges.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::programs::run;

const FINISHED: &str = "the script has finished";

/// Runs a busybox script in `folder`, with the host's files and with `modules` loaded. It stops at the first error.
/// Returns false, and says so, if no such kernel starts here; under CI that is a failure.
pub fn run_script(folder: &Path, modules: &[&str], seconds: u64, script: &str) -> bool {
    // busybox finds its own commands through /proc, which is the host's until it is mounted again.
    let start = format!(
        "#!/bin/busybox sh\ntrap 'poweroff -f' EXIT\nset -e\n/bin/busybox mount -t proc proc /proc\n\
         mount -t sysfs sysfs /sys\ncd '{}'\n: >started\n",
        folder.display()
    );
    let load = |name| format!("insmod /usr/lib/uml/modules/$(uname -r)/kernel/{name}.ko\n");
    let init = folder.join("init");
    fs::write(&init, format!("{start}{}{script}\necho {FINISHED}\n", String::from_iter(modules.iter().map(load))))
        .unwrap();
    fs::set_permissions(&init, fs::Permissions::from_mode(0o755)).unwrap();

    let options = "mem=256M root=/dev/root rootfstype=hostfs rw con=null con0=null,fd:1 uml_dir=. quiet";
    let (seconds, init) = (seconds.to_string(), format!("init={}", init.display()));
    let arguments = ["-sKILL", &seconds, "linux.uml", &init].into_iter().chain(options.split(' '));
    let console = run(folder, "timeout", &Vec::from_iter(arguments)).text;
    if !folder.join("started").exists() {
        crate::skip::skip(&format!(
            "it needs user-mode-linux, busybox-static and a host that allows ptrace:\n{console}"
        ));
        return false;
    }
    assert!(console.contains(FINISHED), "the script failed:\n{console}");
    true
}
