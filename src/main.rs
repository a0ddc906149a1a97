fn main() -> std::process::ExitCode {
    halocline::command_line(std::env::args_os()).into()
}
