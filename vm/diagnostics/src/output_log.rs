//! `-XX:+LogVMOutput`: a copy of the VM's messages, as the `tty` element of the XML that HotSpot writes.

use rjava_host::text;
use rjava_runtime::{errors, vm};
use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;

static FILE: OnceLock<File> = OnceLock::new();

pub fn open() {
    let flags = &vm().options.flags;
    if !flags.log_vm_output {
        return;
    }
    let (pid, pattern) =
        (std::process::id(), if flags.log_file.is_empty() { "hotspot_%p.log" } else { &flags.log_file });
    let name = pattern.replace("%p", &format!("pid{pid}")).replace("%t", &crate::local_time(c"%Y-%m-%d_%H-%M-%S"));
    match File::create(text::to_path(&name)) {
        Ok(file) => _ = FILE.set(file),
        Err(error) => errors::complain(&format!("rjava: warning: cannot open the log file {name}: {error}")),
    }
    append(&format!("<?xml version='1.0' encoding='UTF-8'?>\n<hotspot_log process='{pid}'>\n<tty>\n"));
}

pub fn copy(message: &[u8]) {
    let escape = |character| match character {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '"' => "&quot;".into(),
        '\'' => "&apos;".into(),
        // XML has no way to write these.
        '\0'..' ' if !"\t\n\r".contains(character) => char::REPLACEMENT_CHARACTER.to_string(),
        _ => character.to_string(),
    };
    append(&String::from_utf8_lossy(message).chars().map(escape).collect::<String>());
}

pub(crate) fn close() {
    append("</tty>\n</hotspot_log>\n");
}

fn append(text: &str) {
    let _ = FILE.get().map(|mut file| file.write_all(text.as_bytes()));
}
