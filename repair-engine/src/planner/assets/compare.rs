//! What has become of the assets of one image in another.

use foldhash::HashSet;
use repair_store::Patch;

use super::{Effects, Original, effects};
use crate::analysis::Env;
use crate::model::Model;
use crate::query::{Evaluator, Writer};
use crate::{Effect, Error, Grade, Message};

/// `patch` turns the bytes of `before` into those of `after`. The worst effects come first.
pub fn compare_holdings(before: &Model, after: &Model, patch: &Patch) -> Result<Vec<Effect>, Error> {
    let original = Original::new(before);
    let Effects { mut list, cessions, .. } = effects(&original, after, patch, usize::MAX)?;
    // In a damaged image an asset may only seem to hold some bytes. Here they were its own.
    cessions.into_iter().for_each(|index| list[index].grade = Grade::Discard);
    list.sort_by_key(|effect| std::cmp::Reverse(effect.grade));
    Ok(list)
}

/// The same, and if nothing else has happened, the assets whose labels have changed.
pub fn compare(before: &Model, after: &Model, patch: &Patch) -> Result<Vec<Effect>, Error> {
    let mut list = compare_holdings(before, after, patch)?;
    // A plan cannot know what a damaged asset was called. Here that is known.
    if list.is_empty() {
        let kept: HashSet<_> = labels(after)?.into_iter().collect();
        let renamed = labels(before)?.into_iter().filter(|label| !kept.contains(label));
        let fate = || "has another name".to_owned().into();
        list.extend(renamed.map(|asset| Effect { grade: Grade::Rescue, asset, fate: fate() }));
    }
    Ok(list)
}

fn labels(model: &Model) -> Result<Vec<Message>, Error> {
    let (evaluator, mut writer, mut labels) = (Evaluator::new(model), Writer::default(), Vec::new());
    for asset in &model.spec.assets {
        for row in evaluator.plain().rows(&asset.query.clauses, &Env::default(), usize::MAX)? {
            model.meter.renew()?;
            labels.push(writer.message(evaluator.plain(), &asset.label, &row)?);
        }
    }
    Ok(labels)
}
