//! The exact answers of flow analysis. That they are consistent is checked for every class that the tests link.

use rjava_classfile::flow::{self, DeadLocals, Flow};

use crate::support::assembler::assemble;
use crate::support::{bodies, parsed};

fn analysed(source: &str) -> Flow {
    analysed_with(source, DeadLocals::Dropped)
}

fn analysed_with(source: &str, dead: DeadLocals) -> Flow {
    let bytes = assemble(source, 49);
    let class = parsed(&bytes).unwrap();
    let (method, code) = bodies(&class).next().unwrap();
    flow::analyse(class.pool(), code, &class.pool().utf8(method.descriptor), method.access.is_static(), dead)
}

#[test]
fn methods_that_cost_too_much_are_noticed() {
    let is_affordable = |source: &str| {
        let bytes = assemble(source, 49);
        let class = parsed(&bytes).unwrap();
        flow::is_affordable(class.pool(), bodies(&class).next().unwrap().1, b"()V", true, 1 << 26)
    };
    assert!(is_affordable("max 1 2000 ; iconst_0 wide istore 1999w nop*60000 return"));
    assert!(is_affordable("max 65535 65535 ; nop*60000 return"));
    assert!(is_affordable(&format!("a: nop*60000 b: return h: athrow\n{}", "catch a b h\n".repeat(10_000))));
    assert!(!is_affordable("max 1 65535 ; iconst_0 wide istore 65000w nop*60000 return"));
    assert!(!is_affordable("max 65535 1 ; iconst_0*60000 return"));
}

#[test]
fn thousands_of_locals_take_little_room() {
    let slots = || (0..3000).map(|value| 3 * value);
    let stores: String = slots().map(|slot| format!("aconst_null wide astore {slot}w ")).collect();
    let loads: String = slots().map(|slot| format!("wide aload {slot}w pop ")).collect();
    let flow = analysed(&format!("max 1 9000 ; {stores} {loads} return"));
    assert!(flow.words().len() < 12_000 * 32, "{} words", flow.words().len());
    assert_eq!(references(&flow, 5 * 1000), slots().take(1000).collect::<Vec<_>>());
    assert_eq!(references(&flow, 5 * 5000), slots().skip(2000).collect::<Vec<_>>());
    let state = flow.at(5 * 5000).unwrap();
    assert_eq!([5997, 6000, 6001].map(|slot| state.is_live(slot)), [false, true, false]);
}

#[test]
fn a_long_may_lie_in_two_bands() {
    let source = "max 2 300 ; aconst_null wide astore 256w lconst_0 wide lstore 255w wide lload 255w return";
    let flow = analysed_with(source, DeadLocals::ReferencesRetained);
    assert_eq!([5, 10].map(|bci| references(&flow, bci)), [vec![256], vec![]]);
    assert!(
        flow.at(10).unwrap().is_live(255) && flow.at(10).unwrap().is_live(256) && !flow.at(6).unwrap().is_live(256)
    );
}

#[test]
fn a_retained_reference_lasts_while_every_path_has_it() {
    let source = "method 0x1 f (I)V ; aconst_null astore_2 iload_1 ifeq @a iconst_0 istore_2 a: return";
    let flow = analysed_with(source, DeadLocals::ReferencesRetained);
    assert_eq!([0, 2, 8].map(|bci| references(&flow, bci)), [vec![0], vec![0, 2], vec![0]]);
}

#[test]
fn a_debugger_sees_a_local_while_every_path_gives_it_one_kind() {
    let source =
        "method 0x9 f (JI)V ; iconst_0 istore_3 iload_2 ifeq @a fconst_0 fstore_3 aconst_null astore_1 a: return";
    let flow = analysed_with(source, DeadLocals::Live);
    let live = |bci| (0..4).filter(|&slot| flow.at(bci).unwrap().is_live(slot)).collect::<Vec<_>>();
    assert_eq!([0, 2, 8, 10].map(live), [vec![0, 2], vec![0, 2, 3], vec![0, 2, 3], vec![0, 2]]);
    assert_eq!(references(&flow, 10), []);
}

fn references(flow: &Flow, bci: u32) -> Vec<usize> {
    flow.at(bci).unwrap().references().collect()
}

#[test]
fn a_reference_is_kept_from_its_store_to_its_last_load() {
    let flow = analysed("aconst_null astore_1 nop aload_1 pop iconst_0 istore_1 iload_1 return");
    let by_instruction: Vec<_> = (0..9).map(|bci| references(&flow, bci)).collect();
    assert_eq!(by_instruction, [&[][..], &[4], &[1], &[1], &[4], &[], &[], &[], &[]]);
    assert!(flow.at(7).unwrap().is_live(1) && !flow.at(8).unwrap().is_live(1));
}

#[test]
fn a_handler_keeps_its_locals_alive_in_the_range_that_it_covers() {
    let flow = analysed("method 0x9 f (LT;)V ; a: nop b: return h: aload_0 athrow ; catch a b h");
    assert_eq!([0, 1, 2].map(|bci| references(&flow, bci)), [vec![0], vec![], vec![0, 4]]);
}

#[test]
fn a_loop_keeps_what_its_next_round_reads() {
    let flow = analysed("method 0x9 f (LT;)V ; nop a: aload_0 pop goto @a return");
    assert_eq!(references(&flow, 3), [0]);
    assert!(flow.is_loop_header(1) && !flow.is_loop_header(0) && !flow.is_block_start(2));
    assert!(flow.at(4).is_none() && flow.at(6).is_none());
}

#[test]
fn a_deep_stack_and_far_locals_are_tracked() {
    let flow = analysed("max 101 300 ; aconst_null wide astore 299w iconst_0*99 aconst_null wide aload 299w return");
    assert_eq!(references(&flow, 105), [299, 399]);
}
