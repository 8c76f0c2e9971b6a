//! Random methods made of subroutines get the verdict that HotSpot gives them.

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::assembler::assemble;
use crate::support::library::JAVA_BASE;
use crate::support::{hotspot, link};

const METHODS: usize = 6000;
const SUBROUTINES: usize = 3;

#[test]
fn verdicts_are_hotspots() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let sources: Vec<_> = (0..METHODS).map(|_| method(&mut random)).collect();
    let classes: Vec<_> = sources.iter().map(|source| assemble(source, 49)).collect();
    let wanted = hotspot::link(classes.clone());
    let mut only_we_accept = Vec::new();
    for ((source, class), wanted) in sources.iter().zip(&classes).zip(&wanted) {
        match link(class, &JAVA_BASE) {
            got if got != "ok" => assert_ne!(wanted, "ok", "{source}\n{got}"),
            // A plain LinkageError is not from HotSpot's verifier, but from its reference maps.
            _ if wanted.starts_with("VerifyError") => only_we_accept.push(format!("{source}\n{wanted}")),
            _ => {}
        }
    }
    // HotSpot sees recursion in one of these methods that has none.
    assert!(only_we_accept.len() <= 1, "{}", only_we_accept.join("\n\n"));
    let accepted = wanted.iter().filter(|verdict| *verdict == "ok").count();
    assert!((METHODS / 10..METHODS * 9 / 10).contains(&accepted), "{accepted} were accepted");
}

/// Locals 0 to 2 hold data, and local `3 + n` the address of subroutine `n`. Each part has a label in its middle.
fn method(random: &mut TestRng) -> String {
    let mut source = "max 6 6 ; iconst_0 istore_0 aconst_null astore_1\n".to_owned();
    let mut statements =
        |part: usize| -> String { (0..random.random_range(0..3)).map(|_| statement(random, part) + " ").collect() };
    source += &format!("a: jsr @s0 {} m0: {} b: return\n", statements(0), statements(0));
    for number in 0..SUBROUTINES {
        let (part, slot) = (number + 1, number + 3);
        source += &format!("s{number}: astore {slot} {} m{part}: {} ret {slot}\n", statements(part), statements(part));
    }
    source += &format!("h: pop {} return\n", statements(0));
    source + ["", "", "catch a b h", "catch s0 s1 h", "catch a h h"][random.random_range(0..5)]
}

fn statement(random: &mut TestRng, part: usize) -> String {
    let (slot, any) = (random.random_range(0..2), random.random_range(0..SUBROUTINES));
    let inner = random.random_range(part.min(SUBROUTINES - 1)..SUBROUTINES);
    let label = random.random_range(0..=SUBROUTINES);
    match random.random_range(0..24) {
        0..6 if part < SUBROUTINES => format!("jsr @s{inner}"),
        6 => format!("jsr @s{any}"),
        7 | 8 => format!("iconst_0 istore {slot}"),
        9 | 10 => format!("aconst_null astore {slot}"),
        11 => format!("lconst_0 lstore {slot}"),
        12 | 13 => "iload_0 pop".into(),
        14 => "aload_1 pop".into(),
        15 => format!("lload {slot} pop2"),
        16 | 17 => format!("iconst_0 ifeq @m{label}"),
        18 => format!("goto @m{label}"),
        19 => format!("ret {}", any + 3),
        20 => format!("iconst_0 jsr @s{inner} pop"),
        21 => "new class:java/lang/Object astore_1".into(),
        22 => "aload_1 invokespecial method:java/lang/Object:<init>:()V".into(),
        _ => "nop".into(),
    }
}
