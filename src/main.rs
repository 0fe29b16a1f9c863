use std::process::ExitCode;

fn main() -> ExitCode {
    glla::logging::start();
    glla::cli::main()
}
