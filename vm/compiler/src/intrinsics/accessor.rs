//! The methods of `Unsafe` that read or write one value. There are hundreds, and their names say what each does.

use rjava_classfile::{Kind, descriptor};
use rjava_runtime::Method;
use rjava_runtime::object::Order;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Accessor {
    pub verb: Verb,
    pub kind: Kind,
    pub order: Order,
    /// Its values follow an object and an offset, rather than an address alone as in some natives of JDK 8.
    pub has_base: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Verb {
    Get,
    Put,
    CompareAndSet,
    CompareAndExchange,
    GetAndSet,
    GetAndAdd,
}

const KINDS: [(&str, Kind); 10] = [
    ("Reference", Kind::Reference),
    ("Boolean", Kind::Boolean),
    ("Byte", Kind::Byte),
    ("Short", Kind::Short),
    ("Char", Kind::Char),
    ("Int", Kind::Int),
    ("Long", Kind::Long),
    ("Float", Kind::Float),
    ("Double", Kind::Double),
    ("Address", Kind::Long),
];

impl Accessor {
    /// Takes a method of `Unsafe`.
    pub fn of(method: &Method) -> Option<Accessor> {
        let accessor = Accessor::parse(str::from_utf8(method.library_name().0).ok()?, method.descriptor().0)?;
        (accessor.has_base || method.access.is_native()).then_some(accessor)
    }

    /// A name is a verb, a kind and an order, as in `putIntRelease`.
    fn parse(name: &str, descriptor: &[u8]) -> Option<Accessor> {
        let (kind, (verb, order)) = KINDS.iter().find_map(|&(word, kind)| Some((kind, name.split_once(word)?)))?;
        let (verb, values) = match verb {
            "get" => (Verb::Get, 0),
            "put" => (Verb::Put, 1),
            "compareAndSet" | "weakCompareAndSet" => (Verb::CompareAndSet, 2),
            "compareAndExchange" => (Verb::CompareAndExchange, 2),
            "getAndSet" => (Verb::GetAndSet, 1),
            "getAndAdd" => (Verb::GetAndAdd, 1),
            _ => return None,
        };
        let order = match order {
            "" | "Unaligned" if matches!(verb, Verb::Get | Verb::Put) => Order::Plain,
            "" | "Volatile" => Order::Volatile,
            "Acquire" => Order::Acquire,
            "Release" => Order::Release,
            // Even a plain update is atomic.
            "Opaque" | "Plain" => Order::Opaque,
            _ => return None,
        };
        let has_base = descriptor.starts_with(b"(Ljava/lang/Object;J");
        let has_place = has_base || descriptor.starts_with(b"(J");
        let fits = descriptor::parameters(descriptor).count() == usize::from(has_base) + 1 + values;
        (has_place && fits).then_some(Accessor { verb, kind, order, has_base })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, rest: &str) -> Option<(Verb, Kind, Order)> {
        let accessor = Accessor::parse(name, format!("(Ljava/lang/Object;J{rest}").as_bytes())?;
        Some((accessor.verb, accessor.kind, accessor.order))
    }

    #[test]
    fn a_name_gives_verb_kind_and_order() {
        assert_eq!(parse("getIntUnaligned", ")I"), Some((Verb::Get, Kind::Int, Order::Plain)));
        assert_eq!(parse("putLongRelease", "J)V"), Some((Verb::Put, Kind::Long, Order::Release)));
        assert_eq!(parse("getAndAddInt", "I)I"), Some((Verb::GetAndAdd, Kind::Int, Order::Volatile)));
        assert_eq!(parse("weakCompareAndSetIntPlain", "II)Z"), Some((Verb::CompareAndSet, Kind::Int, Order::Opaque)));
    }

    #[test]
    fn a_method_that_does_more_is_no_accessor() {
        assert_eq!(parse("getIntUnaligned", "Z)I"), None);
        assert_eq!(parse("getAndBitwiseOrInt", "I)I"), None);
        assert_eq!(parse("putLongParts", "II)V"), None);
    }
}
