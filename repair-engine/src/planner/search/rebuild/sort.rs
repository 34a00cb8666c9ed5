//! Sorts by an order that constraints give. It need not be a total one, and the standard sort may panic then.

use crate::Error;

/// Members that may follow each other keep their order.
pub fn sort(members: &mut [i64], may_follow: &mut impl FnMut(i64, i64) -> Result<bool, Error>) -> Result<(), Error> {
    let middle = members.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    sort(&mut members[..middle], may_follow)?;
    sort(&mut members[middle..], may_follow)?;
    let (earlier, mut later, mut place) = (members[..middle].to_vec(), middle, 0);
    for member in earlier {
        while later < members.len() && !may_follow(member, members[later])? {
            members[place] = members[later];
            (place, later) = (place + 1, later + 1);
        }
        members[place] = member;
        place += 1;
    }
    Ok(())
}
