//! AArch64 kernels run in a Linux process under qemu-user.

use std::fs::File;

use super::{
    Emulator, Transcript,
    build_dir::BuildDir,
    trial::{Trial, batch},
};

pub struct Qemu {
    cpu: &'static str,
    build_dir: BuildDir,
}

impl Qemu {
    pub fn new(cpu: &'static str) -> Self {
        let platform = ["linux.c", "call_aarch64.s"];
        Self { cpu, build_dir: BuildDir::with_runner("aarch64-linux-gnu-gcc", &[], &platform) }
    }
}

impl Emulator for Qemu {
    fn run(&self, trials: &[Trial]) -> Transcript {
        self.build_dir.write("batch", batch(trials));
        let mut qemu = self.build_dir.command("qemu-aarch64");
        qemu.args(["-cpu", self.cpu, "runner"]);
        let output =
            qemu.stdin(File::open(self.build_dir.path("batch")).unwrap()).output().unwrap();
        Transcript { replies: output.stdout, log: String::from_utf8_lossy(&output.stderr).into() }
    }
}
