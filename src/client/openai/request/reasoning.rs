//! A client's wish for thinking, in any of its spellings, fitted to what the model takes.

use crate::{
    dropped::Dropped,
    failure::Result,
    json::{Json, Node},
    models::{Effort, Model, Thinking},
};

const SMALLEST_BUDGET: u64 = 1024;

/// What a request says about thinking. Each member is `None` if the client has not said.
///
/// Where fields disagree, the one that asks for less wins, so that the order of keys decides nothing.
#[derive(Default)]
pub struct Reasoning {
    /// With the client's name for the setting.
    switch: Option<(Switch, &'static str)>,
    effort: Option<Effort>,
    budget: Option<u64>,
    pub display: Option<Display>,
}

/// Whether the client turns thinking off or on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Switch {
    Off,
    On,
}

/// Whether the client wants to read the thinking.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Display {
    Hidden,
    Shown,
}

/// The settings that the upstream gets.
pub struct Fitted {
    pub thinking: Option<Json<'static>>,
    pub effort: Option<Effort>,
    /// Whether the model will think, asked or not.
    pub is_thinking: bool,
}

impl Reasoning {
    pub fn is_asked_for(&self) -> bool {
        matches!(self.switch, Some((Switch::On, _)))
    }

    pub fn read_effort(&mut self, effort: Node, field: &'static str) -> Result<()> {
        let levels = Effort::NAMES.map(|(name, effort)| (name, Some(effort)));
        let levels = [&[("none", None), ("minimal", Some(Effort::Low))], levels.as_slice()].concat();
        match effort.choice(&levels)? {
            Some(effort) => {
                keep_least(&mut self.effort, effort);
                self.ask(Switch::On, field);
            }
            None => self.ask(Switch::Off, field),
        }
        Ok(())
    }

    /// Reads Responses' `reasoning`, or OpenRouter's, which has more members.
    pub fn read_object(&mut self, reasoning: Node, dropped: &mut Dropped) -> Result<()> {
        for member in reasoning.members()? {
            match &*member.key() {
                "effort" => self.read_effort(member, "reasoning.effort")?,
                "max_tokens" => {
                    keep_least(&mut self.budget, member.integer(0)?);
                    self.ask(Switch::On, "reasoning.max_tokens");
                }
                "enabled" => self.ask(if member.flag()? { Switch::On } else { Switch::Off }, "reasoning.enabled"),
                "exclude" => self.show(if member.flag()? { Display::Hidden } else { Display::Shown }),
                "summary" | "generate_summary" => {
                    self.show(if member.keyword()? == "none" { Display::Hidden } else { Display::Shown });
                }
                other => dropped.note(&format!("reasoning.{other}")),
            }
        }
        Ok(())
    }

    /// Reads the `reasoning` of a later change to the settings. What it says replaces what was said before.
    pub fn read_update(&mut self, reasoning: Node, dropped: &mut Dropped) -> Result<()> {
        let mut update = Self::default();
        update.read_object(reasoning, dropped)?;
        *self = Self {
            switch: update.switch.or(self.switch),
            effort: update.effort.or(self.effort),
            budget: update.budget.or(self.budget),
            display: update.display.or(self.display),
        };
        Ok(())
    }

    /// Reads Anthropic's own `thinking`, whether or not the model takes that type.
    pub fn read_thinking(&mut self, thinking: Node, dropped: &mut Dropped) -> Result<()> {
        use Switch::*;
        let types = [("enabled", On), ("adaptive", On), ("disabled", Off), ("between_tools", Off)];
        self.ask(thinking.need("type")?.choice(&types)?, "thinking");
        if let Some(budget) = thinking.get("budget_tokens") {
            keep_least(&mut self.budget, budget.integer(0)?);
        }
        match thinking.get("display").map(Node::keyword).transpose()?.as_deref() {
            Some("summarized") => self.show(Display::Shown),
            Some("omitted") => self.show(Display::Hidden),
            // Such as `updates` or `titles`, which OpenAI's dialects have no form for.
            Some(_) => dropped.note("thinking.display"),
            None => {}
        }
        Ok(())
    }

    fn ask(&mut self, switch: Switch, field: &'static str) {
        keep_least(&mut self.switch, (switch, field));
    }

    fn show(&mut self, display: Display) {
        keep_least(&mut self.display, display);
    }

    pub fn fit(&self, model: &Model, max_tokens: u64, dropped: &mut Dropped) -> Fitted {
        let of_type = |kind| Some(Json::object(|thinking| thinking.field("type", kind)));
        let wanted = self.effort.or(self.budget.map(effort_for)).or(model.default_effort);
        let effort = wanted.and_then(|wanted| model.effort_near(wanted));
        let unasked = Fitted { thinking: None, effort, is_thinking: model.thinking.is_default() };
        let off = |thinking| Fitted { thinking, effort: None, is_thinking: false };
        let (switch, field) = self.switch.unzip();
        let mut unmet = |fitted| {
            dropped.note(field.unwrap_or_default());
            fitted
        };
        match (switch, model.thinking) {
            (None, _) if unasked.is_thinking && !model.thinking_budget && self.display == Some(Display::Shown) => {
                Fitted { thinking: Some(self.adaptive()), ..unasked }
            }
            (None, _) => unasked,
            (Some(Switch::Off), Thinking::OnRequest) => off(None),
            (Some(Switch::Off), Thinking::UnlessDisabled) => off(of_type("disabled")),
            (Some(Switch::Off), Thinking::UnlessBetweenTools) => off(of_type("between_tools")),
            (Some(Switch::Off), Thinking::Always | Thinking::Unsupported) => {
                unmet(Fitted { effort: model.effort_near(Effort::Low), ..unasked })
            }
            (Some(Switch::On), Thinking::Unsupported) if effort.is_some() => unasked,
            (Some(Switch::On), Thinking::Unsupported) => unmet(unasked),
            (Some(Switch::On), _) if !model.thinking_budget => {
                Fitted { thinking: Some(self.adaptive()), effort, is_thinking: true }
            }
            (Some(Switch::On), _) if max_tokens <= SMALLEST_BUDGET => unmet(unasked),
            (Some(Switch::On), _) => {
                Fitted { thinking: Some(self.budgeted(wanted, max_tokens)), effort, is_thinking: true }
            }
        }
    }

    fn adaptive(&self) -> Json<'static> {
        Json::object(|thinking| {
            thinking.field("type", "adaptive");
            thinking.optional("display", (self.display == Some(Display::Shown)).then_some("summarized"));
        })
    }

    /// The budget is part of `max_tokens`, so one that the client did not choose leaves half for the answer.
    fn budgeted(&self, effort: Option<Effort>, max_tokens: u64) -> Json<'static> {
        let derived = effort.unwrap_or(Effort::Medium).budget().min(max_tokens / 2);
        Json::object(|thinking| {
            thinking.field("type", "enabled");
            thinking.field("budget_tokens", self.budget.unwrap_or(derived).min(max_tokens - 1).max(SMALLEST_BUDGET));
        })
    }
}

fn keep_least<T: Ord + Copy>(setting: &mut Option<T>, value: T) {
    *setting = Some(setting.map_or(value, |earlier| earlier.min(value)));
}

fn effort_for(budget: u64) -> Effort {
    [Effort::Low, Effort::Medium].into_iter().find(|effort| budget <= effort.budget()).unwrap_or(Effort::High)
}
