//! Puts what is asked to the upstream: a forced choice becomes `auto` plus an instruction, and an answer a format.

use super::{Request, carried::excuse_unsigned_call};
use crate::{
    config::Config,
    gate::{Asked, Scope, Setup, answer_prompt},
    json::{Document, Json, Node, Text},
    models::Model,
    report::Forced,
    schema::grammar,
};

pub fn force(request: &mut Request, asked: &Asked, model: &Model, scope: Scope, config: &Config) -> Setup {
    let mut setup = Setup::new(asked, model, scope);
    setup.may_be_empty = !request.ends_with_user() || request.field("stop").is_some();
    setup.takes_formats = config.upstream.structured_outputs;
    let choice = &asked.choice;
    if choice.as_tool_choice().is_none() || (choice.required && !config.leaves_forcing_to(model)) {
        request.set("tool_choice", Json::of("auto"));
        request.append_to_system(&choice.instruction(&config.forcing));
        setup.forced = choice.required.then_some(Forced::Instruct);
    }
    if !setup.takes_formats {
        remove_schemas(request, asked);
    } else if setup.forced == Some(Forced::Instruct) {
        // A grammar for the answer would leave no room for the call.
        request.remove("response_format");
    } else if !config.upstream.enforces && setup.is_checked {
        remove_patterns(request);
    }
    setup.carries_schemas = setup.is_checked
        && (request.field("response_format").is_some() || asked.tools.has_strict)
        && setup.takes_formats;
    if setup.is_checked {
        count_usage(request, config);
    }
    if model.signed_calls {
        request.messages().iter_mut().for_each(excuse_unsigned_call);
    }
    setup
}

/// A stream reports its tokens only if it is asked to.
pub(super) fn count_usage(request: &mut Request, config: &Config) {
    if config.upstream.stream_options && request.field("stream") == Some("true") {
        let sent = request.field("stream_options").and_then(|options| Document::parse(options).ok());
        let options = sent.as_ref().map(Document::root);
        if !options.is_some_and(|options| options.is_true("include_usage")) {
            let options = Json::amended(options, &[("include_usage", Json::of(true))]);
            request.set("stream_options", options);
        }
    }
}

/// Leaves out `strict` and the format, and puts the answer's schema in the prompt instead.
pub(super) fn remove_schemas(request: &mut Request, asked: &Asked) {
    let loose = |tool: Node| match tool.get("function") {
        Some(function) => {
            Json::amended(Some(tool), &[("function", Json::object(|it| it.copy_except(function, &["strict"])))])
        }
        None => Json::from(tool).into_owned(),
    };
    let tools = request.field("tools").filter(|_| asked.tools.has_strict).and_then(|tools| Document::parse(tools).ok());
    if let Some(tools) = tools.map(|tools| Json::of(tools.root().children().map(loose).collect::<Vec<_>>())) {
        request.set("tools", tools);
    }
    request.remove("response_format");
    if let Some(answer) = asked.due_answer() {
        request.append_to_system(&Text::plain(answer_prompt(&answer.schema)));
    }
}

/// `\d` in a pattern crashes Ollama's runner, and llama.cpp refuses one that is not anchored.
fn remove_patterns(request: &mut Request) {
    let without = |format: &str| {
        let format = Document::parse(format).ok()?;
        let described = format.root().get("json_schema")?;
        let schema = grammar::without_patterns(described.get("schema")?)?;
        Some(Json::amended(
            Some(format.root()),
            &[("json_schema", Json::amended(Some(described), &[("schema", schema)]))],
        ))
    };
    if let Some(format) = request.field("response_format").and_then(without) {
        request.set("response_format", format);
    }
}
