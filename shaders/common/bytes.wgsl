// What the kernels that move bytes as they are share.
// import common/grid

@group(0) @binding(source_binding) var<storage, read> source: array<u32>;
@group(0) @binding(copy_binding) var<storage, read_write> copy: array<u32>;

// Copies 1 to 4 bytes, all to one word, which no other invocation writes.
fn copy_bytes(taken: u32, at: u32, count: u32) {
    if count == 4u && taken % 4u == 0u {
        copy[at / 4u] = source[taken / 4u];
        return;
    }
    var word = copy[at / 4u];
    for (var i = 0u; i < count; i++) {
        let byte = (source[(taken + i) / 4u] >> ((taken + i) % 4u * 8u)) & 255u;
        let shift = (at + i) % 4u * 8u;
        word = (word & ~(255u << shift)) | (byte << shift);
    }
    copy[at / 4u] = word;
}
