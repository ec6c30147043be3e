//! Replays the inputs in `fuzz/seeds`, and a few random ones.

use std::path::Path;

/// `LARDER_FUZZ_TARGETS` names some of them, and `LARDER_FUZZ_ROUNDS` multiplies the random inputs.
#[test]
fn every_target_passes_its_seeds_and_random_bytes() -> std::io::Result<()> {
    let (mut rng, chosen) =
        (fastrand::Rng::with_seed(1), std::env::var("LARDER_FUZZ_TARGETS").ok());
    let rounds = std::env::var("LARDER_FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let is_chosen =
        |name| chosen.as_ref().is_none_or(|names| names.split(' ').any(|one| one == name));
    for (name, target) in larder_fuzz_targets::ALL.iter().filter(|(name, _)| is_chosen(*name)) {
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(name);
        let seeds = seeds.read_dir()?.collect::<Result<Vec<_>, _>>()?;
        assert!(!seeds.is_empty(), "{name} has no seeds");
        for seed in seeds {
            println!("{}", seed.path().display());
            target(&std::fs::read(seed.path())?);
        }
        for len in (0..400).step_by(40).cycle().take(10 * rounds) {
            target(&Vec::from_iter((0..len).map(|_| rng.u8(..))));
        }
    }
    Ok(())
}
