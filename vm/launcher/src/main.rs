/// In a section of its own, so that reading the VM's constants brings none of it into memory.
#[unsafe(link_section = ".libjvm")]
static LIBJVM: [u8; rjava_embed::libjvm!().len()] = *rjava_embed::libjvm!();

fn main() -> std::process::ExitCode {
    rjava_machine::prepare_process();
    rjava::run(rjava_machine::JNI_CreateJavaVM, &LIBJVM)
}
