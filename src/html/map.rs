//! The map: the image from left to right, with a lane for each cause and one for the writes.

use std::ops::Range;

use indicatif::BinaryBytes;
use maud::{Markup, html};
use repair_api::{Part, Patch, Report};

use super::causes::Cause;
use super::pieces::{number, severity, span, words};

const CELLS: u64 = 128;
const MOST_LANES: usize = 6;
const MOST_PARTS: usize = 8;

struct Lane {
    name: String,
    anchor: String,
    class: &'static str,
    places: Vec<Range<u64>>,
}

/// The whole image, and then a closer look: at each damaged part, or at marks that lie close together.
pub fn map(size: u64, report: &Report, causes: &[Cause], patch: Option<&Patch>) -> Markup {
    let lanes = |causes: Vec<&Cause>| {
        let lane = |name, causes: &[&Cause]| Lane {
            name,
            anchor: format!("#cause-{}", causes[0].index),
            class: severity(causes[0].finding.severity),
            places: causes.iter().flat_map(|cause| cause.places.iter().cloned()).collect(),
        };
        let has_other = causes.iter().any(|cause| !cause.finding.is_derived);
        let (derived, causes): (Vec<_>, Vec<_>) =
            causes.into_iter().filter(|it| !it.places.is_empty()).partition(|it| has_other && it.finding.is_derived);
        let (first, rest) = causes.split_at(causes.len().min(MOST_LANES));
        let mut lanes = Vec::from_iter(first.iter().map(|&cause| lane(label(cause), &[cause])));
        lanes.extend((!rest.is_empty()).then(|| lane("other damage".into(), rest)));
        lanes.extend((!derived.is_empty()).then(|| lane("wrong counts and other derived values".into(), &derived)));
        let places = patch.into_iter().flat_map(|patch| &patch.edits).map(|edit| edit.range.clone()).collect();
        lanes.push(Lane {
            name: "where the repair writes".into(),
            anchor: "#changes".into(),
            class: "written",
            places,
        });
        lanes.retain(|lane| !lane.places.is_empty());
        lanes
    };
    let (all, whole) = (lanes(causes.iter().collect()), 0..size.max(patch.and_then(|patch| patch.resize).unwrap_or(0)));
    let of_part = |part: &Part| Vec::from_iter(causes.iter().filter(|cause| part.findings.contains(&cause.index)));
    let damaged = report.parts.iter().filter(|part| !part.findings.is_empty()).take(MOST_PARTS);

    let placed: usize = causes.iter().map(|cause| cause.places.len()).sum();
    let count: usize = report.findings.iter().map(|finding| finding.count).sum();
    // Where a closer look follows, this only shows where that lies.
    let closer = crowded(&whole, &all).filter(|_| report.parts.is_empty());
    let overview = closer.as_ref().map(|bytes| {
        [Lane {
            name: "the damaged stretch".into(),
            anchor: "#causes".into(),
            class: "error",
            places: vec![bytes.clone()],
        }]
    });
    html! {
        (figure(html! { "The whole image" }, &whole, &report.parts, overview.as_ref().map_or(&all, |it| &it[..])))
        @for part in damaged {
            @let lanes = lanes(of_part(part));
            @let closer = crowded(&part.bytes, &lanes);
            @let caption = html! { @if closer.is_some() { "A closer look at " } @else { "All of " } (words(&part.name)) };
            (figure(caption, closer.as_ref().unwrap_or(&part.bytes), &[], &lanes))
        }
        @if let Some(bytes) = closer {
            (figure(html! { "A closer look" }, &bytes, &[], &all))
        }
        @if placed < count { p.dim { "The map places " (number(placed)) " of " (number(count)) " violations." } }
    }
}

/// The first violation speaks for the rest.
fn label(cause: &Cause) -> String {
    let first = cause.examples.first().map(|it| it.violation.message.to_string()).unwrap_or_default();
    if cause.count > 1 { format!("{first}, and {} more", number(cause.count - 1)) } else { first }
}

/// The stretch that holds all the marks inside `bytes`, if that is a small share of them.
fn crowded(bytes: &Range<u64>, lanes: &[Lane]) -> Option<Range<u64>> {
    let places = lanes.iter().flat_map(|lane| &lane.places).filter(|place| bytes.contains(&place.start));
    let hull = places.cloned().reduce(|all, it| all.start.min(it.start)..all.end.max(it.end))?;
    (1..(bytes.end - bytes.start) / 4).contains(&(hull.end - hull.start)).then_some(hull)
}

fn figure(caption: Markup, bytes: &Range<u64>, parts: &[Part], lanes: &[Lane]) -> Markup {
    let scale = Scale { bytes: bytes.clone(), cells: (bytes.end - bytes.start).clamp(1, CELLS) };
    html! { figure.card {
        figcaption { (caption) " " span.dim { (BinaryBytes(bytes.end - bytes.start)) } }
        .lanes {
            @if !parts.is_empty() {
                a href="#parts" { "parts" }
                .track.parts { @for part in parts { @if let Some(cells) = scale.cells_of(&part.bytes) {
                    span.(super::page::class_of(part, false)) style=(scale.style(&cells)) title=(part.name) { (part.number) }
                } } }
            }
            @for lane in lanes {
                a href=(lane.anchor) { (words(&lane.name)) }
                .track { @for cells in scale.runs(&lane.places) {
                    span.(lane.class) style=(scale.style(&cells)) title=(span(&scale.bytes_of(&cells))) {}
                } }
            }
            .axis { @for end in [bytes.start, bytes.end] { span title={ "byte " (number(end)) } { (BinaryBytes(end)) } } }
        }
    } }
}

/// Some bytes, shared out evenly among cells.
struct Scale {
    bytes: Range<u64>,
    cells: u64,
}

impl Scale {
    fn len(&self) -> u128 {
        (self.bytes.end - self.bytes.start).into()
    }

    fn cells_of(&self, place: &Range<u64>) -> Option<Range<u64>> {
        let cell = |address: u64| (u128::from(address - self.bytes.start) * u128::from(self.cells) / self.len()) as u64;
        let (start, end) = (place.start.max(self.bytes.start), place.end.min(self.bytes.end));
        (start < end).then(|| cell(start)..cell(end - 1) + 1)
    }

    fn bytes_of(&self, cells: &Range<u64>) -> Range<u64> {
        let address = |cell: u64| self.bytes.start + (u128::from(cell) * self.len()).div_ceil(self.cells.into()) as u64;
        address(cells.start)..address(cells.end)
    }

    /// The stretches of cells that hold some of the places.
    fn runs(&self, places: &[Range<u64>]) -> Vec<Range<u64>> {
        let mut marked = [false; CELLS as usize];
        for cells in places.iter().filter_map(|place| self.cells_of(place)) {
            marked[cells.start as usize..cells.end as usize].fill(true);
        }
        let marked = Vec::from_iter((0..self.cells).filter(|&cell| marked[cell as usize]));
        marked.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect()
    }

    fn style(&self, cells: &Range<u64>) -> String {
        let percent = |cells: u64| 100.0 * cells as f64 / self.cells as f64;
        format!("left:{:.2}%;width:{:.2}%", percent(cells.start), percent(cells.end - cells.start))
    }
}
