//! Turns a byte for each row into a list of rows.

use tilemul_core::error::Result;
use tilemul_core::memory::LINE;
use tilemul_host::HostArray;

const GROUP: usize = size_of::<u64>();

/// Gives the bits of the indices of the bytes that are not 0, unless there are more than `most`.
pub fn list_flagged(flags: &HostArray, most: usize) -> Result<Option<HostArray>> {
    let (length, list, mut listed) = (flags.length() as usize, HostArray::allocate(most)?, 0);
    let (mut line, mut groups, mut rows) = ([0u64; LINE], [0; LINE], [0u32; GROUP * LINE]);
    for start in (0..length).step_by(GROUP * LINE) {
        let (bytes, past_the_end) =
            bytemuck::cast_slice_mut(&mut line).split_at_mut((GROUP * LINE).min(length - start));
        flags.subarray(start..start + bytes.len())?.copy_bytes(bytes)?;
        past_the_end.fill(0);
        // Neither loop branches on a flag, since most of those that are set would be mispredicted.
        let (mut group_count, mut count) = (0, 0);
        for (group, &bits) in line.iter().enumerate() {
            groups[group_count] = group;
            group_count += usize::from(bits != 0);
        }
        for &group in &groups[..group_count] {
            for (row, flag) in (start + group * GROUP..).zip(line[group].to_le_bytes()) {
                rows[count] = row as u32;
                count += usize::from(flag != 0);
            }
        }
        if listed + count > most {
            return Ok(None);
        }
        list.set(listed, bytemuck::cast_slice(&rows[..count]));
        listed += count;
    }
    list.subarray(0..listed).map(Some)
}
