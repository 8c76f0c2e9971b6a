//! A packaged module, as `jlink` reads it: four bytes, then a zip archive.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The module that holds the VM.
pub const BASE_JMOD: &str = "java.base.jmod";

/// Copies `java.base.jmod` with `libjvm` as its only VM. No other module records that one's hash.
pub fn copy_with_vm(from: &Path, to: &Path, libjvm: &[u8]) -> io::Result<()> {
    let (mut source, mut header) = (BufReader::new(File::open(from)?), [0; 4]);
    source.read_exact(&mut header)?;
    let mut source = ZipArchive::new(source)?;
    let mut target = BufWriter::new(File::create(to)?);
    target.write_all(&header)?;
    let mut target = ZipWriter::new(target);
    for index in 0..source.len() {
        let entry = source.by_index_raw(index)?;
        if !is_of_another_vm(entry.name_raw()) {
            target.raw_copy_file(entry)?;
        }
    }
    target.start_file(
        "lib/server/libjvm.so",
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
    )?;
    target.write_all(libjvm)?;
    target.finish()?.flush()
}

fn is_of_another_vm(name: &[u8]) -> bool {
    let in_folder = |folder: &str| name.starts_with(format!("lib/{folder}/").as_bytes());
    ["server", "client", "minimal", "zero"].into_iter().any(in_folder) && name != b"lib/server/libjsig.so"
}
