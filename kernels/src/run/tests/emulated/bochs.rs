//! x86-64 kernels run on a PC without an operating system, under Bochs: qemu lacks AVX-512.

use std::fs;

use super::{
    Emulator, Transcript,
    build_dir::BuildDir,
    trial::{Trial, batch},
};

const SECTOR: usize = 512;

/// Bochs works out a disk's geometry if it has whole cylinders.
const CYLINDER: usize = 16 * 63 * SECTOR;

/// The disk holds the runner, a sector with the batch's size, the batch, and the replies.
const RUNNER_BYTES: usize = 64 * SECTOR;

const FLAGS: &[&str] = &[
    "-ffreestanding",
    "-nostdlib",
    "-fno-pie",
    "-fno-stack-protector",
    "-fcf-protection=none",
    "-Wl,--script=pc.ld,--build-id=none",
];

pub struct Bochs(BuildDir);

impl Bochs {
    pub fn new(cpu: &str) -> Self {
        let platform = ["boot.s", "pc.c", "call_x86_64.s"];
        let build_dir = BuildDir::with_runner("x86_64-linux-gnu-gcc", FLAGS, &platform);
        build_dir.write("bochsrc", format!("{}cpu: model={cpu}\n", include_str!("runner/bochsrc")));
        // Debian's Bochs starts in its debugger.
        build_dir.write("debugger", "continue\nquit\n");
        Self(build_dir)
    }

    /// Returns where the replies will start.
    fn write_disk(&self, trials: &[Trial]) -> usize {
        let (mut disk, batch) = (fs::read(self.0.path("runner")).unwrap(), batch(trials));
        disk.resize(RUNNER_BYTES, 0);
        for section in [&(batch.len() as u64).to_le_bytes(), batch.as_slice()] {
            disk.extend(section);
            disk.resize(disk.len().next_multiple_of(SECTOR), 0);
        }
        let (start, replies) = (disk.len(), trials.iter().map(Trial::reply_bytes).sum::<usize>());
        disk.resize((start + replies).next_multiple_of(CYLINDER), 0);
        self.0.write("disk", disk);
        start
    }
}

impl Emulator for Bochs {
    fn run(&self, trials: &[Trial]) -> Transcript {
        let start = self.write_disk(trials);
        let mut bochs = self.0.command("bochs");
        bochs.args(["-q", "-unlock", "-f", "bochsrc", "-rc", "debugger"]).env("TERM", "vt100");
        let output = bochs.output().unwrap();
        let screen = String::from_utf8_lossy(&output.stdout);
        let exception = screen.find("runner: ").and_then(|at| screen[at..].lines().next());
        Transcript {
            replies: fs::read(self.0.path("disk")).unwrap().split_off(start),
            log: exception.map_or(String::from_utf8_lossy(&output.stderr).into(), String::from),
        }
    }
}
