//! Slips outside a value's schema: names, JSON's syntax, and calls that a server left as markup.

use crate::{every_call::unforced, json_output::wanting, samples::*, steps::the_call};
use serde_json::{Value, json};

fn offering(names: &[&str]) -> Value {
    let tools: Vec<_> = names.iter().map(|name| tool(CHAT, name, json!({}))).collect();
    request(CHAT, json!({"tools": tools}))
}

#[test]
fn a_name_is_mended_if_it_is_nearly_that_of_one_tool() {
    let asked = offering(&["read", "file", "Save", "save", "mcp__git__log", "mcp__git__diff", "mcp__db__diff"]);
    let delivered = |name| ask(CHAT, &asked, &[reply(&[call(name, json!({}))])]).gathered().calls.remove(0).0;
    for name in
        ["Read", " read", "functions.read", "functions.read:0", "api:Read", "read<|channel|>commentary", "read()"]
    {
        assert_eq!(delivered(name), "read");
    }
    assert_eq!(delivered("log"), "mcp__git__log");
    for name in ["SAVE", "diff", "delete_file", "read_all", "reads", "mcp__db__log", "read.all", "read file"] {
        assert_eq!(delivered(name), name);
    }
}

#[test]
fn json_with_one_reading_is_repaired_and_json_that_was_cut_is_not() {
    let delivered = |input: &str| {
        let played = ask(CHAT, &offering(&["t"]), &[reply(&[call("t", json!(input))])]);
        (played.gathered().calls.remove(0).1, played.sent.len())
    };
    for input in ["{\"a\": [\"x\n,]\",\n],\t}", r#""{\"a\": [\"x\\n,]\"]}""#] {
        assert_eq!(delivered(input), (json!({"a": ["x\n,]"]}), 1));
    }
    for input in [r#"{"a": ["x"#, r#"{"a": [,]}"#, r#"{"a": [1,,]}"#, r#"{"a": 1}{"a": 2}"#] {
        assert_eq!(delivered(input), (json!(input), 2));
    }
    // A whole Messages reply could hold only an empty input.
    let asked = request(MESSAGES, json!({"model": "house-model"}));
    assert_eq!(ask(MESSAGES, &asked, &[reply(&[call("weather", json!("{"))])]).status(), 422);
}

#[test]
fn an_answer_may_follow_a_think_block_but_not_stand_inside_one() {
    for (path, asked) in wanting(Some(city_schema()), json!({})) {
        let answering = |words| ask(path, &asked, &[reply(&[text(words)])]);
        let thought = answering("<think>{\"city\": \"Rome\"}</think>\n```json\n{\"city\": \"Oslo\",}\n```");
        assert_eq!((&*thought.gathered().text, thought.sent.len()), (r#"{"city": "Oslo"}"#, 1));
        assert!(answering(r#"<think>{"city": "Rome"}"#).error_message().contains("not one JSON value"));
    }
}

const QWEN: &str = "<function=weather>\n<parameter=city>\nTromsø\n</parameter>\n</function>";

#[test]
fn a_reply_that_ends_in_markup_is_a_call() {
    for markup in [
        "<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Tromsø\"}}\n</tool_call>\n",
        r#"<tool_call>{"name": "Weather", "arguments": "{\"city\": \"Tromsø\"}"}"#,
        "<tool_call>weather\n<arg_key>city</arg_key>\n<arg_value>Tromsø</arg_value>\n</tool_call>",
        QWEN,
        &format!("<tool_call>\n{QWEN}\n</tool_call>"),
        r#"<function=weather>{"city": "Tromsø"}</function>"#,
        r#"<function_calls><invoke name="weather"><parameter name="city">Tromsø</parameter></invoke></function_calls>"#,
        r#"<｜DSML｜invoke name="weather"><｜DSML｜parameter name="city" string="true">Tromsø</｜DSML｜parameter></｜DSML｜invoke>"#,
        r#"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>weather<｜tool▁sep｜>{"city": "Tromsø"}<｜tool▁call▁end｜>"#,
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>weather\n```json\n{\"city\": \"Tromsø\"}\n```<｜tool▁call▁end｜>",
        r#"<|tool_call_begin|>functions.weather:0<|tool_call_argument_begin|>{"city": "Tromsø"}<|tool_call_end|>"#,
    ] {
        for (path, asked) in unforced(json!({})) {
            for before in ["", "A < b.\n```\n<invoke name=\n```\n", "I will."] {
                let played = ask(path, &asked, &[reply(&[text(&format!("{before}{markup}"))])]);
                let got = played.gathered();
                assert_eq!(
                    (got.calls, got.text.trim_end(), played.sent.len()),
                    (the_call(), before.trim_end(), 1),
                    "{markup}"
                );
                assert!(played.told()["result"] == "mended" && !["stop", "end_turn"].contains(&&*got.finish));
            }
        }
    }
}

#[test]
fn markup_gives_each_call_and_its_schema_gives_the_types() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}, "id": {"type": "string"}, "l": {"type": "array"}}});
    let asked = request(CHAT, json!({"tools": [tool(CHAT, "t", schema)]}));
    let one = "<function=t><parameter=n>4</parameter><parameter=id>\n04\n\n</parameter><parameter=l>[1]</parameter></function>";
    let words = format!("<tool_call>{one}</tool_call>\n<tool_call>{}</tool_call>", one.replace('4', "5"));
    let calls = ask(CHAT, &asked, &[reply(&[text(&words)])]).gathered().calls;
    let arguments: Vec<_> = calls.into_iter().map(|(_, arguments)| arguments).collect();
    assert_eq!(arguments, [json!({"n": 4, "id": "04\n", "l": [1]}), json!({"n": 5, "id": "05\n", "l": [1]})]);
}

#[test]
fn markup_that_is_quoted_cut_or_for_no_offered_tool_is_text() {
    for words in [
        format!("It is written as {QWEN}"),
        format!("```xml\n{QWEN}"),
        format!("So:\n\n    {QWEN}"),
        format!("> {}", QWEN.replace('\n', "")),
        format!("{QWEN}\nThat is all."),
        QWEN.replace("weather", "forecast"),
        QWEN.replace("</function>", ""),
        QWEN.replace("</function>", "<parameter=city>Oslo</parameter></function>"),
        format!("<function=weather>\n<parameter=city>\n{QWEN}").replace("Tromsø\n</parameter>", ""),
        r#"{"name": "weather", "arguments": {"city": "Tromsø"}}"#.into(),
        "<tool".into(),
    ] {
        for (path, asked) in unforced(json!({})) {
            let played = ask(path, &asked, &[reply(&[text(&words)])]);
            assert_eq!(
                (played.gathered().text, played.gathered().calls, played.told()),
                (words.clone(), vec![], Value::Null)
            );
        }
    }
}

#[test]
fn markup_is_no_call_in_a_reply_that_was_cut_or_under_none() {
    let asked = request(CHAT, json!({"stream": true}));
    assert_eq!(ask(CHAT, &asked, &[stopped("max_tokens", &[text(QWEN)])]).gathered().text, QWEN);
    let none = merged(asked, json!({"tool_choice": "none"}));
    assert_eq!(ask(CHAT, &none, &[reply(&[text(QWEN)]), reply(&[text("Mild.")])]).gathered().text, "Mild.");
    let example = format!("Like this:\n{QWEN}");
    assert_eq!(ask(CHAT, &none, &[reply(&[text(&example)])]).gathered().text, example);
}

#[test]
fn an_argument_that_ends_in_its_calls_markup_is_asked_for_again() {
    for (path, asked) in unforced(json!({})) {
        for start in ["Oslo".into(), "<b>Oslo</b> ".repeat(60)] {
            let after = |end: &str| {
                let replies = [format!("{start}{end}"), start.clone()]
                    .map(|city| reply(&[call("weather", json!({"city": city}))]));
                ask(path, &asked, &replies).gathered().calls[0].1["city"].as_str().unwrap()[start.len()..].to_owned()
            };
            for leak in [
                "</city>\n</invoke>",
                "</parameter>",
                "</city>\n<parameter name=\"n\">1",
                "</parameter>\n</function>\n",
                "</invoke>",
            ] {
                assert_eq!(after(leak), "", "{leak}");
            }
            for data in [
                "</city>",
                "<parameter name=\"a\">b</parameter>\n</invoke>",
                "</parameter> ends it.",
                "<city>a</city></invoke> So.",
            ] {
                assert_eq!(after(data), data);
            }
        }
    }
}

#[test]
fn a_custom_tools_text_under_another_key_never_reaches_the_client_as_json() {
    let asked = request(RESPONSES, json!({"tools": [{"type": "custom", "name": "patch"}]}));
    let replies = [json!({"patch": "a"}), json!({"input": "b"})].map(|input| reply(&[call("patch", input)]));
    assert_eq!(ask(RESPONSES, &asked, &replies).whole()["output"][0]["input"], "b");
}
