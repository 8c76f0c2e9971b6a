fn main() -> std::process::ExitCode {
    rjava::run(rjava_natives::JNI_CreateJavaVM)
}
