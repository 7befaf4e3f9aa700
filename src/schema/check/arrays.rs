//! The keywords for arrays.

use super::{
    checker::Checker,
    equality::first_repeat,
    fault::Problem,
    plan::ForArrays,
    scalars::count,
    verdict::{Evaluated, Tally, Verdict, give_up, mark},
};
use crate::{json::Node, schema::resolve::draft::Draft};

impl<'s: 'v, 'v> Checker<'s, 'v> {
    pub fn array_keyword(
        &mut self,
        keyword: ForArrays,
        schema: Node<'s>,
        rule: Node<'s>,
        array: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        match keyword {
            // Before 2020-12, `prefixItems` and `items` were spelt `items` and `additionalItems`.
            ForArrays::PrefixItems | ForArrays::Items if rule.is_array() => self.leading_items(rule, array, evaluated),
            ForArrays::Items => {
                let leading = self.get(schema, "prefixItems");
                self.items_after(leading, rule, array, evaluated)
            }
            ForArrays::AdditionalItems => match self.get(schema, "items").filter(|items| items.is_array()) {
                Some(leading) => self.items_after(Some(leading), rule, array, evaluated),
                None => Verdict::Pass,
            },
            ForArrays::Contains if self.draft >= Draft::V6 => self.contains(schema, rule, array, evaluated),
            ForArrays::MinItems => {
                let holds = count(rule, self.allowance).map(|least| array.width() >= least);
                self.require(holds, array, Problem::Rule("must have at least", rule, " items"))
            }
            ForArrays::MaxItems => {
                let holds = count(rule, self.allowance).map(|most| array.width() <= most);
                self.require(holds, array, Problem::Rule("must have at most", rule, " items"))
            }
            ForArrays::UniqueItems if rule.raw() == "true" => match first_repeat(array, self.allowance) {
                Some(repeat) => self.require(false, repeat, Problem::Plain("repeats an earlier item")),
                None if self.allowance.is_spent() => Verdict::Unfinished,
                None => Verdict::Pass,
            },
            ForArrays::UniqueItems if rule.raw() != "false" => Verdict::Unknown,
            ForArrays::PrefixItems => Verdict::Unknown,
            _ => Verdict::Pass,
        }
    }

    fn leading_items(&mut self, schemas: Node<'s>, array: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        self.all(schemas.children().zip(array.children()).enumerate(), |checker, (position, (schema, item))| {
            mark(evaluated, position, Verdict::Pass);
            checker.apply(schema, item, &mut [])
        })
    }

    /// Applies `rule` to the items that come after those with a schema of their own in `leading`.
    fn items_after(
        &mut self,
        leading: Option<Node<'s>>,
        rule: Node<'s>,
        array: Node<'v>,
        evaluated: &mut Evaluated,
    ) -> Verdict {
        let skipped = leading.filter(|leading| leading.is_array()).map_or(0, Node::width);
        self.allowance.spend(skipped);
        self.all(array.children().enumerate().skip(skipped), |checker, (position, item)| {
            mark(evaluated, position, Verdict::Pass);
            checker.apply(rule, item, &mut [])
        })
    }

    fn contains(&mut self, schema: Node<'s>, wanted: Node<'s>, array: Node<'v>, evaluated: &mut Evaluated) -> Verdict {
        let mut matching = Tally::EMPTY;
        for (position, item) in array.children().enumerate() {
            if self.allowance.is_spent() {
                return give_up(evaluated, Verdict::Unfinished);
            }
            let verdict = self.probe(wanted, item, &mut []);
            mark(evaluated, position, verdict);
            matching.add(verdict);
        }
        let mut bound = |name| {
            let bound = self.get(schema, name).filter(|_| self.draft == Draft::Current)?;
            count(bound, self.allowance)
        };
        let (least, most) = (bound("minContains").unwrap_or(1), bound("maxContains").unwrap_or(usize::MAX));
        let enough = self.require(matching.is_at_least(least), array, Problem::TooFewMatch(least, wanted));
        enough.and(self.require(matching.is_at_most(most), array, Problem::TooManyMatch(most, wanted)))
    }
}
