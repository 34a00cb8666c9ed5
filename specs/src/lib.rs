//! The specs that ship inside the binary, and which of them an image is for.

#[cfg(test)]
mod signatures;

use std::collections::HashSet;
use std::sync::OnceLock;

use repair_engine::{Error, Identity, Prepared, holds, identify};
use repair_store::Memory;
use spec_lang::typed::Spec;

include!(concat!(env!("OUT_DIR"), "/all.rs"));

/// A spec that ships inside the binary.
pub struct BuiltIn {
    /// What a user calls it.
    pub name: &'static str,
    /// What else it is called, as by fsck(8).
    pub aliases: &'static [&'static str],
    has_parts: bool,
    whole: Packed,
    /// Only what detection needs for a healthy image.
    signature: Packed,
    /// With the fallback and the foreign formats too.
    signatures: Packed,
}

/// A spec that is unpacked on first use.
struct Packed(&'static [u8], OnceLock<Prepared>);

impl Packed {
    fn get(&self) -> &Prepared {
        self.1.get_or_init(|| postcard::from_bytes::<Spec>(self.0).expect("the build script packed this spec").into())
    }
}

impl BuiltIn {
    const fn new(
        name: &'static str,
        aliases: &'static [&'static str],
        has_parts: bool,
        [whole, signature, signatures]: [&'static [u8]; 3],
    ) -> Self {
        Self {
            name,
            aliases,
            has_parts,
            whole: Packed(whole, OnceLock::new()),
            signature: Packed(signature, OnceLock::new()),
            signatures: Packed(signatures, OnceLock::new()),
        }
    }

    /// The built-in spec of this name or alias.
    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|built_in| built_in.name == name || built_in.aliases.contains(&name))
    }

    /// The spec, which is unpacked on first use.
    pub fn spec(&self) -> &Prepared {
        self.whole.get()
    }
}

/// What an image turned out to be.
pub enum Detection<'a> {
    /// The format of this spec, and of no other.
    Found(&'a BuiltIn),
    /// The signatures of all these specs match.
    Ambiguous(Vec<&'static str>),
    /// A format that has a name, such as "an NTFS volume", but no spec.
    Foreign(String),
    /// Nothing known.
    Unknown,
}

/// Tries the signature of every built-in spec.
pub fn detect(memory: &dyn Memory) -> Result<Detection<'static>, Error> {
    detect_among(&ALL, memory, |_| true)
}

/// Like [`detect`], for a part of an image. It is not searched for lost parts of its own.
pub fn detect_part(memory: &dyn Memory) -> Result<Detection<'static>, Error> {
    detect_among(&ALL, memory, |it| !it.has_parts)
}

/// What the built-in specs advise about the foreign format of this name.
pub fn advice(name: &str) -> Option<&'static str> {
    ALL.iter().flat_map(|built_in| &built_in.signatures.get().foreign).find(|it| it.name == name)?.advice.as_deref()
}

fn detect_among<'a>(
    specs: &'a [BuiltIn],
    memory: &dyn Memory,
    may_resemble: fn(&BuiltIn) -> bool,
) -> Result<Detection<'a>, Error> {
    let matching = |test: &dyn Fn(&BuiltIn) -> Result<bool, Error>| {
        let passed = specs.iter().map(|it| Ok(test(it)?.then_some(it)));
        passed.filter_map(Result::transpose).collect::<Result<Vec<_>, Error>>()
    };
    let mut matches = matching(&|it| {
        let spec = it.signature.get();
        spec.format.as_ref().map_or(Ok(false), |format| holds(spec, memory, format.signature))
    })?;
    // A signature outweighs all fallbacks.
    if matches.is_empty() {
        matches = matching(&|it| {
            let Some(spec) = may_resemble(it).then(|| it.signatures.get()) else { return Ok(false) };
            let fallback = spec.format.as_ref().and_then(|format| format.fallback);
            let resembles = fallback.map_or(Ok(false), |fallback| holds(spec, memory, fallback))?;
            Ok(resembles && identify(spec, memory)? == Identity::Matches)
        })?;
    }
    Ok(match matches[..] {
        [] => foreign_among(specs, memory)?.map_or(Detection::Unknown, Detection::Foreign),
        [only] => Detection::Found(only),
        _ => Detection::Ambiguous(matches.iter().map(|built_in| built_in.name).collect()),
    })
}

/// Most names come from a file that all specs import, so each is asked about once.
fn foreign_among(specs: &[BuiltIn], memory: &dyn Memory) -> Result<Option<String>, Error> {
    let mut asked = HashSet::new();
    for spec in specs.iter().map(|built_in| built_in.signatures.get()) {
        for foreign in spec.foreign.iter().filter(|foreign| asked.insert(&foreign.name)) {
            if holds(spec, memory, foreign.signature)? {
                return Ok(Some(foreign.name.clone()));
            }
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use repair_store::Slice;

    use super::*;

    #[test]
    fn every_built_in_spec_unpacks_and_has_a_signature() {
        assert!(ALL.iter().all(|built_in| built_in.spec().format.is_some()));
    }

    #[test]
    fn only_a_single_match_is_accepted() {
        let with_one_at = |name, at: u32| {
            let text = format!(
                "format \"{name}\" signature (u8 @ {at}) == 1 fallback (u8 @ {at}) == 3; foreign \"a two\": (u8 @ 0) == 2;"
            );
            let spec = spec_lang::compile(name, &text, &mut |_| unreachable!()).unwrap();
            let [signature, signatures] =
                [false, true].map(|all| Packed(&[], Prepared::from(signatures::only_signatures(&spec, all)).into()));
            BuiltIn {
                name,
                aliases: &[],
                has_parts: false,
                whole: Packed(&[], Prepared::from(spec).into()),
                signature,
                signatures,
            }
        };
        let specs = [with_one_at("left", 0), with_one_at("right", 1)];
        let detect = |bytes: [u8; 2]| detect_among(&specs, &Slice::new(&bytes), |_| true).unwrap();
        assert!(matches!(detect([0, 1]), Detection::Found(BuiltIn { name: "right", .. })));
        assert!(matches!(detect([1, 1]), Detection::Ambiguous(names) if names == ["left", "right"]));
        assert!(matches!(detect([3, 1]), Detection::Found(BuiltIn { name: "right", .. })));
        assert!(matches!(detect([3, 3]), Detection::Ambiguous(_)));
        assert!(matches!(detect([2, 0]), Detection::Foreign(name) if name == "a two"));
        assert!(matches!(detect([0, 0]), Detection::Unknown));
    }
}
