//! What a debugger can do to running code: stop it at instructions and fields, follow it, and end its frames.
//!
//! Only the interpreter and the unwinder post these events, and each has a second form that does so. That one is used
//! once an agent has a capability which needs it. It looks at two flags before each instruction, so a thread can be
//! caught in the middle of one, and the plain form never has to hand over. Methods are compiled as ever, except:
//!
//! | Interpreted | While | See |
//! |---|---|---|
//! | A method | It has a breakpoint, or names a watched field | `breakpoints`, `watchpoints` |
//! | A thread | Its steps, method entries or method exits are wanted | `attention` |
//! | A frame | Its end is to be reported or forced | `exits` |

pub(crate) mod attention;
pub mod breakpoints;
pub(crate) mod exceptions;
pub mod exits;
pub mod watchpoints;

pub(crate) use attention::note_current_thread;
pub use attention::{Following, follow, forget_thread};

use crate::Method;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_enabled() -> bool {
    IS_ENABLED.load(Relaxed)
}

/// No method has run yet.
pub fn enable() {
    IS_ENABLED.store(true, Relaxed);
}

/// After a change of breakpoints or watchpoints. If the body has code in any tier, that must then be discarded.
fn choose_tier(body: &'static Method) {
    body.set_must_be_interpreted(breakpoints::has_any(body) || watchpoints::concern(body));
}
