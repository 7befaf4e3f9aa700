//! Models that are no Claude, or an old one, and their upstreams' words for errors.

use crate::{conversation::Conversation, proxy::Proxy, samples::*};
use serde_json::{Value, json};

fn unsigned(words: &str) -> Value {
    json!({"type": "thinking", "thinking": words, "signature": "unsigned"})
}

fn clients() -> Vec<Conversation> {
    Conversation::everywhere(|_| json!({"model": "deepseek-v4-pro"}))
}

#[test]
fn thinking_is_turned_off_where_there_is_a_switch() {
    for (model, switch, dropped) in [
        ("deepseek-v4-pro", json!("disabled"), vec![]),
        ("moonshotai/Kimi-K2.6", json!("disabled"), vec![]),
        ("glm-5.1", json!("disabled"), vec![]),
        ("qwen3.6-plus", json!("disabled"), vec![]),
        ("MiniMax-M3", Value::Null, vec![]),
        ("MiniMax-M2.7-highspeed", Value::Null, vec!["reasoning_effort"]),
        ("glm-5.4", Value::Null, vec!["reasoning_effort"]),
        ("kimi-k3", Value::Null, vec!["reasoning_effort"]),
    ] {
        let played = send(CHAT, json!({"model": model, "reasoning_effort": "none"}));
        assert_eq!((&played.first()["thinking"]["type"], played.dropped()), (&switch, dropped), "{model}");
    }
}

fn row_of(model: &str) -> String {
    send(CHAT, json!({"model": model})).report.unwrap().model.into()
}

#[test]
fn an_id_that_the_table_lacks_takes_its_familys_nearest_row() {
    for (model, row) in [
        ("kimi-k3.1-pro", "kimi-k3"),
        ("kimi-k2.10", "kimi-k2-7"),
        ("accounts/fireworks/models/kimi-k2p6", "kimi-k2-6"),
        ("deepseek-v4.1-flash", "deepseek-v4"),
        ("deepseek-ai/DeepSeek-V5-0301", "deepseek-v4"),
        ("MiniMax-M3.1-Flash", "minimax-m3-1"),
        ("MiniMax-M2.3", "minimax-m2-1"),
        ("MiniMax-M4", "minimax-m3-1"),
        ("glm-4.8-air", "glm-4-7"),
        ("zai.glm-5v-turbo", "glm-5"),
        ("glm-6[1m]", "glm-5-4"),
        ("qwen4-max", "qwen3-8"),
        ("qwen4:0.6b", "qwen3-8"),
        ("qwen3.5:0.8b", "qwen3-5"),
        ("Qwen/Qwen3.6-1.5B-Instruct", "qwen3-6"),
        ("claude-opus-5-7", "claude-other"),
    ] {
        assert_eq!(row_of(model), row, "{model}");
    }
    let asked = json!({"model": "kimi-k3.1-pro", "max_tokens": null, "temperature": 0.5, "reasoning_effort": "low"});
    let played = send(CHAT, asked);
    assert_eq!(played.dropped(), ["temperature"]);
    assert_eq!([&played.first()["max_tokens"], &played.first()["thinking"]["budget_tokens"]], [32_000, 2048]);
}

#[test]
fn an_older_model_takes_no_row_and_its_size_is_no_version() {
    let older = "qwen2.5:7b qwen25-coder qwen3:8b qwen3:0.6b Qwen3-1.7B qwen3-coder-plus qwen-7b qwen-4.5b qwen:4b \
        qwen-max deepseek-r1 deepseek-r1-distill-qwen-7b deepseek-v3.2 glm-4-9b glm-4-9.4b glm-4.6 glm-130b chatglm-6b \
        kimi-k2-0905 kimi-k2:1t MiniMax-M1-80k notqwen4";
    for model in older.split(' ') {
        assert_eq!(row_of(model), "other", "{model}");
    }
}

#[test]
fn a_change_to_a_built_in_row_reaches_the_ids_that_take_it() {
    let proxy = Proxy::with(json!({"models": {
        "kimi-k3": {"max_output_tokens": 900},
        "qwen2.5": {"max_output_tokens": 800},
    }}));
    let limit =
        |model| proxy.ask(CHAT, &request(CHAT, json!({"model": model})), &[reply(&[])]).first()["max_tokens"].take();
    assert_eq!(["kimi-k3.1-pro", "qwen2.5:7b", "qwen3:8b"].map(limit), [900, 800, 2000]);
}

#[test]
fn needed_thinking_comes_back_signed_or_not_whatever_has_changed() {
    for (block, expected) in
        [(thinking("One"), thinking("One")), (json!({"type": "thinking", "thinking": "One"}), unsigned("One"))]
    {
        for mut client in clients() {
            client.settings["tool_choice"] = json!("required");
            client.play(&[reply(&[text("No.")]), reply(&[block.clone(), weather_call()])]);
            client.history[0] = user("Hello");
            assert_eq!(client.replayed(), json!([[expected, weather_call()]]));
        }
    }
}

#[test]
fn needed_thinking_is_rebuilt_from_its_words_or_else_left_blank() {
    for mut client in clients() {
        client.step(&[thinking("One"), weather_call()]);
        let mut forget = |keys: [&str; 2]| {
            keys.into_iter().for_each(|key| client.history[1][key] = Value::Null);
            client.replayed()
        };
        assert_eq!(forget(["reasoning_details", "encrypted_content"]), json!([[unsigned("One"), weather_call()]]));
        assert_eq!(forget(["reasoning_content", "summary"]), json!([[unsigned(" "), weather_call()]]));
    }
}

#[test]
fn claude_is_not_given_unsigned_thinking() {
    let said = json!({"role": "assistant", "content": "So.", "reasoning_content": "One"});
    let played = send(CHAT, json!({"messages": [user("Hi"), said, user("And?")]}));
    assert_eq!(
        (&played.first()["messages"][1]["content"], played.dropped()),
        (&json!([text("So.")]), vec!["reasoning_content"])
    );
}

#[test]
fn old_claudes_keep_their_limits_and_their_sampling() {
    for (model, limit) in
        [("claude-3-5-haiku-20241022", 8192), ("claude-opus-4-1", 32000), ("claude-sonnet-4-20250514", 64000)]
    {
        let sent = sent(CHAT, json!({"model": model, "max_tokens": null, "temperature": 0.5, "top_k": 5}));
        assert_eq!(json!([sent["max_tokens"], sent["temperature"], sent["top_k"]]), json!([limit, 0.5, 5]));
    }
}

#[test]
fn overflow_and_spent_budgets_are_known_by_their_words() {
    const OVERFLOW: &str = "context_length_exceeded";
    for (status, kind, message, code) in [
        (400, "invalid_request_error", "Your request exceeded model token limit: 262144", json!(OVERFLOW)),
        (400, "invalid_request_error", "This model's maximum context length is 1048576 tokens.", json!(OVERFLOW)),
        (400, "invalid_request_error", "Input is too long for requested model.", json!(OVERFLOW)),
        (400, "exceed_context_size_error", "request (9000 tokens) does not fit", json!(OVERFLOW)),
        (
            400,
            "invalid_request_error",
            "You have reached your specified API usage limits.",
            json!("insufficient_quota"),
        ),
        (402, "unknown_error", "Pay up", json!("insufficient_quota")),
        (429, "rate_limit_error", "Insufficient balance or no resource package.", json!("insufficient_quota")),
        (429, "rate_limit_error", "Reduce the context length, or wait.", json!("rate_limit_exceeded")),
        (400, "invalid_request_error", "max_tokens: too large", Value::Null),
    ] {
        let played = play(CHAT, &request(CHAT, json!({})), &[error(status, kind, message)]);
        assert_eq!(played.reply.json()["error"]["code"], code, "{message}");
    }
    let capped = json!({"error": {"type": "rate_limit_error", "message": "No.", "details": {"error_code": "contract_spend_limit_reached"}}});
    let played = play(CHAT, &request(CHAT, json!({})), &[answer(429, "application/json", capped.to_string())]);
    assert_eq!(played.reply.json()["error"]["code"], "insufficient_quota");
    assert_eq!(send(CHAT, json!({"tool_choice": "context window"})).reply.json()["error"]["code"], Value::Null);
}

#[test]
fn an_id_gets_chats_prefix_once() {
    let played = ask(CHAT, &request(CHAT, json!({})), &[merged(reply(&[]), json!({"id": "chatcmpl-1"}))]);
    assert_eq!(played.whole()["id"], "chatcmpl-1");
}
