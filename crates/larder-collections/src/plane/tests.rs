use super::area::{Area, Circle, Rect};
use super::grid::MOST_DEPTH;
use super::search::search;
use super::sieve::{Lanes, Ring};
use super::tree::Tree;
use super::{Plane, Position};
use crate::{Seed, Shed, Structure};
use fastrand::Rng;
use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};

type Model = BTreeMap<u64, [f32; 2]>;

const EDGES: [f32; 12] = [
    0.0,
    -0.0,
    1e-45,
    -1e-45,
    f32::MIN_POSITIVE,
    1.0,
    -8.0,
    511.999_97,
    512.0,
    2e19,
    f32::MAX,
    f32::MIN,
];

/// Ways to draw a coordinate.
const SPREADS: [fn(&mut Rng) -> f32; 8] = [
    |rng| rng.f32() * 1_000.0,
    |rng| rng.f32() * 200.0 - 100.0,
    // A lattice, so that there are ties and points on edges.
    |rng| rng.i8(-6..6).into(),
    |_| 7.5,
    |rng| EDGES[rng.usize(..EDGES.len())],
    |rng| f32::from_bits(rng.u32(..f32::INFINITY.to_bits()) | rng.u32(..2) << 31),
    // Neighbouring floats, far from zero and next to it.
    |rng| f32::from_bits(f32::MIN.to_bits() - rng.u32(..20)),
    |rng| f32::from_bits(rng.u32(..20)),
];

fn at(position: [f32; 2]) -> Position {
    Position::new(position).unwrap()
}

fn plane_of(seed: u64, entries: impl IntoIterator<Item = (u64, [f32; 2])>) -> Plane {
    let mut plane = Plane::new(Seed::new(seed));
    entries.into_iter().for_each(|(id, position)| _ = plane.insert(id, at(position)));
    plane
}

fn listed(search: impl FnOnce(&mut dyn FnMut(u64, [f32; 2]))) -> Vec<(u64, [f32; 2])> {
    let mut found = Vec::new();
    search(&mut |id, position| found.push((id, position)));
    found
}

fn nearest(plane: &Plane, centre: [f32; 2], count: usize) -> Vec<(u64, f64)> {
    let mut hits = vec![(0, 0.0); count];
    let found = plane.nearest(at(centre), &mut hits);
    hits[..found].to_vec()
}

fn squared(a: [f32; 2], b: [f32; 2]) -> f64 {
    let [dx, dy] = [0, 1].map(|axis| f64::from(a[axis]) - f64::from(b[axis]));
    dx * dx + dy * dy
}

/// Compares each kind of search with a look at every id.
fn check_searches(plane: &Plane, model: &Model, [a, b]: [[f32; 2]; 2], count: usize) {
    let all = listed(|visit| plane.for_each(visit));
    assert_eq!((all.len(), &Model::from_iter(all.clone())), (plane.len(), model));
    let kept = |keep: &dyn Fn([f32; 2]) -> bool| {
        Vec::from_iter(all.iter().copied().filter(|&(_, position)| keep(position)))
    };

    let mut ranked =
        Vec::from_iter(model.iter().map(|(&id, &position)| (id, squared(a, position))));
    ranked.sort_by(|one, other| one.1.total_cmp(&other.1));
    let best = Vec::from_iter(ranked.iter().take(count).map(|&(id, square)| (id, square.sqrt())));
    assert_eq!(nearest(plane, a, count), best, "nearest to {a:?}");

    let edge = best.last().map_or(1.0, |hit| (hit.1 as f32).min(f32::MAX));
    for radius in [0.0, edge, edge.next_down().abs(), b[0].abs()] {
        let within = listed(|visit| plane.for_each_within(at(a), radius, visit));
        let limit = f64::from(radius) * f64::from(radius);
        assert_eq!(within, kept(&|position| squared(a, position) <= limit), "{radius:?} of {a:?}");
    }

    let is_between = |position: [f32; 2]| {
        (0..2).all(|n| (a[n].min(b[n])..=a[n].max(b[n])).contains(&position[n]))
    };
    let boxed = listed(|visit| plane.for_each_in_box(at(a), at(b), visit));
    assert_eq!(boxed, kept(&is_between), "from {a:?} to {b:?}");
}

/// Grows a plane, moves its ids about, and empties it.
fn run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let spreads =
        [seed as usize, seed as usize / SPREADS.len()].map(|n| SPREADS[n % SPREADS.len()]);
    let draw = |rng: &mut Rng| match rng.u8(..40) {
        0 => [0; 2].map(|_| SPREADS[rng.usize(..SPREADS.len())](rng)),
        _ => spreads.map(|spread| spread(rng)),
    };
    let (ids, stride) = (rng.u64(70..400), [1, 1 << 20, u64::MAX / 400, u64::MAX][rng.usize(..4)]);
    let (mut plane, mut model) = (Plane::new(Seed::new(seed)), Model::new());
    let mut earlier = (plane.clone(), model.clone());
    for removals_in_8 in [0, 0, 0, 1, 1, 4, 4, 7, 8] {
        for _ in 0..ids {
            let id = rng.u64(..ids).wrapping_mul(stride);
            let (old, expected) = if rng.u8(..8) < removals_in_8 {
                (plane.remove(id), model.remove(&id))
            } else {
                let step = |from: &[f32; 2]| from.map(|value| value * 0.99 + 0.25);
                let to = model.get(&id).filter(|_| rng.bool()).map_or_else(|| draw(rng), step);
                (plane.insert(id, at(to)), model.insert(id, to))
            };
            assert_eq!(old.map(Position::get), expected);
            assert_eq!(plane.position(id).map(Position::get), model.get(&id).copied());
        }
        plane.check_invariants();
        check_searches(&plane, &model, [draw(rng), draw(rng)], rng.usize(..12));
        check_searches(&earlier.0, &earlier.1, [draw(rng), draw(rng)], rng.usize(..150));

        let rebuilt = plane_of(!seed, model.clone());
        assert_eq!(listed(|visit| plane.for_each(visit)), listed(|visit| rebuilt.for_each(visit)));
        assert_eq!(plane.tree_bytes, rebuilt.tree_bytes);
        earlier = (plane.clone(), model.clone());
    }
    model.keys().for_each(|&id| assert!(plane.remove(id).is_some()));
    assert_eq!((plane.len(), plane.heap_bytes()), (0, 0));
}

#[test]
fn searches_agree_with_brute_force_in_an_order_that_history_does_not_change() {
    for seed in 0..SPREADS.len().pow(2) as u64 {
        assert!(std::panic::catch_unwind(|| run(seed)).is_ok(), "`run({seed})` fails");
    }
}

#[test]
fn only_finite_positions_exist_and_zero_has_one_sign() {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        assert_eq!([Position::new([bad, 0.0]), Position::new([0.0, bad])], [None; 2]);
    }
    assert_eq!(at([-0.0, -0.0]).get().map(f32::to_bits), [0, 0]);
}

#[test]
fn the_deepest_tree_is_searched_without_a_heap() {
    let pile = (0..200).chain((7..64).map(|bit| 200 + (1 << bit))).map(|id| (id, [0.0; 2]));
    let stairs = (0..255).map(|exponent| exponent << 23).chain((0..23).map(|bit| 1 << bit));
    let model =
        Model::from_iter(pile.chain((5_000..).zip(stairs.map(|bits| [f32::from_bits(bits); 2]))));
    let plane = plane_of(0, model.clone());
    plane.check_invariants();
    assert!((100..=MOST_DEPTH).contains(&depth(&plane.tree)), "{}", depth(&plane.tree));
    check_searches(&plane, &model, [[0.0; 2], [f32::MAX; 2]], 400);
}

#[test]
fn distances_neither_overflow_nor_vanish() {
    let plane = plane_of(0, [(1, [f32::MAX, 0.0]), (2, [1e-45, 0.0]), (3, [0.0, 0.0])]);
    assert_eq!(nearest(&plane, [f32::MIN, 0.0], 3)[2], (1, 2.0 * f64::from(f32::MAX)));
    assert_eq!(nearest(&plane, [0.0, 0.0], 2), [(3, 0.0), (2, f64::from(1e-45_f32))]);
    let count =
        |centre, radius| listed(|visit| plane.for_each_within(at(centre), radius, visit)).len();
    assert_eq!([count([0.0; 2], 0.0), count([0.0; 2], 1e38), count([0.0; 2], f32::MAX)], [1, 2, 3]);
    assert_eq!([count([0.0; 2], -1.0), count([0.0; 2], f32::NAN)], [0, 0]);
}

#[test]
fn every_processor_sifts_alike() {
    let (rng, mut decided) = (&mut Rng::with_seed(1), 0);
    for spread in SPREADS.iter().cycle().take(400) {
        let [xs, ys] = [0; 2].map(|_| [[0; 8]; 8].map(|lanes| lanes.map(|_| spread(rng))));
        let (centre, outer) = ([spread(rng), spread(rng)], spread(rng).powi(2));
        let (ring, len) = (Ring { centre, inner: outer * 0.99, outer }, rng.usize(1..=8));
        let found = ring.sift(&xs[..len], &ys[..len]);
        assert_eq!(found, ring.sift_anywhere(&xs[..len], &ys[..len]));
        decided += usize::from(found.is_some_and(|found| found != 0));
    }
    assert!((40..360).contains(&decided), "{decided}");
}

/// A circle that counts the points that are tested against it.
struct Counting(Circle, Cell<usize>);

impl Area for Counting {
    fn bounds(&self) -> Rect {
        self.0.bounds()
    }

    fn reaches(&self, rect: Rect) -> bool {
        self.0.reaches(rect)
    }

    fn sift(&self, xs: &[Lanes], ys: &[Lanes]) -> u64 {
        self.1.set(self.1.get() + xs.as_flattened().len());
        self.0.sift(xs, ys)
    }
}

fn depth(tree: &Tree) -> usize {
    let Tree::Node(node) = tree else { return 0 };
    1 + node.children.iter().map(depth).max().unwrap_or(0)
}

#[test]
fn neither_a_crowd_nor_a_far_id_makes_a_search_long() {
    let rng = &mut Rng::with_seed(1);
    for side in [1e4, 1e-3, 0.0] {
        let mut plane = plane_of(0, (1..5_000).map(|id| (id, [0; 2].map(|_| rng.f32() * side))));
        plane.insert(0, at([f32::MAX, -1e30]));
        assert!(depth(&plane.tree) <= 5);
        // The second has the whole crowd inside its bounds, and none of it inside its edge.
        let (middle, corner) = ([side / 2.0 + 1e-9; 2], [-9.0 * (side + 1.0); 2]);
        for (centre, radius) in [(middle, side / 100.0), (corner, 12.0 * (side + 1.0))] {
            let circle = Counting(Circle::new(at(centre), radius), Cell::new(0));
            search(&plane.tree, &circle, |_, _| {});
            assert!(circle.1.get() <= 320, "{} were tested in {side}", circle.1.get());
        }
    }
}

fn leaves(tree: &Tree, found: &mut HashSet<*const ()>) {
    match tree {
        Tree::Empty => {}
        Tree::Leaf(leaf) => _ = found.insert(leaf.address()),
        Tree::Node(node) => node.children.iter().for_each(|child| leaves(child, found)),
    }
}

#[test]
fn a_clone_shares_all_but_the_leaves_that_are_written_and_outlives_shedding() {
    let rng = &mut Rng::with_seed(1);
    let mut plane = plane_of(0, (0..5_000).map(|id| (id, [rng.f32(), rng.f32()])));
    let (clone, mut old, mut new) = (plane.clone(), HashSet::new(), HashSet::new());
    assert_eq!(clone.heap_bytes(), plane.heap_bytes());
    plane.insert(7, at([0.5, 0.5]));
    leaves(&clone.tree, &mut old);
    leaves(&plane.tree, &mut new);
    assert!(old.len() > 80 && (1..=3).contains(&new.difference(&old).count()));

    while plane.shed() == Shed::More {}
    clone.check_invariants();
    let mut alone = clone;
    assert!(
        std::iter::repeat_with(|| alone.tree.shed()).take_while(|&s| s == Shed::More).count() > 0
    );
}
