fn main() -> std::process::ExitCode {
    halocline::command_line().into()
}
