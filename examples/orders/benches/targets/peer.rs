//! The same book in redb, which checks nothing about it.

use std::path::Path;

use fastrand::Rng;
use orders::Book;
use redb::{Database, TableDefinition};

use crate::micros;

/// The owner, the price and the quantity, by id; and the ids in the order of price and age.
const ORDERS: TableDefinition<u64, (u32, u32, u32)> = TableDefinition::new("orders");
const RANKS: TableDefinition<(u32, u64), ()> = TableDefinition::new("ranks");

/// The times of commits that cancel an order or place one, in turns.
pub fn sample<const N: usize>(book: &Book<N>, folder: &Path, count: usize, random: &mut Rng) -> Vec<f64> {
    let database = Database::create(folder.join("redb")).unwrap();
    let commit = |gone: &[(u64, (u32, u32, u32))], new: &[(u64, (u32, u32, u32))]| {
        let transaction = database.begin_write().unwrap();
        let (mut orders, mut ranks) = (transaction.open_table(ORDERS).unwrap(), transaction.open_table(RANKS).unwrap());
        for &(id, (_, price, _)) in gone {
            orders.remove(id).unwrap();
            ranks.remove((price, id)).unwrap();
        }
        for &(id, terms) in new {
            orders.insert(id, terms).unwrap();
            ranks.insert((terms.1, id), ()).unwrap();
        }
        drop((orders, ranks));
        transaction.commit().unwrap();
    };
    let mut all = Vec::from_iter(book.orders().map(|it| (it.id, (it.owner, it.price, it.quantity))));
    commit(&[], &all);
    random.shuffle(&mut all);
    let pair =
        |(&old, id): (&(u64, _), u64)| [micros(|| commit(&[old], &[])).1, micros(|| commit(&[], &[(id, old.1)])).1];
    all.iter().zip(book.last_id + 1..).take(count / 2).flat_map(pair).collect()
}
