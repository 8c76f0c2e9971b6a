//! The system calls that the native libraries of JDK 8 make through the VM. Their raw pointers and `errno` are
//! passed on untouched, which `nix` has no form for.

use libc::{c_char, c_int, c_void, sockaddr, socklen_t};
use std::io::{Error, ErrorKind};

macro_rules! passed_on {
    ($($name:ident = $call:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: the caller passes what the system call takes.
            unsafe { libc::$call($($argument as _),*) as c_int }
        }
    )*};
}

passed_on! {
    JVM_Close = close(file: c_int);
    JVM_Connect = connect(socket: c_int, address: *const sockaddr, length: socklen_t);
    JVM_GetHostName = gethostname(name: *mut c_char, length: c_int);
    JVM_GetSockName = getsockname(socket: c_int, address: *mut sockaddr, length: *mut socklen_t);
    JVM_GetSockOpt = getsockopt(socket: c_int, level: c_int, name: c_int, value: *mut c_void, length: *mut socklen_t);
    JVM_Listen = listen(socket: c_int, backlog: c_int);
    JVM_Send = send(socket: c_int, bytes: *const c_void, length: c_int, flags: c_int);
    JVM_SetSockOpt = setsockopt(socket: c_int, level: c_int, name: c_int, value: *const c_void, length: socklen_t);
    JVM_Socket = socket(domain: c_int, kind: c_int, protocol: c_int);
    JVM_SocketClose = close(socket: c_int);
    JVM_SocketShutdown = shutdown(socket: c_int, how: c_int);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_Open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    /// The library's own flag: the file is to go when it is closed.
    const DELETE: c_int = 0x1_0000;
    const ALREADY_EXISTS: c_int = -100;
    // SAFETY: the caller passes a C string.
    unsafe {
        match libc::open(path, flags & !DELETE | libc::O_CLOEXEC, mode) {
            -1 if Error::last_os_error().kind() == ErrorKind::AlreadyExists => ALREADY_EXISTS,
            file if file >= 0 && flags & DELETE != 0 => (libc::unlink(path), file).1,
            file => file,
        }
    }
}

/// 1 for success.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_SocketAvailable(socket: c_int, bytes: *mut c_int) -> c_int {
    // SAFETY: the caller passes room for the count.
    (unsafe { libc::ioctl(socket, libc::FIONREAD, bytes) } >= 0).into()
}

/// Sockets need no setting up on Linux.
#[unsafe(no_mangle)]
extern "C" fn JVM_InitializeSocketLibrary() -> c_int {
    0
}

/// Returns the length of the text.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GetLastErrorString(buffer: *mut c_char, size: c_int) -> c_int {
    // SAFETY: the caller passes a buffer of that size, which `strerror_r` ends with a NUL.
    unsafe {
        match *libc::__errno_location() {
            0 => 0,
            code => (libc::strerror_r(code, buffer, size as usize), libc::strlen(buffer) as c_int).1,
        }
    }
}
