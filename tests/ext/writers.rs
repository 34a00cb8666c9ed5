//! The two kernels that run an activity on the file `image`: this machine's, and user-mode Linux. The second has quotas
//! and online resizing, which a container's kernel often refuses.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::activity::Activity;
use crate::mount::Mount;
use crate::programs::must;
use crate::skip::skip;

const GUEST: &str = "linux.uml";
const STEPS: usize = 150;

/// The time from one mount to an unmount or a power cut.
pub struct Session<'a> {
    pub folder: &'a Path,
    pub options: &'a str,
    pub seed: u64,
    pub ends_in_power_cut: bool,
}

pub fn has_guest() -> bool {
    let is_there = Command::new(GUEST).arg("--version").output().is_ok();
    if !is_there {
        skip("user-mode-linux is not installed");
    }
    is_there
}

fn work(top: &Path, seed: u64) -> Activity {
    let mut activity = Activity::new(top, seed);
    let done = activity.work(STEPS);
    assert!(done > STEPS / 5, "only {done} steps worked");
    activity
}

impl Session<'_> {
    fn delay(&self, longest: Duration) -> Duration {
        longest.mul_f64(fastrand::Rng::with_seed(self.seed).f64())
    }

    /// The disk is a file in memory, and sealing that is the power cut: no write after it arrives.
    pub fn on_host(&self) {
        if !self.ends_in_power_cut {
            let mount = Mount::new(self.folder, "image", self.options);
            work(&mount.top, self.seed);
            return;
        }
        let disk = File::from(memfd_create("disk", MemfdFlags::ALLOW_SEALING | MemfdFlags::CLOEXEC).unwrap());
        let path = format!("/proc/{}/fd/{}", std::process::id(), disk.as_raw_fd());
        must(self.folder, "cp", &["image", &path]);
        let mount = Mount::new(self.folder, &path, self.options);
        let mut activity = work(&mount.top, self.seed);
        thread::scope(|scope| {
            let cut = scope.spawn(|| {
                thread::sleep(self.delay(Duration::from_millis(30)));
                fcntl_add_seals(&disk, SealFlags::FUTURE_WRITE).unwrap();
            });
            while !cut.is_finished() {
                activity.hurry();
            }
        });
        drop((activity, mount));
        must(self.folder, "cp", &[&path, "image"]);
    }

    /// The volume also grows to `size` bytes. Killing the guest is the power cut.
    pub fn in_guest(&self, size: u64) {
        let Self { folder, options, seed, ends_in_power_cut } = self;
        let (tests, init) = (env::current_exe().unwrap(), folder.join("init"));
        let script = format!(
            "#!/bin/sh
            export PATH=/usr/sbin:/usr/bin:/sbin:/bin
            mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t tmpfs tmpfs /run && mkdir /run/top &&
            cd /usr/lib/uml/modules/$(uname -r)/kernel/fs/quota && insmod quota_tree.ko && insmod quota_v2.ko &&
            mount -t ext4 -o noatime,noinit_itable,{options} /dev/ubda /run/top &&
            GUEST_TASK='{seed} {} {ends_in_power_cut}' '{}' --ignored --nocapture --exact writers::guest &&
            umount /run/top && echo UNMOUNTED",
            size >> 10,
            tests.display()
        );
        fs::write(&init, script).unwrap();
        fs::set_permissions(&init, fs::Permissions::from_mode(0o755)).unwrap();
        let mut guest = Command::new(GUEST)
            .args("mem=256M rootfstype=hostfs ro ubd0=image con=null con0=null,fd:1 uml_dir=. quiet".split(' '))
            .arg(format!("init={}", init.display()))
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(guest.stdout.take().unwrap()).lines().map_while(Result::ok);
        let awaited = if *ends_in_power_cut { "GROWING" } else { "UNMOUNTED" };
        let is_reached = lines.by_ref().inspect(|line| println!("{line}")).any(|line| line.contains(awaited));
        if *ends_in_power_cut {
            thread::sleep(self.delay(Duration::from_millis(1500)));
        }
        let _ = kill_process_group(Pid::from_child(&guest), Signal::KILL);
        // The output ends when the last of its processes has let go of the image.
        lines.for_each(drop);
        guest.wait().unwrap();
        assert!(is_reached, "the guest ended early");
    }
}

#[test]
#[ignore = "it is the program that the guest runs"]
fn guest() {
    let Ok(task) = env::var("GUEST_TASK") else { return };
    let [seed, size, ends_in_power_cut] = Vec::from_iter(task.split(' '))[..] else { panic!("{task}") };
    let mut activity = work(Path::new("/run/top"), seed.parse().unwrap());
    let mut resizer = Command::new("resize2fs").args(["/dev/ubda", &format!("{size}K")]).spawn().unwrap();
    println!("GROWING");
    while resizer.try_wait().unwrap().is_none() {
        activity.hurry();
        thread::sleep(Duration::from_millis(50));
    }
    assert!(resizer.wait().unwrap().success());
    if ends_in_power_cut == "true" {
        (0..100).for_each(|_| activity.hurry());
        thread::sleep(Duration::from_secs(60));
    }
}
