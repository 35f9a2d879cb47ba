//! The `tilewright` program.

fn main() -> std::process::ExitCode {
    tilewright::internal::main()
}
