//! The counters that say which VM this is, and those that are the runtime's statistics.

use super::{Registry, TICKS_PER_SECOND, Unit};
use attach_protocol::perf::Counter;
use rjava_runtime::{Statistic, VM_NAME, VM_VERSION, vm};
use std::time::{SystemTime, UNIX_EPOCH};

pub(super) fn describe_vm(registry: &mut Registry) {
    let (options, jdk) = (&vm().options, &vm().jdk);
    let property = |key| options.property(key).unwrap_or_default();
    registry.constant("sun.os.hrt.frequency", Unit::Hertz, TICKS_PER_SECOND);
    registry.constant("sun.rt.createVmBeginTime", Unit::None, epoch_milliseconds(vm().started_at));
    registry.label("sun.rt.javaCommand", property("sun.java.command"));
    registry.label("java.rt.vmArgs", &options.arguments.join(" "));
    registry.label("java.rt.vmFlags", &options.flags_file_entries.join(" "));
    registry.label("sun.rt.jvmCapabilities", &format!("{:0<64}", u8::from(!options.flags.disable_attach_mechanism)));
    registry.label("java.property.java.vm.name", VM_NAME);
    registry.label("java.property.java.vm.version", VM_VERSION);
    registry.label("java.property.java.vm.info", vm().mode());
    registry.label("java.property.java.version", &jdk.release().java_version);
    registry.label("java.property.java.home", &jdk.home().to_string_lossy());
    registry.label("java.property.java.class.path", property("java.class.path"));
}

pub(super) fn describe_start_up(registry: &mut Registry) {
    for name in ["sun.rt.createVmEndTime", "sun.rt.vmInitDoneTime"] {
        registry.constant(name, Unit::None, epoch_milliseconds(SystemTime::now()));
    }
}

/// Each statistic with its new home.
pub(super) fn statistics(registry: &mut Registry) -> Vec<(&'static Statistic, Counter<'static>)> {
    // jstat adds these to the others. No class comes from a shared archive.
    registry.constant("java.cls.sharedLoadedClasses", Unit::Events, 0);
    registry.constant("java.cls.sharedUnloadedClasses", Unit::Events, 0);
    registry.constant("sun.cls.sharedLoadedBytes", Unit::Bytes, 0);
    registry.constant("sun.cls.sharedUnloadedBytes", Unit::Bytes, 0);
    // jstat needs these to exist; 0 and no name mean that there is no method to report.
    for name in ["sun.ci.lastFailedType", "sun.ci.lastType", "sun.ci.lastSize"] {
        registry.constant(name, Unit::None, 0);
    }
    registry.label("sun.ci.lastFailedMethod", "");
    registry.label("sun.ci.lastMethod", "");

    let all = &vm().statistics;
    vec![
        (&all.classes_loaded, registry.total("java.cls.loadedClasses", Unit::Events)),
        (&all.classes_unloaded, registry.total("java.cls.unloadedClasses", Unit::Events)),
        (&all.class_bytes_loaded, registry.total("sun.cls.loadedBytes", Unit::Bytes)),
        (&all.class_bytes_unloaded, registry.total("sun.cls.unloadedBytes", Unit::Bytes)),
        (&all.class_definition_time, registry.total("sun.cls.time", Unit::Ticks)),
        (&all.compilations, registry.total("sun.ci.totalCompiles", Unit::Events)),
        (&all.compilation_bailouts, registry.total("sun.ci.totalBailouts", Unit::Events)),
        (&all.invalidations, registry.total("sun.ci.totalInvalidates", Unit::Events)),
        (&all.compilation_time, registry.total("java.ci.totalTime", Unit::Ticks)),
        (&all.threads_started, registry.total("java.threads.started", Unit::Events)),
        (&all.threads_live, registry.variable("java.threads.live", Unit::None)),
        (&all.threads_daemon, registry.variable("java.threads.daemon", Unit::None)),
        (&all.threads_peak, registry.variable("java.threads.livePeak", Unit::None)),
        (&all.pauses, registry.total("sun.rt.safepoints", Unit::Events)),
        (&all.pause_time, registry.total("sun.rt.safepointTime", Unit::Ticks)),
        (&all.pause_sync_time, registry.total("sun.rt.safepointSyncTime", Unit::Ticks)),
    ]
}

fn epoch_milliseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}
