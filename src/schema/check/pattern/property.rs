//! The Unicode properties that `\p{…}` can name. They are looked up for each character, so none needs compiling.
//!
//! `regex-syntax` has such tables too, but only behind its parser, which would add 60 KB to the module.

use unicode_properties::{GeneralCategory, UnicodeEmoji, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};

/// Something that a character is or is not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Property {
    /// A bit for each general category that counts.
    Categories(u32),
    Script(Script),
    /// A position in [`TESTS`].
    Test(usize),
}

type Test = fn(char) -> bool;

/// The other properties, by name.
const TESTS: [(&str, Test); 9] = [
    ("Any", |_| true),
    ("ASCII", |character| character.is_ascii()),
    ("Alphabetic", char::is_alphabetic),
    ("Lowercase", char::is_lowercase),
    ("Uppercase", char::is_uppercase),
    ("White_Space", char::is_whitespace),
    ("LC", char::is_letter_cased),
    ("Emoji", char::is_emoji_char),
    ("Emoji_Component", char::is_emoji_component),
];

/// Each category, with its short and its long name.
const CATEGORIES: [(GeneralCategory, &str, &str); 30] = {
    use GeneralCategory::*;
    [
        (UppercaseLetter, "Lu", "Uppercase_Letter"),
        (LowercaseLetter, "Ll", "Lowercase_Letter"),
        (TitlecaseLetter, "Lt", "Titlecase_Letter"),
        (ModifierLetter, "Lm", "Modifier_Letter"),
        (OtherLetter, "Lo", "Other_Letter"),
        (NonspacingMark, "Mn", "Nonspacing_Mark"),
        (SpacingMark, "Mc", "Spacing_Mark"),
        (EnclosingMark, "Me", "Enclosing_Mark"),
        (DecimalNumber, "Nd", "Decimal_Number"),
        (LetterNumber, "Nl", "Letter_Number"),
        (OtherNumber, "No", "Other_Number"),
        (ConnectorPunctuation, "Pc", "Connector_Punctuation"),
        (DashPunctuation, "Pd", "Dash_Punctuation"),
        (OpenPunctuation, "Ps", "Open_Punctuation"),
        (ClosePunctuation, "Pe", "Close_Punctuation"),
        (InitialPunctuation, "Pi", "Initial_Punctuation"),
        (FinalPunctuation, "Pf", "Final_Punctuation"),
        (OtherPunctuation, "Po", "Other_Punctuation"),
        (MathSymbol, "Sm", "Math_Symbol"),
        (CurrencySymbol, "Sc", "Currency_Symbol"),
        (ModifierSymbol, "Sk", "Modifier_Symbol"),
        (OtherSymbol, "So", "Other_Symbol"),
        (SpaceSeparator, "Zs", "Space_Separator"),
        (LineSeparator, "Zl", "Line_Separator"),
        (ParagraphSeparator, "Zp", "Paragraph_Separator"),
        (Control, "Cc", "Control"),
        (Format, "Cf", "Format"),
        (Surrogate, "Cs", "Surrogate"),
        (PrivateUse, "Co", "Private_Use"),
        (Unassigned, "Cn", "Unassigned"),
    ]
};

impl Property {
    /// What stands between the braces of `\p{…}`.
    pub fn named(name: &str) -> Option<Self> {
        match name.split_once('=') {
            Some(("General_Category" | "gc", category)) => Self::categories(category),
            Some(("Script" | "sc", script)) => Self::script(script),
            Some(_) => None,
            None => Self::categories(name).or_else(|| Self::test(name)).or_else(|| Self::script(name)),
        }
    }

    pub fn holds_for(self, character: char) -> bool {
        match self {
            Self::Categories(bits) => bits & bit(character.general_category()) != 0,
            Self::Script(script) => character.script() == script,
            Self::Test(position) => TESTS.get(position).is_some_and(|(_, test)| test(character)),
        }
    }

    /// One category, or a group: those whose short names begin with the same letter.
    fn categories(name: &str) -> Option<Self> {
        let name = match name {
            "Letter" => "L",
            "Mark" => "M",
            "Number" => "N",
            "Punctuation" => "P",
            "Symbol" => "S",
            "Separator" => "Z",
            "Other" => "C",
            other => other,
        };
        let named = CATEGORIES
            .iter()
            .filter(|(_, short, long)| [*short, *long].contains(&name) || short.get(..1) == Some(name));
        named.map(|(category, ..)| bit(*category)).reduce(|bits, bit| bits | bit).map(Self::Categories)
    }

    fn script(name: &str) -> Option<Self> {
        Script::from_full_name(name).or_else(|| Script::from_short_name(name)).map(Self::Script)
    }

    fn test(name: &str) -> Option<Self> {
        TESTS.iter().position(|(known, _)| *known == name).map(Self::Test)
    }
}

fn bit(category: GeneralCategory) -> u32 {
    1 << category as u32
}
