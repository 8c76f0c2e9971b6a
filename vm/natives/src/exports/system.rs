//! Properties, time, memory figures and exit.

use crate::bridge::{Object, enter_current};
use crate::{platform_text, properties};
use rjava_runtime::{Handle, Result, Thread, boot, clock, gc, known, vm};

fn put_all(t: &mut Thread, map: Handle, entries: impl IntoIterator<Item = (&'static str, String)>) -> Result<Handle> {
    for (key, value) in entries {
        let arguments = [platform_text::to_java(t, key)?.into(), platform_text::to_java(t, &value)?.into()];
        t.call_virtual(map, "put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;", &arguments)?;
    }
    Ok(map)
}

exports! {
    // `System` has built-in natives, but `libnet.so` times its sockets with these two.
    fn JVM_NanoTime(_t) -> i64 {
        Ok(clock::nano_time())
    }

    fn JVM_CurrentTimeMillis(_t) -> i64 {
        Ok(clock::current_time_millis())
    }

    fn JVM_InitProperties(t, map: Handle) -> Handle {
        put_all(t, map, properties::all())
    }

    fn JVM_GetProperties(t) -> Handle {
        let words = properties::all().into_iter().flat_map(|(key, value)| [key.to_owned(), value]);
        t.new_array_from(known().string.class, words, |t, word| platform_text::to_java(t, &word))
    }

    fn JVM_GetVmArguments(t) -> Handle {
        let options = &vm().options;
        t.new_array_from(known().string.class, options.flags_file_entries.iter().chain(&options.arguments), |t, word| platform_text::to_java(t, word))
    }

    fn JVM_InitAgentProperties(t, properties: Handle) -> Handle {
        let options = &vm().options;
        let command = options.property("sun.java.command").unwrap_or_default().to_owned();
        let entries = [("sun.java.command", command), ("sun.jvm.flags", options.flags_file_entries.join(" ")), ("sun.jvm.args", options.arguments.join(" "))];
        put_all(t, properties, entries)
    }

    /// Where tools look for perf data and attach sockets, whatever `java.io.tmpdir` says.
    fn JVM_GetTemporaryDirectory(t) -> Handle {
        t.new_string("/tmp")
    }

}

/// Nanoseconds since `offset` seconds after the epoch, or -1 if that is too far off.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetNanoTimeAdjustment(_env: Object, _class: Object, offset: i64) -> i64 {
    let (seconds, nanoseconds) = clock::since_epoch();
    let seconds = seconds.checked_sub(offset).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * 1_000_000_000 + nanoseconds)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_ActiveProcessorCount() -> i32 {
    boot::available_processors(&vm().options) as i32
}

#[unsafe(no_mangle)]
extern "C" fn JVM_TotalMemory() -> i64 {
    vm().heap.usage().committed() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_FreeMemory() -> i64 {
    let usage = vm().heap.usage();
    usage.committed().saturating_sub(usage.used()) as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_MaxMemory() -> i64 {
    vm().heap.max_bytes() as i64
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GC() {
    if !vm().options.flags.disable_explicit_gc {
        enter_current(|t| {
            gc::collect_explicitly(t, "System.gc()");
            Ok(())
        });
    }
}

/// Milliseconds since the last full collection, or the end of a cycle's marking.
#[unsafe(no_mangle)]
extern "C" fn JVM_MaxObjectInspectionAge() -> i64 {
    gc::totals(gc::CollectionKind::OF_WHOLE_HEAP).last.map_or(vm().started, |last| last.started).elapsed().as_millis()
        as i64
}

/// The VM has nothing to do before the shutdown hooks run.
#[unsafe(no_mangle)]
extern "C" fn JVM_BeforeHalt() {}

#[unsafe(no_mangle)]
extern "C" fn JVM_Halt(status: i32) {
    enter_current::<()>(|t| {
        vm().hooks.observer.dying(t);
        boot::halt(t, status)
    });
}
