use crate::generate::seeded;
use proptest::prelude::*;
use tilemul_ops::topk::ranking::{Ranking, key_of, value_of};

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_winners_are_the_start_of_a_stable_sort(row in prop::collection::vec(prop::num::f32::ANY, 0..60), k in 0..70usize) {
        let mut order: Vec<u32> = (0..row.len() as u32).collect();
        order.sort_by(|&one, &other| {
            let (one, other) = (row[one as usize], row[other as usize]);
            other.partial_cmp(&one).unwrap_or(one.is_nan().cmp(&other.is_nan()))
        });
        order.truncate(k);

        let (mut ranking, mut winners) = (Ranking::new(k).unwrap(), vec![[0; 2]; order.len()]);
        row.iter().zip(0..).for_each(|(&value, index)| ranking.offer([key_of(value), index]));
        ranking.take_worst(&mut winners);
        prop_assert_eq!(winners.iter().map(|entry| entry[1]).collect::<Vec<_>>(), order);
        for (value, index) in winners.into_iter().map(|[key, index]| (value_of(key), index)) {
            prop_assert!(value == row[index as usize] || (value.is_nan() && row[index as usize].is_nan()));
        }
    }
}
