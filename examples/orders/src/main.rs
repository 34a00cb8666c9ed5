//! An order book in a file: `orders FILE` reads one request from each line of its input.
//!
//! `sell OWNER PRICE QUANTITY`, `cancel ID`, `buy QUANTITY` and `list`. Each is answered once it is on the disk.

#![forbid(unsafe_code)]

use std::error::Error;
use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::process::ExitCode;

use orders::{Book, Change, MOST_TICKS};
use repair_runtime::{Sharing, Store};

const SLOTS: usize = 1_000;
const REQUESTS: &str = "sell OWNER PRICE QUANTITY | cancel ID | buy QUANTITY | list";

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("orders: {error}");
    ExitCode::FAILURE
}

fn run() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or(format!("usage: orders FILE, with lines of {REQUESTS}"))?;
    let setup = orders::setup_with_rebuild::<SLOTS>()?;
    let mut store = Store::<Book<SLOTS>>::open_or_create(setup, path, Sharing::Exclusive, orders::rebuild)?;
    if store.opening().repair.is_some() {
        eprintln!("orders: {}", store.opening());
    }
    for line in io::stdin().lines() {
        let line = line?;
        let answer = store.serve(|book| Ok::<_, repair_runtime::Error>(answer(book, &line)))?;
        writeln!(io::stdout(), "{}", answer.as_deref().unwrap_or(REQUESTS))?;
    }
    Ok(())
}

/// `None` if the line is no request.
fn answer(book: &mut Change<SLOTS>, line: &str) -> Option<String> {
    let mut words = line.split_whitespace();
    let (verb, numbers) = (words.next()?, words.map(|word| word.parse().ok()).collect::<Option<Vec<u32>>>()?);
    let mut text = String::new();
    let mut tell = |(id, price, quantity)| _ = write!(text, " #{id}:{quantity}@{price}");
    match (verb, numbers.as_slice()) {
        ("sell", &[owner, price @ 1..=MOST_TICKS, quantity @ (1..)]) => {
            let Some(id) = orders::place(book, owner, price, quantity) else { return Some("full".into()) };
            tell((id, price, quantity));
        }
        ("cancel", &[id]) => orders::cancel(book, id.into()).iter().for_each(|it| tell((it.id, it.price, it.quantity))),
        ("buy", &[quantity]) => orders::buy(book, quantity).into_iter().for_each(tell),
        ("list", []) => book.orders().for_each(|it| tell((it.id, it.price, it.quantity))),
        _ => return None,
    }
    Some(format!("ok{text}"))
}
