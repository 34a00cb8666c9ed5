//! Mounting an image with this machine's kernel.

use std::fs;
use std::path::{Path, PathBuf};

use crate::programs::run;
use crate::skip::skip;
use crate::unmount::unmount;

/// Whether this machine mounts a plain volume. If it does, any other refusal is the fault of the volume.
pub fn can_mount() -> bool {
    static REFUSAL: std::sync::LazyLock<Option<String>> = std::sync::LazyLock::new(|| {
        let folder = tempfile::tempdir().unwrap();
        crate::e2fsprogs::format(folder.path(), 4 << 20, "ext4");
        Mount::attempt(folder.path(), "image", "defaults").err()
    });
    REFUSAL.as_ref().inspect(|text| skip(&format!("a volume cannot be mounted: {text}"))).is_none()
}

/// A volume on a loop device, which goes when it is unmounted.
pub struct Mount {
    pub top: PathBuf,
}

impl Mount {
    #[track_caller]
    pub fn new(folder: &Path, image: &str, options: &str) -> Self {
        Self::attempt(folder, image, options).expect("the kernel refuses the volume")
    }

    fn attempt(folder: &Path, image: &str, options: &str) -> Result<Self, String> {
        let top = folder.join("mounted");
        fs::create_dir_all(&top).unwrap();
        let options = format!("loop,noatime,noinit_itable,{options}");
        let outcome = run(folder, "mount", &["-t", "ext4", "-o", &options, image, "mounted"]);
        if outcome.code == 0 { Ok(Self { top }) } else { Err(outcome.text) }
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        unmount(self.top.parent().unwrap(), "mounted");
    }
}
