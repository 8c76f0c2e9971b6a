//! The encoding of references that the flags ask for, and the sizes that fit it.

use super::sizing::choose;
use rjava_heap::Encoding;
use rjava_options::Flags;

/// Takes a maximum that is settled. Cuts the sizes that leave no room for what else needs addresses.
pub(super) fn choose_encoding(flags: &mut Flags) -> Result<Encoding, String> {
    let (max_bytes, reach) = (flags.max_heap_size as usize, Encoding::WIDEST.reach());
    if max_bytes > reach {
        return Err(format!("The heap can be at most {}g, since references have 32 bits", reach >> 30));
    }
    let least_alignment = flags.object_alignment_in_bytes.0 as usize;
    let mut encoding = Encoding::for_heap(max_bytes, least_alignment);
    if flags.stress_high_addresses {
        encoding = encoding.at_the_top();
    }
    if encoding.alignment() != least_alignment {
        choose(flags, "ObjectAlignmentInBytes", encoding.alignment());
    }
    let sizes = [
        ("MaxHeapSize", flags.max_heap_size),
        ("InitialHeapSize", flags.initial_heap_size),
        ("MinHeapSize", flags.min_heap_size),
        ("SoftMaxHeapSize", flags.soft_max_heap_size.get()),
    ];
    for (name, bytes) in sizes {
        if bytes > encoding.max_heap_bytes() as u64 {
            choose(flags, name, encoding.max_heap_bytes());
        }
    }
    Ok(encoding)
}
