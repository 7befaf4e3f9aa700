//! Reads the settings. An unknown key or a bad value is an error that names it.

use super::{Check, Config, Forcing, Protocol, Reasking, TOOLS_PLACEHOLDER, Upstream, Wording, protobuf};
use crate::{
    failure::Result,
    json::{self, Document, Node},
    models::{Effort, Model, Models, Thinking},
    platform::{Platform, vertex::Project},
    report::FIELDS,
};
use std::time::Duration;

pub fn read(config: &mut Config, settings: &[u8]) -> Result<()> {
    let converted = protobuf::struct_as_json(settings);
    let text = converted.as_deref().map_or_else(|| json::utf8(settings), Ok)?;
    if matches!(text.trim(), "" | "null") {
        return Ok(());
    }
    section(config, Document::parse(text)?.root(), SETTINGS)
}

/// A key, and how its value is taken in.
type Setting<T> = (&'static str, fn(&mut T, Node) -> Result<()>);

const SETTINGS: &[Setting<Config>] = &[
    ("hosts", |config, value| hosts(value).map(|hosts| config.hosts = hosts)),
    ("check", |config, value| {
        let [settings @ .., _off] = Check::NAMES;
        value.choice(&settings).map(|check| config.check = check)
    }),
    ("forcing", |config, value| section(&mut config.forcing, value, FORCING)),
    ("reask", |config, value| section(&mut config.reask, value, REASK)),
    ("upstream", |config, value| section(&mut config.upstream, value, UPSTREAM)),
    ("aliases", aliases),
    ("filter_state", filter_state),
    ("models", models),
    ("default_max_tokens", |config, value| tokens(value).map(|tokens| config.default_max_tokens = Some(tokens))),
    ("prompt_caching", |config, value| value.flag().map(|on| config.prompt_caching = on)),
    ("max_request_bytes", |config, value| integer(value, 1, 256 << 20).map(|bytes| config.max_request_bytes = bytes)),
    ("max_buffered_bytes", |config, value| integer(value, 1, 1 << 40).map(|bytes| config.max_buffered_bytes = bytes)),
];

const FORCING: &[Setting<Forcing>] = &[
    ("rewrite", |forcing, value| {
        value.choice(&[("always", true), ("when_unsupported", false)]).map(|always| forcing.always_rewrite = always)
    }),
    ("attempts", |forcing, value| integer(value, 1, 3).map(|attempts| forcing.attempts = attempts)),
    ("instruction", |forcing, value| wording(value).map(|text| forcing.instruction = text)),
    ("correction", |forcing, value| wording(value).map(|text| forcing.correction = text)),
];

const REASK: &[Setting<Reasking>] = &[
    ("cluster", |reask, value| name(value).map(|name| reask.cluster = Some(name))),
    ("authority", |reask, value| host(value).map(|host| reask.authority = Some(host))),
    ("headers", |reask, value| header_names(value).map(|names| reask.headers = names)),
    // No ping flows during a re-ask, and clients give up after 300 s of silence.
    ("timeout_seconds", |reask, value| integer(value, 1, 299).map(|time| reask.timeout = Duration::from_secs(time))),
    ("memory_bytes", |reask, value| integer(value, 0, 512 << 20).map(|bytes| reask.memory_bytes = bytes)),
];

const UPSTREAM: &[Setting<Upstream>] = &[
    ("api", |upstream, value| {
        value.choice(&[("messages", Protocol::Messages), ("chat", Protocol::Chat)]).map(|api| upstream.api = api)
    }),
    ("base_path", |upstream, value| base_path(value).map(|path| upstream.base_path = path)),
    ("enforces", |upstream, value| value.flag().map(|yes| upstream.enforces = yes)),
    ("stream_options", |upstream, value| value.flag().map(|yes| upstream.stream_options = yes)),
    ("structured_outputs", |upstream, value| value.flag().map(|yes| upstream.structured_outputs = yes)),
    ("vertex", vertex),
];

const VERTEX: &[Setting<Project>] = &[
    // A project may be named by its number, which YAML does not take for text.
    ("project", |project, value| {
        name(value).or_else(|_| integer(value, 1, 1 << 53).map(|it| it.to_string())).map(|id| project.id = id)
    }),
    ("location", |project, value| name(value).map(|location| project.location = location)),
];

const MODEL: &[Setting<Model>] = &[
    ("like", |_, _| Ok(())),
    ("forces_natively", |row, value| value.flag().map(|yes| row.forces_natively = yes)),
    ("binds_thinking", |row, value| value.flag().map(|yes| row.binds_thinking = yes)),
    ("system_messages", |row, value| value.flag().map(|yes| row.system_messages = yes)),
    ("weak_system_messages", |row, value| value.flag().map(|yes| row.weak_system_messages = yes)),
    ("needs_thinking", |row, value| value.flag().map(|yes| row.needs_thinking = yes)),
    ("large_schemas", |row, value| value.flag().map(|yes| row.large_schemas = yes)),
    ("thinking", |row, value| value.choice(&Thinking::NAMES).map(|thinking| row.thinking = thinking)),
    ("thinking_budget", |row, value| value.flag().map(|yes| row.thinking_budget = yes)),
    ("default_effort", |row, value| value.choice(&Effort::NAMES).map(|effort| row.default_effort = Some(effort))),
    ("efforts", |row, value| {
        let efforts = value.one_or_many().map(|effort| effort.choice(&Effort::NAMES));
        efforts.collect::<Result<Vec<_>>>().map(|efforts| row.efforts = efforts.into())
    }),
    ("sampling", |row, value| value.flag().map(|yes| row.sampling = yes)),
    ("structured_outputs", |row, value| value.flag().map(|yes| row.structured_outputs = yes)),
    ("prompt_caching", |row, value| value.flag().map(|yes| row.prompt_caching = yes)),
    ("max_completion_tokens", |row, value| value.flag().map(|yes| row.max_completion_tokens = yes)),
    ("signed_calls", |row, value| value.flag().map(|yes| row.signed_calls = yes)),
    ("max_output_tokens", |row, value| tokens(value).map(|tokens| row.max_output_tokens = tokens)),
    ("default_max_tokens", |row, value| tokens(value).map(|tokens| row.own_max_tokens = Some(tokens))),
];

fn section<T>(target: &mut T, section: Node, settings: &[Setting<T>]) -> Result<()> {
    for member in section.object()?.children() {
        let key = member.key();
        let Some((_, read)) = settings.iter().find(|(name, _)| name.eq_ignore_ascii_case(&key)) else {
            let valid: Vec<_> = settings.iter().map(|(name, _)| *name).collect();
            return Err(member.invalid(format_args!("no such setting. Valid ones: {}.", valid.join(", "))));
        };
        if section.children().filter(|other| other.key().eq_ignore_ascii_case(&key)).count() > 1 {
            return Err(member.invalid("this is set twice."));
        }
        if !member.is_null() {
            read(target, member)?;
        }
    }
    Ok(())
}

fn hosts(value: Node) -> Result<Vec<String>> {
    let hosts = value.one_or_many().map(host).collect::<Result<Vec<_>>>()?;
    if hosts.is_empty() { Err(value.invalid("list a host, or leave the setting out to serve all.")) } else { Ok(hosts) }
}

fn host(value: Node) -> Result<String> {
    let host = name(value)?.to_ascii_lowercase();
    let is_plain = host.trim_start_matches('*').bytes().all(|b| b.is_ascii_alphanumeric() || b"-._:[]".contains(&b));
    if is_plain {
        Ok(host.trim_end_matches('.').into())
    } else {
        Err(value.expected("a host name, with no scheme or path"))
    }
}

/// With a slash ahead of each segment, and none after the last.
fn base_path(value: Node) -> Result<String> {
    let path = value.string()?;
    let segments = path.trim().split('/').filter(|segment| !segment.is_empty());
    if segments.clone().flat_map(str::bytes).all(|b| b.is_ascii_alphanumeric() || b"-._~@".contains(&b)) {
        Ok(segments.flat_map(|segment| ["/", segment]).collect())
    } else {
        Err(value.expected("a path such as /v1beta/openai, with no host or query"))
    }
}

fn header_names(value: Node) -> Result<Vec<String>> {
    let header_name = |value: Node| {
        let name = name(value)?.to_ascii_lowercase();
        let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        if is_plain { Ok(name) } else { Err(value.expected("a header's name")) }
    };
    value.one_or_many().map(header_name).collect()
}

fn vertex(upstream: &mut Upstream, value: Node) -> Result<()> {
    let mut project = Project::default();
    section(&mut project, value, VERTEX)?;
    if project.id.is_empty() || project.location.is_empty() {
        return Err(value.expected("a project and a location"));
    }
    upstream.platform = Platform::Vertex(project);
    Ok(())
}

fn filter_state(config: &mut Config, value: Node) -> Result<()> {
    let fields: Vec<_> = FIELDS.iter().map(|field| (field.name, field)).collect();
    config.filter_state = value.one_or_many().map(|name| name.choice(&fields)).collect::<Result<_>>()?;
    Ok(())
}

fn aliases(config: &mut Config, value: Node) -> Result<()> {
    for alias in value.members()? {
        if config.aliases.insert(alias.key().trim().to_lowercase(), name(alias)?).is_some() {
            return Err(alias.invalid("this is set twice."));
        }
    }
    Ok(())
}

fn models(config: &mut Config, value: Node) -> Result<()> {
    // Envoy does not keep the order of keys, so a row builds on the built-in ones alone.
    let built_in = Models::default();
    for entry in value.members()? {
        let like = entry.children().find(|member| member.key().eq_ignore_ascii_case("like") && !member.is_null());
        let base = match like {
            Some(like) => built_in
                .own_row(&name(like)?)
                .ok_or_else(|| like.expected("a built-in model, such as claude-sonnet-5-5"))?,
            None => built_in.find(&entry.key()),
        };
        let mut row = base.clone();
        section(&mut row, entry, MODEL)?;
        config.models.insert(&entry.key(), row);
    }
    Ok(())
}

fn wording(value: Node) -> Result<Wording> {
    let text = value.string()?;
    if text.contains(TOOLS_PLACEHOLDER) {
        Ok(Wording::new(text.trim()))
    } else {
        Err(value.expected(format_args!("text that holds {TOOLS_PLACEHOLDER}, where the tools are named")))
    }
}

fn name(value: Node) -> Result<String> {
    let name = value.string()?.trim().to_owned();
    if name.is_empty() { Err(value.expected("a name")) } else { Ok(name) }
}

fn tokens(value: Node) -> Result<u64> {
    integer(value, 1, 1 << 30)
}

/// Envoy hands over a YAML number as a float or, if it is large, as a string.
fn integer(value: Node, least: u64, most: u64) -> Result<u64> {
    let number = value.raw().trim_matches('"').parse::<f64>().ok();
    let number = number.filter(|number| number.fract() == 0.0 && (least as f64..=most as f64).contains(number));
    number
        .map(|number| number as u64)
        .ok_or_else(|| value.expected(format_args!("a whole number from {least} to {most}")))
}
