//! A client's wish for thinking, in any of its spellings, fitted to what the model takes.

use crate::{
    client::openai::dropped::Dropped,
    failure::Result,
    json::{Json, Node},
    models::{Effort, Model, Thinking},
};

const SMALLEST_BUDGET: u64 = 1024;

/// What a request says about thinking.
#[derive(Default)]
pub struct Reasoning {
    /// `None` leaves it to the model.
    switch: Option<Switch>,
    effort: Option<Effort>,
    budget: Option<u64>,
    /// The client's name for the setting.
    field: &'static str,
    /// `None` if the client has not said.
    pub display: Option<Display>,
}

/// Whether the client turns thinking on or off.
#[derive(Clone, Copy, PartialEq)]
enum Switch {
    On,
    Off,
}

/// Whether the client wants to read the thinking.
#[derive(Clone, Copy, PartialEq)]
pub enum Display {
    Shown,
    Hidden,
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
        self.switch == Some(Switch::On)
    }

    pub fn read_effort(&mut self, effort: Node, field: &'static str) -> Result<()> {
        let levels = Effort::NAMES.map(|(name, effort)| (name, Some(effort)));
        let levels = [&[("none", None), ("minimal", Some(Effort::Low))], levels.as_slice()].concat();
        self.effort = effort.choice(&levels)?;
        (self.switch, self.field) = (Some(if self.effort.is_some() { Switch::On } else { Switch::Off }), field);
        Ok(())
    }

    /// Reads Responses' `reasoning`, or OpenRouter's, which has more members.
    pub fn read_object(&mut self, reasoning: Node, dropped: &mut Dropped) -> Result<()> {
        for member in reasoning.members()? {
            match &*member.key() {
                "effort" => self.read_effort(member, "reasoning.effort")?,
                "max_tokens" => {
                    self.budget = Some(member.integer(0)?);
                    self.ask(Switch::On, "reasoning.max_tokens");
                }
                "enabled" => self.ask(if member.flag()? { Switch::On } else { Switch::Off }, "reasoning.enabled"),
                "exclude" => self.display = Some(if member.flag()? { Display::Hidden } else { Display::Shown }),
                "summary" | "generate_summary" => {
                    self.display = (member.keyword()? != "none").then_some(Display::Shown);
                }
                other => dropped.note(&format!("reasoning.{other}")),
            }
        }
        Ok(())
    }

    /// Reads Anthropic's own `thinking`, whether or not the model takes that type.
    pub fn read_thinking(&mut self, thinking: Node) -> Result<()> {
        use Switch::*;
        let types = [("enabled", On), ("adaptive", On), ("disabled", Off), ("between_tools", Off)];
        self.ask(thinking.need("type")?.choice(&types)?, "thinking");
        self.budget = thinking.get("budget_tokens").map(|budget| budget.integer(0)).transpose()?;
        if let Some(display) = thinking.get("display") {
            self.display = Some(display.choice(&[("summarized", Display::Shown), ("omitted", Display::Hidden)])?);
        }
        Ok(())
    }

    /// Of settings that disagree, the one that turns thinking off wins.
    fn ask(&mut self, switch: Switch, field: &'static str) {
        if self.switch.is_none() || switch == Switch::Off {
            (self.switch, self.field) = (Some(switch), field);
        }
    }

    pub fn fit(&self, model: &Model, max_tokens: u64, dropped: &mut Dropped) -> Fitted {
        let of_type = |kind| Some(Json::object(|thinking| thinking.field("type", kind)));
        let wanted = self.effort.or(self.budget.map(effort_for)).or(model.default_effort);
        let effort = wanted.and_then(|wanted| model.effort_near(wanted));
        let unasked = Fitted { thinking: None, effort, is_thinking: model.thinking.is_default() };
        let off = |thinking| Fitted { thinking, effort: None, is_thinking: false };
        let mut unmet = |fitted| {
            dropped.note(self.field);
            fitted
        };
        match (self.switch, model.thinking) {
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

fn effort_for(budget: u64) -> Effort {
    [Effort::Low, Effort::Medium].into_iter().find(|effort| budget <= effort.budget()).unwrap_or(Effort::High)
}
