//! A small state for most tests: accounts, and their total.

use repair_runtime::{Error, Layout, Policies, Setup, Spec, Store, Transaction};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// Enough to span several sectors.
pub const ACCOUNTS: usize = 200;

const SPEC: &str = r#"
    struct Account { balance: i32le, is_open: u32le }
    struct Bank { magic: bytes[8], total: i64le, account: Account[200] }
    root B: Bank @ 0;
    format "bank" signature B.magic == "THE BANK";

    asset "account {i}": for i in 0..200, B.account[i].is_open != 0 => size 8;
    constraint flag: for a in B.account => a.is_open <= 1 mend "keep it open" { a.is_open = 1; };
    constraint solvent "account {i} is overdrawn": for i in 0..200 => B.account[i].balance >= 0
        discard "close it" { B.account[i].balance = 0; B.account[i].is_open = 0; };
    constraint sane: for a in B.account => a.balance < 1_000_000 else refuse;
    external total "the total is wrong": B.total = sum(a in B.account => a.balance);"#;

#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Account {
    pub balance: i32,
    pub is_open: u32,
}

#[derive(Layout, FromBytes, IntoBytes, KnownLayout, Immutable)]
#[repr(C)]
pub struct Bank {
    pub magic: [u8; 8],
    pub total: i64,
    pub account: [Account; ACCOUNTS],
}

pub fn setup_of(text: &str) -> Setup {
    let mut setup = Setup::new(&Spec::compile("test.dsl", text).unwrap_or_else(|error| panic!("{error}")));
    setup.settings.state_folder = None;
    setup
}

pub fn setup() -> Setup {
    setup_of(SPEC)
}

/// Every account holds 10.
pub fn fill(bank: &mut Transaction<Bank>) -> Result<(), Error> {
    bank.set(|it| &it.magic, *b"THE BANK");
    for index in 0..ACCOUNTS {
        bank.set(|it| &it.account[index].is_open, 1);
        deposit(bank, index, 10);
    }
    Ok(())
}

pub fn bank(policies: Policies) -> Store<Bank> {
    Store::new(setup().policies(policies), fill).unwrap()
}

pub fn deposit(bank: &mut Transaction<Bank>, index: usize, amount: i32) {
    bank.edit(|it| &it.account[index]).balance += amount;
    *bank.edit(|it| &it.total) += i64::from(amount);
}
