fn main() -> std::process::ExitCode {
    rjava::run(rjava_machine::JNI_CreateJavaVM)
}
