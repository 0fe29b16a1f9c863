use std::process::ExitCode;

fn main() -> ExitCode {
    glla::cli::main()
}
