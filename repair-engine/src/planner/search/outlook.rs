//! What a sweep learns from one scan of the links, so that no symptom needs a scan of its own.

use foldhash::{HashMap, HashSet};
use spec_lang::typed::{Clause, RelationId};

use super::joins::{Join, Partners};
use super::programs::Programs;
use super::survey::Survey;
use crate::Error;
use crate::analysis::{Tuple, whole_row};
use crate::machine::Batch;
use crate::model::Key;

#[derive(Default)]
pub struct Outlook {
    /// The members that faults are about.
    pub faulty: HashSet<(RelationId, Tuple)>,
    /// For a link and one of the members of interest, the bindings of the rows that lead there.
    pub inlets: HashMap<(usize, i64), Vec<Tuple>>,
    /// For each link into a set, the holders whose pointers lead nowhere or fail a test, one after another.
    pub loose_ends: Vec<Vec<i64>>,
    /// For each link with a join, those of them that suit each missing fragment.
    pub partners: HashMap<usize, Partners>,
    /// The members of sets that several pointers lead to.
    pub shared: HashSet<(RelationId, i64)>,
}

impl Outlook {
    pub fn of(programs @ Programs { model, structure }: Programs, survey: &Survey) -> Result<Self, Error> {
        let subjects = survey.faults.iter().filter_map(|it| it.subject(model.spec));
        let ends = survey
            .fragments
            .iter()
            .flat_map(|it| it.exits.iter().map(|(_, to)| to).chain([&it.head]).map(|end| (it.relation, &end[..])));
        let members = subjects
            .clone()
            .chain(ends)
            .filter_map(|(relation, tuple)| Some(tuple[structure.member_column(relation)?]));
        let mut this = Self::on(programs, &members.collect())?;
        this.faulty = subjects.map(|(relation, tuple)| (relation, tuple.into())).collect();
        for (link, loose_ends) in structure.links.iter().zip(&mut this.loose_ends) {
            let Some((source, vars)) = link.anchor() else { continue };
            for fault in &survey.faults {
                if fault.origin.query(model.spec).clauses.first().and_then(whole_row).is_some_and(|it| it.0 == source) {
                    loose_ends.extend(fault.row.binding.get(..vars.len()).unwrap_or_default());
                }
            }
        }
        let heads = Vec::from_iter(survey.heads(structure));
        for (link, loose_ends) in this.loose_ends.iter().enumerate().filter(|it| !it.1.is_empty() && !heads.is_empty())
        {
            if let Some(join) = Join::of(programs, link) {
                this.partners.insert(link, join.partners(&heads, loose_ends)?);
            }
        }
        Ok(this)
    }

    /// Knows of no faults, and has the inlets of these members.
    pub fn on(programs @ Programs { model, structure }: Programs, members: &HashSet<i64>) -> Result<Self, Error> {
        let (mut this, mut targets) = (Self::default(), HashMap::<_, Vec<i64>>::default());
        for (index, link) in structure.links.iter().enumerate() {
            let program = model.program(Key::Inlets(index), |lowerer| {
                let (on_pointer, others) = programs.split_clauses(link);
                lowerer.clauses(&others, None, &mut |_, _, _| {})?;
                let (target, fires) = lowerer.in_place(|lowerer| {
                    let target =
                        lowerer.head(&on_pointer, &link.head[link.column..=link.column], None, &mut |_, _, _| {})?;
                    Ok((target[0].node, lowerer.mask))
                })?;
                let binding = lowerer.nodes_of(link.clauses.iter().flat_map(Clause::bound));
                lowerer.emit(0, lowerer.mask, [fires, target].into_iter().chain(binding));
                Ok(())
            })?;
            let (is_to_set, mut loose_ends) = (link.head.len() == 1, Vec::new());
            let (width, targets) =
                (link.anchor().map_or(0, |it| it.1.len()), targets.entry(link.relation).or_default());
            model.context().run(&program, &[], &mut |batch: &Batch| {
                let (fires, target) = (batch.column(0), batch.column(1));
                batch.for_each(|row| {
                    let binding = || (2..batch.width()).map(|column| batch.column(column)[row]);
                    if fires[row] != 0 && members.contains(&target[row]) {
                        this.inlets.entry((index, target[row])).or_default().push(binding().collect());
                    }
                    match fires[row] {
                        _ if !is_to_set => {}
                        0 => loose_ends.extend(binding().take(width)),
                        _ => targets.push(target[row]),
                    }
                });
            })?;
            this.loose_ends.push(loose_ends);
        }
        for (relation, targets) in targets {
            this.shared.extend(repeated(targets).into_iter().map(|member| (relation, member)));
        }
        Ok(this)
    }
}

pub fn repeated(mut values: Vec<i64>) -> HashSet<i64> {
    values.sort_unstable();
    values.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect()
}
