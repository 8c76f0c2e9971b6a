//! The library's own perf counters, and its view of other VMs' perf data.

use rjava_diagnostics::perf::{self, Mmap, Unit, Variability};
use rjava_locks::{Mutex, rank};
use rjava_runtime::Exception::{IllegalArgument, Named};
use rjava_runtime::object::strings;
use rjava_runtime::{Handle, Result, Thread, Value, throw};
use std::io::ErrorKind;

const READ_ONLY: i32 = 0;

/// The files of other VMs, until they are detached.
static ATTACHED: Mutex<rank::Leaf, Vec<Mmap>> = Mutex::new(Vec::new());

builtins! {
    PERF = "jdk/internal/perf/Perf";

    fn registerNatives(t) {
        Ok(())
    }

    fn createLong(t, _this: (), name: Handle, variability: i32, unit: i32, value: i64) -> Handle {
        let (name, (variability, unit)) = (strings::to_string(name.get(t)), decode(t, variability, unit)?);
        match perf::create_long(&name, variability, unit, value) {
            Some(address) => new_direct_buffer(t, address, size_of::<i64>()),
            None => throw!(t, IllegalArgument, "PerfLong name already exists"),
        }
    }

    fn createByteArray(t, _this: (), name: Handle, variability: i32, unit: i32, value: Handle, length: i32) -> Handle {
        let (name, (variability, unit)) = (strings::to_string(name.get(t)), decode(t, variability, unit)?);
        if unit != Unit::String || variability == Variability::Monotonic || length <= 0 {
            return Err(t.throw_bare(IllegalArgument));
        }
        match perf::create_bytes(&name, variability, &value.get(t).to_vec(), length as usize) {
            Some(address) => new_direct_buffer(t, address, length as usize),
            None => throw!(t, IllegalArgument, "PerfByteArray name already exists"),
        }
    }

    fn attach(t, _this: (), user: Option<Handle>, pid: i32, mode: i32) -> Handle {
        if mode != READ_ONLY && pid != 0 {
            throw!(t, IllegalArgument, "Unsupported access mode");
        }
        attach(t, user, pid)
    }

    fn attach0(t, _this: (), pid: i32) -> Handle {
        attach(t, None, pid)
    }

    fn detach(t, _this: (), buffer: Handle) {
        if let Value::Long(address) = t.call_virtual(buffer, "address", "()J", &[])? {
            ATTACHED.lock().retain(|mapping| mapping.as_ptr().addr() != address as usize);
        }
        Ok(())
    }

    fn highResCounter(t) -> i64 {
        Ok(perf::ticks())
    }

    fn highResFrequency(t) -> i64 {
        Ok(perf::TICKS_PER_SECOND)
    }
}

fn attach(t: &mut Thread, user: Option<Handle>, pid: i32) -> Result<Handle> {
    if pid == 0 || pid as u32 == std::process::id() {
        let (address, length) = perf::own_memory();
        return new_direct_buffer(t, address, length);
    }
    let user = user.map(|user| strings::to_string(user.get(t)));
    let mapping = match t.blocking(|| perf::file::map_other(user.as_deref(), pid)) {
        Ok(mapping) => mapping,
        Err(error) if error.kind() == ErrorKind::NotFound => throw!(t, IllegalArgument, "Process not found"),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => throw!(t, IllegalArgument, "Permission denied"),
        Err(error) => throw!(t, Named("java/io/IOException"), "{error}"),
    };
    let buffer = new_direct_buffer(t, mapping.as_ptr().addr(), mapping.len())?;
    ATTACHED.lock().push(mapping);
    Ok(buffer)
}

fn decode(t: &mut Thread, variability: i32, unit: i32) -> Result<(Variability, Unit)> {
    let variabilities = [Variability::Constant, Variability::Monotonic, Variability::Variable];
    let units = [Unit::None, Unit::Bytes, Unit::Ticks, Unit::Events, Unit::String, Unit::Hertz];
    let variability = variabilities.into_iter().find(|known| *known as i32 == variability);
    variability.zip(units.into_iter().find(|known| *known as i32 == unit)).ok_or_else(|| t.throw_bare(IllegalArgument))
}

pub fn new_direct_buffer(t: &mut Thread, address: usize, length: usize) -> Result<Handle> {
    let class = t.boot_class("java/nio/DirectByteBuffer")?;
    if class.declared_method(b"<init>", b"(JJ)V").is_some() {
        t.construct(class, "(JJ)V", &[(address as i64).into(), (length as i64).into()])
    } else {
        t.construct(class, "(JI)V", &[(address as i64).into(), (length as i32).into()])
    }
}
