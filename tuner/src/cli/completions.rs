//! `tilewright completions`: prints a shell's completion script. It is generated from the argument
//! parser, so it cannot fall out of step with the program.

use clap::{Arg, Args, Command, CommandFactory, builder::PossibleValuesParser};
use clap_complete::Shell;
use strum::VariantNames;
use tilewright_kernels::{Isa, Knob};
use tilewright_spaces::{kernel::Preset, workload::built_in_names};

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
        clap_complete::generate(self.shell, &mut self.program(), "tilewright", &mut script);
        output::line(String::from_utf8_lossy(&script).trim_end())
    }

    /// The command tree, with suggested values for arguments that take free text.
    fn program(&self) -> Command {
        // Only Bash falls back to file names when no suggested value matches.
        let may_name_files = self.shell == Shell::Bash;
        let with_values = |argument: Arg| {
            let values: Vec<String> = match argument.get_id().as_str() {
                "target" => ["host"].iter().chain(Isa::VARIANTS).map(|&it| it.into()).collect(),
                "set" => Knob::all().map(|knob| format!("{knob}=")).collect(),
                "space" if may_name_files => Preset::names().map(String::from).collect(),
                "workload" if may_name_files => built_in_names().map(String::from).collect(),
                _ => return argument,
            };
            argument.value_parser(PossibleValuesParser::new(values))
        };
        Program::command().mut_subcommands(|command| command.mut_args(with_values))
    }
}
