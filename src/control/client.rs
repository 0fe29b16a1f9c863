//! The command line's end of the socket.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Call, socket_path};
use crate::error::{Error, Result};
use crate::event::{Live, Stamped};

pub const IF_SUSPENDED: &str = "if it was suspended, go on with `fg`, or end it with `glla stop`";
const FROZEN_AFTER: Duration = Duration::from_secs(8);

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
        // An answer may take as long as an audit, so a suspended coordinator is found out beforehand.
        if self.is_frozen() == Some(true) {
            let frozen = Error::surroundings("the running coordinator does not answer");
            return Some(Err(frozen.hint(IF_SUSPENDED)));
        }
        self.call(&Call::Request(request)).next()
    }

    fn is_frozen(&self) -> Option<bool> {
        let mut probe = Self(UnixStream::connect_addr(&self.0.peer_addr().ok()?).ok()?);
        probe.0.set_read_timeout(Some(FROZEN_AFTER)).ok()?;
        probe.send(&Call::<()>::Live);
        Some(probe.0.read(&mut [0]).is_err_and(|cause| cause.kind() == ErrorKind::WouldBlock))
    }

    fn send(&mut self, call: &Call<impl Serialize>) {
        let line = serde_json::to_string(call).unwrap_or_default() + "\n";
        // If this fails, so does the reading.
        self.0.write_all(line.as_bytes()).ok();
    }

    fn call<Request: Serialize, Line: DeserializeOwned>(
        mut self,
        call: &Call<Request>,
    ) -> impl Iterator<Item = Line> + use<Request, Line> {
        self.send(call);
        BufReader::new(self.0)
            .lines()
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_str(&line).ok())
    }
}
