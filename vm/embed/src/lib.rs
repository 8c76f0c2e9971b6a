//! A home needs `libjvm.so`, but `cargo install` copies only executables. So the executable carries the library.
//!
//! One file cannot be both: with LTO, an executable's thread-local variables have offsets that no library can have.
//! And stable Cargo does not tell a crate where its dependency's `.so` is. It does tell `rustc` where the `.rlib` is,
//! and a macro runs inside `rustc`.

use std::path::Path;

use proc_macro::TokenStream;

/// The bytes of `libjvm.so`, as a reference to an array. The calling crate must depend on `rjava-libjvm`.
#[proc_macro]
pub fn libjvm(_: TokenStream) -> TokenStream {
    let arguments: Vec<_> = std::env::args_os().collect();
    let dependency = arguments.iter().find_map(|argument| argument.to_str()?.strip_prefix("jvm=")).map(Path::new);
    let code = match dependency {
        Some(rlib) if rlib.extension().is_some_and(|it| it == "rlib") => {
            format!("include_bytes!({:?})", rlib.with_extension("so"))
        }
        None if arguments.iter().any(|argument| argument == "--crate-name") => {
            r#"compile_error!("rustc was not given the crate `jvm`")"#.to_owned()
        }
        // `cargo check` and editors build no library, and link nothing.
        _ => r#"b"""#.to_owned(),
    };
    code.parse().expect("an expression")
}
