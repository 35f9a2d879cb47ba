//! Runs the program in a folder of its own, and checks how it ended.

pub mod background;
pub mod records;
pub mod slurm;

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value as Json;
use tempfile::TempDir;

/// The repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Tells CMake where the program is.
pub const CMAKE_PROGRAM: &str =
    concat!("-DTILEWRIGHT_EXECUTABLE=", env!("CARGO_BIN_EXE_tilewright"));

/// The text with single spaces between its words.
pub fn squeezed(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// An empty working folder, removed when the test ends.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Any program, to be run in the folder. Arguments are separated by spaces.
    pub fn tool(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_remove("TILEWRIGHT_DB");
        command
    }

    /// `tilewright`, for a test that has more to set up.
    pub fn command(&self, arguments: &str) -> Command {
        self.tool(env!("CARGO_BIN_EXE_tilewright"), arguments)
    }

    /// Runs `tilewright`, which must succeed.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments), 0)
    }

    /// What a program that the test has built prints. It must succeed.
    #[track_caller]
    pub fn printed_by(&self, program: &str) -> String {
        Outcome::of(&mut self.tool(self.path(program), ""), 0).stdout
    }

    /// The same on an emulated x86 CPU.
    #[cfg(target_arch = "x86_64")]
    #[track_caller]
    pub fn printed_on(&self, cpu: &str, program: &str) -> String {
        Outcome::of(&mut self.tool("qemu-x86_64", &format!("-cpu {cpu} {program}")), 0).stdout
    }

    /// Runs `tilewright`, which must take the input for bad, name the cause, and change no file.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, cause: &str) {
        self.fails(arguments, 2, cause);
    }

    /// The same, with any exit status.
    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, cause: &str) {
        let before = self.files();
        let Outcome { stdout, stderr } = Outcome::of(&mut self.command(arguments), status);
        assert!(stderr.contains(cause), "`{arguments}` did not say {cause:?}, but: {stderr}");
        assert_eq!(stderr.matches("error:").count(), 1, "`{arguments}` said: {stderr}");
        assert_eq!(stdout, "", "`{arguments}` printed a result");
        assert!(self.files() == before, "`{arguments}` changed a file");
    }

    /// Every file and folder, with the contents of the files.
    pub fn files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                folders.extend(path.is_dir().then(|| path.clone()));
                files.insert(path.clone(), fs::read(path).ok());
            }
        }
        files
    }
}

/// What a program printed.
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs the command, which must end with this status.
    #[track_caller]
    pub fn of(command: &mut Command, status: i32) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}{stderr}");
        Self { stdout, stderr }
    }

    /// Standard output as JSON Lines.
    pub fn json(&self) -> Vec<Json> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The first line of standard output that starts so, with single spaces between its words.
    #[track_caller]
    pub fn line(&self, start: &str) -> String {
        let line = self.stdout.lines().find(|line| line.starts_with(start));
        let line = line.unwrap_or_else(|| panic!("no line starts with {start}:\n{}", self.stdout));
        squeezed(line)
    }
}
