//! What is worked out from the lowered declarations as a whole.

mod growth;
mod implicit;
mod order;
mod strata;
mod time;

use petgraph::graph::{DiGraph, NodeIndex};

pub use growth::check_growth;
pub use implicit::implicit_constraints;
pub use order::{order_constraints, order_requirements};
pub use strata::stratify;
pub use time::keep_properties;

/// A graph whose nodes are `0..nodes`.
type Graph = DiGraph<(), ()>;

fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let mut graph = Graph::with_capacity(nodes, 0);
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.into_iter().map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    graph
}

/// The groups of nodes that reach each other.
struct Components {
    /// Each group in ascending order, and after the groups that its edges lead to.
    members: Vec<Vec<usize>>,
    /// The group of each node.
    of: Vec<usize>,
}

impl Components {
    fn new(graph: &Graph) -> Self {
        // Unlike `tarjan_scc`, this does not recurse.
        let groups = petgraph::algo::kosaraju_scc(graph);
        let mut members: Vec<Vec<_>> =
            groups.iter().map(|group| group.iter().map(|node| node.index()).collect()).collect();
        let mut of = vec![0; graph.node_count()];
        for (index, group) in members.iter_mut().enumerate() {
            group.sort_unstable();
            group.iter().for_each(|&node| of[node] = index);
        }
        Self { members, of }
    }
}
