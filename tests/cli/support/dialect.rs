//! The vendors' wire formats for the scripted model. The request's path picks one.

use serde_json::{Value, json};

use super::model::{Answer, INPUT_TOKENS, Message, OUTPUT_TOKENS, Request, Speaker, TOKENS};

/// Stands for half a surrogate pair, which a Rust string cannot hold.
const HALF_PAIR: char = '\u{e000}';

#[derive(Clone, Copy)]
pub enum Dialect {
    ChatCompletions,
    Anthropic,
    Responses,
    Gemini,
}

/// An answer, as the parts that every dialect has.
struct Parts<'a> {
    pieces: Vec<String>,
    /// Id, name and arguments.
    calls: Vec<(String, &'a str, &'a Value)>,
    cut_off: bool,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Self> {
        let path = path.split('?').next()?;
        [
            ("/chat/completions", Self::ChatCompletions),
            ("/messages", Self::Anthropic),
            ("/responses", Self::Responses),
            (":streamGenerateContent", Self::Gemini),
        ]
        .into_iter()
        .find_map(|(end, dialect)| path.ends_with(end).then_some(dialect))
    }

    pub fn request(self, path: &str, body: Value) -> Request {
        let (system, conversation) = match self {
            Self::ChatCompletions | Self::Anthropic => ("system", "messages"),
            Self::Responses => ("instructions", "input"),
            Self::Gemini => ("systemInstruction", "contents"),
        };
        let mut system = text(&body[system]);
        let mut messages = Vec::new();
        for message in list(&body[conversation]) {
            let mut parts = list(&message["content"]).iter().chain(list(&message["parts"]));
            let has_result =
                parts.any(|part| part["type"] == "tool_result" || part["functionResponse"].is_object());
            let from = match message["role"].as_str().or(message["type"].as_str()) {
                Some("system" | "developer") => {
                    system += &text(message);
                    continue;
                }
                Some("user") if !has_result => Speaker::User,
                Some("user" | "tool" | "function_call_output") => Speaker::Tool,
                _ => Speaker::Assistant,
            };
            messages.push(Message { from, text: text(message) });
        }
        // Codex offers some models their tools as an item of the conversation.
        let offers = list(&body[conversation]).iter().chain([&body]).flat_map(|offer| list(&offer["tools"]));
        let tools = offers.flat_map(|tool| match list(&tool["functionDeclarations"]) {
            [] => std::slice::from_ref(tool.get("function").unwrap_or(tool)),
            declarations => declarations,
        });
        let tools = tools.map(|tool| text(&tool["name"])).collect();
        let model = body["model"].as_str().or(path.rsplit(['/', ':']).nth(1)).unwrap_or_default().to_owned();
        Request { role: None, model, system, messages, tools, body }
    }

    /// The server-sent events of the answer to request `number`.
    pub fn events(self, answer: &Answer, number: usize) -> Vec<String> {
        let mut parts =
            Parts { pieces: Vec::new(), calls: Vec::new(), cut_off: matches!(answer, Answer::CutOff(_)) };
        match answer {
            Answer::Text(text) | Answer::CutOff(text) | Answer::Dropped(text) => {
                parts.pieces.push(text.clone())
            }
            Answer::LoneSurrogate(text) => parts.pieces.push(format!("{text}{HALF_PAIR}")),
            Answer::Slow(pieces, _) => parts.pieces.clone_from(pieces),
            Answer::Tools(calls) => {
                for (index, (name, arguments)) in calls.iter().enumerate() {
                    parts.calls.push((format!("call_{number}_{index}"), name, arguments));
                }
            }
            Answer::Error { .. } | Answer::KeepAlive => {}
        }
        let (mut events, ending) = match self {
            Self::ChatCompletions => chat_completions(&parts),
            Self::Anthropic => anthropic(&parts, number),
            Self::Responses => responses(&parts, number),
            Self::Gemini => gemini(&parts),
        };
        if !matches!(answer, Answer::Dropped(_)) {
            events.extend(ending);
        }
        let frame = |event: &Value| {
            let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
            let data = event.as_str().map_or_else(|| event.to_string(), str::to_owned);
            format!("{name}data: {}\n\n", data.replace(HALF_PAIR, r"\ud83d"))
        };
        events.iter().map(frame).collect()
    }
}

/// The events with the content, and those that end the stream.
type Events = (Vec<Value>, Vec<Value>);

fn chat_completions(parts: &Parts) -> Events {
    let chunk = |delta: Value| json!({"choices": [{"index": 0, "delta": delta}]});
    let mut events: Vec<Value> = parts.pieces.iter().map(|piece| chunk(json!({"content": piece}))).collect();
    for (index, (id, name, arguments)) in parts.calls.iter().enumerate() {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        events.push(chunk(
            json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}),
        ));
    }
    let last = json!({
        "choices": [{"index": 0, "delta": {}, "finish_reason": parts.reason("stop", "tool_calls", "length")}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS},
    });
    (events, vec![last, json!("[DONE]")])
}

fn anthropic(parts: &Parts, number: usize) -> Events {
    let message = json!({
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted", "content": [],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
    });
    let mut events = vec![json!({"type": "message_start", "message": message})];
    let texts = parts
        .pieces
        .iter()
        .map(|piece| (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": piece})));
    let calls = parts.calls.iter().map(|(id, name, arguments)| {
        let delta = json!({"type": "input_json_delta", "partial_json": arguments.to_string()});
        (json!({"type": "tool_use", "id": id, "name": name, "input": {}}), delta)
    });
    for (index, (block, delta)) in texts.chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": parts.reason("end_turn", "tool_use", "max_tokens")});
    let last = json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": OUTPUT_TOKENS}});
    (events, vec![last, json!({"type": "message_stop"})])
}

fn responses(parts: &Parts, number: usize) -> Events {
    let id = format!("resp_{number}");
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    if !parts.pieces.is_empty() {
        let item = |text: &str| {
            let content = json!([{"type": "output_text", "text": text}]);
            json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "content": content})
        };
        events.push(json!({"type": "response.output_item.added", "item": item("")}));
        events.extend(
            parts.pieces.iter().map(|piece| json!({"type": "response.output_text.delta", "delta": piece})),
        );
        events.push(json!({"type": "response.output_item.done", "item": item(&parts.pieces.concat())}));
    }
    for (id, name, arguments) in &parts.calls {
        let item =
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()});
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    let usage = json!({"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": TOKENS});
    (events, vec![json!({"type": "response.completed", "response": {"id": id, "usage": usage}})])
}

fn gemini(parts: &Parts) -> Events {
    let texts = parts.pieces.iter().map(|piece| json!({"text": piece}));
    let calls = parts
        .calls
        .iter()
        .map(|(_, name, arguments)| json!({"functionCall": {"name": name, "args": arguments}}));
    let chunk = |part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]});
    let last = json!({
        "candidates": [{"finishReason": parts.reason("STOP", "STOP", "MAX_TOKENS")}],
        "usageMetadata": {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS, "totalTokenCount": TOKENS},
    });
    (texts.chain(calls).map(chunk).collect(), vec![last])
}

impl Parts<'_> {
    fn reason(&self, finished: &'static str, tools: &'static str, cut_off: &'static str) -> &'static str {
        match (self.cut_off, self.calls.is_empty()) {
            (true, _) => cut_off,
            (false, true) => finished,
            (false, false) => tools,
        }
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// All the prose in a message or a part of one.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => ["text", "content", "parts", "functionResponse", "response", "output"]
            .iter()
            .filter_map(|key| fields.get(*key))
            .map(text)
            .collect(),
        _ => String::new(),
    }
}
