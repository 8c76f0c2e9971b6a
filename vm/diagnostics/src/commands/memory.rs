//! The commands that tell where memory has gone, other than into live objects.

use super::{Access, Command, describe_command_line, describe_heap};
use rjava_runtime::execution::code;
use rjava_runtime::object::strings;
use rjava_runtime::{Result, Thread, VM_NAME, VM_VERSION, gc, vm};
use std::fmt::Write;

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "Compiler.codecache",
        description: "Show how full the space for compiled code is.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[],
        run: |_, _| Ok(describe_code()),
    },
    Command {
        name: "GC.finalizer_info",
        description: "Count the objects that wait for their finalizers.",
        impact: "Medium: depends on their number",
        access: Access::Monitor,
        parameters: &[],
        run: |t, _| describe_finalizer_queue(t),
    },
    Command {
        name: "System.trim_native_heap",
        description: "Give the free memory of the C heap back to the system.",
        impact: "Low",
        access: Access::Control,
        parameters: &[],
        run: |t, _| Ok(t.blocking(trim_native_heap)),
    },
    Command {
        name: "VM.classloader_stats",
        description: "Show the classes and the metadata of each class loader.",
        impact: "Medium: depends on the number of loaders and classes",
        access: Access::Monitor,
        parameters: &[],
        run: |t, _| Ok(super::loaders::statistics(t)),
    },
    Command {
        name: "VM.dynlibs",
        description: "Show the memory map, with the native libraries.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[],
        run: |t, _| Ok(t.blocking(describe_mappings)),
    },
    Command {
        name: "VM.info",
        description: "Show the VM's version, options and memory.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[],
        run: |t, _| Ok(summarize(t)),
    },
];

fn describe_code() -> String {
    let [size, used, most] = [code::limit(), code::used_bytes(), code::committed_bytes()].map(|bytes| bytes >> 10);
    let free = size.saturating_sub(used);
    format!("CodeCache: size={size}Kb used={used}Kb max_used={most}Kb free={free}Kb\n")
}

fn describe_finalizer_queue(t: &mut Thread) -> Result<String> {
    let descriptor = "()[Ljava/lang/ref/FinalizerHistogram$Entry;";
    let entries = t.call_static("java/lang/ref/FinalizerHistogram", "getFinalizerHistogram", descriptor, &[])?;
    let entries = t.non_null(entries.object())?;
    if entries.length(t) == 0 {
        return Ok("No instances waiting for finalization found\n".into());
    }
    let class = t.boot_class("java/lang/ref/FinalizerHistogram$Entry")?;
    let (count, name) = (t.field_offset::<i32>(class, "instanceCount")?, t.field_offset(class, "className")?);
    let mut text = format!("Unreachable instances waiting for finalization\n#instances  class name\n{:-<23}\n", "");
    let entries = entries.get(t);
    for entry in (0..entries.length()).filter_map(|index| entries.element(index)) {
        let name = entry.reference(name).map(strings::to_string).unwrap_or_default();
        let _ = writeln!(text, "{:10}  {name}", entry.read(count));
    }
    Ok(text)
}

fn trim_native_heap() -> String {
    let held_kib = || {
        let status = procfs::process::Process::myself().ok()?.status().ok()?;
        Some((status.vmrss? + status.vmswap?) as i64)
    };
    let before = held_kib();
    gc::trim_c_heap();
    match before.zip(held_kib()) {
        Some((before, after)) => format!("Trim native heap: RSS+Swap: {before}K->{after}K ({:+}K)\n", after - before),
        None => "Trim native heap: done, but /proc does not tell the effect\n".into(),
    }
}

fn describe_mappings() -> String {
    match std::fs::read("/proc/self/maps") {
        Ok(maps) => format!("Dynamic libraries:\n{}", String::from_utf8_lossy(&maps)),
        Err(error) => format!("Cannot read /proc/self/maps: {error}\n"),
    }
}

fn summarize(t: &mut Thread) -> String {
    let (release, home) = (&vm().jdk.release().java_version, vm().jdk.home().display());
    let uptime = vm().started.elapsed().as_secs_f64();
    [
        format!("{VM_NAME} {VM_VERSION} ({})\nJDK {release} in {home}\nUp for {uptime:.3} s\n", vm().mode()),
        describe_command_line(),
        format!("Heap:\n{}", describe_heap()),
        describe_code(),
        t.blocking(describe_mappings),
    ]
    .join("\n")
}
