//! A typed spec, with all that has been worked out from it for any image.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use spec_lang::Spec;

use super::programs::Programs;
use crate::analysis::Analysis;

/// A typed spec that keeps its programs from one run to the next. Clones share them.
#[derive(Clone)]
pub struct Prepared(Arc<(Spec, OnceLock<Analysis>, Programs)>);

impl Prepared {
    pub(crate) fn analysis(&self) -> &Analysis {
        self.0.1.get_or_init(|| Analysis::of(self))
    }

    pub(super) fn programs(&self) -> &Programs {
        &self.0.2
    }
}

impl From<Spec> for Prepared {
    fn from(spec: Spec) -> Self {
        Self(Arc::new((spec, OnceLock::new(), Programs::default())))
    }
}

impl Deref for Prepared {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        &self.0.0
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.fmt(out)
    }
}
