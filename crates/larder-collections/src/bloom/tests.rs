use super::*;

fn filled(capacity: u64, error_rate: f64, expansion: u32, items: u64) -> Bloom {
    let mut bloom = Bloom::new(Shape { capacity, error_rate, expansion }).unwrap();
    for item in 0..items {
        bloom.add(&item.to_le_bytes()).unwrap();
    }
    bloom.check_invariants();
    bloom
}

fn state(bloom: &Bloom) -> (u64, usize, Vec<u8>) {
    (bloom.len(), bloom.layers(), bloom.bits().to_bytes(0..u64::MAX))
}

#[test]
fn it_denies_no_item_and_keeps_its_rate_as_it_grows() {
    const TRIALS: u64 = 20_000;
    for (capacity, rate, expansion) in
        [(4_000, 0.02, 0), (50, 0.02, 2), (500, 0.2, 1), (1_000, 1e-7, 4)]
    {
        let bloom = filled(capacity, rate, expansion, 4_000);
        assert!((0..4_000_u64).all(|item| bloom.contains(&item.to_le_bytes())));
        let errors = (0..TRIALS).filter(|item| bloom.contains(&(!item).to_le_bytes())).count();
        let allowed = rate * TRIALS as f64;
        assert!(errors as f64 <= allowed + 3.0 * allowed.sqrt(), "{errors} at {rate}");
    }
}

#[test]
fn it_takes_little_more_room_than_an_ideal_filter() {
    for rate in [0.05, 1e-2, 1e-3, 1e-4, 1e-6, 1e-9, MIN_ERROR_RATE] {
        let bits = filled(1_000_000, rate, 0, 0).bits().len_bytes() as f64 * 8.0;
        let ideal = 1e6 * -rate.log2() / std::f64::consts::LN_2;
        assert!((1.0..1.25).contains(&(bits / ideal)), "{} at {rate}", bits / ideal);
    }
}

#[test]
fn undoing_retraces_every_state_and_spares_clones() {
    for seed in 0..6 {
        println!("seed {seed}");
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut bloom = filled(rng.u64(1..9), rng.choice([0.3, 1e-6]).unwrap(), rng.u32(2..4), 0);
        let mut history = Vec::new();
        for _ in 0..150 {
            let before = (bloom.clone(), state(&bloom));
            if rng.u8(..3) > 0 {
                match bloom.add(&[rng.u8(..)]).unwrap() {
                    Some(addition) => history.push((addition, before)),
                    None => assert_eq!(state(&bloom), before.1),
                }
            } else if let Some((addition, (clone, earlier))) = history.pop() {
                bloom.undo(addition);
                assert_eq!((&state(&bloom), &state(&clone)), (&earlier, &earlier));
            }
            bloom.check_invariants();
        }
    }
}

#[test]
fn a_huge_capacity_costs_only_what_is_added() {
    let bloom = filled(MAX_CAPACITY, MIN_ERROR_RATE, 2, 100);
    assert_eq!(bloom.len(), 100);
    assert!(bloom.heap_bytes() < 250_000);
}

#[test]
fn a_full_filter_refuses_only_new_items() {
    let mut bloom = filled(3, 1e-6, 0, 3);
    assert_eq!(bloom.add(b"new").unwrap_err(), Refusal::Full);
    assert!(bloom.add(&2_u64.to_le_bytes()).unwrap().is_none());
}

#[test]
fn a_shape_out_of_range_is_refused() {
    let refusal =
        |capacity, error_rate| Bloom::new(Shape { capacity, error_rate, expansion: 2 }).err();
    for capacity in [0, MAX_CAPACITY + 1] {
        assert_eq!(refusal(capacity, 0.1), Some(Refusal::Capacity));
    }
    for rate in [0.0, -0.5, 1.0, 1e-21, f64::NAN] {
        assert_eq!(refusal(1, rate), Some(Refusal::ErrorRate));
    }
}

/// Filters on disk are read with these positions, so a change here needs a new format version.
#[test]
fn the_stored_format_stays_as_it_is() {
    let bloom = filled(100, 0.01, 2, 1);
    assert_eq!(bloom.bits().len_bytes(), 192);
    assert!(bloom.bits().ones_in(0..=u64::MAX).eq([56, 121, 176, 206, 264, 379, 404, 482]));
}

#[test]
fn the_stored_format_of_later_layers_stays_as_it_is() {
    let (len, layers, bytes) = state(&filled(100, 1e-6, 2, 500));
    assert_eq!(
        (len, layers, bytes.len(), xxhash_rust::xxh3::xxh3_64(&bytes)),
        (500, 3, 3136, 974_170_601_746_409_205)
    );
}
