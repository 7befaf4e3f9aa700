//! The passes that one check makes over its value: to judge it, to mend it, and to judge it in part when work runs out.

use super::{
    Checked, Coverage, Strictness,
    checker::{Checker, Rules},
    mend::Mended,
    pattern::Patterns,
    schemas::Schema,
    verdict::Verdict,
};
use crate::{
    json::{Document, Json, Node},
    limits,
    schema::Allowance,
};

/// What the passes of one check have in common.
pub struct Passes<'s, 'c> {
    pub schema: &'c mut Schema<'s>,
    pub patterns: &'c mut Patterns,
    pub strictness: Strictness,
}

/// What one pass made of a value.
struct Pass {
    checked: Checked,
    /// The value after the edits that were found, which has yet to be checked.
    edited: Option<Mended>,
    may_be_untidy: bool,
}

impl Passes<'_, '_> {
    pub fn check_and_mend(&mut self, value: Node, allowance: &mut Allowance) -> Checked {
        let Pass { checked, edited, .. } = self.examine(value, allowance);
        if let Some(mended) = edited.and_then(|edited| self.settle(edited, allowance)) {
            return mended;
        }
        let mut checker = Checker::new(self.schema, allowance, self.patterns, self.strictness, Rules::All);
        let unwrapped = checker.unwrapped(value, checked.faults.is_empty());
        unwrapped.and_then(|unwrapped| self.settle(unwrapped, allowance)).unwrap_or(checked)
    }

    /// Looks for the plainest faults, which a check that ran out may not have come to.
    pub fn fall_back(&mut self, value: Node, fallbacks: &mut [(Rules, Allowance)]) -> Checked {
        for (rules, reserve) in fallbacks {
            let checked = self.run(value, *rules, reserve).checked;
            if !checked.faults.is_empty() || !reserve.is_spent() {
                return Checked { coverage: Coverage::Unfinished, ..checked };
            }
        }
        Checked::faultless(Coverage::Unfinished)
    }

    /// Checks an edited value and edits it further, as taking JSON out of a string can bring more faults to light.
    /// `None` if no valid value comes of it.
    fn settle(&mut self, mut mended: Mended, allowance: &mut Allowance) -> Option<Checked> {
        let mut valid = None;
        for _ in 0..limits::MENDING_ROUNDS {
            allowance.spend_on_text(mended.text.len());
            let Ok(document) = Document::parse(&mended.text) else { break };
            let Pass { checked, edited, .. } = self.examine(document.root(), allowance);
            if checked.coverage == Coverage::Unfinished || (valid.is_some() && !checked.faults.is_empty()) {
                break;
            }
            if checked.faults.is_empty() {
                let json = Json::from(document.root()).into_owned();
                valid = Some(Checked { mended: Some(json), mended_paths: mended.paths.clone(), ..checked });
            }
            let Some(further) = edited.and_then(|further| further.after(&mended)) else { break };
            mended = further;
        }
        valid
    }

    /// Judges a value. The edits are those that mend its faults, or else those that tidy it.
    fn examine(&mut self, value: Node, allowance: &mut Allowance) -> Pass {
        let mut pass = self.run(value, Rules::All, allowance);
        if pass.may_be_untidy && pass.checked.faults.is_empty() {
            pass.edited = self.run(value, Rules::Tidy, allowance).edited;
        }
        pass
    }

    fn run(&mut self, value: Node, rules: Rules, allowance: &mut Allowance) -> Pass {
        let root = self.schema.root;
        let mut checker = Checker::new(self.schema, allowance, self.patterns, self.strictness, rules);
        let (verdict, findings) = checker.explain(|checker| checker.apply(root, value, &mut []));
        let coverage = match verdict {
            _ if checker.allowance.is_spent() => Coverage::Unfinished,
            Verdict::Unfinished => Coverage::Unfinished,
            Verdict::Unknown => Coverage::UnknownRule,
            Verdict::Pass | Verdict::Hinted | Verdict::Fail => Coverage::Complete,
        };
        Pass {
            checked: findings.report(coverage),
            edited: findings.mended(value),
            may_be_untidy: checker.may_be_untidy,
        }
    }
}
