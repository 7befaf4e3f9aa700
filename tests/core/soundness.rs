//! No wrong reply ends as a success, over many random requests and replies.

use crate::{
    oracle,
    scenario::{Dice, Scenario},
};
use std::collections::BTreeMap;

const SEEDS: u64 = 4000;

#[test]
fn a_reply_that_looks_finished_keeps_its_promises_and_holds_only_what_the_model_gave() {
    let (mut seeds_by_wrong, mut finished, mut corrected) = (BTreeMap::<_, Vec<u64>>::new(), 0, 0);
    for seed in 0..SEEDS {
        let mut bytes = [0; 128];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let scenario = Scenario::new(&mut Dice(&bytes));
        let played = scenario.play();
        for wrong in oracle::wrongs(&scenario, &played) {
            seeds_by_wrong.entry(wrong).or_default().push(seed);
        }
        finished += u64::from(oracle::finished(&played).is_some());
        corrected += u64::from(played.line().contains("promise=corrected"));
    }
    assert!(seeds_by_wrong.is_empty(), "{seeds_by_wrong:?}");
    // A filter that always failed would keep every promise too.
    assert!(finished > SEEDS / 2 && corrected > SEEDS / 10, "{finished} finished, {corrected} corrected");
}
