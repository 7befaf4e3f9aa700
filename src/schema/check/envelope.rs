//! Finds arguments that a model has put under one key of its own, as in `{"input": {"city": "Oslo"}}`.

use super::{checker::Checker, mend::Mended, scalars::paid_text};
use crate::json::{Document, Node};

/// The keys that models use for it. Only these are taken off a value that is valid as it is, or off an empty object.
const USUAL_KEYS: [&str; 6] = ["input", "arguments", "args", "parameters", "params", "$PARAMETER_NAME"];

impl<'s: 'v, 'v> Checker<'s, 'v> {
    /// The object inside the value's only member, if the schema knows what is inside and not the key around it.
    pub fn unwrapped(&mut self, value: Node<'v>, is_valid: bool) -> Option<Mended> {
        let mut members = value.children();
        let envelope = members.next().filter(|_| value.is_object() && members.next().is_none())?;
        let is_usual = USUAL_KEYS.contains(&&*envelope.key());
        if is_valid && !is_usual {
            return None;
        }
        let parts = self.parts(self.schema.root)?;
        if self.is_declared(&parts, envelope) {
            return None;
        }
        self.allowance.spend(envelope.raw().len());
        let text = if envelope.is_string() {
            crate::json::repair(&paid_text(envelope, self.allowance))
        } else {
            envelope.raw().into()
        };
        let document = Document::parse(&text).ok()?;
        let inside = document.root().object().ok()?;
        let mut checker = self.for_other_document();
        let declared = inside.children().filter(|member| checker.is_declared(&parts, *member)).count();
        let is_meant = match inside.width() {
            0 => is_usual && !is_valid,
            all if is_valid => declared == all,
            _ => declared > 0,
        };
        is_meant.then(|| Mended::replaced(inside.raw().into(), envelope))
    }
}
