//! AArch64 kernels run in a Linux process under qemu-user.

use std::fs::File;

use super::{
    Emulator, Transcript,
    trial::{Trial, batch},
    workshop::Workshop,
};

pub struct Qemu {
    cpu: &'static str,
    workshop: Workshop,
}

impl Qemu {
    pub fn new(cpu: &'static str) -> Self {
        let platform = ["linux.c", "call_aarch64.s"];
        Self { cpu, workshop: Workshop::with_runner("aarch64-linux-gnu-gcc", &[], &platform) }
    }
}

impl Emulator for Qemu {
    fn run(&self, trials: &[Trial]) -> Transcript {
        self.workshop.write("batch", batch(trials));
        let mut qemu = self.workshop.command("qemu-aarch64");
        qemu.args(["-cpu", self.cpu, "runner"]);
        let output = qemu.stdin(File::open(self.workshop.path("batch")).unwrap()).output().unwrap();
        Transcript { replies: output.stdout, log: String::from_utf8_lossy(&output.stderr).into() }
    }
}
