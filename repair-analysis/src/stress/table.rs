//! The verdicts, counted by field.

use super::{Selection, Stress, Trial, Verdict};

/// The cases of one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The field.
    pub field: String,
    /// How many instances the image has; perhaps none.
    pub instances: usize,
    /// Whether it has more than were counted.
    pub has_more: bool,
    /// How many cases had each of [`Verdict::ALL`].
    pub counts: [usize; Verdict::ALL.len()],
}

impl Stress<'_> {
    /// A row for each field of a selection, in the order of the spec.
    pub fn table(&self, selection: &Selection, trials: &[Trial]) -> Vec<Row> {
        let mut rows = Vec::<Row>::new();
        for (field, instances) in self.fields().filter(|(field, _)| selection.includes(field)) {
            let mut counts = [0; Verdict::ALL.len()];
            trials.iter().filter(|it| it.case.field == field).for_each(|it| counts[it.verdict as usize] += 1);
            rows.push(Row {
                field: field.into(),
                instances: instances.list.len(),
                has_more: instances.is_thinned,
                counts,
            });
        }
        rows
    }
}
