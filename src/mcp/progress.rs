//! Tells the client how a call is going.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

use super::wire;
use crate::event::{Event, Stamped};
use crate::text;
use crate::view::progress::describe;

/// Clients give up on a call that is silent for long, as a check or an audit may well be.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Progress {
    /// `None` ends the thread.
    lines: Sender<Option<String>>,
    thread: Option<JoinHandle<()>>,
    remarks: Rc<RefCell<Vec<String>>>,
}

impl Progress {
    /// With no token, the client wants none.
    pub fn start(token: Option<Value>) -> Self {
        let (lines, heard) = mpsc::channel();
        Self {
            lines,
            thread: token.map(|token| thread::spawn(move || send(&token, &heard))),
            remarks: Rc::default(),
        }
    }

    pub fn listener(&self) -> impl Fn(&Stamped) + use<> {
        let (lines, remarks) = (self.lines.clone(), self.remarks.clone());
        move |stamped| {
            if let Event::Attention { message } = &stamped.event {
                remarks.borrow_mut().push(message.clone());
            }
            if let Some(words) = describe(stamped) {
                lines.send(Some(text::one_line(&words, 200))).ok();
            }
        }
    }

    /// Nothing is sent after this. Returns what needs a person, which belongs in the answer too.
    pub fn finish(self) -> Vec<String> {
        self.lines.send(None).ok();
        self.thread.map(JoinHandle::join);
        self.remarks.take()
    }
}

fn send(token: &Value, lines: &Receiver<Option<String>>) {
    for count in 1_u64.. {
        let message = match lines.recv_timeout(HEARTBEAT) {
            Ok(Some(line)) => line,
            Err(RecvTimeoutError::Timeout) => "still at work".to_owned(),
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return,
        };
        wire::notify(
            "notifications/progress",
            json!({"progressToken": token, "progress": count, "message": message}),
        );
    }
}
