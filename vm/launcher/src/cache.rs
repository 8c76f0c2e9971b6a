//! `rjava --cache show`, `fill` and `clear`.

use std::io;

use rjava_cache::Store;

use crate::command_line::CommandLine;
use crate::{CreateJavaVm, Stream, launch};

/// `line` has the options of the VM that fills the cache.
pub fn run(action: &str, create_vm: CreateJavaVm, line: &CommandLine) -> Result<(), String> {
    let store = Store::of_user().map_err(|error| format!("there is no folder for the cache: {error}"))?;
    let failure = |error: io::Error| format!("cannot {action} the cache in {}: {error}", store.folder().display());
    match action {
        "show" => {}
        "clear" => store.clear().map_err(failure)?,
        "fill" => {
            store.prepare().map_err(failure)?;
            launch::on_new_thread(create_vm, line)?;
            if !rjava_cache::is_filled() {
                return Err(failure(io::Error::other("nothing was stored; -XX:+PrintCache says why")));
            }
        }
        _ => return Err(format!("--cache takes show, fill or clear, not `{action}'")),
    }
    Stream::Out.print(&listing(&store).map_err(failure)?);
    Ok(())
}

fn listing(store: &Store) -> io::Result<String> {
    let files = store.list()?;
    let total: u64 = files.iter().map(|file| file.bytes).sum();
    let mut text = format!("{}: {} KiB\n", store.folder().display(), total.div_ceil(1024));
    for file in &files {
        let key = store.key_of(file).unwrap_or_else(|error| format!("unusable: {error}"));
        let name = file.path.file_name().unwrap_or_default().display();
        text += &format!("{name}  {} KiB  {}\n", file.bytes.div_ceil(1024), key.replace('\n', "\n    "));
    }
    Ok(text)
}
