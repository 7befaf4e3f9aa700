//! One schema object, read once into the form in which the checker applies it to any number of values.

use super::{checker::Rules, key_order::KeyOrder};
use crate::{
    json::Node,
    schema::{
        Allowance,
        resolve::{
            draft::Draft,
            members::paid_key,
            types::{Type, Types},
        },
    },
};

/// What a schema object demands. The schemas inside it get plans of their own when a value reaches them.
#[derive(Default)]
pub struct Plan<'s> {
    /// `None` if any type will do.
    pub types: Option<NamedTypes>,
    pub is_nullable: bool,
    /// What its `$schema` names.
    pub draft: Option<Draft>,
    pub reference: Option<Node<'s>>,
    pub unevaluated_properties: Option<Node<'s>>,
    pub unevaluated_items: Option<Node<'s>>,
    /// The keywords that can fail a value of the right type, in the order in which they were written.
    pub rules: Vec<(Keyword, Node<'s>)>,
    pub key_order: Option<KeyOrder<'s>>,
}

/// The value of `type`.
#[derive(Clone, Copy)]
pub struct NamedTypes {
    pub known: Types,
    /// It names nothing, or something that is no type, so that it can fail no value.
    pub is_doubtful: bool,
}

/// A keyword that is a rule by itself. Those such as `then` are looked up by the one that they belong to.
#[derive(Clone, Copy, PartialEq)]
pub enum Keyword {
    Const,
    Enum,
    Reference,
    DynamicReference,
    AllOf,
    Extends,
    Disallow,
    AnyOf,
    OneOf,
    Not,
    If,
    /// Either of the two, which are applied after all the others.
    Unevaluated,
    Object(ForObjects),
    Array(ForArrays),
    String(ForStrings),
    Number(ForNumbers),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ForObjects {
    Properties,
    Required,
    AdditionalProperties,
    PatternProperties,
    PropertyNames,
    Dependencies,
    /// `dependentRequired` or `dependentSchemas`.
    Dependent,
    MinProperties,
    MaxProperties,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ForArrays {
    Items,
    PrefixItems,
    AdditionalItems,
    Contains,
    MinItems,
    MaxItems,
    UniqueItems,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ForStrings {
    MinLength,
    MaxLength,
    Pattern,
    Format,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ForNumbers {
    Minimum,
    Maximum,
    ExclusiveMinimum,
    ExclusiveMaximum,
    MultipleOf,
    DivisibleBy,
}

impl<'s> Plan<'s> {
    pub fn read(schema: Node<'s>, allowance: &mut Allowance) -> Self {
        let mut plan = Self::default();
        for rule in schema.children() {
            let name = paid_key(rule, allowance);
            match &*name {
                "type" => plan.types = NamedTypes::read(rule, allowance),
                "nullable" => plan.is_nullable = rule.raw() == "true",
                "$schema" => {
                    allowance.spend_on_text(rule.raw().len());
                    plan.draft = Some(Draft::named(rule));
                }
                "$ref" if rule.is_string() => plan.reference = Some(rule),
                "unevaluatedProperties" => plan.unevaluated_properties = Some(rule),
                "unevaluatedItems" => plan.unevaluated_items = Some(rule),
                _ => {}
            }
            // SDKs write null for a keyword that is not set.
            let keyword = Keyword::named(&name).filter(|keyword| !rule.is_null() || *keyword == Keyword::Const);
            plan.rules.extend(keyword.map(|keyword| (keyword, rule)));
        }
        plan.key_order = plan.find_key_order(allowance);
        plan
    }

    fn find_key_order(&self, allowance: &mut Allowance) -> Option<KeyOrder<'s>> {
        let all =
            |wanted| self.rules.iter().filter(move |(it, _)| *it == Keyword::Object(wanted)).map(|(_, rule)| *rule);
        let mut listings = all(ForObjects::Properties);
        let properties = listings.next().filter(|_| listings.next().is_none())?;
        let order = KeyOrder::new(properties, all(ForObjects::Required))?;
        allowance.spend(order.width() * order.width());
        Some(order)
    }
}

impl NamedTypes {
    fn read(names: Node, allowance: &mut Allowance) -> Option<Self> {
        allowance.spend(2 * names.width());
        let mut types = Self { known: Types::default(), is_doubtful: names.is_array() && names.width() == 0 };
        for name in names.one_or_many() {
            match Type::named(name) {
                Some(named) => types.known = types.known.with(named),
                // Draft 3 has `any`.
                None if name.raw() == r#""any""# || names.is_null() => return None,
                None => types.is_doubtful = true,
            }
        }
        Some(types)
    }
}

impl Keyword {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "const" => Self::Const,
            "enum" => Self::Enum,
            "$ref" => Self::Reference,
            "$dynamicRef" | "$recursiveRef" => Self::DynamicReference,
            "allOf" => Self::AllOf,
            "extends" => Self::Extends,
            "disallow" => Self::Disallow,
            "anyOf" => Self::AnyOf,
            "oneOf" => Self::OneOf,
            "not" => Self::Not,
            "if" => Self::If,
            "unevaluatedProperties" | "unevaluatedItems" => Self::Unevaluated,
            "properties" => Self::Object(ForObjects::Properties),
            "required" => Self::Object(ForObjects::Required),
            "additionalProperties" => Self::Object(ForObjects::AdditionalProperties),
            "patternProperties" => Self::Object(ForObjects::PatternProperties),
            "propertyNames" => Self::Object(ForObjects::PropertyNames),
            "dependencies" => Self::Object(ForObjects::Dependencies),
            "dependentRequired" | "dependentSchemas" => Self::Object(ForObjects::Dependent),
            "minProperties" => Self::Object(ForObjects::MinProperties),
            "maxProperties" => Self::Object(ForObjects::MaxProperties),
            "items" => Self::Array(ForArrays::Items),
            "prefixItems" => Self::Array(ForArrays::PrefixItems),
            "additionalItems" => Self::Array(ForArrays::AdditionalItems),
            "contains" => Self::Array(ForArrays::Contains),
            "minItems" => Self::Array(ForArrays::MinItems),
            "maxItems" => Self::Array(ForArrays::MaxItems),
            "uniqueItems" => Self::Array(ForArrays::UniqueItems),
            "minLength" => Self::String(ForStrings::MinLength),
            "maxLength" => Self::String(ForStrings::MaxLength),
            "pattern" => Self::String(ForStrings::Pattern),
            "format" => Self::String(ForStrings::Format),
            "minimum" => Self::Number(ForNumbers::Minimum),
            "maximum" => Self::Number(ForNumbers::Maximum),
            "exclusiveMinimum" => Self::Number(ForNumbers::ExclusiveMinimum),
            "exclusiveMaximum" => Self::Number(ForNumbers::ExclusiveMaximum),
            "multipleOf" => Self::Number(ForNumbers::MultipleOf),
            "divisibleBy" => Self::Number(ForNumbers::DivisibleBy),
            _ => return None,
        })
    }

    pub fn is_among(self, rules: Rules) -> bool {
        matches!(rules, Rules::All | Rules::Tidy)
            || match self {
                Self::Enum | Self::Const | Self::Reference | Self::AllOf => true,
                Self::Object(ForObjects::Required | ForObjects::Properties | ForObjects::AdditionalProperties) => true,
                Self::Array(ForArrays::Items | ForArrays::PrefixItems | ForArrays::AdditionalItems) => true,
                Self::AnyOf | Self::OneOf => rules == Rules::ShapeAndUnions,
                _ => false,
            }
    }
}
