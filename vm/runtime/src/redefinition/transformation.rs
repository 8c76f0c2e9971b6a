//! Showing class files to the listeners, and what follows if they change one.

use super::install::alter;
use crate::events::{self, ClassFileInTransit, Event, Kind, Transformation};
use crate::loading::Definition;
use crate::meta::Origin;
use crate::meta::modules::Module;
use crate::{Class, Loader, Result, Thread, known, loading};
use rjava_classfile::equivalence::Comparison;

/// For a class that is about to be defined.
pub(crate) fn offer(
    t: &mut Thread,
    loader: &'static Loader,
    bytes: &[u8],
    definition: &Definition<'_>,
) -> Transformation {
    let mut outcome = Transformation::default();
    let &Definition { name, protection_domain, .. } = definition;
    let (being_redefined, is_retransformation) = (None, false);
    let mut file = ClassFileInTransit {
        loader,
        name,
        protection_domain,
        being_redefined,
        is_retransformation,
        bytes,
        outcome: &mut outcome,
    };
    events::post(t, Event::ClassFile { file: &mut file });
    outcome
}

pub(super) fn offer_again(
    t: &mut Thread,
    class: &'static Class,
    bytes: &[u8],
    is_retransformation: bool,
) -> Transformation {
    let mut outcome = Transformation::default();
    if events::is_wanted(Kind::ClassFile) {
        let mut file = ClassFileInTransit {
            loader: class.loader,
            name: Some(class.name.0),
            protection_domain: class.handle(t).field(t, known().class.protection_domain),
            being_redefined: Some(class),
            is_retransformation,
            bytes,
            outcome: &mut outcome,
        };
        events::post(t, Event::ClassFile { file: &mut file });
    }
    outcome
}

/// Finds the methods of a new class of the boot loader that are not as in the file that it was to be defined from.
pub(crate) fn mark_altered_methods(class: &'static Class, original: &[u8]) {
    let file = loading::parse_quietly(original, None, Origin::Trusted).ok();
    let (Some(file), Some(attributes)) = (file, class.attributes()) else {
        return class.methods.iter().for_each(alter);
    };
    let pool = file.pool();
    let mut comparison = Comparison::new(pool.attributes(file.attributes), attributes);
    for method in class.methods {
        let is_it = |it: &&rjava_classfile::Member| {
            pool.utf8(it.name) == method.name() && pool.utf8(it.descriptor) == method.descriptor()
        };
        let is_unchanged = file.methods.iter().find(is_it).is_some_and(|before| {
            let [before, after] = [pool.attributes(before.attributes), method.attributes()]
                .map(|it| it.code().map_or(&[][..], |code| code.bytes));
            comparison.is_equivalent(before, after)
        });
        if !is_unchanged {
            alter(method);
        }
    }
}

/// What an agent adds to a class calls the agent's own classes, which are on the class path or the boot class path.
pub(crate) fn let_read_agents(t: &mut Thread, module: &Module) -> Result<()> {
    if module.name.is_none() || !module.note_transformed() {
        return Ok(());
    }
    let Some(object) = module.object(t).filter(|_| has_boot_layer(t)).map(|object| t.handle(object)) else {
        // The application's loader has yet to be made.
        module.add_reads(None);
        return Ok(());
    };
    t.call_static("jdk/internal/module/Modules", "transformedByAgent", "(Ljava/lang/Module;)V", &[object.into()])
        .map(drop)
}

fn has_boot_layer(t: &Thread) -> bool {
    let system = known().system.class;
    let offset = system.field_named("bootLayer").and_then(|field| field.typed());
    offset.is_some_and(|offset| system.mirror(t).reference(offset).is_some())
}
