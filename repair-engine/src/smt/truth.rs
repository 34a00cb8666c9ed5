//! Formulas that fold what is known at once, so that most rows of a loop never reach the solver.

use std::ops::{BitAnd, BitOr, Not};

use z3::ast::Bool;

/// A formula.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Truth {
    /// The same in every case.
    Known(bool),
    /// Up to the solver.
    Open(Bool),
}

impl Truth {
    /// Always.
    pub const TRUE: Self = Self::Known(true);
    /// Never.
    pub const FALSE: Self = Self::Known(false);

    /// One that nothing constrains.
    pub fn unknown() -> Self {
        Self::Open(Bool::fresh_const("p"))
    }

    /// As Z3 has it.
    pub fn term(&self) -> Bool {
        match self {
            Self::Known(value) => Bool::from_bool(*value),
            Self::Open(term) => term.clone(),
        }
    }

    /// Their conjunction.
    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut open = Vec::new();
        for part in parts {
            match part {
                Self::Known(true) => {}
                Self::Known(false) => return part,
                Self::Open(term) => open.push(term),
            }
        }
        match open.len() {
            0 => Self::TRUE,
            1 => Self::Open(open.remove(0)),
            _ => Self::Open(Bool::and(&open)),
        }
    }

    /// Their disjunction.
    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        !&Self::all(parts.into_iter().map(|part| !&part))
    }

    /// `then` where this holds, and `otherwise` elsewhere.
    pub fn choose(&self, then: &Self, otherwise: &Self) -> Self {
        if then == otherwise { then.clone() } else { &(self & then) | &(&!self & otherwise) }
    }
}

impl Not for &Truth {
    type Output = Truth;

    fn not(self) -> Truth {
        match self {
            Truth::Known(value) => Truth::Known(!value),
            Truth::Open(term) => Truth::Open(term.not()),
        }
    }
}

impl BitAnd for &Truth {
    type Output = Truth;

    fn bitand(self, other: Self) -> Truth {
        Truth::all([self.clone(), other.clone()])
    }
}

impl BitOr for &Truth {
    type Output = Truth;

    fn bitor(self, other: Self) -> Truth {
        match (self, other) {
            (Truth::Known(true), _) | (_, Truth::Known(false)) => self.clone(),
            (Truth::Known(false), _) | (_, Truth::Known(true)) => other.clone(),
            (Truth::Open(a), Truth::Open(b)) => Truth::Open(Bool::or(&[a, b])),
        }
    }
}
