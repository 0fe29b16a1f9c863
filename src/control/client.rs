//! The command line's end of the socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Call, socket_path};
use crate::error::Result;
use crate::event::{Live, Stamped};

/// One connection carries one call.
pub struct Client(UnixStream);

impl Client {
    /// `None` if no coordinator is listening.
    pub fn connect(worktree_key: &str) -> Option<Self> {
        UnixStream::connect(socket_path(worktree_key).ok()?).ok().map(Self)
    }

    pub fn live(self) -> Option<Live> {
        // A coordinator that was suspended with Ctrl-Z must not hang `status`.
        self.0.set_read_timeout(Some(Duration::from_secs(3))).ok()?;
        self.call(&Call::<()>::Live).next()
    }

    /// The run's state, then every event until the coordinator ends.
    pub fn watch(self) -> impl Iterator<Item = Stamped> {
        self.call(&Call::<()>::Watch)
    }

    /// `None` if the coordinator ended before it answered.
    pub fn request<Answer: DeserializeOwned>(self, request: &impl Serialize) -> Option<Result<Answer>> {
        self.call(&Call::Request(request)).next()
    }

    fn call<Request: Serialize, Line: DeserializeOwned>(
        mut self,
        call: &Call<Request>,
    ) -> impl Iterator<Item = Line> + use<Request, Line> {
        let line = serde_json::to_string(call).unwrap_or_default() + "\n";
        // If this fails, so does the reading.
        self.0.write_all(line.as_bytes()).ok();
        BufReader::new(self.0)
            .lines()
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_str(&line).ok())
    }
}
