//! A scripted model on loopback: a closure turns each request into an answer.
//!
//! ```ignore
//! let model = Model::start(|request| match (request.role, request.tool_result()) {
//!     (Some(Role::Worker), None) => Answer::bash("touch done && git add . && git commit -m Work"),
//!     (Some(Role::Worker), Some(_)) => Answer::json(json!({"decision": "done"})),
//!     _ => Answer::error(500, "not in the script"),
//! });
//! ```

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use glla::event::Role;
use serde_json::{Value, json};

use super::dialect::Dialect;

/// What every answer reports. `support::pi` prices it at [`COST`].
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 20;
pub const TOKENS: u64 = INPUT_TOKENS + OUTPUT_TOKENS;
pub const COST: f64 = 0.002;

const PATIENCE: Duration = Duration::from_secs(120);

pub struct Model {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Debug, Clone)]
pub struct Request {
    /// Whose instructions it holds. `None` for an agent's own errands, such as a summary or a title.
    pub role: Option<Role>,
    pub model: String,
    pub system: String,
    /// The conversation, without the system prompt.
    pub messages: Vec<Message>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub body: Value,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub from: Speaker,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Speaker {
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone)]
pub enum Answer {
    Text(String),
    /// Names and arguments.
    Tools(Vec<(String, Value)>),
    /// Text that ends at the output limit.
    CutOff(String),
    /// Text in pieces, with a pause before each.
    Slow(Vec<String>, Duration),
    /// Text that ends in the first half of a surrogate pair.
    LoneSurrogate(String),
    Error {
        status: u16,
        headers: Vec<(String, String)>,
        message: String,
    },
    /// The connection is lost after this text.
    Dropped(String),
    /// Only comments, for as long as the client listens.
    KeepAlive,
}

type Script = Box<dyn FnMut(&Request) -> Answer + Send>;

struct Shared {
    script: Mutex<Script>,
    requests: Mutex<Vec<Request>>,
    arrived: Condvar,
    closed: AtomicBool,
}

impl Model {
    /// The script gets one request at a time, so it may keep state. It should not block.
    pub fn start(script: impl FnMut(&Request) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared {
            script: Mutex::new(Box::new(script)),
            requests: Mutex::default(),
            arrived: Condvar::new(),
            closed: AtomicBool::new(false),
        });
        let model = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.closed.load(Ordering::SeqCst))
            {
                let shared = shared.clone();
                // An error here is a client that hung up, which a stopped agent does.
                thread::spawn(move || shared.serve(stream).ok());
            }
        });
        model
    }

    /// Gives these answers in order, and the last one from then on.
    pub fn answering(answers: impl IntoIterator<Item = Answer>) -> Self {
        let mut answers: Vec<Answer> = answers.into_iter().collect();
        Self::start(move |_| if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() })
    }

    /// `http://127.0.0.1:PORT`
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn requests_of(&self, role: Role) -> Vec<Request> {
        self.requests().into_iter().filter(|request| request.role == Some(role)).collect()
    }

    /// Blocks until such a request has come.
    pub fn wait_for(&self, wanted: impl Fn(&Request) -> bool) -> Request {
        let requests = self.shared.requests.lock().unwrap();
        let missing = |requests: &mut Vec<Request>| !requests.iter().any(&wanted);
        let (requests, _) = self.shared.arrived.wait_timeout_while(requests, PATIENCE, missing).unwrap();
        requests.iter().find(|request| wanted(request)).expect("the request never came").clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl Request {
    /// The newest user message: for glla's agents, the turn's prompt.
    pub fn last_user(&self) -> &str {
        let last = self.messages.iter().rfind(|message| message.from == Speaker::User);
        last.map_or("", |message| &message.text)
    }

    /// The tool result that this request brings. `None` at the start of a turn.
    pub fn tool_result(&self) -> Option<&str> {
        let last = self.messages.last().filter(|message| message.from == Speaker::Tool);
        last.map(|message| message.text.as_str())
    }

    /// Whether the system prompt or any message has this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.system.contains(text) || self.messages.iter().any(|message| message.text.contains(text))
    }
}

impl Answer {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// A reply that is one decision.
    pub fn json(decision: Value) -> Self {
        Self::Text(decision.to_string())
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::Tools(vec![(name.to_owned(), arguments)])
    }

    pub fn bash(command: &str) -> Self {
        Self::tool("bash", json!({ "command": command }))
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Error { status, headers: Vec::new(), message: message.to_owned() }
    }

    /// A 429 with a Retry-After header.
    pub fn rate_limited(seconds: u64) -> Self {
        let headers = vec![("Retry-After".to_owned(), seconds.to_string())];
        Self::Error { status: 429, headers, message: "slow down".to_owned() }
    }

    pub fn context_overflow() -> Self {
        Self::error(400, "context_length_exceeded: your input exceeds the context window of this model")
    }
}

impl Shared {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let (path, body) = read_request(&stream)?;
        let Some(dialect) = Dialect::of(&path) else {
            return respond(&mut stream, 404, &[], &json!({}));
        };
        let mut request = dialect.request(&path, body);
        request.role = role_of(&request);
        let answer = (self.script.lock().unwrap())(&request);
        let number = {
            let mut requests = self.requests.lock().unwrap();
            requests.push(request);
            requests.len()
        };
        self.arrived.notify_all();

        if let Answer::Error { status, headers, message } = &answer {
            return respond(
                &mut stream,
                *status,
                headers,
                &json!({"error": {"code": status, "message": message}}),
            );
        }
        stream.write_all(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n",
        )?;
        let mut send = |text: &str| stream.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes());
        while matches!(answer, Answer::KeepAlive) && !self.closed.load(Ordering::SeqCst) {
            send(": keep-alive\n\n")?;
            thread::sleep(Duration::from_millis(50));
        }
        for event in dialect.events(&answer, number) {
            if let Answer::Slow(_, pause) = answer {
                thread::sleep(pause);
            }
            send(&event)?;
        }
        if matches!(answer, Answer::Dropped(_)) { Ok(()) } else { send("") }
    }
}

/// The role whose embedded instructions the request holds. An errand offers no tools.
fn role_of(request: &Request) -> Option<Role> {
    let prompts = glla::agent::Prompts::load(&[]).unwrap();
    let holds = |role: &Role| request.mentions(prompts.definition(*role).instructions.trim());
    Role::ALL.into_iter().find(holds).filter(|_| !request.tools.is_empty())
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let path = head.split(' ').nth(1).unwrap_or_default().to_owned();
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((path, serde_json::from_slice(&body).unwrap_or_default()))
}

fn respond(
    stream: &mut TcpStream,
    status: u16,
    headers: &[(String, String)],
    body: &Value,
) -> io::Result<()> {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let body = body.to_string();
    let head =
        format!("HTTP/1.1 {status} Scripted\r\nContent-Type: application/json\r\nConnection: close\r\n");
    stream.write_all(format!("{head}{headers}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
}
