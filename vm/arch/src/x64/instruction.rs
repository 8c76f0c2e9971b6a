//! Stepping over an x86-64 instruction that has faulted on memory.
//!
//! Such an instruction is a string operation or has a ModRM byte, so no table of all opcodes is needed.

#[derive(PartialEq)]
enum Map {
    OneByte,
    TwoByte,
    /// `0F 38`, and the later maps.
    Plain,
    /// `0F 3A`.
    WithImmediate,
}

pub fn length(byte: impl Fn(usize) -> u8) -> usize {
    let is_prefix = |byte| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let prefixes = (0..).take_while(|&at| is_prefix(byte(at))).count();
    let has_prefix = |wanted: fn(u8) -> bool| (0..prefixes).any(|at| wanted(byte(at)));
    let full_immediate = if has_prefix(|it| it == 0x66) && !has_prefix(|it| it & 0xf8 == 0x48) { 2 } else { 4 };
    let numbered = |map| match map {
        1 => Map::TwoByte,
        3 => Map::WithImmediate,
        _ => Map::Plain,
    };
    let (map, escape) = match byte(prefixes) {
        0xa4..=0xa7 | 0xaa..=0xaf => return prefixes + 1,
        0x0f if byte(prefixes + 1) == 0x38 => (Map::Plain, 2),
        0x0f if byte(prefixes + 1) == 0x3a => (Map::WithImmediate, 2),
        0x0f => (Map::TwoByte, 1),
        0xc5 => (Map::TwoByte, 2),
        0xc4 => (numbered(byte(prefixes + 1) & 0x1f), 3),
        0x62 => (numbered(byte(prefixes + 1) & 7), 4),
        _ => (Map::OneByte, 0),
    };
    let opcode_at = prefixes + escape;
    let modrm = byte(opcode_at + 1);
    let has_sib = modrm & 7 == 4;
    let base = if has_sib { byte(opcode_at + 2) & 7 } else { modrm & 7 };
    let displacement = match modrm >> 6 {
        0 if base != 5 => 0,
        1 => 1,
        _ => 4,
    };
    let is_test = modrm >> 3 & 7 < 2;
    let immediate = match (map, byte(opcode_at)) {
        (Map::OneByte, 0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6) => 1,
        (Map::OneByte, 0x69 | 0x81 | 0xc7) => full_immediate,
        (Map::OneByte, 0xf6) if is_test => 1,
        (Map::OneByte, 0xf7) if is_test => full_immediate,
        (Map::TwoByte, 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4 | 0xc6) | (Map::WithImmediate, _) => 1,
        _ => 0,
    };
    opcode_at + 2 + usize::from(has_sib) + displacement + immediate
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_form_has_its_length() {
        let instructions: &[(&str, &[u8])] = &[
            ("mov eax, [rdi]", b"\x8b\x07"),
            ("mov rax, [r12+8]", b"\x49\x8b\x44\x24\x08"),
            ("movzx eax, byte [rax*8+16]", b"\x0f\xb6\x04\xc5\x10\0\0\0"),
            ("mov word [rax], 1", b"\x66\xc7\x00\x01\x00"),
            ("mov qword [rax+256], 1", b"\x48\xc7\x80\0\x01\0\0\x01\0\0\0"),
            ("cmp byte [rcx], 0", b"\x80\x39\x00"),
            ("test dword [rcx], 1", b"\xf7\x01\x01\0\0\0"),
            ("neg dword [rcx]", b"\xf7\x19"),
            ("lock cmpxchg [rdx], rcx", b"\xf0\x48\x0f\xb1\x0a"),
            ("movbe eax, [rdi]", b"\x0f\x38\xf0\x07"),
            ("pextrb [rdi], xmm0, 1", b"\x66\x0f\x3a\x14\x07\x01"),
            ("vmovdqu ymm0, [rsi]", b"\xc5\xfe\x6f\x06"),
            ("vextracti128 [rdi], ymm0, 1", b"\xc4\xe3\x7d\x39\x07\x01"),
            ("vmovdqu64 zmm16, [rsi+64]", b"\x62\xe1\xfe\x48\x6f\x46\x01"),
            ("rep movsb", b"\xf3\xa4"),
        ];
        for (text, bytes) in instructions {
            assert_eq!(super::length(|at| bytes[at]), bytes.len(), "{text}");
        }
    }
}
