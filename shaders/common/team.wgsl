// A team is TEAM invocations, MEMBER_STRIDE lanes apart, that share one result. It adds up in a fixed
// order, so results repeat.

var<workgroup> team_values: array<vec4f, LANES>;

// Only the team's first member gets the sum.
fn team_sum(value: vec4f, lane: u32) -> vec4f {
    var total = value;
    for (var reach = TEAM / 2u; reach > 0u; reach /= 2u) {
        team_values[lane] = total;
        workgroupBarrier();
        if lane / MEMBER_STRIDE % TEAM < reach { total += team_values[lane + reach * MEMBER_STRIDE]; }
        workgroupBarrier();
    }
    return total;
}
