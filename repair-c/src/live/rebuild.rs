//! What a spec's states do about a repair: the host's own rebuilds, and how long to search.

use std::ffi::{c_char, c_void};
use std::time::Duration;

use repair_runtime::{Error, Setup, State};

use crate::argument::{self, Context, required};
use crate::spec::repair_spec;
use crate::status::{Failure, guard, repair_status};

/// For repair_spec_set_deadline.
pub const REPAIR_NO_DEADLINE: u64 = 0xFFFF_FFFF_FFFF_FFFF;

/// The program's own way to make some constraints hold again, such as to build an index afresh. It may write to the
/// arena and to any allocation without tracking, and must expect any bytes there. It cannot call the state. If it gives
/// false or does not help, its writes are taken back, and the repair goes on without it.
pub type repair_rebuild = Option<unsafe extern "C" fn(context: *mut c_void, arena: *mut c_void, size: usize) -> bool>;

#[derive(Clone)]
pub struct HostRebuild {
    constraints: Vec<String>,
    function: unsafe extern "C" fn(*mut c_void, *mut c_void, usize) -> bool,
    context: Context,
}

impl HostRebuild {
    pub fn add_to(&self, setup: Setup) -> Setup {
        let Self { function, context, .. } = *self;
        let body = move |state: &mut State| {
            state.write_everything()?;
            let arena = state.untracked(0, state.arena().len())?;
            // SAFETY: it gets what its type says, and nothing else uses the arena meanwhile.
            let has_worked = unsafe { function(context.pointer(), arena.as_mut_ptr().cast(), arena.len()) };
            if has_worked { Ok(()) } else { Err(Error::Unsupported("the rebuild gave false")) }
        };
        setup.rebuild_by_address(&Vec::from_iter(self.constraints.iter().map(String::as_str)), body)
    }
}

/// Supplies a rebuild for the states that are made from now on. Their repairs call it first if any of the `count`
/// named constraints is violated, and check the result. `context`, which may be NULL, is passed to every call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn repair_spec_rebuild(
    spec: Option<&mut repair_spec>,
    constraints: *const *const c_char,
    count: usize,
    rebuild: repair_rebuild,
    context: *mut c_void,
) -> repair_status {
    guard(|| {
        let (spec, function) = (required(spec, "spec")?, required(rebuild, "rebuild")?);
        // SAFETY: the caller's array has so many C strings.
        let names = unsafe { argument::array(constraints, count, "constraints")?.as_ref() };
        let known = |&name| {
            // SAFETY: as above.
            let name = unsafe { argument::text(name, "constraints") }?;
            match spec.spec.typed().constraints.iter().any(|(_, it)| it.name == name) {
                true => Ok(name.to_owned()),
                false => Err(Failure(repair_status::REPAIR_BAD_SPEC, format!("the spec has no constraint {name:?}"))),
            }
        };
        let constraints = names.iter().map(known).collect::<Result<_, _>>()?;
        spec.rebuilds.push(HostRebuild { constraints, function, context: Context::new(context) });
        Ok(())
    })
}

/// Sets how long the states that are made from now on may search for a repair: by default 10,000 milliseconds. After
/// that the call fails with REPAIR_NOT_REPAIRABLE.
#[unsafe(no_mangle)]
pub extern "C" fn repair_spec_set_deadline(spec: Option<&mut repair_spec>, milliseconds: u64) -> repair_status {
    let deadline = (milliseconds != REPAIR_NO_DEADLINE).then(|| Duration::from_millis(milliseconds));
    guard(|| required(spec, "spec").map(|spec| spec.deadline = deadline))
}
