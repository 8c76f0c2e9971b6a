//! The life of a VM: create it, have the library's `LauncherHelper` find `main`, run that, and wait for the end.

use std::ffi::{CStr, CString, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;
use std::thread;

use rjava_jdk::MainProtocol;
use rjava_options::{DEFAULT_THREAD_STACK, MAX_THREAD_STACK, MIN_THREAD_STACK, parse_size};

use crate::command_line::{CommandLine, Mode, Task};
use crate::help::{self, Page};
use crate::jni::{Argument, CreateJavaVm, Object, Thrown, Vm};
use crate::{Stream, class_path};

const HELPER: &CStr = c"sun/launcher/LauncherHelper";
/// Added to the main thread's stack, so that the VM can start under the smallest `-Xss`.
const NATIVE_STACK: u64 = 256 * 1024;

/// The process's first thread is of no use: its stack has the size that the shell chose.
pub fn on_new_thread(create_vm: CreateJavaVm, line: &CommandLine) -> Result<ExitCode, String> {
    if let Task::Run { mode: Mode::Jar, target, .. } = &line.task {
        class_path::check_jar(target.as_ref())?;
    }
    let stack = stack_size(&line.vm_options) + NATIVE_STACK;
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(stack as usize);
        let main = builder.spawn_scoped(scope, || launch(create_vm, line));
        let main = main.map_err(|error| format!("cannot start a thread with a stack of {stack} bytes: {error}"))?;
        main.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A size that is out of range is for the VM to refuse.
fn stack_size(options: &[String]) -> u64 {
    let given = options.iter().rev().find_map(|option| match option.strip_prefix("-XX:ThreadStackSize=") {
        Some(kib) => parse_size(kib)?.checked_mul(1024),
        None => parse_size(option.strip_prefix("-Xss")?),
    });
    given.filter(|size| (MIN_THREAD_STACK..=MAX_THREAD_STACK).contains(size)).unwrap_or(DEFAULT_THREAD_STACK)
}

fn launch(create_vm: CreateJavaVm, line: &CommandLine) -> Result<ExitCode, String> {
    let options: Result<Vec<_>, _> =
        line.vm_options.iter().map(|option| CString::new(rjava_host::text::to_os(option))).collect();
    let options = options.map_err(|_| "an argument file contains a NUL byte; is it text?")?;
    let vm = Vm::create(create_vm, &options).ok_or(
        "Could not create the Java Virtual Machine.\nError: A fatal exception has occurred. Program will exit.",
    )?;
    Ok(perform(&vm, line).unwrap_or_else(|Thrown| {
        vm.describe_exception();
        ExitCode::FAILURE
    }))
}

fn perform(vm: &Vm, line: &CommandLine) -> Result<ExitCode, Thrown> {
    let has_modules = || line.contract().is_none_or(|contract| contract.has_modules);
    if let Some(option) = &line.show_settings {
        show_settings(vm, option, &line.vm_options, has_modules())?;
    }
    if let Some(stream) = line.show_version {
        let (class, signature) =
            if has_modules() { (c"java/lang/VersionProps", c"(Z)V") } else { (c"sun/misc/Version", c"()V") };
        let print = vm.method(vm.class(class)?, c"print", signature)?;
        // SAFETY: as the signature says; a spare argument is not read.
        unsafe { vm.call(&print, &[Argument::Boolean(stream == Stream::Err)]) }?;
    }
    match &line.task {
        Task::Usage => {
            help::print(Page::Usage, Stream::Err);
            return Ok(ExitCode::FAILURE);
        }
        Task::Exit => {}
        Task::FullVersion(stream) => print_full_version(vm, *stream)?,
        Task::ListModules => {
            // SAFETY: as the signature says.
            unsafe { vm.call(&vm.method(vm.class(HELPER)?, c"listModules", c"()V")?, &[]) }?;
        }
        Task::DescribeModule(name) => {
            let describe = vm.method(vm.class(HELPER)?, c"describeModule", c"(Ljava/lang/String;)V")?;
            let name = platform_string(vm, name.as_ref())?;
            // SAFETY: as the signature says.
            unsafe { vm.call(&describe, &[Argument::Object(name)]) }?;
        }
        Task::Run { mode, target, arguments } => return run_main(vm, line, *mode, target, arguments),
    }
    Ok(ExitCode::SUCCESS)
}

fn run_main(
    vm: &Vm,
    line: &CommandLine,
    mode: Mode,
    target: &OsStr,
    arguments: &[OsString],
) -> Result<ExitCode, Thrown> {
    // Without a usable main class, this explains why and exits.
    let load = vm.method(vm.class(HELPER)?, c"checkAndLoadMain", c"(ZILjava/lang/String;)Ljava/lang/Class;")?;
    let what = [Argument::Boolean(true), Argument::Int(mode as i32), Argument::Object(platform_string(vm, target)?)];
    // SAFETY: as the signature says, and the result is never null.
    let class = unsafe { vm.call(&load, &what)?.into_class() };
    if line.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    let strings: Result<Vec<_>, _> = arguments.iter().map(|argument| platform_string(vm, argument)).collect();
    let strings = strings?;
    let array = vm.array(vm.class(c"java/lang/String")?, &strings)?;
    let helper = vm.class(HELPER)?;
    let (is_static, takes_arguments) = match line.contract().map_or(MainProtocol::AlwaysStatic, |it| it.main_protocol) {
        MainProtocol::AlwaysStatic => (true, true),
        MainProtocol::TypeBits => vm.static_int(helper, c"mainType").map(|bits| (bits & 2 == 0, bits & 1 == 0))?,
        MainProtocol::Flags => (vm.static_flag(helper, c"isStaticMain")?, !vm.static_flag(helper, c"noArgMain")?),
    };
    let (signature, arguments) =
        if takes_arguments { (c"([Ljava/lang/String;)V", &[Argument::Object(array)][..]) } else { (c"()V", &[][..]) };
    // SAFETY: as the signature says.
    let outcome = unsafe {
        if is_static {
            vm.call(&vm.method(class, c"main", signature)?, arguments).map(drop)
        } else {
            vm.call_on_new_instance(class, c"main", signature, arguments)
        }
    };
    // An exception stays pending, for the thread's uncaught-exception handler.
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn show_settings(vm: &Vm, option: &str, options: &[String], has_modules: bool) -> Result<(), Thrown> {
    let size = |prefix: &str| {
        let given = options.iter().rev().find_map(|option| parse_size(option.strip_prefix(prefix)?));
        Argument::Long(given.unwrap_or(0) as i64)
    };
    let signature = if has_modules { c"(ZLjava/lang/String;JJJ)V" } else { c"(ZLjava/lang/String;JJJZ)V" };
    let show = vm.method(vm.class(HELPER)?, c"showSettings", signature)?;
    let option = Argument::Object(platform_string(vm, option.as_ref())?);
    let is_server = Argument::Boolean(true);
    // SAFETY: as the signature says; a spare argument is not read.
    unsafe { vm.call(&show, &[Argument::Boolean(true), option, size("-Xms"), size("-Xmx"), size("-Xss"), is_server]) }
        .map(drop)
}

fn print_full_version(vm: &Vm, stream: Stream) -> Result<(), Thrown> {
    let get = vm.method(vm.class(c"java/lang/System")?, c"getProperty", c"(Ljava/lang/String;)Ljava/lang/String;")?;
    let key = Argument::Object(vm.string(c"java.runtime.version")?);
    // SAFETY: as the signature says.
    let version = unsafe { vm.text_of(vm.call(&get, &[key])?) }.unwrap_or_default();
    stream.print(&match stream {
        Stream::Out => format!("openjdk {version}\n"),
        Stream::Err => format!("openjdk full version \"{version}\"\n"),
    });
    Ok(())
}

/// Decodes an argument in the locale's encoding, as the library decodes file names.
fn platform_string<'vm>(vm: &'vm Vm, text: &OsStr) -> Result<Object<'vm>, Thrown> {
    if text.is_ascii()
        && let Ok(ascii) = CString::new(text.as_bytes())
    {
        return vm.string(&ascii);
    }
    let decode = vm.method(vm.class(HELPER)?, c"makePlatformString", c"(Z[B)Ljava/lang/String;")?;
    let bytes = vm.byte_array(text.as_bytes())?;
    // SAFETY: as the signature says.
    unsafe { vm.call(&decode, &[Argument::Boolean(true), Argument::Object(bytes)]) }
}
