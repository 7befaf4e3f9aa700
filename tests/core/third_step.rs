//! The output format of the ladder's third step: which tools it offers, and how it stays within the upstream's limits.

use crate::{
    samples::*,
    steps::{forced, prose, the_call},
};
use serde_json::{Value, json};

/// The third request, for a choice of any of these tools.
fn third_request(tools: &[Value]) -> Value {
    ask(MESSAGES, &forced(json!({"tools": tools, "tool_choice": {"type": "any"}})), &[prose()]).sent[2].json()
}

/// Each tool that the format offers, with the type that its arguments travel as.
fn offered(tools: &[Value]) -> Vec<String> {
    let format = third_request(tools)["output_config"]["format"]["schema"].take();
    let describe = |branch: &Value| {
        let (name, arguments) = (&branch["properties"]["tool"]["enum"][0], &branch["properties"]["arguments"]);
        format!("{}:{}", name.as_str().unwrap(), arguments["type"].as_str().unwrap())
    };
    format["properties"]["call"]["anyOf"].as_array().unwrap().iter().map(describe).collect()
}

fn with_optional(name: &str, count: usize) -> Value {
    let properties: Value = (0..count).map(|n| (format!("p{n}"), json!({"type": "string"}))).collect();
    tool(MESSAGES, name, json!({"type": "object", "properties": properties}))
}

fn with_unions(name: &str, count: usize) -> Value {
    let keys: Vec<_> = (0..count).map(|n| format!("p{n}")).collect();
    let union = json!({"anyOf": [{"type": "string"}, {"type": "null"}]});
    let properties: Value = keys.iter().map(|key| (key.clone(), union.clone())).collect();
    tool(MESSAGES, name, json!({"type": "object", "properties": properties, "required": keys}))
}

#[test]
fn a_tool_that_only_code_may_call_is_not_offered() {
    let called_by =
        |name, callers: Value| merged(tool(MESSAGES, name, city_schema()), json!({"allowed_callers": callers}));
    let tools = [
        called_by("code", json!(["code_execution_20250825"])),
        called_by("both", json!(["code_execution_20250825", "direct"])),
        called_by("unsaid", Value::Null),
    ];
    assert_eq!(offered(&tools), ["both:object", "unsaid:object"]);
}

#[test]
fn arguments_travel_as_a_string_once_the_format_would_be_too_complex() {
    let tools = [with_optional("a", 20), with_optional("b", 5), with_optional("c", 4), with_optional("d", 1)];
    assert_eq!(offered(&tools), ["a:object", "b:string", "c:object", "d:string"]);
    // The choice among the tools is a union too.
    assert_eq!(offered(&[with_unions("a", 15), with_unions("b", 1)]), ["a:object", "b:string"]);
}

#[test]
fn the_requests_strict_tools_count_towards_the_formats_complexity() {
    let strict = |count| merged(with_optional("s", count), json!({"strict": true, "allowed_callers": []}));
    let beside = |count| offered(&[strict(count), with_optional("a", 4), tool(MESSAGES, "plain", city_schema())]);
    assert_eq!(beside(20), ["a:object", "plain:object"]);
    assert_eq!(beside(21), ["a:string", "plain:object"]);
    assert_eq!(beside(25), ["a:string", "plain:object"]);
}

#[test]
fn the_prompt_says_what_to_write() {
    let prompt = |tools: &[Value]| third_request(tools)["messages"][2]["content"][0]["text"].to_string();
    let weather = tool(MESSAGES, "weather", city_schema());
    assert!(prompt(std::slice::from_ref(&weather)).contains("`weather`. Write its arguments"));
    assert!(prompt(&[weather, with_optional("a", 1)]).contains("the tool's name and its arguments"));
    assert!(prompt(&[with_optional("a", 25)]).contains("the tool's name and its arguments"));
}

#[test]
fn an_answer_that_breaks_a_listed_value_or_a_union_is_no_call() {
    for rule in [json!({"enum": ["Tromsø"]}), json!({"const": "Tromsø"}), json!({"anyOf": [{"const": "Tromsø"}]})] {
        let schema = merged(city_schema(), json!({"properties": {"city": rule}}));
        let asked = forced(json!({"tools": [tool(MESSAGES, "weather", schema)]}));
        let answering =
            |city| ask(MESSAGES, &asked, &[prose(), prose(), reply(&[text(&json!({"city": city}).to_string())])]);
        assert_eq!(answering("Tromsø").gathered().calls, the_call());
        assert_eq!(answering("Oslo").status(), 422);
    }
}

#[test]
fn a_search_does_not_stand_in_for_the_forced_call_but_is_delivered_ahead_of_it() {
    let search = json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {"query": "q"}});
    let found = json!({"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []});
    for stream in [false, true] {
        let searched = reply(&[search.clone(), found.clone(), text("Mild.")]);
        let played = ask(MESSAGES, &forced(json!({"stream": stream})), &[searched, reply(&[weather_call()])]);
        assert_eq!(played.block_types(), ["server_tool_use", "web_search_tool_result", "tool_use"]);
        assert_eq!(played.sent.len(), 2);
    }
}

#[test]
fn a_reask_puts_no_cache_mark_on_a_message_that_will_be_cleared() {
    let note = json!({"role": "system", "content": "Be brief.", "clear_at": "next_user_message"});
    let mark = json!({"type": "ephemeral"});
    let asked = forced(json!({"messages": [{"role": "user", "content": "Hi"}, note], "cache_control": mark}));
    let turns = ask(MESSAGES, &asked, &[prose()]).sent[1].json()["messages"].take();
    assert_eq!((&turns[0]["content"][0]["cache_control"], &turns[1]), (&mark, &note));
}
