//! Cuts a range into tasks.

/// Gives the ends of the tasks. They come in rounds of one for each thread, and each round takes half of what is left,
/// so that a slow or late thread holds up the others only briefly.
///
/// No task is shorter than `least` unless the whole is, and none in a further round is under twice that.
pub fn cuts(count: usize, threads: usize, least: usize) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut start = 0;
    while start < count {
        let rest = count - start;
        let round = if rest >= 4 * threads * least { rest / 2 } else { rest };
        let tasks = (round / least).clamp(1, threads);
        ends.extend((1..=tasks).map(|task| start + round / tasks * task + round % tasks * task / tasks));
        start += round;
    }
    ends
}
