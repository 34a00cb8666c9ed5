//! Strategies for cases that are drawn one choice after another, because each choice depends on those before it.
//!
//! Such a case shrinks in place: proptest drops its lines, and swaps its expressions for plain ones.

use std::cell::RefCell;

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRng, TestRunner};

use super::Case;

/// Proptest's generator behind `&self`, so that one `format!` can make several choices.
pub struct Random(RefCell<TestRng>);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(seed), ..Default::default() }).new_rng().into())
    }

    pub fn bits(&self) -> u64 {
        self.0.borrow_mut().random()
    }

    pub fn below(&self, limit: usize) -> usize {
        self.0.borrow_mut().random_range(0..limit)
    }

    /// Both ends are included.
    pub fn between(&self, low: usize, high: usize) -> usize {
        self.0.borrow_mut().random_range(low..=high)
    }

    pub fn one_in(&self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    pub fn try_pick<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }
}

/// Marks a part of a spec that may shrink to `plain`.
pub fn optional(plain: &str, text: String) -> String {
    format!("«{text}¦{plain}»")
}

/// The cases that `generate` makes. Each of their lines is [`optional`].
pub fn drawn(generate: impl Fn(&Random) -> Case) -> impl Strategy<Value = Case> {
    Just(()).prop_perturb(move |(), rng| generate(&Random(rng.into()))).prop_ind_flat_map(|Case { text, image }| {
        let text = String::from_iter(text.lines().map(|line| optional("", format!("{line}\n"))));
        // Proptest tries each flag once, and a part may become needless only after another has gone.
        let flags = vec(weighted(1.0), text.matches('«').count());
        [flags.clone(), flags].prop_map(move |[first, second]| {
            let kept = first.iter().zip(&second).map(|(first, second)| *first && *second);
            Case { text: resolve(&text, kept.rev()), image: image.clone() }
        })
    })
}

/// Removes the marks. `kept` has a flag for each part, in the order in which they end.
fn resolve(marked: &str, mut kept: impl Iterator<Item = bool>) -> String {
    let mut text = String::new();
    for piece in marked.split_inclusive('»') {
        text += piece;
        let Some(start) = text.rfind('«') else { break };
        let part = text.split_off(start);
        let (full, plain) = part.trim_matches(['«', '»']).split_once('¦').unwrap();
        text += if kept.next().unwrap() { full } else { plain };
    }
    text
}
