//! The coordinator's end of the socket. It runs on its own thread, so `status` answers while git is busy.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use super::{Call, socket_path};
use crate::error::{Context, Error, Result};
use crate::event::{Event, Live, Stamped};

/// Room for a whole imported plan.
const MAX_CALL_BYTES: u64 = 64 << 20;
/// How far a watcher may fall behind before it misses events.
const BACKLOG: usize = 512;
const POLL: Duration = Duration::from_secs(5);

pub struct Server {
    path: PathBuf,
    listening: JoinHandle<()>,
    live: watch::Sender<Live>,
    events: broadcast::Sender<Stamped>,
    /// Closes when the last connection has said all that it had to.
    drained: mpsc::Receiver<()>,
}

pub struct Incoming<Request, Answer> {
    pub request: Request,
    pub reply: oneshot::Sender<Result<Answer>>,
}

impl Server {
    /// The caller holds the lock, so a socket that is already there is stale. `hear` is called on the socket's thread.
    pub fn start<Request, Answer>(
        worktree_key: &str,
        live: Live,
        hear: impl Fn(Incoming<Request, Answer>) + Clone + Send + Sync + 'static,
    ) -> Result<Self>
    where
        Request: DeserializeOwned + Send + 'static,
        Answer: Serialize + Send + Sync + 'static,
    {
        let path = socket_path(worktree_key)?;
        let (key, mut listener) = (worktree_key.to_owned(), listen(worktree_key)?);
        let (live, current) = watch::channel(live);
        let events = broadcast::Sender::new(BACKLOG);
        let (busy, drained) = mpsc::channel(1);
        let feed = events.clone();
        let listening = tokio::spawn(async move {
            loop {
                let stream = accept(&mut listener, &key).await;
                let serving = serve(stream, current.clone(), feed.subscribe(), hear.clone());
                let busy = busy.clone();
                tokio::spawn(async move {
                    serving.await;
                    drop(busy);
                });
            }
        });
        Ok(Self { path, listening, live, events, drained })
    }

    pub fn publish(&self, event: Stamped) {
        // Nobody may be watching.
        self.events.send(event).ok();
    }

    /// Sets what `status` is told. With `announce`, watchers hear of it too.
    pub fn set_live(&self, live: Live, announce: bool) {
        if announce {
            self.publish(live_event(&live));
        }
        self.live.send_replace(live);
    }

    /// Stops listening, and gives the last answers and events a moment to arrive.
    pub async fn close(self) {
        let Self { path, listening, events, mut drained, .. } = self;
        listening.abort();
        listening.await.ok();
        fs::remove_file(path).ok();
        drop(events);
        tokio::time::timeout(Duration::from_secs(1), drained.recv()).await.ok();
    }
}

fn listen(worktree_key: &str) -> Result<UnixListener> {
    let path = socket_path(worktree_key)?;
    fs::remove_file(&path).ok();
    UnixListener::bind(&path).cannot(format_args!("open {}", path.display()))
}

/// The next connection. A run lasts for days, and systems sweep old files out of /tmp, so a lost socket is made again.
async fn accept(listener: &mut UnixListener, worktree_key: &str) -> UnixStream {
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => return stream,
            () = tokio::time::sleep(POLL) => {}
        }
        if socket_path(worktree_key).is_ok_and(|path| !path.exists())
            && let Ok(new) = listen(worktree_key)
        {
            *listener = new;
        }
    }
}

fn live_event(live: &Live) -> Stamped {
    Stamped::now(live.goal.clone(), Event::Live { run: Box::new(live.clone()) })
}

async fn serve<Request: DeserializeOwned, Answer: Serialize>(
    mut stream: UnixStream,
    live: watch::Receiver<Live>,
    mut events: broadcast::Receiver<Stamped>,
    hear: impl Fn(Incoming<Request, Answer>),
) -> Option<()> {
    let mut line = Vec::new();
    BufReader::new(&mut stream).take(MAX_CALL_BYTES).read_until(b'\n', &mut line).await.ok()?;
    let live = live.borrow().clone();
    match serde_json::from_slice(&line) {
        Ok(Call::Live) => send(&mut stream, &live).await,
        Ok(Call::Watch) => {
            send(&mut stream, &live_event(&live)).await?;
            loop {
                match events.recv().await {
                    Ok(event) => send(&mut stream, &event).await?,
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return None,
                }
            }
        }
        Ok(Call::Request(request)) => {
            drop(events);
            let (reply, answer) = oneshot::channel();
            hear(Incoming { request, reply });
            send(&mut stream, &answer.await.ok()?).await
        }
        Err(_) => {
            let refusal = Error::surroundings("the running coordinator does not know this request")
                .hint("it may be another version of glla; stop it and start it again");
            send(&mut stream, &Err::<(), _>(refusal)).await
        }
    }
}

async fn send(stream: &mut UnixStream, value: &impl Serialize) -> Option<()> {
    let line = serde_json::to_string(value).ok()? + "\n";
    stream.write_all(line.as_bytes()).await.ok()
}
