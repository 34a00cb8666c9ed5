//! The order book, in use and damaged.

mod damage;
mod kills;

use std::collections::BTreeMap;

use fastrand::Rng;
use repair_runtime::{Error, Loss, Scope};

use self::damage::{any, filled, kinds, place_any, trial};

const SLOTS: usize = 120;

#[test]
fn it_agrees_with_a_map_and_every_commit_is_clean() {
    let random = &mut Rng::with_seed(2000);
    let mut store = filled::<SLOTS>(orders::setup().unwrap(), 60, random);
    let mut map =
        BTreeMap::from_iter(store.order.iter().filter(|it| it.id != 0).map(|it| ((it.price, it.id), it.quantity)));
    for _ in 0..3000 {
        let mut book = store.begin().unwrap();
        match random.u8(..8) {
            0..4 if book.free != 0 => {
                let id = place_any(&mut book, random);
                let order = book.at(orders::index::find(&book, id).unwrap());
                map.insert((order.price, id), order.quantity);
            }
            7 => {
                for (id, price, quantity) in orders::buy(&mut book, random.u32(..400)) {
                    let mut best = map.first_entry().filter(|best| *best.key() == (price, id)).unwrap();
                    *best.get_mut() -= quantity;
                    (*best.get() == 0).then(|| best.remove());
                }
            }
            _ if book.len > 0 => {
                let id = book.at(any(&book, random, |_| true)).id;
                map.remove(&(orders::cancel(&mut book, id).unwrap().price, id)).unwrap();
            }
            _ => {}
        }
        assert_eq!(book.commit().unwrap().scope, Scope::Incremental);
        assert!(store.orders().map(|it| ((it.price, it.id), it.quantity)).eq(map.clone()));
    }
}

#[test]
fn a_commit_is_rejected_exactly_if_a_full_check_would_fail() {
    let random = &mut Rng::with_seed(2001);
    let (mut store, mut rejected) = (filled::<1200>(orders::setup().unwrap(), 1000, random), 0);
    for (name, damage) in kinds().into_iter().cycle().take(100) {
        let before = store.statistics().full_checks;
        let mut book = store.begin().unwrap();
        damage(&mut book, random);
        let spec = orders::setup().unwrap();
        let full = repair_runtime::State::new(spec, repair_runtime::Arena::copy_of(book.state().arena()).unwrap());
        let is_clean = full.unwrap().check().unwrap().is_clean();
        let result = book.commit();
        assert!(if is_clean { result.is_ok() } else { matches!(result, Err(Error::Violated(_))) }, "{name}");
        rejected += usize::from(!is_clean && store.statistics().full_checks == before);
    }
    assert!(rejected > 75, "{rejected}");
}

#[test]
fn the_constraints_alone_keep_every_order() {
    let (random, mut failed) = (&mut Rng::with_seed(2002), Vec::new());
    for kind in kinds() {
        let mut store = filled::<SLOTS>(orders::setup().unwrap(), 100, random);
        store.policies().deadline = None;
        match trial(&mut store, kind, random, Loss::Allow) {
            Ok(is_whole) => assert!(is_whole, "{}", kind.0),
            Err(_) => failed.push(kind.0),
        }
    }
    assert!(failed.len() <= 1, "{failed:?}");
}

#[test]
fn with_its_rebuild_it_keeps_every_order_and_needs_no_consent() {
    let random = &mut Rng::with_seed(2003);
    let mut store = filled::<SLOTS>(orders::setup_with_rebuild::<SLOTS>().unwrap(), 100, random);
    for kind in kinds() {
        assert!(trial(&mut store, kind, random, Loss::Refuse).unwrap(), "{}", kind.0);
    }
}
