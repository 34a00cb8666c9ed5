struct Node { next: u8, name: bytes[3] }
root nodes: Node[4] @ 0;
const FIRST = nodes[0].next;
relation edge(int, int);
relation next(Node, int);
set marked: int;
walk chain(int) over n in 0..4 step nodes[n].next until n == 3;

constraint matched: for (FIRST, b) in edge, (b, _) in edge, (b, FIRST) in edge => b in marked;
constraint repeated: for (a, a) in edge, (b + 1, b) in edge => (a, _) not in edge;
constraint images: for a in marked, b in a.edge, c in edge.a => b in c.edge and size(a.edge) == size(edge);
constraint field_or_image: for n in nodes => size(n.next) == n.next;
constraint walks: for k in marked, n in chain(k), (2, m) in chain(k) => m in chain(n) and chain(k).end == stop;
constraint facts: for n in chain => chain.owner(n) != chain.before(n) or size(chain(n)) == chain(n).last;
constraint elements: for b in nodes[1].name, let tail = nodes[b].name[b..3] => b in "a-z_" and tail != "x";
constraint whole: all(a in marked => holds(a > 0)) and exists(a in marked) else refuse;

fn any_above(n) = exists(a in marked, a > n);
constraint hides_a_function: for any_above in marked => any_above(any_above);
