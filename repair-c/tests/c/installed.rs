//! Installing the libraries that Cargo has built for these tests, and building programs against them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::c;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    Shared,
    Static,
}

pub fn crate_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn sources(folder: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(crate_path(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "c")).collect()
}

fn make(target: &str, prefix: &Path) {
    let built = std::env::current_exe().unwrap().parent().unwrap().to_owned();
    let mut make = Command::new("make");
    make.current_dir(crate_path("")).args([target, "CARGO=false"]).env("PREFIX", prefix).env("BUILT", built);
    c::output(make.env_remove("DESTDIR").env_remove("LIBDIR").env_remove("INCLUDEDIR"));
}

/// An executable, in a folder that is also its home.
pub struct Program {
    folder: TempDir,
    libraries: PathBuf,
}

impl Program {
    pub fn build(sources: &[PathBuf], linkage: Linkage) -> Self {
        // The libraries are large, so tests share one installation, and take turns at it.
        let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed");
        let turn = File::create(prefix.with_extension("lock")).unwrap();
        turn.lock().unwrap();
        make("install", &prefix);

        let program = Self { folder: tempfile::tempdir().unwrap(), libraries: prefix.join("lib") };
        let package = if linkage == Linkage::Shared { "repair" } else { "repair-static" };
        let mut query = Command::new("pkg-config");
        query.args(["--cflags", "--libs", package]).env("PKG_CONFIG_PATH", program.libraries.join("pkgconfig"));
        // pkg-config escapes its answer for a shell.
        let flags = program.folder.path().join("flags");
        fs::write(&flags, c::output(&mut query)).unwrap();
        c::output(
            c::compiler()
                .args(sources)
                .arg(format!("@{}", flags.display()))
                .arg("-pthread")
                .arg("-o")
                .arg(program.path()),
        );
        program
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    pub fn run<T: AsRef<OsStr>>(&self, arguments: &[T]) -> String {
        self.output(Command::new(self.path()).args(arguments))
    }

    pub fn run_under_valgrind<T: AsRef<OsStr>>(&self, arguments: &[T]) -> String {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--quiet", "--error-exitcode=99", "--read-inline-info=no", "--leak-check=full"]);
        // It does not know the call that asks a loop device for its file.
        valgrind.arg("--sim-hints=lax-ioctls");
        // Built-in specs last as long as the process, in tables that point into the middle of their memory.
        valgrind.args(["--show-leak-kinds=definite,indirect", "--errors-for-leak-kinds=definite,indirect"]);
        self.output(valgrind.arg(self.path()).args(arguments))
    }

    /// Runs in an empty folder. The library must print nothing, so standard error counts as output too.
    fn output(&self, command: &mut Command) -> String {
        let home = tempfile::tempdir_in(&self.folder).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", "exec \"$@\" 2>&1", "sh"]).arg(command.get_program()).args(command.get_args());
        c::output(shell.current_dir(&home).env("XDG_STATE_HOME", home.path()).env("LD_LIBRARY_PATH", &self.libraries))
    }
}

#[test]
fn uninstall_removes_what_install_adds() {
    let prefix = tempfile::Builder::new().prefix("with space").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let files = || c::output(Command::new("find").arg(prefix.path()).args(["!", "-type", "d"])).lines().count();
    make("install", prefix.path());
    let mut query = Command::new("pkg-config");
    query.args(["--modversion", "repair"]).env("PKG_CONFIG_PATH", prefix.path().join("lib/pkgconfig"));
    assert_eq!((files(), c::output(&mut query).trim()), (6, env!("CARGO_PKG_VERSION")));
    make("uninstall", prefix.path());
    assert_eq!(files(), 0);
}
