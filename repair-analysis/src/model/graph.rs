//! Answers as a graph for Graphviz.

use std::collections::HashMap;

use petgraph::dot::Dot;
use petgraph::graph::{DiGraph, NodeIndex};
use repair_api::Message;

use super::{Answers, Explanation, Relation, tuple_in_words};

#[derive(Default)]
struct Drawing {
    graph: DiGraph<String, String>,
    /// The nodes that stand for a value or a name, by its words.
    nodes: HashMap<String, NodeIndex>,
}

impl Answers {
    /// In the DOT language. A set that is given in full labels its objects, and a relation joins them. Of the
    /// others it shows which feeds which. A derivation points from each tuple to those that follow from it.
    pub fn graph(&self) -> String {
        let mut drawing = Drawing::default();
        self.relations.iter().for_each(|relation| drawing.relation(relation));
        self.explanations.iter().for_each(|explanation| drawing.explanation(explanation));
        Dot::new(&drawing.graph).to_string()
    }
}

impl Drawing {
    fn node(&mut self, words: String) -> NodeIndex {
        *self.nodes.entry(words).or_insert_with_key(|words| self.graph.add_node(words.clone()))
    }

    fn relation(&mut self, Relation { name, size, sources, tuples, .. }: &Relation) {
        let Some(tuples) = tuples else {
            let node = self.node(name.clone());
            self.graph[node] = format!("{name}: {size}");
            for source in sources {
                let source = self.node(source.clone());
                self.graph.add_edge(source, node, String::new());
            }
            return;
        };
        for tuple in tuples {
            let first = self.node(tuple[0].to_string());
            let Some(second) = tuple.get(1).map(|second| self.node(second.to_string())) else {
                self.graph[first] += &format!(", {name}");
                continue;
            };
            let label = if tuple.len() == 2 { name.clone() } else { format!("{name} {}", tuple_in_words(&tuple[2..])) };
            self.graph.add_edge(first, second, label);
        }
    }

    fn explanation(&mut self, Explanation { fact, holds, steps, .. }: &Explanation) {
        if !holds {
            self.node(format!("not {fact}"));
        }
        for step in steps {
            let node = self.node(step.fact.clone());
            let label =
                step.rule.as_ref().map(|rule| Message::from(format!("{}:{}", rule.file, rule.line)).to_string());
            let reads =
                step.reads.iter().map(|(at, value)| format!("{} = {value} at byte {}", at.field, at.bytes.start));
            for source in step.premises.iter().map(|&premise| steps[premise].fact.clone()).chain(reads) {
                let source = self.node(source);
                self.graph.update_edge(source, node, label.clone().unwrap_or_default());
            }
        }
    }
}
