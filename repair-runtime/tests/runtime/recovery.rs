//! Requests that fail.

use repair_runtime::{Error, Failure, Policies, Store};

use crate::bank::{bank, deposit, setup_of};

#[test]
fn a_request_that_fails_once_is_served_once() {
    let (mut store, mut tries) = (bank(Policies::default()), 0);
    let answer = store.serve(|bank| {
        deposit(bank, 0, 5);
        tries += 1;
        match tries {
            1 => panic!("once"),
            2 => Err("twice"),
            _ => Ok(bank.account[0].balance),
        }
    });
    assert_eq!((answer.unwrap(), store.total), (15, 2005));
}

#[test]
fn damage_that_causes_a_panic_is_repaired_before_the_next_try() {
    let mut store = bank(Policies::default());
    *store.untracked(|it| &it.account[7].is_open) = 200;
    let answer = store.serve(|bank| Ok::<_, Error>(["closed", "open"][bank.account[7].is_open as usize]));
    assert_eq!(answer.unwrap(), "open");
}

#[test]
fn a_request_that_keeps_failing_is_set_aside() {
    for retries in [0, 4] {
        let (mut store, mut tries) = (bank(Policies { retries, ..Policies::default() }), 0);
        let aside = store.serve(|bank| {
            tries += 1;
            bank.set(|it| &it.total, 0);
            Ok::<_, Error>(())
        });
        let aside = aside.unwrap_err();
        assert!(matches!(aside.failure, Failure::Rejected(Error::Violated(_))) && aside.damage.is_none());
        assert_eq!((aside.tries, tries, store.total), (retries + 1, retries + 1, 2000));
        assert_eq!(store.serve(|bank| Ok::<_, Error>(bank.total)).unwrap(), 2000);
    }
}

#[test]
fn recovery_discards_nothing_without_consent() {
    let mut store = bank(Policies::default());
    *store.untracked(|it| &it.account[7].balance) = -5;
    let aside = store.serve(|bank| u32::try_from(bank.account[7].balance)).unwrap_err();
    assert!(matches!((aside.tries, aside.damage.as_deref()), (1, Some(Error::WouldLose(_)))));
    assert_eq!(store.account[7].balance, -5);
}

#[test]
fn a_panic_in_a_function_of_the_host_is_survived() {
    let setup = || {
        setup_of("extern fn half(n): int; root n: u8 @ 0; constraint small: half(n) < 50;")
            .number_function("half", |n| if n == 13 { panic!("unlucky") } else { n / 2 })
    };
    let mut store = Store::<u8>::from_bytes(setup(), &[4]).unwrap();
    let mut store_number = |number| {
        store.serve(|it| {
            it.set(|it| it, number);
            Ok::<_, Error>(())
        })
    };
    assert!(matches!(store_number(13).unwrap_err().failure, Failure::Panic(message) if message == "unlucky"));
    assert!(store_number(200).is_err() && store_number(20).is_ok());

    *store.untracked(|it| it) = 13;
    assert!(matches!(store.serve(|_| Err::<(), _>("no")).unwrap_err().damage.as_deref(), Some(Error::Panicked(_))));
}
