//! Replays the inputs in `fuzz/seeds`, and a few random ones.

use std::path::Path;

#[test]
fn every_target_passes_its_seeds_and_random_bytes() -> std::io::Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    for (name, target) in larder_fuzz_targets::ALL {
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(name);
        let seeds = seeds.read_dir()?.collect::<Result<Vec<_>, _>>()?;
        assert!(!seeds.is_empty(), "{name} has no seeds");
        for seed in seeds {
            println!("{}", seed.path().display());
            target(&std::fs::read(seed.path())?);
        }
        for len in (0..400).step_by(40) {
            target(&Vec::from_iter((0..len).map(|_| rng.u8(..))));
        }
    }
    Ok(())
}
