//! Stop sequences that are only white space. The upstream refuses them, so the text is cut here, before anything
//! judges it.

use super::{BlockKind, Delta, Each, Event, Stop, parse};
use crate::json::{Json, Text};

/// Each character of the text is compared with each sequence, so both are bounded.
const MOST_SEQUENCES: usize = 8;
const LONGEST_SEQUENCE: usize = 32;

/// A cutter of a reply's text at the first of some sequences.
#[derive(Default)]
pub struct Stops {
    sequences: Vec<String>,
    /// The end of the text so far, which may turn out to begin a sequence.
    held: String,
    has_cut: bool,
    has_call: bool,
}

impl Stops {
    /// False if the sequence is past the bounds.
    pub fn add(&mut self, sequence: &str) -> bool {
        let fits = self.sequences.len() < MOST_SEQUENCES && (1..=LONGEST_SEQUENCE).contains(&sequence.len());
        self.sequences.extend(fits.then(|| sequence.into()));
        fits
    }

    pub fn is_empty(&self) -> bool {
        self.sequences.is_empty()
    }

    pub fn sequences(&self) -> impl Iterator<Item = &str> {
        self.sequences.iter().map(String::as_str)
    }

    /// Readies it for another reply.
    pub fn restart(&mut self) {
        *self = Self { sequences: std::mem::take(&mut self.sequences), ..Self::default() };
    }

    /// Hands on an event of the reply as it would be had the model stopped at a sequence. Its calls stay.
    pub fn pass(&mut self, event: Event, each: Each) {
        match event {
            _ if self.is_empty() => each(event),
            Event::Open(block) if BlockKind::of(block) == BlockKind::Text => {
                let text = self.push(block.text_at("text").unwrap_or_default());
                if let Ok(cut) = parse(Json::amended(Some(block), &[("text", Json::of(text))]).as_str()) {
                    each(Event::Open(cut.root()));
                }
            }
            Event::Open(block) => {
                self.has_call |= BlockKind::of(block) == BlockKind::Call;
                // Such thinking is signed over text that the client lacks.
                if self.has_cut && BlockKind::of(block) == BlockKind::Thinking {
                    each(Event::Edited);
                }
                each(event);
            }
            Event::Delta(_, Delta::Text(piece)) => each(Event::Delta(None, Delta::Text(self.push(piece)))),
            Event::Close if !self.held.is_empty() => {
                each(Event::Delta(None, Delta::Text(Text::plain(std::mem::take(&mut self.held)))));
                each(event);
            }
            Event::End(mut ending) => {
                let is_limit = matches!(ending.stop(), Stop::MaxTokens | Stop::ContextFull | Stop::Paused);
                if self.has_cut && !self.has_call && is_limit {
                    ending.restate("stop_sequence");
                }
                each(Event::End(ending));
            }
            _ => each(event),
        }
    }

    /// As much of the text as is known to stand before any sequence.
    fn push(&mut self, piece: Text) -> Text<'static> {
        if self.has_cut {
            return Text::default();
        }
        let mut text = std::mem::take(&mut self.held);
        for character in piece.decode().chars() {
            text.push(character);
            let found = self.sequences.iter().filter(|sequence| text.ends_with(*sequence)).map(String::len).max();
            if let Some(length) = found {
                text.truncate(text.len() - length);
                self.has_cut = true;
                return Text::plain(text);
            }
        }
        let begins_one =
            |at: &usize| text.get(*at..).is_some_and(|end| self.sequences.iter().any(|it| it.starts_with(end)));
        let held_from = (text.len().saturating_sub(LONGEST_SEQUENCE)..text.len()).find(begins_one);
        self.held = text.split_off(held_from.unwrap_or(text.len()));
        Text::plain(text)
    }
}
