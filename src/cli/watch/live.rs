//! `watch` on a terminal: one loop that hears the feed, the keys and the signals, and draws.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use ratatui::crossterm::event as input;
use tokio::signal::unix::{SignalKind, signal};

use super::feed::{Feed, Update};
use super::orders::{self, Reply};
use crate::api;
use crate::cli::{Context, output};
use crate::error::{Context as _, Error, ErrorKind, Result};
use crate::event::Stamped;
use crate::view::watch::{Action, Order, Screen, Terminal};

/// What comes within this time of a drawing waits for the next.
const FRAME: Duration = Duration::from_millis(33);
const CLOCK: Duration = Duration::from_millis(500);
const BACKLOG: usize = 1024;

enum News {
    Past(Stamped),
    Update(Update),
    Input(input::Event),
    Reply(Result<Option<Reply>>),
    Ending(Error),
}

pub fn run(context: &Context) -> Result<()> {
    let project = context.project()?;
    let (news, heard) = mpsc::sync_channel(BACKLOG);
    listen_for_signals(news.clone())?;
    let terminal = Terminal::take()?;
    spawn(&news, {
        let plan = context.plan.clone();
        move |news| follow(plan, news)
    });
    spawn(&news, |news| {
        loop {
            news.send(News::Input(input::read().cannot("read the terminal")?)).ok();
        }
    });
    let orders = take_orders(context.plan.clone(), &news);
    show(terminal, &heard, &orders)?;
    if let Some(run) = api::live(project).filter(|run| run.works) {
        output::note(&format!("the run goes on (pid {}); `glla pause` or `glla stop` halts it", run.pid));
    }
    Ok(())
}

fn show(mut terminal: Terminal, heard: &Receiver<News>, orders: &mpsc::Sender<Order>) -> Result<()> {
    let (mut screen, mut is_first_status) = (Screen::default(), true);
    loop {
        terminal.draw(&mut screen)?;
        let next_frame = Instant::now() + FRAME;
        let mut next = if screen.is_ticking() { heard.recv_timeout(CLOCK).ok() } else { heard.recv().ok() };
        let latest = Instant::now() + FRAME;
        while let Some(news) = next {
            match news {
                News::Past(stamped) => screen.recall(&stamped),
                News::Update(Update::Event(stamped)) => screen.hear(&stamped),
                News::Update(Update::Unreadable(error)) => screen.set_fault(error),
                News::Update(Update::Status(status)) => {
                    if std::mem::take(&mut is_first_status) && status.interrupted {
                        orders.send(Order::AutoResume).ok();
                    }
                    screen.set_status(*status);
                }
                News::Reply(Ok(None)) => {}
                News::Reply(Ok(Some(Reply::Done { message }))) => screen.report(Ok(message)),
                News::Reply(Ok(Some(Reply::Failed(error))) | Err(error)) => screen.report(Err(error)),
                News::Reply(Ok(Some(Reply::Proposal(proposal)))) => {
                    screen.propose(orders::shown(&proposal), proposal.digest);
                    // It is on the screen before any key can confirm it.
                    terminal.draw(&mut screen)?;
                }
                News::Ending(error) => return Err(error),
                News::Input(input) => match screen.press(&input) {
                    Some(Action::Leave) => return Ok(()),
                    Some(Action::Suspend) => terminal.suspend()?,
                    Some(Action::Order(order)) => drop(orders.send(order)),
                    None => {}
                },
            }
            let now = Instant::now();
            next = (now < latest)
                .then(|| heard.recv_timeout(next_frame.saturating_duration_since(now)).ok())
                .flatten();
        }
    }
}

/// A thread whose error ends the view.
fn spawn(news: &SyncSender<News>, work: impl FnOnce(&SyncSender<News>) -> Result<()> + Send + 'static) {
    let news = news.clone();
    thread::spawn(move || work(&news).map_err(|error| drop(news.send(News::Ending(error)))));
}

fn follow(plan: Option<PathBuf>, news: &SyncSender<News>) -> Result<()> {
    let feed = Feed::open(plan, true)?;
    // The sending fails once the view is left.
    feed.past()?.map(News::Past).chain(feed.map(News::Update)).all(|next| news.send(next).is_ok());
    Ok(())
}

/// Orders are carried out one at a time, in the order of their keys.
fn take_orders(plan: Option<PathBuf>, news: &SyncSender<News>) -> mpsc::Sender<Order> {
    let (orders, given) = mpsc::channel();
    spawn(news, move |news| {
        for order in given {
            news.send(News::Reply(orders::send(plan.as_deref(), &order))).ok();
        }
        Ok(())
    });
    orders
}

fn listen_for_signals(news: SyncSender<News>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().cannot("start")?;
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
    let signals = runtime.block_on(async { kinds.into_iter().map(signal).collect::<Result<Vec<_>, _>>() });
    let mut signals = signals.cannot("listen for signals")?;
    thread::spawn(move || {
        runtime.block_on(futures_util::future::select_all(
            signals.iter_mut().map(|signal| Box::pin(signal.recv())),
        ));
        let ending = Error::new(ErrorKind::Interrupted, "the view was closed by a signal; a run goes on");
        news.send(News::Ending(ending)).ok();
    });
    Ok(())
}
