//! `tilewright completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Failure, Program, output};

/// Prints a script with which a shell completes commands, options and their values
#[derive(Args)]
#[command(after_help = "Examples:
  source <(tilewright completions bash)
  tilewright completions zsh > ~/.zfunc/_tilewright
  tilewright completions fish > ~/.config/fish/completions/tilewright.fish")]
pub struct Arguments {
    /// The shell that will run the script
    shell: Shell,
}

impl Arguments {
    pub fn run(self) -> Result<(), Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Program::command(), "tilewright", &mut script);
        output::line(String::from_utf8_lossy(&script).trim_end())
    }
}
