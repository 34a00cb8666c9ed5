//! Moves that change what members inherit along the links, where they must all end up with one value.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::RelationId;

use super::relink::{Derivation, NEAR_PATH};
use super::{Basis, Breadth, FEW_SOLUTIONS, Moves};
use crate::Error;
use crate::analysis::Tuple;
use crate::explain::Reads;
use crate::planner::search::outlook::Outlook;
use crate::planner::search::survey::{Fault, Vote};
use crate::query::Cell;

/// How far the links are followed for the values that a member inherits.
const LONGEST_PATH: usize = 64;

type Member = (RelationId, Tuple);

/// The votes of each member; and for some, the one dissenting value that they and all below them give.
struct Poll<'v> {
    votes: HashMap<Member, &'v Vote>,
    unanimous: HashMap<Member, Option<i64>>,
}

impl Moves<'_> {
    /// Changes a field that the value of a vote was worked out from, to a value that others like it have.
    pub(super) fn vote(&mut self, vote: &Vote) -> Result<(), Error> {
        let (spec, fault) = (self.eval.spec(), vote.as_fault(self.eval.spec()));
        let path =
            fault.subject(spec).map_or(Ok(Vec::new()), |(relation, tuple)| self.path(relation, tuple, LONGEST_PATH))?;
        let cells = self.inherited_from(Some(vote), &path)?;
        let mut usual =
            cells.iter().map(|cell| Ok((cell.field, self.read(cell)?))).collect::<Result<Vec<_>, Error>>()?;
        usual.sort_unstable();
        usual.dedup();
        for cell in &cells {
            self.add(cell, self.read(cell)? ^ 1, Basis::Plausible)?;
            for &(_, value) in usual.iter().filter(|it| it.0 == cell.field).take(FEW_SOLUTIONS) {
                self.add(cell, value, Basis::Arbitrary)?;
            }
        }
        if self.breadth == Breadth::Wide { self.redirect_path(&path[..path.len().min(NEAR_PATH)]) } else { Ok(()) }
    }

    /// Where all the votes below a member dissent alike, and not all below the one before it, that member is to blame.
    pub(super) fn all_votes(&mut self) -> Result<(), Error> {
        let (spec, structure) = (self.eval.spec(), self.programs.structure);
        let voter = |vote: &Vote| vote.as_fault(spec).subject(spec).map(|(relation, tuple)| (relation, tuple.into()));
        let votes = self.survey.votes.iter().filter_map(|vote| Some((voter(vote)?, vote))).collect();
        let (mut poll, mut seen) = (Poll { votes, unanimous: HashMap::default() }, HashSet::default());
        let mut members = Vec::from_iter(self.survey.votes.iter().filter(|it| it.dissents).filter_map(voter));
        while !members.is_empty() {
            let numbers = members
                .iter()
                .filter_map(|(relation, tuple): &Member| Some(tuple[structure.member_column(*relation)?]));
            let outlook = Outlook::on(self.programs, &numbers.collect())?;
            for member in std::mem::take(&mut members) {
                if !seen.insert(member.clone()) || self.dissent_below(&member, &mut poll, 0)?.is_none() {
                    continue;
                }
                match self.derivations(member.0, &member.1, Some(&outlook))?.first().and_then(|it| self.holder(it)) {
                    Some(holder) if self.dissent_below(&holder, &mut poll, 0)?.is_some() => members.push(holder),
                    _ => self.flip_inherited(&member, poll.votes.get(&member).copied())?,
                }
            }
        }
        Ok(())
    }

    fn dissent_below(&self, member: &Member, poll: &mut Poll, depth: usize) -> Result<Option<i64>, Error> {
        if let Some(&known) = poll.unanimous.get(member) {
            return Ok(known);
        }
        let own = poll.votes.get(member).map(|vote| vote.dissents.then_some(vote.value));
        let mut verdict = if depth < LONGEST_PATH { own } else { Some(None) };
        poll.unanimous.insert(member.clone(), None);
        for Derivation { link, env } in self.onward(member.0, &member.1)? {
            let link = &self.programs.structure.links[link];
            if let Some(next) = self.eval.values(&link.head, &env)?.filter(|_| verdict != Some(None)) {
                let below = self.dissent_below(&(link.relation, next), poll, depth + 1)?;
                verdict = Some(below.filter(|_| verdict.is_none_or(|so_far| so_far == below)));
            }
        }
        poll.unanimous.insert(member.clone(), verdict.flatten());
        Ok(verdict.flatten())
    }

    /// Flips the field that a member hands down, or votes by, if there is only one.
    fn flip_inherited(&mut self, (relation, tuple): &Member, vote: Option<&Vote>) -> Result<(), Error> {
        let cells = self.inherited_from(vote, &self.onward(*relation, tuple)?)?;
        let [cell] = cells.as_slice() else { return Ok(()) };
        self.add(cell, self.read(cell)? ^ 1, Basis::Plausible)
    }

    /// The fields, other than pointers, that a vote and some links work their values out from.
    fn inherited_from(&self, vote: Option<&Vote>, links: &[Derivation]) -> Result<Vec<Cell>, Error> {
        let (spec, structure, mut reads) = (self.eval.spec(), self.programs.structure, Reads::thorough());
        if let Some(Fault { origin, row, .. }) = vote.map(|vote| vote.as_fault(spec)) {
            self.eval.reads(origin.culprits(spec, &row), &self.eval.bind(origin.query(spec), &row)?, &mut reads)?;
        }
        for Derivation { link, env } in links {
            self.eval.reads(structure.links[*link].head.clone(), env, &mut reads)?;
        }
        let mut seen = HashSet::default();
        reads.cells.retain(|cell| {
            structure.is_writable[cell.field] && !spec.fields[cell.field].is_ref && seen.insert(cell.clone())
        });
        Ok(reads.cells)
    }
}
