//! Where the links are too far gone for the search, what the user owns is still there. This lays the links out anew
//! over the members that the constraints ask for, and then writes what follows from them.
//!
//! | File | Job |
//! |---|---|
//! | `roles` | What each test and field has to do with a member's place |
//! | `links` | Gives each member a pointer that leads to it |
//! | `arrays` | Gives each member a place in an array of pointers that must be in order |
//! | `derived` | Back links, positions, heights and colours |

mod arrays;
mod derived;
mod links;
mod roles;
mod sort;

use foldhash::HashSet;

use self::roles::Roles;
use super::moves::{Basis, Move};
use super::survey::{Fault, Survey};
use super::trials::Search;
use crate::Error;
use crate::planner::state::Grounds;
use crate::query::Cell;

type Writes = Vec<(Cell, i64)>;

/// What has been laid out.
#[derive(Default)]
struct Layout {
    /// The pointers, which nothing that follows from them may change.
    pointers: HashSet<Cell>,
    members: Vec<i64>,
    /// The tests that speak of it.
    tests: HashSet<usize>,
}

impl Search<'_> {
    /// Returns whether that ends consistent. If not, the bytes are as before.
    pub fn rebuild(&mut self) -> Result<bool, Error> {
        let (start, work, limit) = (self.trail.len(), self.work, self.limit);
        let Some(mut now) = self.survey()? else { return Ok(false) };
        let Some(fault) = now.first_fault(self.setting.spec, self.structure) else { return Ok(false) };
        let (roles, mut layout) = (Roles::of(self.setting.spec, self.structure), Layout::default());
        self.lay_out_links(&mut now, &roles, &fault, &mut layout)?;
        self.lay_out_arrays(&mut now, &roles, &fault, &mut layout)?;
        if !layout.pointers.is_empty() {
            // A single row that gives one of their fields, such as a length, speaks of it too.
            let read = HashSet::from_iter(layout.tests.iter().flat_map(|&it| &roles.tests[it].loads).map(|it| it.0));
            let gives = |&test: &usize| roles.tests[test].loads.iter().any(|load| read.contains(&load.0));
            layout.tests.extend(
                now.faults.iter().filter(|it| it.row.binding.is_empty()).filter_map(|it| it.test).filter(gives),
            );
            self.derive(&mut now, &roles, &fault, &layout)?;
            // The few faults that are left get a search of their own.
            (self.limit, self.seen, self.forced) = (self.work + limit / 4, HashSet::default(), Vec::new());
            self.banned.clear();
            while !now.is_consistent() && self.step(&mut now)? {}
        }
        if !now.is_consistent() {
            self.undo_to(start)?;
        }
        (self.work, self.limit) = (work, limit);
        Ok(now.is_consistent())
    }

    /// Returns whether anything has changed, and the bytes can still be checked. `now` then follows.
    fn write_all(&mut self, now: &mut Survey, writes: &[(Cell, i64)], fault: &Fault) -> Result<bool, Error> {
        let start = self.trail.len();
        for (cell, value) in writes {
            if cell.wrap(*value) == *value && cell.read(self.bytes.memory())? != *value {
                self.make(Move::new(cell.clone(), *value, Basis::Arbitrary, fault.clone()), Grounds::Rebuilt)?;
            }
        }
        let after = if self.trail.len() > start { self.survey()? } else { None };
        let Some(after) = after else { return self.undo_to(start).map(|()| false) };
        *now = after;
        Ok(true)
    }
}
