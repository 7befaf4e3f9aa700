//! Reads the settings. An unknown key or a bad value is an error that names it.

use super::{Check, Config, Forcing, Pattern, Protocol, TOOLS_PLACEHOLDER, Upstream, Wording, protobuf};
use crate::{
    failure::{Failure, Result},
    json::{self, Document, Node},
    models::{Effort, Model, Models, Prices, Thinking},
    platform::{Platform, vertex::Project},
    report::FIELDS,
};
use std::{collections::BTreeMap, time::Duration};

/// The settings, and the further upstreams that they name.
pub fn read(settings: &[u8]) -> Result<(Config, Vec<Upstream>)> {
    let mut config = Config::default();
    let converted = protobuf::struct_as_json(settings);
    let text = converted.as_deref().map_or_else(|| json::utf8(settings), Ok)?;
    if matches!(text.trim(), "" | "null") {
        return Ok((config, Vec::new()));
    }
    let document = Document::parse(text)?;
    section(&mut config, document.root(), SETTINGS)?;
    let further = setting(document.root(), "upstreams").map(|named| further_upstreams(named, &config.upstream));
    Ok((config, further.transpose()?.unwrap_or_default()))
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
    ("reask", |config, value| section(config, value, REASK)),
    ("upstream", |config, value| upstream(&mut config.upstream, value, UPSTREAM)),
    // These are read last, to be compared with `upstream`.
    ("upstreams", |_, _| Ok(())),
    ("behind_toolgate", |config, value| value.flag().map(|yes| config.is_behind_toolgate = yes)),
    ("aliases", |config, value| renamings(value).map(|aliases| config.aliases = aliases)),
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

const REASK: &[Setting<Config>] = &[
    ("cluster", |config, value| name(value).map(|name| config.reask.cluster = Some(name))),
    ("authority", |config, value| reask_authority(&mut config.upstream, value)),
    ("headers", |config, value| reask_headers(&mut config.upstream, value)),
    // No ping flows during a re-ask, and clients give up after 300 s of silence.
    ("timeout_seconds", |config, value| {
        integer(value, 1, 299).map(|seconds| config.reask.timeout = Duration::from_secs(seconds))
    }),
    ("memory_bytes", |config, value| integer(value, 0, 512 << 20).map(|bytes| config.reask.memory_bytes = bytes)),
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
    ("models", |upstream, value| {
        let patterns = value.one_or_many().map(|pattern| Ok(Pattern(name(pattern)?.to_lowercase())));
        patterns.collect::<Result<_>>().map(|patterns| upstream.models = Some(patterns))
    }),
];

/// What a further upstream takes besides. For the default one, `aliases` and `reask` say the same.
const FURTHER_UPSTREAM: &[Setting<Upstream>] = &[
    ("model_ids", |upstream, value| renamings(value).map(|ids| upstream.model_ids = ids)),
    ("reask", |upstream, value| {
        section(upstream, value, &[("authority", reask_authority), ("headers", reask_headers)])
    }),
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
    ("prices", prices),
];

/// In the order of [`Prices`].
const PRICES: &[Setting<[Option<f64>; 4]>] = &[
    ("input", |[input, ..], value| price(input, value)),
    ("output", |[_, output, ..], value| price(output, value)),
    ("cache_read", |[.., cache_read, _], value| price(cache_read, value)),
    ("cache_write", |[.., cache_write], value| price(cache_write, value)),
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

/// The value of one key of a section, in any letter case.
fn setting<'a>(section: Node<'a>, key: &str) -> Option<Node<'a>> {
    section.children().find(|member| member.key().eq_ignore_ascii_case(key) && !member.is_null())
}

fn upstream(upstream: &mut Upstream, value: Node, settings: &[Setting<Upstream>]) -> Result<()> {
    section(upstream, value, settings)?;
    let lacks = |key, api| Err(Failure::invalid(value.path_to(key), format_args!("this needs `api: {api}`.")));
    match upstream.api {
        Protocol::Chat if upstream.platform.edits_bodies() => lacks("vertex", "messages"),
        Protocol::Messages if upstream.base_path != "/v1" => lacks("base_path", "chat"),
        _ => Ok(()),
    }
}

fn further_upstreams(named: Node, default: &Upstream) -> Result<Vec<Upstream>> {
    let mut all: Vec<Upstream> = Vec::new();
    for entry in named.object()?.children() {
        let mut new = Upstream::named(&entry.key());
        let is_plain = new.name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        if !is_plain || !new.name.starts_with(char::is_alphanumeric) {
            return Err(
                entry.invalid("an upstream's name begins with a letter or a digit, and has only those and `-_.`.")
            );
        }
        upstream(&mut new, entry, &[UPSTREAM, FURTHER_UPSTREAM].concat())?;
        let Some(patterns) = &new.models else { return Err(entry.expected("`models`, the models that it serves")) };
        for other in all.iter().chain([default]) {
            if other.name == new.name {
                return Err(entry.invalid("another upstream has this name."));
            }
            if let Some(shared) = other.models.iter().flatten().find(|pattern| patterns.contains(pattern)) {
                return Err(entry.invalid(format_args!("the upstream `{}` claims `{}` too.", other.name, shared.0)));
            }
        }
        all.push(new);
    }
    Ok(all)
}

fn reask_authority(upstream: &mut Upstream, value: Node) -> Result<()> {
    host(value).map(|host| upstream.reask_authority = Some(host))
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

fn reask_headers(upstream: &mut Upstream, value: Node) -> Result<()> {
    let header_name = |value: Node| {
        let name = name(value)?.to_ascii_lowercase();
        let is_plain = name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        if is_plain { Ok(name) } else { Err(value.expected("a header's name")) }
    };
    upstream.reask_headers = value.one_or_many().map(header_name).collect::<Result<_>>()?;
    Ok(())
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

/// Models' ids, by the names in lower case that they replace.
fn renamings(value: Node) -> Result<BTreeMap<String, String>> {
    let mut ids = BTreeMap::new();
    for entry in value.members()? {
        if ids.insert(entry.key().trim().to_lowercase(), name(entry)?).is_some() {
            return Err(entry.invalid("this is set twice."));
        }
    }
    Ok(ids)
}

/// Cached tokens cost as much as other input, unless they have a price of their own.
fn prices(row: &mut Model, value: Node) -> Result<()> {
    let mut given = [None; 4];
    section(&mut given, value, PRICES)?;
    let [Some(input), Some(output), cache_read, cache_write] = given else {
        return Err(value.expected("`input` and `output`, in dollars for a million tokens"));
    };
    let (cache_read, cache_write) = (cache_read.unwrap_or(input), cache_write.unwrap_or(input));
    row.prices = Some(Prices { input, output, cache_read, cache_write });
    Ok(())
}

fn price(price: &mut Option<f64>, value: Node) -> Result<()> {
    let dollars = number(value).filter(|dollars| (0.0..=1e6).contains(dollars));
    *price = Some(dollars.ok_or_else(|| value.expected("dollars for a million tokens, such as 3.75"))?);
    Ok(())
}

fn models(config: &mut Config, value: Node) -> Result<()> {
    // Envoy does not keep the order of keys, so a row builds on the built-in ones alone.
    let built_in = Models::default();
    for entry in value.members()? {
        let base = match setting(entry, "like") {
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

/// Envoy hands over a YAML number as a float or, if it is large or has a fraction, as a string.
fn number(value: Node) -> Option<f64> {
    value.raw().trim_matches('"').parse().ok()
}

fn integer(value: Node, least: u64, most: u64) -> Result<u64> {
    let number = number(value).filter(|number| number.fract() == 0.0 && (least as f64..=most as f64).contains(number));
    number
        .map(|number| number as u64)
        .ok_or_else(|| value.expected(format_args!("a whole number from {least} to {most}")))
}
