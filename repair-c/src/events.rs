//! Events, which go to `tracing`, as lines of text for a C function.

use std::ffi::{CString, c_char, c_int, c_void};
use std::fmt::{Debug, Write};
use std::sync::{Once, PoisonError, RwLock};

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::argument::Context;

/// Gets one line, which is safe for a log and lasts for the call. `priority` is that of syslog(3): LOG_ERR,
/// LOG_WARNING or LOG_INFO.
pub type repair_listener = Option<unsafe extern "C" fn(context: *mut c_void, priority: c_int, line: *const c_char)>;

static LISTENER: RwLock<Option<(repair_listener, Context)>> = RwLock::new(None);

/// Sends the events of all states to `listener`: damage, rollbacks and repairs. NULL sends them nowhere, as at
/// first. It is called with `context`, on the thread that has the event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_listen(listener: repair_listener, context: *mut c_void) {
    static INSTALL: Once = Once::new();
    *LISTENER.write().unwrap_or_else(PoisonError::into_inner) = Some((listener, Context::new(context)));
    // This fails only if Rust code of the host shares `tracing` with this library, and has the events already.
    INSTALL.call_once(|| _ = tracing::subscriber::set_global_default(Relay));
}

struct Relay;

impl Subscriber for Relay {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= Level::INFO
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn event(&self, event: &Event) {
        let Some((Some(listener), context)) = *LISTENER.read().unwrap_or_else(PoisonError::into_inner) else { return };
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(line, "{value:?}"),
                name => write!(line, "; {name}: {value:?}"),
            };
        });
        let priority = match *event.metadata().level() {
            Level::ERROR => libc::LOG_ERR,
            Level::WARN => libc::LOG_WARNING,
            _ => libc::LOG_INFO,
        };
        // SAFETY: it gets what its type says.
        unsafe { listener(context.pointer(), priority, CString::new(line).unwrap_or_default().as_ptr()) }
    }

    // No span is enabled.
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
