use super::Group;
use anyhow::Result;
use fastrand::Rng;
use flat_spatial::Grid;
use larder::Store;
use larder_benches::runner::{Bench, Sample, time};
use rstar::RTree;
use rstar::primitives::GeomWithData;
use std::cell::LazyCell;

pub const GROUP: Group = Group {
    name: "plane",
    about: "Frames on a flat map, in which every id moves and asks who is near, and the nearest ten",
    run,
    jobs: &[],
};

type Point = [f32; 2];
type Tree = RTree<GeomWithData<Point, u64>>;

const IDS: usize = 10_000;
const FRAMES: usize = 10;
const ROUNDS: usize = 7;
/// The most that an id moves along an axis in a frame.
const STEP: f32 = 5.0;
/// Positions are multiples of this, so that every side works out near distances without rounding.
const GRAIN: f32 = 0.125;
/// No two positions are exactly so far apart, so it is no matter whether a side includes the edge.
const RADIUS: f32 = 50.0625;
/// Each is a peer, and the best counts.
const CELL_SIZES: [i32; 7] = [12, 25, 50, 100, 150, 200, 300];

fn run(bench: &mut Bench) -> Result<()> {
    frames(bench, "spread out, each near 8", 3_200.0)?;
    frames(bench, "crowded, each near 290", 500.0)?;
    nearest(bench)
}

fn between(low: f32, high: f32, rng: &mut Rng) -> f32 {
    rng.i32((low / GRAIN) as i32..=(high / GRAIN) as i32) as f32 * GRAIN
}

/// Everyone's position in each frame of a random walk in a square with walls.
fn walk(side: f32, frames: usize) -> Vec<Vec<Point>> {
    let rng = &mut Rng::with_seed(1);
    let start = Vec::from_iter((0..IDS).map(|_| [0; 2].map(|_| between(0.0, side, rng))));
    let mut step = |value: f32| (value + between(-STEP, STEP, rng)).clamp(0.0, side);
    let next = |last: &Vec<Point>| Some(last.iter().map(|at| at.map(&mut step)).collect());
    std::iter::successors(Some(start), next).take(frames).collect()
}

/// Stands for a neighbour. The grid has its position at hand, and would have to look up its id.
fn mark([x, y]: Point) -> u64 {
    u64::from(x.to_bits() ^ y.to_bits())
}

fn entries(points: &[Point]) -> impl Iterator<Item = (u64, Point)> {
    (0..).zip(points.iter().copied())
}

fn tree_of(points: &[Point]) -> Tree {
    RTree::bulk_load(entries(points).map(|(id, at)| GeomWithData::new(at, id)).collect())
}

fn frames(bench: &mut Bench, crowd: &str, side: f32) -> Result<()> {
    let walk = walk(side, 1 + FRAMES * bench.rounds(ROUNDS));
    let play = |round: u64, frame: &mut dyn FnMut(&[Point]) -> u64| -> Result<Sample> {
        Ok(time(&walk[1 + FRAMES * round as usize..][..FRAMES], |points| frame(points)))
    };

    let store = Store::new();
    let map = store.plane("map");
    map.set_many(entries(&walk[0]))?;
    let mut row = bench.row(format!("plane frame of 10,000 ids, {crowd}"), |round| {
        play(round, &mut |points| {
            map.set_many(entries(points)).unwrap();
            let sum = map.read(|map| {
                let mut sum = 0;
                for &centre in points {
                    map.for_each_within(centre, RADIUS, |_, at| sum += mark(at));
                }
                sum
            });
            sum.unwrap().unwrap_or(0)
        })
    });

    for cell_size in CELL_SIZES {
        let mut grid = Grid::<u64, Point>::new(cell_size);
        let handles = Vec::from_iter(entries(&walk[0]).map(|(id, at)| grid.insert(at, id)));
        row = row.peer(&format!("flat_spatial, cells of {cell_size}"), 1.0, move |round| {
            play(round, &mut |points| {
                handles.iter().zip(points).for_each(|(&handle, &to)| grid.set_position(handle, to));
                grid.maintain();
                let near = |&centre| {
                    grid.query_around(centre, RADIUS).map(|(_, at)| mark(at)).sum::<u64>()
                };
                points.iter().map(near).sum()
            })
        });
    }

    // Loading a new tree is quicker than moving every id in the old one.
    row.baseline("rstar", 3.0, |round| {
        play(round, &mut |points| {
            let tree = tree_of(points);
            let near = |&centre| tree.locate_within_distance(centre, RADIUS * RADIUS);
            points.iter().map(|centre| near(centre).map(|hit| mark(*hit.geom())).sum::<u64>()).sum()
        })
    })
    .run(ROUNDS)
}

fn nearest(bench: &mut Bench) -> Result<()> {
    const CALLS: usize = 20_000;
    let points = |count, seed| {
        let rng = &mut Rng::with_seed(seed);
        Vec::from_iter((0..count).map(|_| [0; 2].map(|_| between(0.0, 32_000.0, rng))))
    };
    let all = points(1_000_000, u64::MAX);
    let store = LazyCell::new(|| {
        let store = Store::new();
        store.plane("map").set_many(entries(&all)).unwrap();
        store
    });
    let tree = LazyCell::new(|| tree_of(&all));
    // The sides break ties differently, so they are compared by their distances.
    let grains = |squared: f64| (squared / f64::from(GRAIN * GRAIN)).round() as u64;
    bench
        .row("plane nearest 10, 1,000,000 ids", |round| {
            let store = &*store;
            Ok(time(&points(CALLS, round), |&centre| {
                let hits = store.plane("map").nearest(centre, 10).unwrap();
                hits.iter().map(|&(_, distance)| grains(distance * distance)).sum()
            }))
        })
        .peer("rstar", 1.0, |round| {
            let tree = &*tree;
            Ok(time(&points(CALLS, round), |centre| {
                let hits = tree.nearest_neighbor_iter_with_distance_2(centre).take(10);
                hits.map(|(_, squared)| grains(squared.into())).sum()
            }))
        })
        .run(ROUNDS)
}
