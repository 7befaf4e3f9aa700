//! What goes upstream forbids no value that the client's schema allows, other than extra keys beside declared ones.

use crate::{proxy::Proxy, random_schemas::Generator, samples::*};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use toolgate::schema::{Coverage, Strictness, Validator};

const SEEDS: u64 = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Use {
    StrictTool,
    LooseTool,
    StrictAnswer,
    LooseAnswer,
}

/// A schema that the upstream received.
struct Received {
    schema: Value,
    is_enforced: bool,
}

/// Whether the value is valid as it stands, with every reference followed.
pub fn is_valid(value: &Value, schema: &Value) -> bool {
    let checked = Validator::for_input(0).check(&value.to_string(), &schema.to_string(), Strictness::Strict);
    checked.faults.is_empty() && checked.mended.is_none() && checked.coverage == Coverage::Complete
}

/// The model only ever answers in words, so the last re-ask puts a tool's arguments under an output format.
fn received(schema: &Value, used: Use) -> Vec<Received> {
    let is_strict = matches!(used, Use::StrictTool | Use::StrictAnswer);
    let asked = match used {
        Use::StrictTool | Use::LooseTool => {
            let tool = merged(tool(RESPONSES, "t", schema.clone()), json!({"strict": is_strict}));
            json!({"tools": [tool], "tool_choice": named_choice(RESPONSES, "t")})
        }
        Use::StrictAnswer | Use::LooseAnswer => {
            let format = json!({"type": "json_schema", "name": "answer", "strict": is_strict, "schema": schema});
            json!({"tools": [], "text": {"format": format}})
        }
    };
    let played = Proxy::default().ask(RESPONSES, &request(RESPONSES, asked), &[reply(&[text("No.")])]);
    let (first, last) = (played.first(), played.sent.last().unwrap().json());
    let (tool, format) = (&first["tools"][0], &last["output_config"]["format"]["schema"]);
    let mut received = Vec::new();
    if tool.is_object() {
        assert_eq!(tool["input_schema"]["type"], "object", "{schema}");
        received.push(Received { schema: tool["input_schema"].clone(), is_enforced: tool["strict"] == true });
    }
    let quotes_arguments = format["properties"]["arguments"]["type"] == "string";
    if format.is_object() && !quotes_arguments {
        received.push(Received { schema: format.clone(), is_enforced: true });
    }
    assert!(!received.is_empty(), "{schema}");
    received
}

#[test]
fn every_value_that_the_client_allows_is_allowed_upstream() {
    let mut enforced = 0;
    // The shortest example of each kind of loss, and how many schemas of the kind suffer one.
    let mut losses: BTreeMap<String, (usize, String)> = BTreeMap::new();
    for seed in 0..SEEDS {
        let sample = Generator::sample(seed);
        let mut examples = Vec::new();
        for used in [Use::StrictTool, Use::LooseTool, Use::StrictAnswer, Use::LooseAnswer] {
            let is_tool = matches!(used, Use::StrictTool | Use::LooseTool);
            for Received { schema, is_enforced } in received(&sample.schema, used) {
                // A rule that its draft ignores is passed on for the model to read.
                if sample.kind == "old draft" && !is_enforced {
                    continue;
                }
                let is_wrapper = schema["required"] == json!(["input"]);
                for value in sample.values.iter().filter(|value| value.is_object() || !is_tool) {
                    enforced += usize::from(is_enforced);
                    if !is_valid(&if is_wrapper { json!({"input": value}) } else { value.clone() }, &schema) {
                        examples.push(format!("seed {seed}, {used:?}: {value}\n  {}\n  {schema}", sample.schema));
                    }
                }
            }
        }
        if let Some(example) = examples.into_iter().next() {
            let (count, shortest) = losses.entry(sample.kind.into()).or_insert((0, example.clone()));
            *count += 1;
            if example.len() < shortest.len() {
                *shortest = example;
            }
        }
    }
    let losses: Vec<_> = losses.iter().map(|(kind, (count, example))| format!("{count} × {kind}: {example}")).collect();
    assert!(losses.is_empty(), "{}", losses.join("\n"));
    // Enforcing nothing would lose nothing.
    assert!(enforced > 4 * SEEDS as usize, "{enforced}");
}
